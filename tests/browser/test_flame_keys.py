"""The flame graph page without a pointer."""
import pytest

import scene
from flame_page import place, press, show, show_folded, table


def focused(page):
    return page.evaluate("(({id, cells, textContent}) => id || cells?.[0].textContent || textContent)"
                         "(document.activeElement)")


def tab_to(page, target, key="Tab"):
    for _ in range(20):
        press(page, key)
        if focused(page) == target:
            return
    pytest.fail(f"{key} does not reach {target}")


def test_choosing_a_frame_and_zooming(page):
    show(page, scene.standard())
    tab_to(page, "graph")
    for key, name in [("ArrowUp", "app"), ("ArrowRight", "worker"), ("ArrowUp", "main"), ("ArrowUp", "burn"),
                      ("ArrowUp", "medium"), ("ArrowLeft", "light"), ("ArrowDown", "burn"), ("Enter", "burn")]:
        press(page, key)
        assert page.isVisible("#tooltip") and page.innerText("#tooltip b") == name
    assert place(page, "medium")["share"] == pytest.approx(25 / 28)
    press(page, "Backspace")
    assert place(page, "medium")["share"] == pytest.approx(25 / 40)
    press(page, "Escape", "2", "ArrowDown")
    assert page.innerText("#tooltip b") == "heavy"


def test_the_chosen_frame_stays_in_view(page):
    show_folded(page, [";".join(f"level{n}" for n in range(100)) + " 5"])
    press(page, "1", *["ArrowUp"] * 50)
    assert page.innerText("#tooltip b") == "level49" and 80 < place(page, "level49")["y"] < 760


def test_choosing_a_range(page):
    show(page, scene.standard())
    tab_to(page, "strip")
    press(page, "ArrowRight", "Shift+ArrowRight", "Shift+ArrowRight")
    assert page.innerText("#selection") == "cpu-clock: 40.0 ms, 40 samples from 0.02 s to 0.06 s"
    press(page, "Control+Shift+ArrowLeft")
    assert page.innerText("#selection") == "cpu-clock: 38.0 ms, 38 samples from 0.02 s to 0.058 s"
    press(page, "Escape")
    assert page.innerText("#selection") == "cpu-clock: 1.00 s, 875 samples"


def test_sorting_and_moving_between_rows(page):
    show(page, scene.standard())
    press(page, "3")
    assert focused(page) == "heavy"
    tab_to(page, "Total", "Shift+Tab")
    press(page, "Enter")
    assert table(page, "#list tbody")[0][0] == "main" and focused(page) == "Total"
    tab_to(page, "main")
    press(page, "End", "Home", "ArrowDown", "Enter")
    assert page.innerText("h2") == "burn" == focused(page)
    press(page, "Tab")
    assert focused(page) == "Find in flame graph"
    tab_to(page, "heavy")
    press(page, "ArrowDown", "Enter")
    assert page.innerText("h2") == "medium" and focused(page) == "burn"
    press(page, "Shift+Tab", "Enter")
    assert focused(page) == "graph" and page.innerText("#tooltip b") == "medium"
