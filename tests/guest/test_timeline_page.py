"""The timeline's page for traces of known programs on a real kernel, against the same trace as text."""
import re
from collections import Counter

import pytest

import guest
import workloads
from browser import Browser
from harness import sonde
from perfetto_trace import PerfettoTrace
from timeline_page import (assert_durations_are_printed_ones, assert_summary_matches, lines_of, open_page, show,
                           slices_of, summary, time_on_cpus)

SPINNER = "taskset -c 1 truth split 1000 & spinner=$!; await grep -q truth /proc/$spinner/comm; echo $spinner"
CASES = {
    "pipes": "sonde systrace -o out/trace.html -- pace pipes 200",
    "naps": f"{SPINNER}; sonde systrace -o out/trace.html -- taskset -c 1 pace naps 50; kill $spinner",
    "busy": f"""{SPINNER}; sonde systrace -t 0.3 -o out/trace.html; sonde systrace -t 0.3 -o out/trace.pftrace
        kill $spinner""",
    "calls": "sonde ftrace -t function_graph -o out/calls.txt -- pace naps 3",
    "samples": """cd out; for name in trace.html trace.pftrace; do
          sonde systrace --samples -o $name -- sh -c 'truth split 0.5; truth deep 0.5' || exit; done; ls""",
    "samples_killed": """cd out; sonde systrace --samples -t 100 2>log & await grep -qs ': tracing' log
        truth split 0.5; sleep 3; kill -KILL $!; wait""",
}
results = guest.fixture(CASES, kernels=guest.KERNELS[-1:], inputs=lambda: [
    workloads.build("pace.c"), workloads.build("truth.c", *workloads.PLAIN)])


@pytest.fixture(scope="module")
def page():
    with Browser() as browser:
        yield browser


def tid_named(name, lines):
    return next(int(found[1]) for line in lines if (found := re.search(rf"prev_comm={name} prev_pid=(\d+)", line.text)))


def wakers(page, tid):
    return Counter(re.sub(r" on CPU \d+$", "", run["Woken by"]) for run in slices_of(page, tid)
                   if run["Title"] == "Running" and "Woken by" in run)


@pytest.mark.parametrize("name", ["pipes", "naps", "busy"])
def test_cpu_times_are_those_of_the_text(results, page, name):
    path = results[name].ok().out / "trace.html"
    lines = lines_of(path)
    found = summary(open_page(page, path))
    assert_summary_matches(found, time_on_cpus(lines, lines[0].time, lines[-1].time), lines[-1].time - lines[0].time)
    assert set(found["CPU"]) == {"0", "1"}


def test_threads_on_any_cpus_are_named_as_each_others_wakers(results, page):
    path = results["pipes"].ok().out / "trace.html"
    lines = lines_of(path)
    left, right = tid_named("left", lines), tid_named("right", lines)
    found = wakers(open_page(page, path), right)
    begun = sum(line.name == "sched_waking" and line.tid == left and f" pid={right} " in line.text for line in lines)
    # A wakeup that finds its thread not yet asleep leads to no run, and the thread's first run follows its creation.
    assert 0 < found[f"left {left}"] <= begun + 1
    assert not any("interrupt" in waker for waker in found)


def test_a_timers_wakeups_are_not_the_interrupted_threads(results, page):
    case = results["naps"].ok()
    lines = lines_of(case.out / "trace.html")
    napper = tid_named("napper", lines)
    by_timer = [line for line in lines if line.name == "sched_waking" and "comm=napper " in line.text]
    assert any(line.tid == int(case.stdout) for line in by_timer)
    found = wakers(open_page(page, case.out / "trace.html"), napper)
    assert found["an interrupt"] > 0 and f"truth {int(case.stdout)}" not in found
    sonde("convert", "-i", case.out / "trace.html", "--to", "perfetto", "-o", "out")
    wakings = [event for event in PerfettoTrace("out").events("sched_waking") if event.sched_waking.comm == "napper"]
    assert [bool(event.common_flags & 8) for event in wakings] == [line.flags[2] in "hH" for line in by_timer]


def test_a_cpu_that_is_busy_throughout_is_shown_so(results, page):
    case = results["busy"].ok()
    assert summary(open_page(page, case.out / "trace.html"))["CPU"]["1"][0] == "100.0%"
    assert "truth" in {name for _, name in PerfettoTrace(case.out / "trace.pftrace").switches()}


def test_calls_have_the_printed_durations(results, page):
    assert_durations_are_printed_ones(page, results["calls"].ok().out / "calls.txt")


def names_in_flame_graph(page):
    return set(page.evaluate("[...document.querySelectorAll('#frames button')].map((frame) => frame.textContent)"))


def test_samples_are_on_the_traces_clock(results, page):
    case = results["samples"].ok()
    assert case.stdout.split() == ["trace.html", "trace.pftrace"]
    lines = lines_of(case.out / "trace.html")
    origin = lines[0].time
    exits = [line.time - origin for line in lines if re.search(r"prev_comm=truth .*prev_state=[XZ]", line.text)]
    first, second = (names_in_flame_graph(open_page(page, case.out / "trace.html", f"#range={start}_{end}"))
                     for start, end in ((0, exits[0]), (exits[0], lines[-1].time - origin)))
    assert {"main", "burn", "heavy"} <= first and "descend" not in first
    assert {"main", "descend", "leaf"} <= second and "heavy" not in second
    stacks = [stack for _, _, stack in PerfettoTrace(case.out / "trace.pftrace").samples()]
    assert any(stack[-3:] == ["main", "burn", "heavy"] for stack in stacks)


def test_a_killed_run_keeps_its_samples(results, page):
    out = results["samples_killed"].out
    found = summary(show(page, out / "trace.html.partial", "-i", out / "trace.html.samples"))
    assert any(name.startswith("truth ") for name in found["Thread"]) and "all" in names_in_flame_graph(page)
