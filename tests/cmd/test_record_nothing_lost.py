"""Recordings that end badly, difficult targets, and long runs."""
import os
import re
import resource
import signal
import subprocess
import time
from pathlib import Path

import pytest

import workloads
from harness import SONDE, needs_root, perf, sonde, sonde_as_user, wait_until
from recordings import background, let_run, recorder, samples, share, summary

EVERY_FAULT = ("-e", "faults:u", "-c", "1")


@pytest.fixture
def truth():
    return workloads.build("truth.c")


def is_truth(sample):
    return bool({"heavy", "medium", "light"} & set(sample.stack))


@pytest.mark.parametrize("options, readers", [
    (("-e", "cpu-clock"), (sonde, perf)),
    (("-e", "cpu-clock", "-g"), (sonde, perf)),
    (("-e", "cpu-clock", "-z", "-g", "-F", "50"), (sonde,)),
    pytest.param(("-e", "cpu-clock,sched:sched_switch"), (sonde,), marks=needs_root),
])
def test_a_killed_recorder_loses_less_than_a_second(truth, options, readers):
    with background(truth, "nap", "100") as target, recorder(*options, "-k", "mono", "-p", target.pid) as recording:
        let_run(target.pid, 0.7)
        killed_at = time.monotonic()
        recording.kill()
        recording.wait()
    for reader in readers:
        found = samples("perf.data", reader)
        assert killed_at - found[-1].time < 1
        assert share([sample for sample in found if "clock" in sample.event], is_truth) > 50
    if "sched" in options[1]:
        assert "prev_comm=truth" in sonde("script").stdout


@pytest.mark.parametrize("options", [(), ("-z",), ("-g",)])
def test_a_write_error_stops_the_recording_and_leaves_it_readable(options):
    done = sonde("record", *EVERY_FAULT, "-N", *options, "--", "sh", "-c",
                 f"while :; do {workloads.build('tasks.c')} faults 50; sleep 0.02; done", status=1,
                 preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (100_000, 100_000)))
    assert "cannot write perf.data: File too large" in done.stderr
    assert any(sample.stack[0] == "work" for sample in samples("perf.data", sonde))
    assert len(samples()) == len(samples("perf.data", sonde))
    if "-z" not in options:
        assert os.path.getsize("perf.data") > 99_000  # all but the record that was cut


def test_a_full_device_is_an_error():
    assert "No space left" in sonde("record", "-o", "/dev/full", "true", status=1).stderr


def test_a_target_that_exits_while_we_attach():
    for delay in range(25):
        with background("sleep", delay / 2000) as target:
            done = sonde("record", "-p", target.pid, "-N", status=None, timeout=30)
        assert done.returncode == 0 or re.search("exited before|no process", done.stderr), done.stderr


def test_a_target_whose_threads_come_and_go():
    with background(workloads.build("tasks.c"), "churn") as target:
        with recorder(*EVERY_FAULT, "-p", target.pid) as recording:
            let_run(target.pid, 0.2)
            recording.send_signal(signal.SIGINT)
            assert recording.wait() == 0
    assert len({sample.tid for sample in samples()}) > 10


def test_counters_that_are_enabled_while_a_thread_is_made_stay_on():
    """With the target on a CPU of its own, about one attach in thirty meets that moment."""
    cpus = sorted(os.sched_getaffinity(0))
    with background("taskset", "-c", cpus[-1], workloads.build("tasks.c"), "churn") as target:
        for _ in range(40):
            with recorder(*EVERY_FAULT, "-N", "-p", target.pid,
                          preexec_fn=lambda: os.sched_setaffinity(0, cpus[:1])) as recording:
                let_run(target.pid, 0.02)
                recording.send_signal(signal.SIGINT)
                assert recording.wait() == 0
            assert len({sample.tid for sample in samples("perf.data", sonde)}) > 10
            os.remove("perf.data")


