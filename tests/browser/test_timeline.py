"""The timeline viewer in Chromium."""
from pathlib import Path

import pytest

from harness import sonde

EVIL = "</script><b>x"


def switch(time, cpu, prev, state, next):
    return (f"{prev[0]}-{prev[1]} (10) [00{cpu}] {time:.6f}: sched_switch: prev_comm={prev[0]} prev_pid={prev[1]} "
            f"prev_prio=120 prev_state={state} ==> next_comm={next[0]} next_pid={next[1]} next_prio=120")


IDLE, APP, WORKER = ("swapper", 0), ("app", 10), (EVIL, 11)
TRACE = "\n".join([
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
])


@pytest.fixture
def viewer(page):
    Path("trace.txt").write_text(TRACE)
    sonde("convert", "-i", "trace.txt", "--to", "timeline", "-o", "trace.html")
    page.open(Path("trace.html"), viewport={"width": 1220, "height": 700}, colorScheme="light")
    page.waitForSelector("body[data-ready]")
    return page


def text(page, selector):
    page.evaluate("new Promise((done) => requestAnimationFrame(() => requestAnimationFrame(done)))")
    return page.innerText(selector)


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
