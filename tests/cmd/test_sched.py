"""sonde sched and script sched-latency on this kernel, for processes of our own. The guest has -a and perf's files."""
import os
import subprocess
from collections import Counter

import pytest

import scene
import workloads
from harness import needs_root, run, sonde
from schedules import (NAPS, Schedstat, as_json, assert_analysis_agrees, assert_latency_agrees, assert_perf_agrees,
                       assert_stacks_are_whole, assert_worst_are_explained, hog_on_first_cpu, stock_sched)


@pytest.fixture
def hog():
    with hog_on_first_cpu() as pid:
        yield pid


@pytest.fixture
def waits():
    return workloads.build("waits.c", *workloads.PLAIN)


def analysis():
    return sonde("script", "report", "sched-latency").stdout


def while_attached(waits, trace):
    """Calls `trace` with the parent's id, its napper's, and a command that lets that go and ends when it has."""
    if not os.path.exists("gate"):
        os.mkfifo("gate")
    with subprocess.Popen([waits, str(NAPS), "gate"], stdout=subprocess.PIPE, text=True) as parent:
        napper = int(parent.stdout.readline())
        release = ["sh", "-c", f": >gate; while [ -e /proc/{napper} ]; do sleep 0.02; done"]
        try:
            table = trace(parent.pid, napper, release)
        finally:
            os.close(os.open("gate", os.O_RDWR))
        return Schedstat.printed_in(f"{napper} {parent.stdout.readline()}"), table


@needs_root
def test_a_commands_delays_are_the_kernels_and_perfs(hog, waits):
    kernel = Schedstat.printed_in(sonde("sched", "record", "-g", "--", waits, NAPS).stdout)
    result = assert_latency_agrees("perf.data", kernel)
    assert {task["comm"] for task in result["tasks"]} <= {"napper", "waits"}
    for choice in ((), ("--tid", kernel.tid), ("--comms", "napper")):
        assert_analysis_agrees(sonde("script", "report", "sched-latency", *choice).stdout, kernel)
    assert_perf_agrees("perf.data", kernel.tid)
    assert_stacks_are_whole(assert_worst_are_explained("perf.data", kernel.tid, hog))

    # Where the kernel withheld the start of a turn, perf takes the CPU's switch before for it.
    turns = as_json("timehist", "perf.data", "--only-recorded", "-t", kernel.tid)["events"]

    def naps(table):
        rows = [line.split() for line in table.splitlines() if f"napper[{kernel.tid}]" in line]
        return [row[:7] for row, turn in zip(rows, turns, strict=True) if row[6] == "S" and "run_ns" in turn]

    ours = naps(sonde("sched", "timehist", "--state").stdout)
    theirs = naps(stock_sched("timehist", "--state"))
    # Without the delay, which perf 6.1 does not show after a preemption.
    assert ours and [row[:4] + row[5:] for row in ours] == [row[:4] + row[5:] for row in theirs]
    summary = as_json("timehist", "perf.data", "-s", "-t", kernel.tid)
    assert summary["events"] == [] and len(summary["threads"]) == 1
    kernel.assert_agrees(summary["threads"][0]["runs"], summary["threads"][0]["delay_ns"])
    assert "sched:sched_switch: prev_comm=napper" in sonde("sched", "script").stdout


@needs_root
def test_the_live_analysis_of_a_command_agrees_with_the_kernel(hog, waits):
    text = sonde("script", "sched-latency", "napper", "--", "nice", "-n", "5", waits, NAPS).stdout
    assert_analysis_agrees(text, Schedstat.printed_in(text))


@needs_root
def test_the_live_analysis_of_a_running_process_agrees_with_the_kernel(hog, waits):
    def trace(parent, napper, release):
        return sonde("script", "sched-latency", "-p", napper, "--", *release).stdout

    kernel, table = while_attached(waits, trace)
    assert_analysis_agrees(table, kernel)


@needs_root
@pytest.mark.parametrize("target", ["napper", "tree", "parent"])
def test_running_processes(hog, waits, target):
    def trace(parent, napper, release):
        options = {"napper": [napper], "tree": [parent, "--tree"], "parent": [parent]}[target]
        sonde("sched", "record", "-p", *options, "--", *release)

    kernel, _ = while_attached(waits, trace)
    if target == "parent":
        assert [task["comm"] for task in as_json("latency", "perf.data")["tasks"]] == ["waits"]
    else:
        assert_latency_agrees("perf.data", kernel)


@needs_root
def test_threads_on_any_cpus_are_named_as_each_others_wakers():
    sonde("sched", "record", "--", workloads.build("pace.c"), "pipes", "2000")
    result = as_json("timehist", "perf.data", "-w")
    wakers = Counter(event["waker"].get("comm") for event in result["events"]
                     if event["type"] == "wakeup" and event["comm"] == "right")
    assert wakers["left"] > 0.9 * sum(wakers.values())
    assert_perf_agrees("perf.data", next(event["tid"] for event in result["events"] if event["comm"] == "right"))


@needs_root
def test_a_recording_of_a_tasks_own_tracepoints_says_what_it_lacks(hog, waits):
    done = sonde("sched", "record", "--filter", "common_pid >= 0", "--", waits, NAPS)
    assert "wake-ups by interrupts and other processes will be missing" in done.stderr
    assert "delays are left out, as wake-ups by interrupts" in sonde("sched", "latency").stderr
    assert "delays are left out, as wake-ups by interrupts" in analysis()


@needs_root
def test_missing_symbols_are_counted(waits):
    run("strip", waits, "-o", "bare")
    sonde("sched", "record", "-g", "--", "./bare", "3")
    assert any(code["path"].endswith("/bare") for code in as_json("timehist", "perf.data")["missing_symbols"])
    done = sonde("sched", "timehist")
    assert " (bare) <- " in done.stdout and "bare: no symbols" in done.stderr


@needs_root
def test_lost_events_are_counted():
    stop_the_recorder = 'kill -STOP $PPID; "$0" pipes 2000; kill -CONT $PPID'
    sonde("sched", "record", "-m", "1", "--", "sh", "-c", stop_the_recorder, workloads.build("pace.c"))
    assert as_json("latency", "perf.data")["lost_samples"] > 1000
    done = sonde("sched", "timehist")
    assert " events on cpu " in done.stdout and "lost" in done.stderr


@pytest.mark.parametrize("arguments, said", [
    ([], "needs a subcommand"),
    (["latncy"], "did you mean 'latency'"),
    (["map"], "does not support perf's 'sched map'"),
    (["latency", "-s", "mean"], "'mean' is no key"),
    (["timehist", "-s", "-w"], "-s shows no events"),
    (["timehist", "--prio", "high"], "not a list of priorities"),
    (["-i", "other.data", "lat"], "has no sched:sched_switch events"),
    (["timehist", "-i", "other.data"], "record with 'sonde sched record'"),
])
def test_mistakes_are_explained(arguments, said):
    scene.Scene(workloads.build("truth.c")).sample(1, "main").save("other.data")
    done = sonde("sched", *arguments, status=None)
    assert done.returncode != 0 and said in done.stderr and done.stdout == ""
