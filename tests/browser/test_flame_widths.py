"""Narrow windows, long names and deep pictures."""
import pytest

from flame_page import press, show_folded, table, tooltip
from harness import sonde

ARGUMENTS = ", ".join(f"std::pair<std::vector<app::Key{n}>, app::Value{n}>" for n in range(80))
LONG_NAMES = {
    f"void app::detail::Table<{ARGUMENTS}>::rehash(std::size_t, std::allocator<int> const&)": "rehash",
    f"app::detail::Stream<{ARGUMENTS}>::operator<<(std::string const&)": "operator<<",
    f"app::run({ARGUMENTS})::{{lambda(std::string const&)#1}}::operator()": "operator()",
    f"<app::Map<{ARGUMENTS}> as core::ops::Drop>::drop": "drop",
    f"example.com/{'vendor/' * 40}store.(*Tree).Insert": "store.(*Tree).Insert",
    "::".join(f"scope{n}" for n in range(60)) + "::last": "last",
}


def is_on_screen(page, selector):
    return page.evaluate("""(({left, top, right, bottom}) => left >= 0 && top >= 0 && right > left &&
        right <= innerWidth && bottom <= innerHeight)(document.querySelector("%s").getBoundingClientRect())
    """ % selector)


# Lines with two counts give the differential page, which has more columns.
@pytest.mark.parametrize("width, counts", [(480, ""), (800, ""), (800, "1 "), (1120, "1 ")])
def test_names_come_first_and_push_nothing_off_the_screen(page, width, counts):
    show_folded(page, [f"main;{name} {counts}{9 - n}" for n, name in enumerate(LONG_NAMES)], width=width)
    assert "rehash" in tooltip(page, next(iter(LONG_NAMES))) and is_on_screen(page, "#tooltip")
    press(page, "3")
    assert page.evaluate("document.querySelector('#list td').offsetWidth") >= 220
    for row, last in zip(table(page, "#list tbody"), LONG_NAMES.values()):
        assert last in row[0]
    assert page.evaluate("[...document.querySelectorAll('td.name')].every((td) => td.scrollWidth <= td.clientWidth)")
    page.click("#list td")
    assert page.innerText("#full-name") == next(iter(LONG_NAMES))
    assert all(is_on_screen(page, selector) for selector in ("#callers", "#search", "#legend"))


def test_a_deep_picture_opens_on_its_base(page):
    sonde("flamegraph", "-o", "out.svg", input=";".join(f"level{n}" for n in range(20_000)) + " 5\n")
    page.open("out.svg")
    assert page.evaluate("document.elementFromPoint(600, 80).textContent").startswith("all (100.00%")
    assert page.evaluate("document.querySelectorAll('*').length") < 2000
