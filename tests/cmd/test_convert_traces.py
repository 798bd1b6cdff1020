"""sonde convert --to text, timeline and perfetto."""
import gzip
import os
import re
import zlib
from pathlib import Path

import pytest

import workloads
from harness import CORPUS, manifest, needs_corpus, needs_root, perf, run, sonde
from perfetto_trace import PerfettoTrace

# Even when it only converts a file, trace-cmd mounts tracefs if it may.
PRIVATE_MOUNTS = ("unshare", "-m") if os.geteuid() == 0 else ()
SWITCH = "sched_switch: prev_comm=a prev_pid=1 prev_prio=120 prev_state=S ==> next_comm=b next_pid=2 next_prio=120"
# These leave a CPU before any switch has put them there, and Perfetto needs one to draw them.
RUNNING_AT_THE_START = {"trappy-trace_legacy_systrace.html": ["adbd", "sh"],
                        "trappy-trace_no_trailing_line.txt": ["chrome"]}


def lines(path, *options):
    done = sonde("convert", "-i", path, "--to", "text", *options)
    return [line for line in done.stdout.splitlines() if not line.startswith("#")]


def written(content, name="trace"):
    Path(name).write_bytes(content if isinstance(content, bytes) else content.encode())
    return name


def squeezed(line):
    return " ".join(line.split())


@needs_corpus
@pytest.mark.parametrize("path, count", manifest("ftrace"))
def test_public_traces_keep_every_event_in_every_format(path, count):
    text = lines(path)
    assert len(text) == count
    assert "could not be read" not in sonde("convert", "-i", path, "--to", "timeline", "-o", "out.html").stderr
    assert list(map(squeezed, lines("out.html"))) == list(map(squeezed, text))
    sonde("convert", "-i", path, "--to", "perfetto", "-o", "out.pb")
    written_out, running = PerfettoTrace("out.pb"), RUNNING_AT_THE_START.get(path.name, [])
    assert written_out.event_count() == count + len(running)
    assert sorted(name for _, name in written_out.switches()[:len(running)]) == running
    if path.suffix != ".dat":
        assert lines(written(b"\xef\xbb\xbf" + path.read_bytes().replace(b"\n", b"\r\n"))) == text


@needs_corpus
@pytest.mark.parametrize("name", ["lisa-trace.dat", "trappy-trace.dat"])
def test_trace_dat_reads_as_trace_cmd_reads_it(name):
    original = CORPUS / "ftrace" / name
    ours = lines(original)
    theirs = lines(written(run("trace-cmd", "report", "-N", "-t", original).stdout))
    assert [squeezed(line.split("] ", 1)[1][5:]) for line in ours] == [
        squeezed(line.split("] ", 1)[1][5:]) for line in theirs]
    for compression in ("none", "zstd"):
        run(*PRIVATE_MOUNTS, "trace-cmd", "convert", "-i", original, "-o", "v7.dat", "--file-version", "7",
            "--compression", compression)
        assert lines("v7.dat") == ours
    done = sonde("convert", "-i", written(original.read_bytes()[:-5000]), "--to", "text")
    assert "cut short" in done.stderr and 0 < done.stdout.count("\n") - 3 < len(ours)


@pytest.mark.parametrize("prefix, expected", [
    ("a-1 [002] 5.000001:", "a-1 (-------) [002] ..... 5.000001:"),
    ("a b-c: [1]-1 (    7) [002] dNh2. 5.000000001:", "a b-c: [1]-1 ( 7) [002] dNh2. 5.000000001:"),
    ("a-1 (-----) [002] d..2 5000:", "a-1 (-------) [002] d..2 0.000005000:"),
    ("a-1       2d..2.  120us+:", "a-1 (-------) [002] d..2. 0.000120:"),
    ("a-1       2d..2.  120us :", "a-1 (-------) [002] d..2. 0.000120:"),
    ("instance:          a-1 [002] 5.000001:", "a-1 (-------) [002] ..... 5.000001:"),
])
def test_spellings(prefix, expected):
    assert [squeezed(line) for line in lines(written(f"{prefix} {SWITCH}"))] == [f"{expected} {SWITCH}"]


def test_utf16_and_standard_input():
    text = f"é😀-1 [000] 1.000000: {SWITCH}\r\n"
    assert lines(written(text.encode("utf-16"), "wide")) == lines(written(text))
    assert "é😀-1" in sonde("convert", "-i", "-", "--to", "text", input=text).stdout


def test_unreadable_lines_are_counted():
    done = sonde("convert", "-i", written(f"a-1 [000] 1.0: {SWITCH}\nwhat\n\nis this\n"), "--to", "text")
    assert "2 lines could not be read; the first is line 2" in done.stderr and SWITCH in done.stdout


@pytest.mark.parametrize("content, message", [
    ("", "is empty"), ("plain words\n", "no trace events"), ("<html></html>", "no kernel trace"),
    (b"\x17\x08\x44tracing9\0\0\x08\0\x10\0\0", "version 9"), (b"\x17\x08\x44tracing6\0\0\x08\0\x10\0\0", "cut short"),
])
def test_bad_input_leaves_the_output_alone(content, message):
    Path("out.html").write_text("earlier")
    assert message in sonde("convert", "-i", written(content), "--to", "timeline", "-o", "out.html", status=1).stderr
    assert Path("out.html").read_text() == "earlier"


