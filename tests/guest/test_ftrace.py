"""sonde ftrace on real kernels."""
import re
from collections import Counter

import pytest

import guest
import workloads
from harness import sonde
from tracefs_state import PRELUDE, assert_unchanged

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
    "nested": f"{GRAPH} -T 'vfs_write,rw_verify_area,ksys_write' -G vfs_write -o out/saved -- {FILES}",
    "plain_graph": f"{GRAPH} -T vfs_write,rw_verify_area -- truth io /tmp/io 2",
    "depth": f"{GRAPH} -T vfs_write,rw_verify_area,vfs_read -g vfs_read --graph-opts depth=1 -- truth io /tmp/io 3",
    "thresh": f"{GRAPH} -T do_nanosleep,vfs_read --graph-opts thresh=150000 -- sleep 0.2",
    "stacks": "sonde ftrace -T vfs_write --func-opts call-graph,irq-info -- truth io /tmp/io 2",
    "latency": f"sonde ftrace latency -T vfs_write -- {FILES}",
    "profile": f"sonde ftrace profile -T vfs_write,vfs_read,ksys_write -s calls -o out/saved -- {FILES}",
    "children": f"""
        sonde ftrace -T vfs_write -- sh -c '{FILES}; exit 7' >out/alone; echo $?
        sonde ftrace -T vfs_write --inherit -- sh -c '{FILES}; true' >out/inherited""",
    "attach": f"""
        sh -c 'until test -s streamed; do echo x >/dev/null; usleep 20000; done; exec {FILES}' &
        sonde ftrace -T vfs_write -p $! | while read -r line; do
          case $line in *vfs_write*) echo seen >streamed; echo "$line"; break;; esac
        done; wait""",
    "attach_to_end": f"""
        sh -c 'until test -s trace; do usleep 20000; done; exec {FILES}' &
        sonde ftrace -T vfs_write --tid $! >trace; cat trace""",
    "all": f"sonde ftrace -a -T vfs_write -- sh -c 'taskset 1 {FILES}; sleep 0.2'",
    "one_cpu": f"sonde ftrace -C 1 -T vfs_write -- sh -c 'taskset 1 {FILES}; taskset 2 truth io /tmp/io 5'",
    "delay": f"sonde ftrace -D 60000 -T vfs_write -- {FILES}",
    "overrun": f"""
        sonde ftrace -m 8K -T vfs_write --inherit -- sh -c 'kill -STOP $PPID; {FILES}; kill -CONT $PPID'""",
    "list": "sonde ftrace -F 'vfs_wri*'",
    "no_match": "sonde ftrace -T vfs_wirte -- touch out/ran",
    "cannot_start": "printf '#!/absent\\n' >bad; chmod +x bad; sonde ftrace -T vfs_write -- ./bad",
    "user": "su user -c 'sonde ftrace -- true'",
    "config": """
        export HOME=$PWD; printf '[ftrace]\\n\\ttracer = function_graph\\n' >.perfconfig
        sonde ftrace -T vfs_write -- true | head -1
        sonde config ftrace.tracer=function; sonde ftrace -T vfs_write -- true | head -1""",
    "unmounted": f"""
        unshare -m sh -c 'umount /sys/kernel/tracing
          sonde ftrace -T vfs_write -- grep -c tracefs /proc/mounts | grep -v "^#" | grep -v vfs_write
          mount -t debugfs none /sys/kernel/debug; sonde ftrace -T vfs_write -- {FILES} | grep -c vfs_write'""",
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
        {TOP_LEVEL} --force -- true; echo $?
        touch done; wait""",
    # Last, because only a reboot ends it.
    "lockdown": """
        trap - EXIT; mount -t securityfs none /sys/kernel/security
        echo confidentiality >/sys/kernel/security/lockdown; sonde ftrace -- true""",
}
results = guest.fixture(CASES, inputs=lambda: [workloads.build("truth.c")], prelude=PRELUDE, case_timeout=90)


def calls(text):
    """(task, function) of each line of the function tracer."""
    return re.findall(r"^ *(.+)-\d+ +\[\d+\].*: (\S+) <-", text, re.M)


@pytest.mark.parametrize("name", [name for name in CASES if name != "lockdown"])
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


def test_graph_layout(results):
    assert re.search(r"^ \d\) {15}\|  vfs_write\(\) {\n \d\) . [\d.]+ us +\|    rw_verify_area\(\);\n"
                     r" \d\) . [\d.]+ us +\|  }$", results["plain_graph"].ok().stdout, re.M)


def test_saved_graph_converts(results):
    saved = results["nested"].ok().out / "saved"
    assert results["nested"].stdout == "" and "ksys_write" not in saved.read_text()
    text = sonde("convert", "-i", saved, "--to", "text", "-o", "-").stdout
    for event in ("funcgraph_entry: --> vfs_write (0)", "funcgraph_exit: <-- vfs_write (0)", "--> rw_verify_area (1)"):
        assert text.count(event) == 1010


def test_depth_and_nograph(results):
    assert re.findall(r"\| +(vfs_\w+)", results["depth"].ok().stdout) == ["vfs_write"] * 3
    assert "|    rw_verify_area" not in results["depth"].stdout


def test_threshold(results):
    (micros,) = re.findall(r"([\d.]+) us.*do_nanosleep", results["thresh"].ok().stdout)
    assert float(micros) >= 190_000


def test_call_stacks_and_flags(results):
    text = results["stacks"].ok().stdout
    assert text.count("<stack trace>") == text.count(" => __x64_sys_pwrite64") == 2
    assert re.search(r"\] [.\w]{5} +\d+\.\d{6}: vfs_write", text)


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


def test_children_and_exit_status(results):
    case = results["children"].ok()
    assert case.stdout == "7\n"
    assert calls((case.out / "alone").read_text()) == []
    assert len(calls((case.out / "inherited").read_text())) == 1010


def test_output_streams_while_attached(results):
    assert len(calls(results["attach"].ok().stdout)) == 1


def test_attached_run_ends_with_its_target(results):
    assert len(calls(results["attach_to_end"].ok().stdout)) == 1010


def test_all_tasks_leaves_out_our_own(results):
    tasks = Counter(task for task, _ in calls(results["all"].ok().stdout))
    assert sum(tasks.values()) >= 1010 and "sonde" not in tasks


def test_one_cpu(results):
    text = results["one_cpu"].ok().stdout
    assert "[000]" not in text and text.count("vfs_write <-__x64_sys_pwrite64") == 5


def test_delay(results):
    assert calls(results["delay"].ok().stdout) == []


def test_overrun_is_counted(results):
    case = results["overrun"].ok()
    lost = int(re.search(r"([\d,]+) events were lost", case.stderr)[1].replace(",", ""))
    assert lost + len(calls(case.stdout)) in (1010, 1011)  # the event that marks the execve may be lost too
    assert "[LOST " in case.stdout and "-m 16M" in case.stderr


def test_listing(results):
    assert "vfs_write" in results["list"].ok().stdout.split()


@pytest.mark.parametrize("name, status, words", [
    ("no_match", 1, ["no traceable kernel function matches 'vfs_wirte'", "'vfs_write'"]),
    ("cannot_start", 127, ["cannot run './bad'", "interpreter"]),
    ("user", 1, ["needs privileges", "sudo"]),
    ("lockdown", 1, ["is in lockdown", "lockdown=integrity"]),
])
def test_errors(results, name, status, words):
    case = results[name].ok(status)
    assert all(word in case.stderr for word in words), case.stderr
    assert not (case.out / "ran").exists()


def test_config_chooses_the_tracer(results):
    assert results["config"].ok().stdout == "# tracer: function_graph\n# tracer: function\n"


def test_private_mount_and_debugfs(results):
    assert results["unmounted"].ok().stdout == "0\n1010\n"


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
    assert (case.out / "second").read_text().count("vfs_read <-__x64_sys_pread64") == 100
    assert case.stdout == "1\n" and "another sonde" in case.stderr
