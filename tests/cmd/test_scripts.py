"""Python scripts written for perf, and the built-in analyses."""
import re
from pathlib import Path

import pytest

import workloads
from harness import needs_root, perf, sonde

PERF_SCRIPTS = Path("/usr/lib/perf-core/scripts/python")


@pytest.fixture
def calls():
    sonde("record", "-e", "raw_syscalls:*,sched:sched_switch", "-m", "512", "--call-graph", "fp", "--",
          workloads.build("truth.c"), "files", ".")


def run_source(source, *arguments, **options):
    Path("test.py").write_text(source)
    return sonde("script", "-s", "test.py", *arguments, **options)


@needs_root
@pytest.mark.parametrize("script, arguments", [
    ("syscall-counts.py", []), ("syscall-counts-by-pid.py", ["truth"]), ("failed-syscalls-by-pid.py", [])])
def test_perfs_tracepoint_scripts_print_the_same(calls, script, arguments):
    def comparable(text):
        return [line.split() for line in text.splitlines() if line and not re.search("audit|For example|etc\\.", line)]
    # perf names system calls only through the audit module, so both tools get numbers.
    Path("numbered.py").write_text(f"exec(open('{PERF_SCRIPTS / script}').read())\nsyscall_name = str\n")
    ours, theirs = (tool("script", "-s", "numbered.py", *arguments).stdout for tool in (sonde, perf))
    assert comparable(ours) == comparable(theirs) and len(comparable(ours)) > 4


@pytest.mark.parametrize("script, arguments", [
    ("stackcollapse.py", []), ("stackcollapse.py", ["--include-tid", "--kernel"]),
    ("flamegraph.py", ["-f", "json", "-o", "-"])])
def test_perfs_sample_scripts_print_the_same(script, arguments):
    sonde("record", "-D", "50", "-e", "cpu-clock:u", "--call-graph", "fp", "--",
          workloads.build("truth.c"), "deep", "0.4")
    ours, theirs = (tool("script", "-s", PERF_SCRIPTS / script, "--", *arguments).stdout for tool in (sonde, perf))
    assert ours == theirs and "descend" in ours


@needs_root
@pytest.mark.parametrize("parameters, check", [
    ("number, args", "True"), ("chain, number, args", "chain[0]['ip'] > 0"),
    ("number, args, perf_sample_dict", "perf_sample_dict['comm'] == comm"),
    ("chain, number, args, sample", "sample['callchain'] == chain and sample['sample']['tid'] == pid")])
def test_handlers_are_called_by_their_signature(calls, parameters, check):
    assert run_source(f"""
from Core import autodict
from Util import syscall_name
from perf_trace_context import common_pc
counts, others = {{}}, set()
def raw_syscalls__sys_enter(name, context, cpu, secs, nsecs, pid, comm, {parameters}):
    assert {check} and len(args) == 48 and common_pc(context) >= 0 and autodict()[1][2] == {{}}
    counts[syscall_name(number)] = counts.get(syscall_name(number), 0) + 1
def trace_unhandled(name, context, fields):
    others.add((name, "ret" in fields))
def trace_end():
    print(counts["write"], counts["pwrite64"], ("raw_syscalls__sys_exit", True) in others)
""").stdout == "1000 10 True\n"


@needs_root
def test_the_starter_script_runs_under_both_tools():
    sonde("record", "-e", "sched:sched_switch,cpu-clock", "--", workloads.build("truth.c"), "nap", "0.1")
    sonde("script", "-g", "python")
    ours = sonde("script", "-s", "perf-script.py").stdout
    assert "prev_state=S," in ours and "symbol=light" in ours and ours.endswith("in trace_end\n")
    assert perf("script", "-s", "perf-script.py").stdout.count("\n") == ours.count("\n")


def test_failures_give_a_traceback_and_a_status():
    sonde("record", "--", workloads.build("truth.c"), "split", "0.1")
    error = run_source("def process_event(event):\n    1 / 0\n", status=1).stderr
    assert 'File "test.py", line 2' in error and "ZeroDivisionError" in error and "<sonde>" not in error
    assert "SyntaxError" in run_source("def (", status=1).stderr
    assert run_source("import sys\nprint(sys.argv[1:])\nsys.exit(7)", "a", "-b", status=7).stdout == "['a', '-b']\n"
    assert "cannot find" in sonde("script", "-s", "absent.py", status=1).stderr
    assert run_source("import os\nprint(os.path.isdir(os.environ['PERF_EXEC_PATH'] + '/scripts'))").stdout == "True\n"


def test_the_users_scripts_are_listed_and_run_by_name(monkeypatch):
    monkeypatch.delenv("XDG_CONFIG_HOME", raising=False)
    Path(".config/sonde/scripts").mkdir(parents=True)
    Path(".config/sonde/scripts/mine.py").write_text('"""Says hello."""\ndef trace_end(): print("hello")\n')
    assert re.search(r"(?s)filerw.*sched-latency.*syscall-counts.*mine +Says hello\.", sonde("script", "-l").stdout)
    sonde("record", "-o", "other.data", "--", "true")
    assert sonde("script", "report", "mine", "-i", "other.data").stdout == "hello\n"


@needs_root
def test_syscall_counts():
    text = sonde("script", "syscall-counts", "--", workloads.build("truth.c"), "files", ".").stdout
    assert re.search(r"(?m)^write +1000 +0 ", text) and re.search(r"(?m)^pwrite64 +10 ", text)


@needs_root
def test_sched_latency_finds_the_waits_of_two_programs_on_one_cpu():
    truth = workloads.build("truth.c")
    sonde("script", "record", "sched-latency", "--", "taskset", "-c", "0", "sh", "-c",
          f"{truth} split 0.5 & {truth} split 0.5; wait")
    rows = [line.split() for line in sonde("script", "report", "sched-latency", "truth").stdout.splitlines()]
    waits = [float(row[3]) for row in rows if row[:1] == ["truth"]]
    assert len(waits) == 2 and all(150 < total < 900 for total in waits)
