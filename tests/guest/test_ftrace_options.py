"""The options and messages of sonde ftrace, for which one kernel will do."""
import re
from collections import Counter

import pytest

import guest
import workloads
from harness import sonde
from tracefs_state import PRELUDE, assert_unchanged, calls

GRAPH = "sonde ftrace -t function_graph"
FILES = "truth files /tmp"

CASES = {
    "nested": f"{GRAPH} -T 'vfs_write,rw_verify_area,ksys_write' -G vfs_write -o out/saved -- {FILES}",
    "plain_graph": f"{GRAPH} -T vfs_write,rw_verify_area -- truth io /tmp/io 2",
    "depth": f"{GRAPH} -T vfs_write,rw_verify_area,vfs_read -g vfs_read --graph-opts depth=1 -- truth io /tmp/io 3",
    "thresh": f"{GRAPH} -T do_nanosleep,vfs_read --graph-opts thresh=150000 -- sleep 0.2",
    "stacks": "sonde ftrace -T vfs_write --func-opts call-graph,irq-info -- truth io /tmp/io 2",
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
    # Last, because only a reboot ends it.
    "lockdown": """
        trap - EXIT; mount -t securityfs none /sys/kernel/security
        echo confidentiality >/sys/kernel/security/lockdown; sonde ftrace -- true""",
}
results = guest.fixture(CASES, lambda: [workloads.build("truth.c")], ["6.1"], prelude=PRELUDE, case_timeout=90)


@pytest.mark.parametrize("name", [name for name in CASES if name != "lockdown"])
def test_tracefs_is_left_as_found(results, name):
    assert_unchanged(results[name])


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
