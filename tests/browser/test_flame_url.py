"""The flame graph's state in its URL: reload, Back, Forward and shared links."""
from pathlib import Path

import pytest

import scene
from flame_page import drag_over_time, place, press, show, show_folded, table, zoom_on
from harness import sonde

WORKER = f"worker {scene.PID + 1}"


def seen(page):
    """What the controls say, and what the graph shows."""
    return page.evaluate("""({
        view: document.querySelector("[aria-pressed=true]").textContent,
        menus: [...document.querySelectorAll("select:not([hidden])")].map((menu) => menu.selectedOptions[0].text),
        search: document.getElementById("search").value,
        interpreter: document.getElementById("interpreter").checked,
        selection: document.getElementById("selection").textContent,
        isZoomed: !document.getElementById("reset").hidden,
        boxes: sonde.graph.rows.map((row) => row.map((box) => sonde.model.labels[box.frame.label].name)),
    })""")


def travel(page, steps):
    page.evaluate("""new Promise((done) => {
        addEventListener("popstate", () => done(), {once: true});
        history.go(%d);
    })""" % steps)


def follow_link(page, file="flamegraph.html"):
    page.open(file, page.evaluate("location.hash"))


def test_each_step_is_undone_redone_reloaded_and_shared(page):
    show(page, scene.standard())
    history = [seen(page)]
    for step in (lambda: page.selectOption("#thread", {"label": f"{WORKER} (40.00%)"}),
                 lambda: zoom_on(page, "burn"),
                 lambda: drag_over_time(page, 0.501, 0.699),
                 lambda: page.type("#search", "med&#"),
                 lambda: page.click("#tab-inverted"),
                 lambda: zoom_on(page, "medium"),
                 lambda: page.selectOption("#event", {"label": "page-faults"})):
        step()
        assert seen(page) not in history
        history.append(seen(page))
    for earlier in reversed(history[:-1]):
        travel(page, -1)
        assert seen(page) == earlier
    for later in history[1:-1]:
        travel(page, 1)
        assert seen(page) == later
    page.reload()
    assert seen(page) == history[-2]
    follow_link(page)
    assert seen(page) == history[-2]


def test_controls_match_the_graph_on_coming_back_from_another_page(page):
    show(page, scene.standard())
    page.selectOption("#thread", {"label": f"{WORKER} (40.00%)"})
    before = seen(page)
    Path("other.html").write_text("<title>other</title>")
    page.goto(Path("other.html").resolve().as_uri())
    page.goBack()
    assert seen(page) == before and before["selection"] == "cpu-clock: 400 ms, 275 samples"


def test_another_event_or_view_keeps_the_rest(page):
    show(page, scene.standard())
    page.selectOption("#thread", {"label": f"{WORKER} (40.00%)"})
    zoom_on(page, "burn")
    page.fill("#search", "medium")
    before = seen(page)
    page.selectOption("#event", {"label": "page-faults"})
    assert seen(page)["menus"] == ["page-faults", f"{WORKER} (0.00%)"] and page.isVisible("#empty")
    page.selectOption("#event", {"label": "cpu-clock"})
    for view in "inverted", "functions", "flame":
        page.click(f"#tab-{view}")
    assert seen(page) == before and before["isZoomed"]


def test_the_order_and_the_chosen_function_are_shared(page):
    show(page, scene.standard())
    page.click("#tab-functions")
    page.dblclick("th :text-is('Function')")
    page.click("#list td :text-is('burn')")
    follow_link(page)
    assert table(page, "#list tbody")[0][0] == "medium" and page.innerText("h2") == "burn"


def test_a_zoom_outlasts_a_new_recording(page):
    show_folded(page, ["main;a;x 1", "main;b;y 1"])
    zoom_on(page, "b")
    sonde("flamegraph", input="main;new;z 5\nmain;b;y 1\nmain;a;x 1\n")
    page.reload()
    assert seen(page)["boxes"] == [["all"], ["main"], ["b"], ["y"], []]


def test_side_and_measure_of_a_differential_page(page):
    show_folded(page, ["main;grown 30 60", "main;shrunk 70 40"])
    page.selectOption("#side", "0")
    page.selectOption("#measure", "share")
    follow_link(page)
    assert seen(page)["menus"] == ["Widths of old", "Change in share"]
    assert place(page, "grown")["share"] == pytest.approx(0.3)


def test_a_link_to_what_the_page_lacks_gives_the_defaults(page):
    show(page, scene.standard())
    plain = seen(page)
    page.open("flamegraph.html", "#view=x&event=x&thread=name:x&from=9&to=x&zoom=x.y&side=x&sort=x&function=x")
    assert seen(page) == plain
    press(page, "3")
    assert page.innerText("h2") == "heavy"
