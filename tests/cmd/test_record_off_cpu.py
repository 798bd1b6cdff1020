import os
import signal
import subprocess
import time
from collections import Counter
from pathlib import Path

import pytest

import workloads
from harness import needs_root, perf, sonde, sonde_as_user, wait_until
from recordings import background, recorder, samples, share


def plain(source):
    return workloads.build(source, *workloads.PLAIN)


def off_cpu(found):
    return [sample for sample in found if sample.event == "offcpu-time"]


def seconds(found, function=None):
    return sum(sample.period for sample in found if function is None or function in sample.stack) / 1e9


@needs_root
@pytest.mark.parametrize("reader", [perf, sonde])
def test_half_of_the_wall_time_is_in_nap(reader):
    sonde("record", "--off-cpu", "--", plain("truth.c"), "nap", "1.5")
    found = samples("perf.data", reader)
    assert {sample.event for sample in found} == {"cpu-clock", "offcpu-time"}
    assert share(found, lambda sample: "nap" in sample.stack and "main" in sample.stack) == pytest.approx(50, abs=5)
    assert seconds(found) == pytest.approx(found[-1].time - found[0].time, rel=0.1)


@needs_root
@pytest.mark.parametrize("stacks", ["auto", "fp", "dwarf"])
def test_lock_contention_shows_at_the_waiting_call(stacks):
    sonde("record", "--off-cpu", "--call-graph", stacks, "--", workloads.build("tasks.c"), "contend")
    found = off_cpu(samples("perf.data", sonde))
    waiting = [sample for sample in found if sample.tid != sample.pid]
    assert seconds(waiting) > 0.45
    if stacks != "fp":  # the C library has no frame pointers
        assert seconds(waiting, "wait_for_lock") > 0.35 and seconds(found, "hold_lock") > 0.49


def nanos_by_kind(path="perf.data"):
    """Off-CPU time by whether the thread waited for a CPU, straight from the records' misc fields."""
    total = Counter()
    for line in perf("script", "-D", "-i", path).stdout.splitlines():
        if "PERF_RECORD_SAMPLE" in line:
            waits = int(line.split("IP, ")[1].split(")")[0], 16) >> 14 & 1
            period = int(line.split("period: ")[1].split()[0])
        elif "offcpu-time:" in line:
            total["waits" if waits else "sleeps"] += period
    return total


@needs_root
def test_waiting_for_a_cpu_is_not_sleep():
    one_cpu = {min(os.sched_getaffinity(0))}
    with background(plain("truth.c"), "split", "100", preexec_fn=lambda: os.sched_setaffinity(0, one_cpu)):
        sonde("record", "--off-cpu", "--", "taskset", "-c", *one_cpu, plain("truth.c"), "split", "0.6")
    busy = nanos_by_kind()
    assert busy["waits"] > 0.2e9 > busy["sleeps"]
    sonde("record", "--off-cpu", "--", "sleep", "0.5")
    idle = nanos_by_kind()
    assert idle["sleeps"] > 0.499e9 and idle["waits"] > 0


@needs_root
def test_a_thread_still_blocked_at_the_end_is_counted():
    sonde("record", "--off-cpu", "--duration", "1.5", "--", plain("tasks.c"), "stuck")
    assert 1.2 < seconds(off_cpu(samples()), "wait_for_ever") < 2.5


@needs_root
def test_a_thread_blocked_from_before_the_start_is_counted():
    with background(plain("tasks.c"), "stuck", stdout=subprocess.PIPE) as target:
        target.stdout.readline()
        wait_until(lambda: "sleeping" in Path(f"/proc/{target.pid}/status").read_text())
        began = time.monotonic()
        with recorder("--off-cpu", "-p", target.pid) as recording:
            time.sleep(0.3)
            recording.send_signal(signal.SIGINT)
            assert recording.wait() == 0
    found = off_cpu(samples())
    assert 0.3 <= seconds(found, "wait_for_ever") == seconds(found, "main") < time.monotonic() - began


def test_without_privileges_it_says_what_is_needed():
    if int(Path("/proc/sys/kernel/perf_event_paranoid").read_text()) < 2:
        pytest.skip("this machine lets users see context switches")
    assert "perf_event_paranoid=1" in sonde_as_user("record", "--off-cpu", "true", status=1).stderr
