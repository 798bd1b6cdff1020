"""Shell functions for guest cases that must leave tracefs as they found it, and readers of their output."""
import re

# A buffer grows to its real size at first use and cannot shrink back, so that is done before any snapshot.
PRELUDE = r"""
T=/sys/kernel/tracing
grep -q expanded $T/buffer_size_kb && echo 1410 >$T/buffer_size_kb
snapshot() {
  (cd $T && ls instances && grep '' current_tracer tracing_on trace_clock buffer_size_kb buffer_percent \
    tracing_cpumask tracing_thresh max_graph_depth set_event* set_ftrace_* set_graph_* options/* enabled_functions \
    events/syscalls/sys_enter_execve/filter)
}
unchanged() { snapshot | cmp -s out/before -; }
guard_is_gone() { ! grep -qs "(tracefs-guard) [^Z]" /proc/[0-9]*/stat; }
snapshot >out/before
trap 'snapshot >out/after' EXIT
"""


def assert_unchanged(case):
    before = (case.out / "before").read_text()
    assert "current_tracer:" in before
    assert (case.out / "after").read_text() == before


def calls(text):
    """(task, function) of each line of the function tracer."""
    return re.findall(r"^ *(.+)-\d+ +\[\d+\].*: (\S+) <-", text, re.M)