def test_inputs_merge_and_filters_apply():
    written("a-1 [000] 1.0: one: x\na-1 [000] 3.0: three: x\n", "first")
    written(f"b-2 [001] 2.0: two: x\na-1 [001] 4.0: {SWITCH}\n", "second")

    def names(*options):
        return [line.split(": ")[1] for line in lines("first", "-i", "second", *options)]
    assert names() == ["one", "two", "three", "sched_switch"]
    assert names("--time", "1.5,3.5") == ["two", "three"]
    assert names("--tid", "2") == names("--cpu", "1") == ["two", "sched_switch"]


def test_perfetto_states_from_text_are_numbered_as_it_assumes():
    text = "".join(f"a-1 [000] 1.0: {SWITCH.replace('=S', '=' + state)}\n" for state in ("S", "D", "R+", "I"))
    sonde("convert", "-i", written(text), "--to", "perfetto", "-o", "out")
    switches = PerfettoTrace("out").events("sched_switch")
    assert [event.sched_switch.prev_state for event in switches] == [1, 2, 2048, 1026]


def test_samples_become_perfetto_stacks():
    perf("record", "-e", "cpu-clock:u", "-g", "-o", "perf.data", "--", workloads.build("truth.c"), "split", "0.3")
    sonde("convert", "--to", "perfetto", "-o", "out")
    stacks = [stack for _, _, stack in PerfettoTrace("out").samples()]
    assert len(stacks) == len(perf("script", "-F", "tid", "-G").stdout.splitlines())
    assert sum("main" in stack and stack[-1] == "heavy" for stack in stacks) > len(stacks) * 0.4
    assert "has no tracepoints" in sonde("convert", "--to", "text", status=1).stderr


@needs_root
def test_tracepoints_of_perf_data():
    run("unshare", "-m", "sh", "-c", 'mount -t tracefs none /sys/kernel/tracing; exec "$@"', "sh", "perf", "record",
        "-e", "sched:sched_switch,sched:sched_waking", "-o", "perf.data", "--", workloads.build("rally.c"), "50")
    theirs = re.findall(r"([\d.]+): +sched:(.*)", perf("script", "--ns", "-F", "time,event,trace").stdout)
    ours = [re.search(r"([\d.]+): (.*)", line).groups() for line in lines("perf.data")]
    assert len(ours) >= 100 and ours == theirs


TWO_SWITCHES = (
    b"# tracer: nop\n#\n"
    b"  worker-501 [000] d..2. 10.000100: sched_switch: prev_comm=worker prev_pid=501 prev_prio=120 prev_state=S ==> "
    b"next_comm=swapper/0 next_pid=0 next_prio=120\n"
    b"  <idle>-0 [000] d..2. 10.000900: sched_switch: prev_comm=swapper/0 prev_pid=0 prev_prio=120 prev_state=R ==> "
    b"next_comm=worker next_pid=501 next_prio=120\n")


@pytest.mark.parametrize("pack", [
    gzip.compress,
    lambda text: run("zstd", input=text, text=False).stdout,
    lambda text: b"TRACE:\n" + zlib.compress(text),
    lambda text: (b"capturing trace... done\nTRACE:\n" + zlib.compress(text, 0)).replace(b"\n", b"\r\n")],
    ids=["gzip", "zstd", "atrace", "atrace-through-a-terminal"])
def test_compressed_traces(pack):
    Path("plain").write_bytes(TWO_SWITCHES)
    Path("packed").write_bytes(pack(TWO_SWITCHES))
    assert lines("packed") == lines("plain") and len(lines("plain")) == 2
    assert "warning" not in sonde("convert", "-i", "packed", "--to", "timeline", "-o", "page.html").stderr


def test_atrace_output_that_is_cut_short_gives_whole_lines_and_a_warning():
    Path("packed").write_bytes(b"TRACE:\n" + zlib.compress(TWO_SWITCHES, 0)[:-20])
    done = sonde("convert", "-i", "packed", "--to", "text")
    assert done.stdout.count("sched_switch") == 1 and "cut short" in done.stderr


def test_time_steps_are_no_part_of_an_event():
    Path("plain").write_bytes(TWO_SWITCHES)
    Path("steps").write_bytes(TWO_SWITCHES.replace(b"900: ", b"900: (+800)   "))
    assert lines("steps") == lines("plain")


@needs_corpus
@pytest.mark.parametrize("options", ["--ts-diff", "-l", "-t", "-l -t --ts-diff"])
def test_other_layouts_of_trace_cmd_lose_no_events(options):
    def events(*flags):
        Path("report").write_text(run("trace-cmd", "report", *flags, CORPUS / "ftrace" / "lisa-trace.dat").stdout)
        return [re.search(r"-(\d+) .*?\[(\d+)\].*?\d: (.*)", line).groups() for line in lines("report")]
    assert events(*options.split()) == events() and len(events()) == 3724
