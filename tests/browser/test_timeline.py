"""The timeline viewer in Chromium."""
import re

import pytest

from harness import sonde
from timeline_page import nanos, open_page, show, slices_of, summary, switch, tables, text

EVIL = "</script><b>x"
IDLE, APP, WORKER = ("swapper", 0), ("app", 10), (EVIL, 11)
TRACE = [
    switch(1.000, 0, IDLE, "R", APP),
    "app-10 [000] 1.010000: tracing_mark_write: B|10|frame",
    "app-10 [000] 1.020000: tracing_mark_write: E",
    "app-10 [000] 1.030000: tracing_mark_write: B|10|frame",
    f"app-10 [000] 1.038000: sched_waking: comm={EVIL} pid=11 prio=120 target_cpu=001",
    switch(1.040, 1, IDLE, "R", WORKER),
    "app-10 [000] 1.045000: tracing_mark_write: E",
    switch(1.050, 0, APP, "S", IDLE),
    switch(1.080, 1, WORKER, "S", IDLE),
    "CPU:1 [LOST 7 EVENTS]",
    "<idle>-0 [001] 1.100000: cpu_frequency: state=800000 cpu_id=1",
]


@pytest.fixture
def viewer(page):
    return show(page, TRACE)


def point(page, label, millis):
    """Where a time is on a row, while the whole trace is shown."""
    return page.evaluate(f"""(() => {{
        const row = [...document.querySelectorAll("#labels div")].find((node) => node.textContent === {label!r});
        const box = row.getBoundingClientRect(), width = document.querySelector("canvas").clientWidth - 220;
        return [220 + width * ({millis} + 0.5) / 101, box.top + box.height / 2];
    }})()""")


def pixel(page, x, y):
    text(page, "#window")
    return page.evaluate(f"""(() => {{
        const canvas = document.querySelector("canvas"), top = canvas.getBoundingClientRect().top;
        return [...canvas.getContext("2d").getImageData({x}, {y} - top, 1, 1).data].slice(0, 3);
    }})()""")


def window(page):
    """The span and the start, in milliseconds."""
    span, span_unit, _, start, start_unit = text(page, "#window").split()
    scale = {"ns": 1e-6, "µs": 1e-3, "ms": 1}
    return float(span) * scale[span_unit], float(start) * scale[start_unit]


def test_tracks_and_losses(viewer):
    assert set(text(viewer, "#labels").splitlines()) == {
        "CPUs", "CPU 0", "CPU 1", "frequency (kHz)", "app (10)", "app 10", "spans", f"{EVIL} 11"}
    assert text(viewer, "#facts") == "10 events in 100 ms"
    assert "7 events were lost" in text(viewer, "#warnings")
    red, green, _ = pixel(viewer, *point(viewer, "CPU 1", 97))
    assert red > green + 30


def test_click_shows_details_and_names_stay_text(viewer):
    viewer.mouse.click(*point(viewer, "CPU 1", 60))
    details = text(viewer, "#panel")
    assert details.startswith(EVIL) and viewer.evaluate("document.querySelectorAll('b').length") == 0
    assert all(part in details for part in ("Duration\t40 ms", "app 10 on CPU 0", "Waited for a CPU\t2 ms"))
    assert f"next_comm={EVIL}" in sonde("convert", "-i", "trace.html", "--to", "text").stdout


def test_keys_wheel_and_drag(viewer):
    viewer.mouse.move(*point(viewer, "CPU 0", 50))
    viewer.keyboard.down("w")
    viewer.keyboard.up("w")
    zoomed, start = window(viewer)
    assert zoomed < 100 and start + zoomed / 2 == pytest.approx(50, abs=0.5)
    viewer.keyboard.press("d")
    assert window(viewer)[1] > start
    viewer.keyboard.press("0")
    viewer.mouse.wheel(0, -600)
    viewer.waitForFunction("!document.querySelector('#window').textContent.startsWith('101')")
    span, start = window(viewer)
    assert span < 50
    x, y = point(viewer, "CPU 0", 50)
    viewer.mouse.down()
    viewer.mouse.move(x - 100, y)
    viewer.mouse.up()
    assert window(viewer)[1] == pytest.approx(start + span / 10, abs=0.1)


