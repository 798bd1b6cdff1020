"""The flame graph page and the differential one, in Chromium. The driver fails on any error or use of the network."""
import base64
import json
import random
import re
from pathlib import Path

import pytest

import scene
import workloads
from flame_page import colour, drag_over_time, place, show, table, tooltip
from harness import needs_root, run, sonde
from runtimes import DEBIAN_PYTHON, SPLIT_PY


def test_flame_view_zooms_and_tells_kinds_apart(page):
    show(page, scene.standard())
    assert page.innerText("#selection") == "cpu-clock: 1.00 s, 875 samples"
    assert "25 records were lost" in page.innerText("#notices summary")
    assert tooltip(page, "medium") == \
        "medium truth · user Total 25.00% 250 ms, 125 samples Self 25.00% 250 ms, 125 samples"
    assert "· kernel" in tooltip(page, "kernel_work") and "· JIT" in tooltip(page, "compiled")
    painted = [colour(page, name) for name in ("heavy", "compiled", "kernel_work")]
    assert [channels.index(max(channels)) for channels in painted] == [0, 1, 2]
    worker = place(page, "worker")
    assert worker["y"] > place(page, "medium")["y"]
    page.mouse.click(worker["x"], worker["y"])
    assert place(page, "medium")["share"] == pytest.approx(25 / 40) and place(page, "heavy") is None
    page.click("#reset")
    assert place(page, "medium")["share"] == pytest.approx(0.25)


def test_inverted_view_merges_leaves(page):
    recording = scene.Scene(workloads.build("truth.c"))
    recording.sample(3, "main", "burn", "leaf").sample(1, "main", "nap", "leaf")
    show(page, ["-i", recording.sample(1, "main").save()])
    page.keyboard.press("2")
    assert [place(page, name)["share"] for name in ("leaf", "burn", "nap")] == pytest.approx([0.8, 0.6, 0.2])
    assert place(page, "leaf")["y"] < place(page, "burn")["y"]


def test_search_counts_each_sample_once(page):
    show(page, scene.standard())
    before = colour(page, "heavy")
    for query, share in ("DESC", "10.00%"), ("/^(burn|heavy|leaf)$/", "98.00%"), ("none", "0.00%"), ("heav", "60.00%"):
        page.fill("#search", query)
        assert page.innerText("#matched") == f"Matched {share}"
    assert colour(page, "heavy") != before
    page.fill("#search", "/(/")
    assert "Not a valid" in page.innerText("#matched")
    page.keyboard.press("Escape")
    assert colour(page, "heavy") == before


def test_function_table_sorts_and_shows_callers_and_callees(page):
    show(page, scene.standard())
    page.click("#tab-functions")
    assert table(page, "#list tbody")[0] == ["heavy", "60.00%", "600 ms", "60.00%", "600 ms", "truth"]
    page.click("th :text-is('Total')")
    totals = [(row[0], row[3]) for row in table(page, "#list tbody")]
    assert totals[:3] == [("main", "100.00%"), ("burn", "88.00%"), ("heavy", "60.00%")]
    assert ("descend", "10.00%") in totals
    page.click("#list td :text-is('burn')")
    assert table(page, "#callers") == [["main", "88.00%", "880 ms"]]
    assert [(row[0], row[1]) for row in table(page, "#callees")] == [
        ("heavy", "60.00%"), ("medium", "25.00%"), ("light", "3.00%")]
    page.click("#list td :text-is('descend')")
    assert {row[0]: row[1] for row in table(page, "#callers")} == {"main": "10.00%", "descend": "10.00%"}
    page.click("text=Find in flame graph")
    assert page.innerText("#matched") == "Matched 10.00%" and page.isVisible("#flames")


