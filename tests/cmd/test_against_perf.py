"""Each of sonde and perf reads the other's files, and they give the same answers."""
import os
import re
import signal
import subprocess
from itertools import groupby
from pathlib import Path

import pytest

import workloads
from harness import SONDE, needs_root, perf, run, sonde, wait_until
from reports import assert_same_shares, perf_record, sample_records, shares


def record(recorder, form, *arguments):
    command = {"perf": ["perf", "record", "--no-bpf-event", "-o", "perf.data"], "sonde": [SONDE, "record"]}[recorder]
    if form == "pipe":
        Path("perf.data").write_bytes(run(*command, "-o", "-", *arguments, text=False).stdout)
    else:
        run(*command, *(["-z"] if form == "compressed" else []), *arguments)


def both(*arguments):
    return sonde(*arguments, "-i", "perf.data").stdout, perf(*arguments, "-i", "perf.data").stdout


def without_stubs(text):
    """perf 6.1 names only some PLT stubs, and lets _init claim the others."""
    return re.sub(r"(?m)^.*(@plt|\b_init\b|\] 0x|\] 0000).*\n", "", text)


@pytest.mark.parametrize("form", ["plain", "compressed", "pipe"])
@pytest.mark.parametrize("recorder", ["perf", "sonde"])
def test_counts_and_shares_agree(recorder, form):
    record(recorder, form, "--call-graph", "fp", "--", workloads.build("tangle.cpp"), "0.4", "2")
    ours, theirs = both("report", "--stats")
    assert sample_records(ours) == sample_records(theirs) > 100
    # perf 6.1 has no Children for a pipe-mode file.
    options = ["--stdio", "-g", "none", "--no-children" if form == "pipe" else "--children"]
    for keys in ("comm,dso,sym", "dso", "pid"):
        assert_same_shares(*map(without_stubs, both("report", *options, "--sort", keys)))


def test_shares_agree_on_stacks_that_sonde_unwound():
    sonde("record", "-g", "--", workloads.build("tangle.cpp", *workloads.PLAIN), "0.5")
    assert_same_shares(*map(without_stubs, both("report", "--stdio", "-g", "none")))


@pytest.fixture
def split():
    record("perf", "plain", "-e", "cpu-clock:u", "-g", "--sample-cpu", "--", workloads.build("truth.c"), "split", "0.6")


def outline(text):
    """A report's lines in order, without padding. Only rows that tie, each with its call graph, may change places."""
    blocks = []  # (a row's first share, its lines)
    for line in text.splitlines():
        if not line.strip("# .") or "Tip:" in line or "Cannot load tips" in line:
            continue
        row = re.match(r" +([\d.]+%)[ ,]+\S", line)
        if row or not blocks:
            blocks.append((row and row[1], []))
        blocks[-1][1].append(re.sub(r"[ .]+(,|$)|(?<=[\w.])  +", " ", line).rstrip())
    assert len(blocks) > 3, text
    return [line for _, tied in groupby(blocks, lambda block: block[0]) for _, lines in sorted(tied) for line in lines]


@pytest.mark.parametrize("options", [
    "", "--no-children", "-n --sort pid,dso,sym", "--sort sym --no-children", "-g flat", "-g folded,callee",
    "-g graph,0.5,caller,count --no-children", "-g callee", "-t , -n -g none", "--comms truth -g none",
])
def test_the_layout_is_perfs(split, options):
    ours, theirs = both("report", "--stdio", "--percent-limit", "5", *options.split())
    assert outline(ours) == outline(theirs) and "heavy" in ours


def test_filters_agree(split):
    times = sonde("script", "-F", "time").stdout.replace(":", "").split()
    tid = sonde("script", "-F", "tid").stdout.split()[0]
    for options in (["--dsos", "truth"], ["--symbols", "heavy,light"], ["--pid", tid], ["--tid", tid], ["-C", "0-1"],
                    ["--time", f"{times[20]},{times[-20]}"], ["--time", "50%/2"]):
        assert_same_shares(*both("report", "--stdio", "--no-children", "-g", "none", "--percent-limit", "2", *options))
        ours, theirs = both("script", "-G", "-F", "time,ip", *options)
        assert ours == theirs != ""
    assert "no sample passes" in sonde("script", "--comms", "other").stderr


