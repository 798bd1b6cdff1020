"""The timeline's figures against the text of the same trace, and the flame graph of a range."""
import re
from pathlib import Path
from collections import Counter

import pytest

import synthetic
import workloads
from harness import CORPUS, needs_corpus, sonde
from perfetto_trace import PerfettoTrace
from reports import addresses
from timeline_page import assert_summary_matches, lines_of, open_page, show, summary, text, time_on_cpus

LISA = CORPUS / "ftrace" / "lisa-trace"


@needs_corpus
@pytest.mark.parametrize("name", ["lisa-trace.txt", "lisa-trace.dat", "catapult-android_systrace.txt"])
@pytest.mark.parametrize("start, end", [(0, 100), (40, 60)])
def test_cpu_times_of_the_corpus_whole_and_cropped(page, name, start, end):
    path = CORPUS / "ftrace" / name
    lines = lines_of(path)
    first, last = (lines[0].time + (lines[-1].time - lines[0].time) * percent // 100 for percent in (start, end))
    found = summary(show(page, path, "--time", f"{start}%-{end}%"))
    assert_summary_matches(found, time_on_cpus(lines, first, last), last - first)


@needs_corpus
def test_a_crop_keeps_the_state_at_its_start(page):
    found = summary(show(page, LISA.with_suffix(".txt"), "--time", "40%-60%"))
    assert "4" in found["CPU"] and any(name.startswith("ramp ") for name in found["Thread"])
    assert "frequency (kHz)" in text(show(page, LISA.with_suffix(".dat"), "--time", "40%-60%"), "#labels")
    for suffix in (".txt", ".dat"):
        sonde("convert", "-i", LISA.with_suffix(suffix), "--time", "40%-60%", "--to", "perfetto", "-o", suffix[1:])
    assert "ramp" in {name for _, name in PerfettoTrace("txt").switches()}
    assert PerfettoTrace("dat").events("cpu_frequency")


@pytest.fixture
def phases():
    """Thread 7 is in heavy for 100 ms and then in light, and 8 in medium throughout. Each has a sample every ms."""
    program = workloads.build("truth.c")
    at = {name: 0x400000 + address for name, address in addresses(program).items()}
    file = synthetic.File()
    file.comm(b"app")
    file.mmap(program, 0x400000, 0x100000)
    for milli in range(200):
        file.time = 2 * 10**9 + milli * 10**6
        file.sample(at["heavy" if milli < 100 else "light"], [at["burn"] + 9, at["main"] + 9], period=3000)
        file.sample(at["medium"], [at["main"] + 9], tid=8)
    return file.write()


def test_samples_that_the_page_leaves_out_are_counted(page):
    file = synthetic.File()
    for time, tid in ((1, 7), (3, 7), (3, 7), (3, 0), (3, 0), (3, 0), (5, 7)):
        file.time = time * 10**9
        file.sample(0x400000, [], pid=tid, tid=tid)
    Path("trace.txt").write_text("a-7 [000] 2.0: sched_switch: a:7 [120] R ==> b:8 [120]\n"
                                 "b-8 [000] 4.0: sched_switch: b:8 [120] R ==> a:7 [120]\n")
    done = sonde("convert", "-i", "trace.txt", "-i", file.write(), "--to", "timeline", "-o", "out.html")
    said = "the page has 2 of the 7 samples: 3 are of idle CPUs, and 2 from before the first event or after the last"
    assert said in done.stderr and said in open_page(page, "out.html").evaluate("document.body.textContent")


def frames(page):
    titles = page.evaluate("[...document.querySelectorAll('#frames button')].map((frame) => frame.title)")
    return {found[1]: (found[2], int(found[3])) for found in
            (re.fullmatch(r"(\w+).*: ([\d.]+%), (\d+) samples", title) for title in titles)}


def test_a_range_has_the_flame_graph_of_its_samples(page, phases):
    assert text(show(page, phases), "#facts").startswith("400 samples in 199")
    open_page(page, "trace.html", "#range=74500000_174500000")
    assert frames(page) == {"all": ("100.0%", 200), "main": ("100.0%", 200), "burn": ("75.0%", 100),
                            "light": ("56.3%", 75), "heavy": ("18.8%", 25), "medium": ("25.0%", 100)}
    page.selectOption("#flame-thread", "7")
    page.press("#frames button >> text=heavy", "Enter")
    chosen = frames(page)
    assert chosen["heavy"] == ("25.0%", 25) and set(chosen) == {"all", "main", "burn", "heavy"}
    page.reload()
    page.waitForSelector("#frames")
    assert frames(page) == chosen and page.inputValue("#flame-thread") == "7"


def test_a_recording_is_cropped_as_script_crops_it(page, phases):
    window = ("--time", "2.0495,2.1195")
    expected = Counter(sonde("script", *window, "-G", "-F", "ip,sym").stdout.split()[1::2])
    summary(show(page, phases, *window))
    assert {name: frames(page)[name][1] for name in expected} == expected and len(expected) == 3