def test_choice_of_thread_event_and_time(page):
    show(page, scene.standard())
    page.selectOption("#thread", {"label": f"worker {scene.PID + 1} (40.00%)"})
    assert page.innerText("#selection") == "cpu-clock: 400 ms, 275 samples" and place(page, "heavy") is None
    page.selectOption("#thread", {"label": "All threads"})
    drag_over_time(page, 0.501, 0.699)
    assert page.innerText("#selection") == "cpu-clock: 200 ms, 150 samples from 0.5 s to 0.7 s"
    assert place(page, "medium")["share"] == pytest.approx(0.5)
    page.click("#strip")
    page.selectOption("#event", {"label": "page-faults"})
    assert page.innerText("#selection") == "page-faults: 70, 10 samples" and place(page, "light")["share"] == 1


@needs_root
def test_a_long_sleep_is_spread_over_the_time_that_it_took(page):
    show(page, ["--wall", "--", "sleep", "0.8"])
    drag_over_time(page, 0.3, 0.7)
    length = page.evaluate("(sonde.state.range[1] - sonde.state.range[0]) * sonde.model.data.sliceNanos")
    assert page.evaluate("sonde.sums.whole[0]") == pytest.approx(length, rel=0.1)


def test_inlined_frames_are_marked(page):
    program = workloads.build("inlined_loop.c")
    show(page, ["--inline", "-i", scene.Scene(program).sample(5, "main", "outer", offset=8).save()])
    assert "churn inlined_loop · inlined Total 100.00%" in tooltip(page, "churn")
    assert colour(page, "churn")[2] > colour(page, "outer")[2]


def test_uneven_periods_survive_packing(page):
    chance, recording, total = random.Random(1), scene.Scene(workloads.build("truth.c")), 0
    for _ in range(2000):
        total += (period := chance.choice([1, chance.randrange(1, 2**20), chance.randrange(1, 2**38)]))
        recording.sample(1, *chance.choices(["main", "burn", "light"], k=chance.randint(1, 5)), period=period)
    show(page, ["-i", recording.save()])
    assert page.evaluate("[...sonde.sums.whole.slice(0, 2)]") == [total, 2000]


def test_very_deep_folded_stacks_scroll(page):
    Path("deep").write_text(";".join(f"level{n}" for n in range(20_000)) + " 5\n")
    show(page, ["-i", "deep"])
    assert not page.isVisible("#strip") and "100.00% 5" in tooltip(page, "level3")
    page.evaluate("document.getElementById('graph').scrollTop = 0")
    assert "Self 100.00%" in tooltip(page, "level19999")


def test_hostile_names_stay_text(page):
    show(page, [*scene.hostile(), "--title", "</title><b>@data@"])
    assert page.innerText("h1") == "</title><b>@data@"
    for name in scene.HOSTILE_SHOWN:
        assert tooltip(page, name).startswith(name)
    page.click("#tab-functions")
    assert [row[0] for row in table(page, "#list tbody")[:3]] == scene.HOSTILE_SHOWN
    assert page.evaluate("document.querySelectorAll('img, i').length") == 0


def test_differential_page_agrees_with_the_command(page):
    for name, counts in ("old", (6000, 3000, 1000)), ("new", (9000, 3020, 500)):
        recording = scene.Scene(workloads.build("truth.c"), comm=name)
        for symbol, count in zip(("heavy", "medium", "light"), counts):
            recording.sample(count, "main", symbol)
        recording.sample(200 * (name == "old"), "main", "nap").save(name)
    functions = json.loads(sonde("diff", "old", "new", "--html", "--json").stdout)["events"][0]["functions"]
    page.open("diff.html")
    (red, _, blue), grey, cheaper = (colour(page, name) for name in ("heavy", "medium", "light"))
    assert red > blue + 50 and max(grey) - min(grey) < 15 and cheaper[2] > cheaper[0] + 50
    assert "Cost +3.00 s (+50.0%) exceeds sampling noise" in tooltip(page, "heavy")
    for function in functions[:2] + functions[3:]:
        noise = re.findall(r"(exceeds|within) sampling", tooltip(page, function["symbol"]))
        assert [word == "exceeds" for word in noise] == [function[f"{x}_exceeds_noise"] for x in ("cost", "share")]
    assert place(page, "nap") is None
    page.selectOption("#side", "0")
    assert "(gone)" in tooltip(page, "nap")
    page.click("#tab-functions")
    assert table(page, "#list tbody")[0][:5] == ["heavy", "+3.00 s", "+13.06", "6.00 s", "9.00 s"]