@pytest.mark.parametrize("options", [
    "", "--ns", "-G", "-F comm,pid,tid,cpu,time,period,event,ip,sym,symoff,dso", "-F tid,ip,sym", "-F +pid,-period",
    "-F comm,misc", "-G --show-task-events --show-mmap-events",
])
def test_script_is_perfs_line_for_line(split, options):
    ours, theirs = (re.sub(r"(?m)^.*(@plt|\b_init\b|\[unknown\]|\[vdso\]).*\n", "", text)
                    for text in both("script", *options.split()))
    assert ours == theirs and ours.count("\n") > 100


def test_the_header_has_perfs_lines(split):
    ours, theirs = (set(text.splitlines()) for text in both("report", "--header-only"))
    assert len(ours) > 15 and {line for line in ours - theirs if not line.startswith("# event")} == set()


@needs_root
@pytest.mark.parametrize("stacks", [[], ["--call-graph", "fp"]])
def test_tracepoints_print_as_in_perf(stacks):
    sonde("record", "-e", "sched:sched_switch,raw_syscalls:*,kmem:kmalloc,sched:sched_process_exec", *stacks, "--",
          workloads.build("truth.c"), "nap", "0.1")
    ours, theirs = both("script")
    assert ours == theirs and "prev_comm=truth" in ours
    assert_same_shares(*both("report", "--stdio", "-g", "none", "--sort", "comm,sym"))
    assert "filename=" in sonde("report").stdout


def test_dwarf_files_unwind_as_in_perf():
    perf_record("-e", "cpu-clock:u", "-F", "999", "--call-graph", "dwarf,32768", "--",
                workloads.build("tangle.cpp", *workloads.PLAIN), "0.4")
    ours, theirs = (text.split("\n\n") for text in both("script", "--no-inline", "-F", "time,ip"))
    assert len(ours) == len(theirs) > 50
    assert sum(a == b for a, b in zip(ours, theirs)) >= 0.95 * len(ours)
    assert shares(column="children_percent")["main"] > 95
    assert "(inlined)" in sonde("report", "--stdio").stdout
    assert "(inlined)" not in sonde("report", "--stdio", "--no-inline").stdout


@pytest.mark.thread_sanitizer
def test_any_thread_count_gives_the_same_bytes():
    sonde("record", "-g", "--", workloads.build("tangle.cpp", *workloads.PLAIN), "0.4", "2")
    for options in (["--stdio"], ["--stdio", "--inline"], ["--stdio", "--sort", "srcline", "-g", "none"]):
        texts = {sonde("report", *options, env={**os.environ, "SONDE_THREADS": count}).stdout for count in "125"}
        assert len(texts) == 1 and len(texts.pop()) > 1000


def test_a_killed_perfs_file_opens_and_can_be_repaired():
    target = subprocess.Popen([workloads.build("truth.c"), "split", "60"])
    recorder = subprocess.Popen(["perf", "record", "--no-bpf-event", "-o", "perf.data", "-g", "-m", "8",
                                 "-p", str(target.pid)])
    try:
        wait_until(lambda: Path("perf.data").exists() and Path("perf.data").stat().st_size > 100_000)
    finally:
        for process in (recorder, target):
            process.send_signal(signal.SIGKILL)
            process.wait()
    done = sonde("report", "--stats")
    assert "unfinished" in done.stderr and shares()["heavy"] == pytest.approx(60, abs=5)
    sonde("repair", "-o", "fixed.data")
    assert sample_records(perf("report", "--stats", "-i", "fixed.data").stdout) == sample_records(done.stdout) > 500


def test_the_folder_of_perf_record_threads_opens():
    perf_record("--threads", "-g", "--", workloads.build("tangle.cpp"), "0.3", "2")
    ours, theirs = both("report", "--stats")
    assert sample_records(ours) == sample_records(theirs) > 100
    assert_same_shares(*both("report", "--stdio", "-g", "none", "--sort", "dso"))