def test_search_steps_through_matches(viewer):
    viewer.fill("#search", "FRAME")
    assert text(viewer, "#matches") == "2 matches"
    durations = []
    for key in ("Enter", "Enter", "Enter", "Shift+Enter"):
        viewer.press("#search", key)
        durations.append(text(viewer, "#panel").split("Duration\t")[1].split("\n")[0])
    assert durations == ["10 ms", "15 ms", "10 ms", "15 ms"]


def test_range_summary(viewer):
    viewer.keyboard.down("Shift")
    viewer.mouse.move(*point(viewer, "CPU 0", 25))
    viewer.mouse.down()
    viewer.mouse.move(*point(viewer, "CPU 0", 75))
    viewer.mouse.up()
    viewer.keyboard.up("Shift")
    rows = {cells[0]: cells[1:] for cells in (line.split("\t") for line in text(viewer, "#panel").splitlines())}
    assert float(rows["app 10"][1][:-1]) == pytest.approx(50, abs=0.5)
    assert float(rows[f"{EVIL} 11"][1][:-1]) == pytest.approx(70, abs=0.5)
    assert rows["frame"] == ["15 ms", "15 ms", "1"]


def test_theme_and_folding(viewer):
    empty = point(viewer, "CPU 1", 15)
    assert min(pixel(viewer, *empty)) > 200
    viewer.click("#theme")
    assert max(pixel(viewer, *empty)) < 60
    viewer.click("#labels .group >> text=CPUs")
    assert "CPU 0" not in text(viewer, "#labels")


def settled_url(page, wanted):
    page.waitForFunction(f"location.hash.includes({wanted!r})")
    return "#" + page.url().partition("#")[2]


def state_of(page):
    return [text(page, part) for part in ("#window", "#panel", "#labels")] + [page.inputValue("#search")]


def test_the_url_keeps_the_view_the_search_and_the_selection(viewer):
    viewer.fill("#search", "frame")
    viewer.press("#search", "Enter")
    viewer.click("#labels .group >> text=CPUs")
    viewer.focus("#scroller")
    viewer.keyboard.press("f")
    fragment, before = settled_url(viewer, "view="), state_of(viewer)
    assert "Duration\t10 ms" in before[1] and "CPU 0" not in before[2] and window(viewer)[0] == 15
    viewer.reload()
    assert state_of(viewer) == before
    assert state_of(open_page(viewer, "trace.html", fragment)) == before
    assert "Click a slice" in text(open_page(viewer, "trace.html", "#view=x_1&slice=99_0&range=5_1"), "#panel")


def test_back_and_forward(viewer):
    states = [state_of(viewer)]
    viewer.mouse.click(*point(viewer, "CPU 1", 60))
    for key in ("", "m", "f"):
        if key:
            viewer.keyboard.press(key)
        states.append(state_of(viewer))
    assert states[2][1].startswith("40 ms from 40.00 ms") and window(viewer) == (40, 40)
    for move, state in [*(("back", state) for state in states[2::-1]), ("forward", states[1])]:
        viewer.evaluate(f"new Promise((done) => {{ onpopstate = () => done(); history.{move}(); }})")
        assert state_of(viewer) == state


