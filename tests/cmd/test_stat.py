import json
import os
import re
import signal
import subprocess
from pathlib import Path

import pytest

import workloads
from harness import SONDE, needs_root, perf, run, sonde, sonde_as_user, wait_until
from recordings import background


@pytest.fixture
def tasks():
    return workloads.build("tasks.c")


def counts(text):
    return {row[2].removesuffix(":u"): row[0] for row in (line.split(",") for line in text.splitlines()) if row[2:]}


@needs_root
def test_counts_agree_with_perf(tasks):
    arguments = ("stat", "-x,", "-e", "{faults,minor-faults},raw_syscalls:sys_enter,syscalls:sys_enter_getppid", "--",
                 tasks, "faults", "5000")
    # perf mounts tracefs, and would leave it mounted.
    ours, theirs = counts(sonde(*arguments).stderr), counts(run("unshare", "-m", "perf", *arguments).stderr)
    assert ours.keys() == theirs.keys() and ours["syscalls:sys_enter_getppid"] == "5000"
    for event in ours:
        assert int(ours[event]) == pytest.approx(int(theirs[event]), rel=0.02)


@pytest.mark.parametrize("options", [(), ("-d",), ("-x;",), ("-j",), ("-r", "3", "-x,"), ("-I", "5000")])
def test_the_layout_and_default_events_are_perfs(options):
    def shape(text):
        text = re.sub(r"\b[KMG]/sec", "/sec", text)
        return [re.sub(r"[ \d.]*\d", "N", line).split() for line in text.splitlines() if line.strip()]
    if "cycles" in sonde("list", "hw").stdout:
        options += ("-e", "task-clock,faults") if options != ("-d",) else pytest.skip("perf adds this CPU's metrics")
    if os.geteuid() != 0:
        options += ("--all-user",)
    # perf prints no interval at all for a command that ends before perf has begun to wait for it.
    command = ("sh", "-c", "until grep -q '^State:.S' /proc/$PPID/status; do :; done") if "-I" in options else ("true",)
    assert shape(sonde("stat", *options, *command).stderr) == shape(perf("stat", *options, *command).stderr)


def test_a_missing_counter_is_not_zero_and_spares_its_group(tasks):
    found = counts(sonde("stat", "-x,", "-e", "{software/config=999,name=none/,faults}", tasks, "faults", "500").stderr)
    assert found["none"] == "<not supported>" and 500 < int(found["faults"]) < 700


def test_an_ordinary_user_gets_user_space_and_no_false_zero(tasks):
    if int(Path("/proc/sys/kernel/perf_event_paranoid").read_text()) < 2:
        pytest.skip("this machine lets users count the kernel")
    found = counts(sonde_as_user("stat", "-x,", tasks, "faults", "500").stderr)
    assert int(found["page-faults"]) > 500 and found["context-switches"] == "<not counted>"


def test_repeats_give_the_mean_and_its_error(tasks):
    script = f"echo >> runs; {tasks} faults $(( $(wc -l < runs) * 10000 ))"
    text = sonde("stat", "-r", "3", "-e", "faults", "sh", "-c", script).stderr
    mean, error = re.search(r"(\d+) +faults.*\( \+- *([\d.]+)% \)", text).groups()
    assert "(3 runs)" in text and 20000 < int(mean) < 20600 and float(error) == pytest.approx(28.5, abs=0.6)


def test_intervals_add_up(tasks):
    text = sonde("stat", "-I", "50", "--summary", "--json", "-e", "faults", "sh", "-c",
                 f"{tasks} faults 900; sleep 0.3; {tasks} faults 900").stderr
    *intervals, total = map(json.loads, text.splitlines())
    assert len(intervals) >= 2 and "interval" not in total
    values = [float(row["counter-value"]) for row in intervals if row["event-runtime"]]
    assert sum(values) == float(total["counter-value"]) > 1800


def test_interval_count_and_timeout_end_the_command():
    done = sonde("stat", "-I", "20", "--interval-count", "2", "-x,", "-e", "cs", "sleep", "99")
    assert len(done.stderr.splitlines()) == 2
    assert "time elapsed" in sonde("stat", "--timeout", "20", "sleep", "99").stderr


def test_attaching_counts_every_thread(tasks):
    with background(tasks, "threads", "200", stdin=subprocess.PIPE, stdout=subprocess.PIPE) as target:
        target.stdout.readline()
        with background(SONDE, "stat", "-e", "faults", "-p", target.pid, "-o", "counts", "--", "sh", "-c",
                        "touch begun; exec sleep 99") as counting:
            wait_until(Path("begun").exists)
            target.communicate("go\n")
            assert counting.wait(30) == 0
    text = Path("counts").read_text()
    assert f"process id '{target.pid}'" in text and 200 <= int(re.search(r"(\d+) +faults", text)[1]) < 500


def test_the_exit_status_and_the_output_file():
    sonde("stat", "-o", "counts", "sh", "-c", "exit 3", status=3)
    sonde("stat", "-o", "counts", "no-such-program", status=127)
    sonde("stat", "-o", "counts", "--append", "sh", "-c", "kill -KILL $$", status=128 + signal.SIGKILL)
    assert Path("counts").read_text().count("Performance counter stats") == 2
    sonde("stat", "-o", "counts", "true")
    assert Path("counts").read_text().count("Performance counter stats") == 1


@pytest.mark.parametrize("arguments, message", [("-A", "needs -a"), ("-x, -j", "exclude"), ("--topdown", "--topdown")])
def test_refusals(arguments, message):
    assert message in sonde("stat", *arguments.split(), "true", status=2).stderr
