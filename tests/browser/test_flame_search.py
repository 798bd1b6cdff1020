"""Search, and "Find in flame graph"."""
import pytest

import scene
from flame_page import colour, place, press, show, show_folded, zoom_on

MATCH = [0xf2, 0x6f, 0xd0]


def find(page, name):
    page.fill("#search", "")
    page.click("#tab-functions")
    page.click(f"#list td :text-is('{name}')")
    page.click("text=Find in flame graph")


def matched_pixels(page):
    return page.evaluate("""(() => {
        const { canvas } = sonde.graph;
        const { data } = canvas.getContext("2d").getImageData(0, 0, canvas.width, canvas.height);
        return new Uint32Array(data.buffer).filter((pixel) => pixel === 0xffd06ff2).length;
    })()""")


def test_find_resets_only_a_zoom_that_lacks_the_function(page):
    show(page, scene.standard())
    zoom_on(page, "worker")
    find(page, "medium")
    assert place(page, "medium")["share"] == pytest.approx(25 / 40)
    find(page, "heavy")
    assert place(page, "heavy")["share"] == pytest.approx(0.6) and colour(page, "heavy") == MATCH


def test_find_and_search_scroll_to_the_match(page):
    show_folded(page, [";".join(f"level{n}" for n in range(150)) + " 5"])
    find(page, "level149")
    assert colour(page, "level149") == MATCH
    page.fill("#search", "level70")
    assert colour(page, "level70") == MATCH


@pytest.mark.parametrize("view, name", [("flame", "needle"), ("inverted", "thin")])
def test_a_match_too_narrow_to_draw_is_marked_and_can_be_zoomed_to(page, view, name):
    show_folded(page, ["main;wide 100000", "main;thin;needle 1", "main;other 1"], f"#view={view}")
    assert matched_pixels(page) == 0
    page.fill("#search", name)
    assert matched_pixels(page) == 3 * 17
    press(page, "Enter", "Enter")
    assert place(page, name)["share"] == 1


def test_search_passes_over_the_names_of_threads(page):
    show(page, scene.standard())
    page.fill("#search", "work")
    assert page.innerText("#matched") == "Matched 3.00%"
    assert colour(page, "kernel_work") == MATCH != colour(page, "worker")