def test_rows_slices_ranges_and_folding_by_keyboard(viewer):
    def press(*keys):
        for key in keys:
            viewer.keyboard.press(key)
        return text(viewer, "#labels .current")

    assert press("ArrowDown", "ArrowLeft") == "CPUs" and "CPU 0" not in text(viewer, "#labels")
    assert press("ArrowDown") == "app (10)"
    assert press("ArrowUp", "Enter", "ArrowDown", "ArrowDown", "ArrowRight") == "CPU 1"
    assert "Duration\t40 ms" in text(viewer, "#panel")
    press("Shift+ArrowRight", "Shift+ArrowRight", "Shift+ArrowRight", "Shift+ArrowLeft")
    assert text(viewer, "#panel").startswith("4.04 ms from 40.000 ms")


MANY = [line for number in range(80) for line in (
    switch(1 + number / 100, 0, IDLE, "R", (f"job{number}", 100 + number)),
    switch(1 + number / 100 + (80 - number) / 10000, 0, (f"job{number}", 100 + number), "S", IDLE))]


@pytest.mark.parametrize("query", ["JOB77", "177"])
def test_search_goes_to_a_threads_row_and_escape_clears_it(page, query):
    show(page, MANY)
    busy = point(page, "CPU 0", 0.5)
    colour = pixel(page, *busy)
    assert "job77" not in text(page, "#labels")
    page.fill("#search", query)
    assert text(page, "#labels .found") == "job77 177" and text(page, "#matches") == "1 of 2"
    page.press("#search", "Enter")
    assert text(page, "#matches") == "2 of 2" and "Duration\t300 µs" in text(page, "#panel")
    page.keyboard.press("Escape")
    assert page.inputValue("#search") == text(page, "#matches") == ""
    page.keyboard.press("0")
    assert pixel(page, *busy) == colour


def test_search_finds_a_process(viewer):
    viewer.fill("#search", "10")
    assert text(viewer, "#labels .current") == "app (10)" and text(viewer, "#matches").startswith("1 of ")


def column(page, label, x):
    """The colours in a row at one x, from the top."""
    text(page, "#window")
    return page.evaluate(f"""(() => {{
        const box = [...document.querySelectorAll("#labels div")].find((node) => node.textContent === {label!r})
            .getBoundingClientRect(), canvas = document.querySelector("canvas");
        const data = canvas.getContext("2d").getImageData({x}, box.top - canvas.getBoundingClientRect().top, 1,
                                                          box.height - 1).data;
        return Array.from({{ length: box.height - 1 }}, (_, y) => [...data.slice(4 * y, 4 * y + 3)]);
    }})()""")


def blinking(cpu, task, micros):
    return [line for milli in range(4000) for line in (
        switch(1 + milli / 1000, cpu, IDLE, "R", task), switch(1 + milli / 1000 + micros / 1e6, cpu, task, "S", IDLE))]


def test_zoomed_out_a_bar_is_as_high_as_the_pixel_is_busy(page):
    show(page, [*blinking(0, ("rare", 1), 10), *blinking(1, ("half", 2), 500), *blinking(2, ("busy", 3), 990)])
    heights = {label: sum(min(colour) < 225 for colour in column(page, label, 703))
               for label in ("CPU 0", "CPU 1", "CPU 2", "rare 1", "busy 3")}
    assert heights == {"CPU 0": 2, "CPU 1": pytest.approx(12.5, abs=1), "CPU 2": 25, "rare 1": 2, "busy 3": 17}


def test_every_match_is_lit_however_many_slices_share_its_pixel(page):
    lines = [f"a-1 [000] {1 + micro / 1e6:.6f}: tracing_mark_write: {mark}" for micro in range(0, 400, 2)
             for mark in ("B|1|needle" if micro == 380 else "B|1|hay", "E")]
    show(page, ["a-1 [000] 0.500000: start: x", *lines, "a-1 [000] 1.500000: end: x"])
    page.fill("#search", "needle")
    assert any(column(page, "a 1", x) == [[0xd6, 0x33, 0x9f]] * 17 for x in (719, 720, 721))


