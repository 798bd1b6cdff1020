"""How the differential page judges and orders changes."""
import itertools

import scene
import workloads
from flame_page import colour, press, table, tooltip
from harness import sonde

# 60 different stacks, in none of which a function recurs.
CALLERS = list(itertools.permutations(["burn", "medium", "light", "nap", "descend"], 3))


def show_diff(page, old, new):
    """Each side is a list of a count and a stack."""
    for name, stacks in ("old", old), ("new", new):
        recording = scene.Scene(workloads.build("truth.c"))
        for count, *stack in stacks:
            recording.sample(count, "main", *stack)
        recording.save(name)
    sonde("diff", "old", "new", "--html")
    page.open("diff.html")


def red_frames(page, name):
    return page.evaluate("""sonde.graph.rows.flat().filter(({frame}) => sonde.model.labels[frame.label].name === "%s"
        && sonde.graph.scene.colour(frame).startsWith("hsl(4 ")).length""" % name)


def test_a_regression_spread_over_60_callers_is_coloured(page):
    def side(count):
        return [(each, *callers, name) for callers in CALLERS for each, name in ((count, "heavy"), (30, "leaf"))]
    show_diff(page, side(30), side(40))
    red, _, blue = colour(page, "heavy")
    assert red > blue + 50 and (red_frames(page, "heavy"), red_frames(page, "leaf")) == (60, 0)
    assert "Cost +10.0 ms (+33.3%) exceeds sampling noise over 60 places (+33.3%)" in tooltip(page, "heavy")


def test_a_regression_under_one_caller_does_not_colour_the_others(page):
    old = [(30, *callers, "heavy") for callers in CALLERS]
    show_diff(page, old, [*old, (2000, *CALLERS[0], "heavy"), *((1, *callers, "heavy") for callers in CALLERS)])
    assert red_frames(page, "heavy") == 1


def test_the_table_sorts_by_the_size_of_the_change(page):
    show_diff(page, [(100, "heavy"), (900, "medium"), (100, "light")], [(400, "heavy"), (200, "medium"), (90, "light")])
    page.setViewportSize({"width": 480, "height": 800})
    press(page, "3")
    changes = [["medium", "-700 ms"], ["heavy", "+300 ms"], ["light", "-10.0 ms"]]
    assert [row[:2] for row in table(page, "#list tbody")] == [*changes, ["main", "0 ns"]]
    page.click("#list td :text-is('main')")
    assert [row[:2] for row in table(page, "#callees")] == changes
    assert page.evaluate("[...document.querySelectorAll('td')].every((td) => td.scrollWidth <= td.clientWidth)")


def test_the_total_of_several_runs_is_judged_by_their_spread(page):
    def verdict(old, new):
        for name, count in {**old, **new}.items():
            recording = scene.Scene(workloads.build("truth.c"))
            recording.sample(count, "main", "heavy")
            recording.save(name)
        sonde("diff", *old, "vs", *new, "--html")
        page.open("diff.html")
        return page.innerText("#selection")
    assert "noise" in verdict({"a": 2000, "b": 4000, "c": 3000}, {"d": 2500, "e": 4500, "f": 3500})
    assert "noise" not in verdict({"a": 3000, "b": 3010, "c": 2990}, {"d": 3500, "e": 3510, "f": 3490})
