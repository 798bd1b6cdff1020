"""The text of perf script, and folded text, as inputs."""
import gzip
import json
import re
from collections import Counter
from pathlib import Path

import pytest

import scene
import workloads
from harness import perf, run, sonde
from reports import perf_record, report_json, shares

AWKWARD = """\
[IO pool 2] 4101 [001] 100.000100:       1000 cpu-clock:\x20
\t            1150 scan+0x10 (/opt/demo/app)
\t            1200 main+0x20 (/opt/demo/app)

Render thread 7 4102 [000] 100.001100:       3000 cpu-clock:\x20
\t        7f001000 Scene.draw ([code cache])
\t            1200 main+0x20 (/opt/demo/app)

"""
AWKWARD_STACKS = {"Render thread 7;main;Scene.draw": 3000, "[IO pool 2];main;scan": 1000}
TWO_COUNTS = "app;main;parse 30 50\napp;main;parse;scan 10 5\napp;main;draw 20 20\napp;main;gone 4 0\n"


def saved(content, name="in.txt"):
    Path(name).write_bytes(content.encode() if isinstance(content, str) else content)
    return name


def stacks_in(text):
    return {stack: int(weight) for stack, weight in (line.rsplit(" ", 1) for line in text.splitlines())}


def folded(*arguments, **options):
    return stacks_in(sonde("convert", "--to", "folded", *arguments, **options).stdout)


@pytest.mark.parametrize("save", [
    str.encode,
    lambda text: text.replace("\n", "\r\n").encode("utf-8-sig"),
    lambda text: text.replace("\n", "\r").encode(),
    lambda text: text.replace("\n", "\r\n").encode("utf-16"),
    lambda text: text.rstrip().expandtabs().encode(),
    lambda text: gzip.compress(text.encode()),
    lambda text: run("zstd", input=text.encode(), text=False).stdout],
    ids=["plain", "crlf-bom", "cr", "utf-16", "spaces", "gzip", "zstd"])
def test_awkward_names_in_files_as_people_save_them(save):
    done = sonde("convert", "-i", saved(save(AWKWARD)), "--to", "folded")
    assert (stacks_in(done.stdout), done.stderr) == (AWKWARD_STACKS, "")
    assert shares("-i", "in.txt", "--no-children") == {"Scene.draw": 75, "scan": 25}
    assert folded("-i", saved(save("a;b 1\nc 2\n"))) == {"a;b": 1, "c": 2}


@pytest.mark.parametrize("stacks", [["-g"], []], ids=["stacks", "flat"])
def test_every_layout_of_perfs_gives_the_same_samples(stacks):
    program = Path("pool 2")
    program.write_bytes(workloads.build("truth.c").read_bytes())
    program.chmod(0o755)
    perf_record("-F", "300", "--sample-cpu", "-d", "-e", "cpu-clock:u", *stacks, "--",
                program.resolve(), "split", "0.1")
    samples = perf("script", "-G", "-F", "period,ip,sym").stdout.splitlines()
    periods, counts = Counter(), Counter()
    for period, _, name in (line.split(None, 2) for line in samples):
        periods[name] += int(period)
        counts[name] += 1
    assert counts["heavy"] > 0
    for fields in ["+pid", "-cpu", "-period", "-tid", "-time", "-event", "-dso", "+misc", "+addr", "+srcline",
                   "comm,ip,sym", "ip,sym", "comm,tid,period,ip,sym,dso", "comm,period,event,ip,sym", "tid,time,ip,sym",
                   "comm,cpu,ip,sym", "comm,pid,tid,ip,sym,symoff"]:
        saved(perf("script", "--header", "--no-inline", "--show-task-events", f"--fields={fields}").stdout)
        report = report_json("-i", "in.txt", "--no-children", "--sort", "comm,symbol")
        [event] = report["events"]
        found = Counter()
        for row in event["rows"]:
            found[row["symbol"] if row["resolved"] else "[unknown]"] += row["self_period"]
        has_periods = fields != "-period" and (fields[0] in "+-" or "period" in fields)
        assert (found, report["warnings"]) == (periods if has_periods else counts, []), fields
        has_names = fields[0] in "+-" or "comm" in fields
        assert {row["comm"] for row in event["rows"]} == {"pool 2" if has_names else ""}, fields


@pytest.mark.parametrize("options", [[], ["--comms", "worker"], ["--time", "1.5,1.7"], ["--max-stack", "2"],
                                     ["-e", "page-faults"], ["--symbols", "leaf,compiled"]], ids=" ".join)