def test_folded_text_with_two_counts_is_coloured_by_its_change(page):
    Path("both").write_text("main;grown 30 60\nmain;same 20 20\nmain;shrunk 50 20\n")
    show(page, ["-i", "both"])
    (red, _, blue), grey, cheaper = (colour(page, name) for name in ("grown", "same", "shrunk"))
    assert red > blue + 50 and max(grey) - min(grey) < 15 and cheaper[2] > cheaper[0] + 50
    assert place(page, "grown")["share"] == pytest.approx(0.6, abs=0.01)


@pytest.mark.parametrize("arguments, rows", [
    (scene.standard, ["600.00ms (100%)", "heavy"]), (scene.hostile, ["60.00ms (60%)", *scene.HOSTILE_SHOWN])])
def test_speedscope_opens_the_export(page, arguments, rows):
    # This is how speedscope's own command hands a file to its page.
    profile = base64.b64encode(sonde("convert", "--to", "speedscope", *arguments(), text=False).stdout).decode()
    Path("profile.js").write_text(f"speedscope.loadFileFromBase64('profile.json', '{profile}')")
    page.open(workloads.ROOT / "scripts/node_modules/speedscope/dist/release/index.html",
              f"#localProfilePath={Path.cwd() / 'profile.js'}")
    page.click("text=Sandwich")
    page.waitForSelector("text=burn")
    text = page.innerText("body")
    assert all(row in text for row in rows), text


@pytest.mark.parametrize("before_any_frame", [0, 10])
def test_the_interpreter_is_hidden_only_in_stacks_that_have_a_scripts_frames(page, before_any_frame):
    """CPython calls PyEval_EvalCode, and maps its first frame's memory, before it has a frame."""
    run("objcopy", "--redefine-sym=burn=PyEval_EvalCode", workloads.build("truth.c"), "python")
    recording = scene.Scene(Path.cwd() / "python", by_sonde=True)
    recording.define_script_function(1, "work")
    recording.sample(100 - before_any_frame, "main", "PyEval_EvalCode", "heavy", interpreted=1)
    recording.sample(before_any_frame, "main", "PyEval_EvalCode", "light")
    show(page, ["-i", recording.save()])
    assert place(page, "work")["share"] == pytest.approx(1 - before_any_frame / 100) and place(page, "heavy") is None
    if before_any_frame:
        assert place(page, "PyEval_EvalCode")["share"] == pytest.approx(0.1)
    else:
        assert place(page, "PyEval_EvalCode") is None
    page.check("#interpreter")
    assert "· interpreter" in tooltip(page, "PyEval_EvalCode")


@needs_root
def test_the_interpreters_frames_start_hidden(page):
    show(page, ("-e", "cpu-clock", "--", DEBIAN_PYTHON, SPLIT_PY, "split", "0.5"))
    whole = page.innerText("#selection")
    assert "split.py · interpreted" in tooltip(page, "heavy")
    # By kind and not by name: a sample on the way into the first module has no Python frame, and keeps its C frames.
    kinds = page.evaluate("sonde.graph.rows.flat().map((box) => sonde.model.labels[box.frame.label].kind)")
    assert "interpreted" in kinds and "interpreter" not in kinds
    heavy, spin = place(page, "heavy"), place(page, "spin")
    assert heavy["y"] > spin["y"] and spin["share"] == pytest.approx(heavy["share"], abs=0.02)
    page.check("#interpreter")
    page.reload()
    assert page.isChecked("#interpreter") and "· interpreter" in tooltip(page, "PyEval_EvalCode")
    assert place(page, "heavy")["share"] == pytest.approx(heavy["share"], abs=0.02)
    assert page.innerText("#selection") == whole
    page.uncheck("#interpreter")
    assert place(page, "heavy") == heavy
    show(page, scene.standard())
    assert not page.isVisible("#interpreter")