def test_the_summary_has_every_row_sorts_and_leads_to_slices(page):
    show(page, MANY)
    assert list(summary(page)["Thread"]) == [f"job{number} {100 + number}" for number in range(80)]
    page.focus("#panel th button >> text=CPU time")
    page.keyboard.press("Enter")
    assert next(iter(tables(page)["Thread"])) == "job79 179"
    page.evaluate("document.querySelector('#panel').scrollTop = 500")
    summary(page)
    assert page.evaluate("document.querySelector('#panel').scrollTop") == 0
    page.focus("#panel tbody tr")
    page.keyboard.press("ArrowDown")
    page.keyboard.press("Enter")
    assert text(page, "#panel").startswith("job1\n") and "Duration\t7.9 ms" in text(page, "#panel")


def test_the_panel_can_be_resized(viewer):
    def height():
        return viewer.evaluate("document.querySelector('#panel').offsetHeight")

    before = height()
    viewer.hover("#grip")
    viewer.mouse.down()
    viewer.mouse.move(600, 700 - before - 103)
    viewer.mouse.up()
    assert height() == pytest.approx(before + 100, abs=1)
    viewer.press("#grip", "ArrowDown")
    assert height() == pytest.approx(before + 60, abs=1)


def test_times_keep_their_precision_when_zoomed_in(page):
    show(page, ["a-1 [000] 1.000000000: start: x", "a-1 [000] 13.345678901: tracing_mark_write: B|1|short",
                "a-1 [000] 13.345679101: tracing_mark_write: E", "a-1 [000] 20.000000000: end: x"])
    assert slices_of(page, 1)[0]["Start"] == "12.345678901 s"
    page.keyboard.press("m")
    assert text(page, "#panel").startswith("200 ns from 12.345678901 s")
    page.keyboard.press("f")
    assert text(page, "#window") == "200 ns from 12.345678901 s"


def test_an_awake_cpu_is_called_so(page):
    show(page, [f"<idle>-0 [000] {time}: cpu_idle: state={state} cpu_id=0"
                for time, state in (("1.0", 2), ("1.5", 4294967295), ("2.0", 1))])
    titles = []
    for key in ("ArrowDown", "ArrowDown", "ArrowRight", "ArrowRight"):
        page.keyboard.press(key)
        titles.append(text(page, "#panel h2"))
    assert titles[2:] == ["idle state: 2", "awake"]


def test_nested_spans_of_one_name_count_once(page):
    marks = (("1.00", "B|1|parse"), ("1.01", "B|1|parse"), ("1.02", "B|1|parse"), ("1.10", "E"), ("1.11", "E"),
             ("1.12", "E"))
    show(page, [f"{task} [000] {time}: tracing_mark_write: {mark}" for task in ("a-1", "b-2") for time, mark in marks])
    total, longest, count = summary(page)["Span"]["parse"]
    assert (nanos(total), nanos(longest), count) == (2 * 120e6, 120e6, "6")


def test_what_is_unknown_is_not_drawn_or_counted_as_idle(page):
    show(page, [switch(1.0, 0, IDLE, "R", APP), switch(1.05, 0, WORKER, "S", IDLE), switch(1.1, 0, IDLE, "R", APP)])
    assert summary(page)["CPU"] == {"0": ["0.0%", "50.0%"]}
    page.keyboard.press("Escape")
    hatched, idle = ({tuple(colour) for colour in column(page, "CPU 0", x)} for x in (500, 1000))
    assert len(hatched) > 1 and len(idle) == 1


@pytest.mark.parametrize("scheme", ["light", "dark"])
def test_a_phone_has_room_for_the_time(page, scheme):
    show(page, TRACE, width=480, scheme=scheme)
    assert page.evaluate("""[...document.querySelectorAll("header input, header button")]
        .every((node) => node.getBoundingClientRect().right <= 480)""")
    assert page.evaluate("document.querySelector('#labels').offsetWidth") < 160
    assert re.fullmatch(r"101 ms from 0\.0 ms", text(page, "#window"))
