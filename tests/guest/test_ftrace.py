"""sonde ftrace on both kernels: what it traces, and that every way of ending leaves tracefs as it was."""
import re
from collections import Counter

import pytest

import guest
import workloads
from tracefs_state import PRELUDE, assert_unchanged, calls

GRAPH = "sonde ftrace -t function_graph"
FILES = "truth files /tmp"
# Every setting that this changes is one that the kernel keeps for all instances, so it takes the top level.
TOP_LEVEL = f"{GRAPH} -T vfs_write -G vfs_write -m 2M -C 0-1 --inherit --graph-opts depth=3,noirqs,nosleep-time"
ENDINGS = {"INT": 130, "TERM": 143, "QUIT": 131, "HUP": 129, "KILL": 137}

CASES = {
    "graph": f"""
        while :; do echo noise >/dev/null; usleep 20000; done & noise=$!
        {GRAPH} -v -T vfs_write --graph-opts verbose -- {FILES}; status=$?; kill $noise; exit $status""",
    "function": f"""
        while :; do echo noise >/dev/null; usleep 20000; done & noise=$!
        sonde ftrace -t function -T 'vfs_*' -N vfs_read -- {FILES}; status=$?; kill $noise; exit $status""",
    "first_calls": "sonde ftrace -T '*sys_execve,*pipe_read,finish_wait,mutex_lock' -- true",
    "first_graph_call": f"{GRAPH} -T '*sys_execve,syscall_trace_enter*' -- true",
    "latency": f"sonde ftrace latency -T vfs_write -- {FILES}",
    "profile": f"sonde ftrace profile -T vfs_write,vfs_read,ksys_write -s calls -o out/saved -- {FILES}",
    "cannot_start": "printf '#!/absent\\n' >bad; chmod +x bad; sonde ftrace -T vfs_write -- ./bad",
    "closed_pipe": f"{TOP_LEVEL} -- truth io /tmp/io 100000000 | head -n 10",
    **{f"signal_{name}": f"""
        ({TOP_LEVEL} -- sh -c 'echo $PPID $$ >pids; exec sleep 100' >out/trace; echo $? >status) &
        await test -s pids; read -r tracer command <pids; unchanged && echo 'nothing was changed'
        kill -{name} $tracer; wait; cat status
        if [ {name} = KILL ]; then kill $command; await unchanged; await guard_is_gone; fi"""
       for name in ENDINGS},
    "kill_instance": """
        setsid sonde ftrace -T vfs_write --func-opts call-graph -- sh -c 'echo $PPID >pid; exec sleep 100' >/dev/null &
        await test -s pid; kill -KILL -$(cat pid); await unchanged; await guard_is_gone""",
    "busy": f"""
        cd $T; echo vfs_read >set_ftrace_filter; echo 1 >set_ftrace_pid; echo function >current_tracer
        echo sched:sched_process_fork >set_event; echo 5 >max_graph_depth; echo global >trace_clock; cd - >/dev/null
        snapshot >out/theirs
        {TOP_LEVEL} -- true; echo refused $?
        {TOP_LEVEL} --force -- {FILES} | grep -c vfs_write.. ; snapshot >out/theirs_after
        cd $T; echo nop >current_tracer; echo >set_ftrace_filter; echo >set_ftrace_pid; echo >set_event
        echo 0 >max_graph_depth; echo local >trace_clock; echo >trace; cd - >/dev/null""",
    "together": f"""
        {GRAPH} -T vfs_write -- sh -c 'touch started; until test -e done; do :; done; exec {FILES}' >out/first &
        await test -e started
        sonde ftrace -T vfs_read -- truth io /tmp/io 100 >out/second
        sonde ftrace -T vfs_read -- truth io /tmp/io 0 >out/loader
        {TOP_LEVEL} --force -- true; echo $?
        touch done; wait""",
}
results = guest.fixture(CASES, inputs=lambda: [workloads.build("truth.c")], prelude=PRELUDE, case_timeout=90)


@pytest.mark.parametrize("name", CASES)
def test_tracefs_is_left_as_found(results, name):
    assert_unchanged(results[name])


def test_graph_shows_the_workloads_calls_and_no_others(results):
    case = results["graph"].ok()
    assert Counter(re.findall(r"(\S+)-\d+ +\|.*\| +vfs_write\(\)", case.stdout)) == {"truth": 1010}
    assert ("private instance" if results.kernel == "6.12" else "top-level") in case.stderr


def test_function_shows_the_workloads_calls_and_no_others(results):
    seen = calls(results["function"].ok().stdout)
    assert Counter(seen)["truth", "vfs_write"] == 1010
    assert {task for task, _ in seen} == {"truth"}
    assert "vfs_read" not in {function for _, function in seen}


def test_trace_starts_with_the_commands_execve(results):
    assert calls(results["first_calls"].ok().stdout)[0][1] == "__x64_sys_execve"
    assert "__x64_sys_execve" in results["first_graph_call"].ok().stdout.splitlines()[4]


def test_latency(results):
    text = results["latency"].ok().stdout
    assert sum(map(int, re.findall(r"us \| +(\d+) \|", text))) == 1010
    figures = {name: float(value) for name, value in re.findall(r"^ *([\w.]+): +([\d.]+)", text, re.M)}
    assert figures["calls"] == 1010
    assert 0 < figures["min"] <= figures["p50"] <= figures["p90"] <= figures["p99"] <= figures["max"]


def test_profile(results):
    case = results["profile"].ok()
    rows = {row[5]: list(map(float, row[:5])) for row in map(str.split, case.stdout.splitlines()[1:])}
    assert list(rows) == ["vfs_write", "ksys_write", "vfs_read"]
    assert (rows["vfs_write"][0], rows["ksys_write"][0]) == (1010, 1000)
    saved = (case.out / "saved").read_text()
    inner = sum(map(float, re.findall(r"([\d.]+) us +\|    (?:} /\* )?vfs_write", saved)))
    assert rows["ksys_write"][1] - rows["ksys_write"][2] == pytest.approx(inner, abs=0.01)


def test_closed_pipe_is_quiet(results):
    assert results["closed_pipe"].ok().stderr == ""


@pytest.mark.parametrize("name", ENDINGS)
def test_signals(results, name):
    case = results[f"signal_{name}"].ok()
    # A shell starts background jobs with SIGINT and SIGQUIT ignored, so the command has to be killed instead.
    assert int(case.stdout) in ((ENDINGS[name], 137) if name in ("INT", "QUIT") else (ENDINGS[name],))
    assert name == "KILL" or "vfs_write" in (case.out / "trace").read_text()


def test_someone_elses_tracer(results):
    case = results["busy"].ok()
    assert case.stdout.startswith("refused 1\n") and int(case.stdout.split()[-1]) >= 1010
    assert "its tracer is function" in case.stderr and "--force" in case.stderr
    assert (case.out / "theirs_after").read_text() == (case.out / "theirs").read_text()


def test_two_runs_at_once(results):
    case = results["together"].ok()
    assert (case.out / "first").read_text().count("vfs_write()") == 1010
    second, loader = ((case.out / name).read_text().count("<-__x64_sys_pread64") for name in ("second", "loader"))
    assert second == loader + 100
    assert case.stdout == "1\n" and "another sonde" in case.stderr
