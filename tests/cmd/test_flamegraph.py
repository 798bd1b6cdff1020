"""sonde flamegraph's inputs and its picture. tests/browser has the page."""
import re
import xml.etree.ElementTree as xml
from pathlib import Path

import pytest

import scene
import workloads
from harness import needs_root, perf, sonde

SVG = "{http://www.w3.org/2000/svg}"


def boxes(path="out.svg"):
    """The rectangles of frames by name, with their percent and figures added."""
    found = {}
    for box in xml.parse(path).iter(SVG + "rect"):
        if title := re.fullmatch(r"(.*) \(([\d.]+)%, (.*)\)", box.findtext(SVG + "title", "")):
            found.setdefault(title[1], []).append({**box.attrib, "percent": float(title[2]), "figures": title[3]})
    return found


def test_picture_is_to_scale_and_tells_kinds_apart():
    sonde("flamegraph", *scene.standard(), "-o", "out.svg", "--width", "1020")
    frames = boxes()
    for name, percent in ("all", 100), ("heavy", 60), ("medium", 25), ("kernel_work", 3):
        assert frames[name][0]["percent"] == percent
        assert float(frames[name][0]["width"]) == pytest.approx(10 * percent, abs=1)
    assert float(frames["medium"][0]["x"]) == 10 + 600 + 30 and frames["medium"][0]["figures"] == "250 ms, 125 samples"
    assert int(frames["heavy"][0]["y"]) < int(frames["burn"][0]["y"]) < int(frames["all"][0]["y"])

    def strongest(name):
        channels = bytes.fromhex(frames[name][0]["fill"][1:])
        return "rgb"[channels.index(max(channels))]
    assert [strongest(name) for name in ("heavy", "compiled", "kernel_work")] == ["r", "g", "b"]
    assert "25 records were lost" in Path("out.svg").read_text()


def test_hostile_names_stay_text():
    sonde("flamegraph", *scene.hostile(), "-o", "out.svg", "--title", "<x>\uffff")
    assert set(scene.HOSTILE_SHOWN) < set(boxes())


def test_records_a_command_first():
    sonde("flamegraph", "-o", "out.svg", "-F", "2000", "--", workloads.build("truth.c", *workloads.PLAIN), "split", "1")
    widest = {name: max(box["percent"] for box in each) for name, each in boxes().items()}
    assert widest["heavy"] == pytest.approx(60, abs=8) and widest["burn"] > 90 and widest["main"] > 90
    assert "heavy" in sonde("report", "--stdio").stdout


def test_a_failing_command_is_drawn_and_gives_its_status():
    sonde("flamegraph", "--", "sh", "-c", f"{workloads.build('truth.c')} split 0.2; exit 7", status=7)
    assert "heavy" in Path("flamegraph.html").read_text()


@needs_root
def test_wall_time_has_the_sleeping_half():
    sonde("flamegraph", "--wall", "-o", "out.svg", "--", workloads.build("truth.c"), "nap", "1")
    assert sum(box["percent"] for box in boxes()["nap"]) == pytest.approx(50, abs=10)
    assert sum(box["percent"] for box in boxes()["[sleeping]"]) > 30


def test_waiting_has_its_own_colour_and_place_in_the_legend():
    sonde("flamegraph", "-o", "out.svg", input="main;schedule_[k];[sleeping]_[k] 1\nmain;[waiting for a CPU] 1\n")
    for name, weakest in ("schedule", "r"), ("[sleeping]", "g"), ("[waiting for a CPU]", "g"):
        channels = bytes.fromhex(boxes()[name][0]["fill"][1:])
        assert "rgb"[channels.index(min(channels))] == weakest
    assert {"kernel", "waiting"} < {text.text for text in xml.parse("out.svg").iter(SVG + "text")}


@needs_root
def test_off_cpu_records_and_draws_only_the_waits():
    assert "drawing offcpu-time" in sonde("flamegraph", "--off-cpu", "-o", "out.svg", "--", "sleep", "0.2").stderr
    frames = boxes()
    waits = frames["[sleeping]"] + frames.get("[waiting for a CPU]", [])
    assert "offcpu-time: " in Path("out.svg").read_text()
    assert sum(box["percent"] for box in waits) > 95
    sonde("flamegraph", "--off-cpu", "-o", "again.svg")
    assert boxes("again.svg") == frames


def test_off_cpu_says_how_to_record_what_is_missing():
    assert "sonde record --off-cpu" in sonde("flamegraph", "--off-cpu", *scene.standard(), status=1).stderr


def test_takes_folded_text():
    sonde("flamegraph", "-o", "out.svg", input="main;read_[k] 1\nmain;work 3\n")
    assert (boxes()["read"][0]["percent"], boxes()["work"][0]["percent"]) == (25, 75)


def test_a_recording_without_stacks_is_called_flat():
    scene.Scene(workloads.build("truth.c"), stacks=False).sample(3, "heavy").save()
    assert "record with -g" in sonde("flamegraph", "-o", "out.svg").stderr
    assert boxes()["heavy"][0]["percent"] == 100


def test_the_output_of_perf_script_is_not_taken_for_folded_stacks():
    perf("record", "-o", "perf.data", "-g", "-e", "cpu-clock", "--", workloads.build("truth.c"), "split", "0.1")
    Path("script.txt").write_text(perf("script").stdout)
    sonde("flamegraph", "-i", "script.txt", "-o", "out.svg")
    assert sum(box["percent"] for box in boxes()["heavy"]) > 30


@pytest.mark.parametrize("arguments, message", [
    (["stacks"], "name an input file with -i"),
    (["-i", "stacks", "--", "true"], "not both"),
    (["-i", "stacks", "-F", "99"], "needs a command"),
    (["-i", "stacks", "--off-cpu", "-e", "cycles"], "both choose the event"),
    (["-i", "stacks", "--pid", "1"], "need a recording"),
    (["-i", "stacks", "--width", "800"], "for a .svg"),
    (["-i", "stacks", "-o", "./stacks"], "is the input too")])
def test_usage_errors(arguments, message):
    Path("stacks").write_text("main 1\n")
    assert message in sonde("flamegraph", *arguments, status=2).stderr