def test_text_gives_the_stacks_of_its_recording(options):
    recording = scene.standard()
    saved(sonde("script", *recording).stdout)
    assert folded("-i", "in.txt", *options) == folded(*recording, *options)


def test_text_gives_the_report_of_its_recording():
    recording = scene.standard()
    saved(sonde("script", "--show-lost-events", *recording).stdout)
    ours, theirs = report_json("-i", "in.txt", "-g"), report_json(*recording, "-g")
    assert (ours["events"], ours["lost_samples"]) == (theirs["events"], 25)


def test_text_is_drawn_compared_and_exported():
    saved(AWKWARD, "old.txt")
    saved(AWKWARD.replace("3000", "9000"), "new.txt")
    [event] = json.loads(sonde("diff", "--json", "old.txt", "new.txt").stdout)["events"]
    assert {row["symbol"]: row["cost_change"] for row in event["functions"]} == {"Scene.draw": 6000, "scan": 0}
    sonde("flamegraph", "-o", "out.svg", input=AWKWARD)
    assert "Scene.draw (75.00%, 3.00 us, 1 samples)" in Path("out.svg").read_text()
    exported = json.loads(sonde("convert", "-i", "old.txt", "--to", "firefox").stdout)
    assert sorted(thread["name"] for thread in exported["threads"]) == ["Render thread 7 4102", "[IO pool 2] 4101"]


def test_counts_are_not_compared_with_periods():
    saved(re.sub(r" +\d000 cpu", " cpu", AWKWARD), "old.txt")
    assert "different scales" in sonde("diff", "old.txt", saved(AWKWARD), status=1).stderr


def test_hostile_names_stay_text():
    saved(AWKWARD.replace("scan", "<img src=x>\x1b[2J"))
    assert "\x1b" not in sonde("report", "-i", "in.txt").stdout
    assert "<img" not in sonde("flamegraph", "-i", "in.txt", "-o", "-").stdout


def test_tracepoints_are_grouped_by_payload_and_make_a_timeline():
    payload = "prev_comm=a prev_pid=501 prev_prio=120 prev_state=S ==> next_comm=b next_pid=502 next_prio=120"
    saved(f"               a   501 [000]    10.000100: sched:sched_switch: {payload}\n"
          f"             :-1    -1 [001]    10.000200: sched:sched_switch: {payload}\n")
    assert shares("-i", "in.txt", key="trace") == {payload: 100}
    assert "each sample weighs 1" in sonde("report", "-i", "in.txt").stderr
    assert sonde("convert", "-i", "in.txt", "--to", "text").stdout.count(f": sched_switch: {payload}\n") == 2
    assert "--to firefox" in sonde("convert", "-i", saved(AWKWARD), "--to", "perfetto", status=1).stderr


def test_compressed_text_that_is_cut_short_gives_whole_lines_and_a_warning():
    packed = gzip.compress("".join(f"main;f{index} 1000\n" for index in range(5000)).encode())
    done = sonde("convert", "-i", saved(packed[:len(packed) // 2]), "--to", "folded")
    assert set(stacks_in(done.stdout).values()) == {1000} and "cut short" in done.stderr


def test_two_counts_are_a_differential_profile():
    done = sonde("convert", "-i", saved(TWO_COUNTS), "--to", "folded")
    assert stacks_in(done.stdout) == {"app;main;draw": 20, "app;main;parse": 50, "app;main;parse;scan": 5}
    assert "differential" in done.stderr
    [event] = json.loads(sonde("diff", "--json", "in.txt").stdout)["events"]
    assert {row["symbol"]: row["cost_change"] for row in event["functions"]} == \
        {"parse": 20, "scan": -5, "gone": -4, "draw": 0}
    sonde("flamegraph", "-i", "in.txt")
    assert '"differential":true' in Path("flamegraph.html").read_text()
    sonde("flamegraph", "-i", "in.txt", "-o", "out.svg")
    boxes = {name: (bytes.fromhex(fill), figures) for fill, name, figures in
             re.findall(r'fill="#(\w+)"><title>(\w+) \((.*?)\)', Path("out.svg").read_text())}
    assert boxes["parse"][1] == "73.33%, 55, was 40"
    assert boxes["parse"][0][0] > boxes["parse"][0][2] and boxes["scan"][0][0] < boxes["scan"][0][2]


def test_small_weights_are_summed_before_they_are_rounded():
    assert folded("-i", saved("main;hot 0.0004\n" * 1000 + "main;cold 0.002\n")) == {"main;hot": 400, "main;cold": 2}
