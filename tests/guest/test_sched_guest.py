"""sonde sched on Debian's kernels: a command, a running process, the whole system, and stock perf's recording."""
import json

import pytest

import guest
import workloads
from harness import sonde
from schedules import (NAPS, Schedstat, assert_analysis_agrees, assert_latency_agrees, assert_perf_agrees,
                       assert_stacks_are_whole, assert_worst_are_explained, latency_rows, stock_sched)

HOG = "taskset -c 0 sh -c 'while :; do :; done' & hog=$!; trap 'kill $hog' EXIT; echo $hog >out/hog"
CASES = {
    "command": f"""sonde sched record -g -o out/perf.data -- waits {NAPS} &&
        sonde sched latency -i out/perf.data --worst 1000 --json >out/worst""",
    "running": f"""mkfifo gate; waits {NAPS} gate >counts & await test -s counts; napper=$(cat counts)
        sonde script sched-latency -p $napper -- sh -c ": >gate; while [ -e /proc/$napper ]; do sleep 0.1; done" \
          >out/table; wait $!; cat counts""",
    "system": f"sonde sched record -a -o out/perf.data -- waits {NAPS}",
    "cgroup": f"""mkdir -p /sys/fs/cgroup/box/inner; sonde sched record -G box -o out/perf.data -- \\
        sh -c 'echo $$ >/sys/fs/cgroup/box/inner/cgroup.procs; exec waits {NAPS}'""",
    "stock": f"perf sched record -B -N -o out/perf.data -- waits {NAPS}",
}
results = guest.fixture(CASES, prelude=HOG,
                        inputs=lambda: [workloads.build("waits.c", *workloads.PLAIN), "/usr/bin/perf"])


def recording_of(case):
    return case.ok().out / "perf.data", Schedstat.printed_in(case.stdout), int((case.out / "hog").read_text())


@pytest.mark.parametrize("name", ["command", "system", "cgroup"])
def test_delays_are_the_kernels_and_perfs(results, name):
    path, kernel, hog = recording_of(results[name])
    tasks = assert_latency_agrees(path, kernel)["tasks"]
    assert any(task["tids"] == [hog] for task in tasks) == (name == "system")
    assert_perf_agrees(path, kernel.tid)
    assert_worst_are_explained(path, kernel.tid, hog)


def test_stacks_are_whole(results):
    assert_stacks_are_whole(json.loads((results["command"].ok().out / "worst").read_text())["worst"])


def test_the_analysis_of_a_running_process_agrees_with_the_kernel(results):
    case = results["running"].ok()
    assert_analysis_agrees((case.out / "table").read_text(), Schedstat.printed_in(case.stdout))


def test_the_whole_system_has_every_rival(results):
    path, kernel, hog = recording_of(results["system"])
    assert all(delay["unexplained_ns"] == 0 for delay in assert_worst_are_explained(path, kernel.tid, hog))


def test_stock_perfs_recording(results):
    path, kernel, hog = recording_of(results["stock"])
    assert_latency_agrees(path, kernel)
    assert_worst_are_explained(path, kernel.tid, hog)
    # Only the run time: perf 6.1 takes some preemptions in its own recordings for sleeps.
    ours, theirs = (latency_rows(table)[kernel.tid].split("|")[0] for table in (
        sonde("sched", "latency", "-p", "-i", path).stdout, stock_sched("latency", "-p", "-i", path)))
    assert ours == theirs
