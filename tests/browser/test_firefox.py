"""Both pages in Debian's Firefox."""
import pytest

import firefox as driver
from flame_page import place, show_folded, table, zoom_on
from harness import wait_until
from timeline_page import show, slices_of, summary, switch, text


@pytest.fixture(scope="module")
def firefox(tmp_path_factory):
    with driver.firefox(tmp_path_factory.mktemp("profile")) as page:
        yield page


def test_the_flame_graph(firefox):
    show_folded(firefox, ["main;parse;lex 30", "main;parse 10", "main;run 60"])
    assert place(firefox, "lex")["share"] == pytest.approx(0.3, abs=0.01)
    zoom_on(firefox, "parse")
    assert place(firefox, "lex")["share"] == pytest.approx(0.75, abs=0.01)
    firefox.fill("#search", "lex")
    assert "%" in firefox.innerText("#matched")
    wait_until(lambda: "lex" in firefox.evaluate("location.hash"))
    firefox.reload()
    assert place(firefox, "lex")["share"] == pytest.approx(0.75, abs=0.01) and firefox.inputValue("#search") == "lex"
    firefox.click("#tab-functions")
    assert table(firefox, "#list")[1][0].startswith("lex")


def test_the_timeline(firefox):
    idle, app = ("swapper", 0), ("app", 11)
    show(firefox, [switch(1.0, 0, idle, "R", app), switch(1.025, 0, app, "S", idle), switch(1.1, 0, idle, "R", app)])
    assert summary(firefox)["Thread"] == {"app 11": ["25 ms", "25.0%", "2"]}
    assert [run["Duration"] for run in slices_of(firefox, 11)] == ["25 ms", "75 ms", "0 ns"]
    firefox.keyboard.press("Escape")
    firefox.mouse.click(350, 12 + firefox.evaluate(
        "[...document.querySelectorAll('#labels div')].find((row) => row.title === 'CPU 0').getBoundingClientRect().y"))
    firefox.keyboard.press("f")
    firefox.reload()
    firefox.waitForSelector("body[data-ready]")
    assert text(firefox, "#window").startswith("37.5 ms") and text(firefox, "#panel h2") == "app"