def test_thousands_of_threads_in_pipe_mode():
    count = min(3000, resource.getrlimit(resource.RLIMIT_NOFILE)[1] // (2 * os.cpu_count()) - 20)
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with background(workloads.build("tasks.c"), "threads", count, **pipes) as target, open("perf.data", "wb") as file:
        target.stdout.readline()
        # The command runs once the events are on.
        with background(SONDE, "record", *EVERY_FAULT, "-e", "major-faults", "-o", "-", "-p", target.pid, "--",
                        "sh", "-c", "touch begun; exec sleep 100", stdout=file, stderr=subprocess.PIPE) as recording:
            wait_until(Path("begun").exists)
            target.communicate("go\n")
            assert summary(recording.communicate(timeout=60)[1])[1] == 0
    for reader in (perf, sonde):
        workers = [sample for sample in samples("perf.data", reader) if sample.stack == ["work"]]
        assert len({sample.tid for sample in workers}) == count
        assert {sample.comm for sample in workers} == {"tasks"}


@pytest.mark.parametrize("run_as, pages", [pytest.param(sonde, 1900, marks=needs_root), (sonde_as_user, 300)])
def test_every_page_fault_with_its_stack(run_as, pages):
    done = run_as("record", "-v", "-e", "page-faults", "-c", "1", "-g", "--",
                  workloads.build("tasks.c", *workloads.PLAIN), "faults", pages)
    if not re.search(r"rings of ([4-9]|\d\d)\.0 MB", done.stderr):
        pytest.skip("this user cannot lock 4 MB for each CPU")
    assert summary(done.stderr)[1] == 0
    assert sum(sample.stack[:2] == ["work", "main"] for sample in samples("perf.data", sonde)) >= pages


def test_a_fork_storm():
    done = sonde("record", *EVERY_FAULT, "-m", "16M", "--", workloads.build("tasks.c"), "storm", "3000")
    assert summary(done.stderr)[1] == 0
    for reader in (perf, sonde):
        assert len({sample.pid for sample in samples("perf.data", reader) if sample.stack == ["work"]}) == 3000


@pytest.mark.parametrize("options", [(), ("-z",)])
def test_max_size(truth, options):
    done = sonde("record", "-e", "cpu-clock", "--max-size", "20K", *options, "--", truth, "split", "100", timeout=60)
    assert "stopped at --max-size" in done.stderr
    assert 19_000 < os.path.getsize("perf.data") < 24_000
    assert len(samples()) == summary(done.stderr)[0]


def parts():
    return sorted(Path().glob("perf.data.2*"))


@pytest.mark.parametrize("trigger", ["10K", "300ms"])
def test_each_switched_file_opens_by_itself(truth, trigger):
    done = sonde("record", "-e", "cpu-clock", "-g", f"--switch-output={trigger}", "--", "sh", "-c",
                 f"{truth} split 1.5; true")
    assert len(parts()) >= 3 and not Path("perf.data").exists()
    found = [samples(part) for part in parts()]
    assert sum(map(len, found)) == summary(done.stderr)[0]
    later = [sample for part in found[1:] for sample in part]
    assert share(later, lambda sample: is_truth(sample) and sample.comm == "truth" and "main" in sample.stack) > 90


def test_switching_on_a_signal_keeps_only_the_newest_files(truth):
    with background(truth, "split", "100") as target:
        with recorder("-e", "cpu-clock", "-p", target.pid, "--switch-output", "--switch-max-files", "2") as recording:
            written = []
            for _ in range(3):
                let_run(target.pid, 0.05)
                recording.send_signal(signal.SIGUSR2)
                written.append(next(line for line in recording.stderr if "wrote" in line).split()[-1])
            recording.terminate()
            assert recording.wait() == 0
    assert len(parts()) == 2 and parts()[0].name == written[-1]
    assert share(samples(parts()[0]), is_truth) > 80


@pytest.mark.parametrize("options", [(), ("-g",)])
def test_the_flight_recorder_writes_its_last_moments(truth, options):
    with background(truth, "split", "100") as target, background(
            SONDE, "record", "-e", "cpu-clock", "--overwrite", "-m", "32K" if options else "8K", "-k", "mono", *options,
            "-F", "1000", "-p", target.pid, "--", "sh", "-c", "touch begun; exec sleep 100",
            stderr=subprocess.PIPE) as recording:
        wait_until(Path("begun").exists)
        began = time.monotonic()
        let_run(target.pid, 0.8 * os.cpu_count() if os.cpu_count() <= 4 else 3)
        assert not list(Path().glob("perf.data*"))
        asked = time.monotonic()
        let_run(target.pid, 0.05)
        recording.send_signal(signal.SIGUSR2)
        next(line for line in recording.stderr if "wrote" in line)
        let_run(target.pid, 0.1)
        recording.terminate()
        recording.wait()
    (dump,) = parts()
    first, last = samples(dump), samples("perf.data")
    assert first[-1].time > asked and last[-1].time > first[-1].time
    assert os.cpu_count() > 4 or first[0].time > began + 0.1
    assert share(first, is_truth) > 80 and share(last, is_truth) > 80
