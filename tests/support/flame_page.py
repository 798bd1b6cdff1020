"""Using the flame graph page, and reading what it shows."""
import json

from harness import sonde


def show(page, arguments):
    sonde("flamegraph", *arguments)
    page.open("flamegraph.html")


def show_folded(page, lines, fragment="", width=1280):
    sonde("flamegraph", input="".join(f"{line}\n" for line in lines))
    page.open("flamegraph.html", fragment, viewport={"width": width, "height": 800})


def place(page, name):
    """The middle of the widest box of that name, in the window, and its share of the graph's width."""
    return page.evaluate("""(() => {
        const { graph, model } = sonde, origin = graph.canvas.getBoundingClientRect();
        return graph.rows.flatMap((row, depth) => row.filter((box) => model.labels[box.frame.label].name === %s)
            .map((box) => ({x: origin.left + box.left + box.width / 2, y: origin.top + graph.topOf(depth) + 9,
                            share: box.width / origin.width}))).sort((a, b) => b.share - a.share)[0];
    })()""" % json.dumps(name))


def zoom_on(page, name):
    page.mouse.click(place(page, name)["x"], place(page, name)["y"])


def press(page, *keys):
    for key in keys:
        page.keyboard.press(key)


def tooltip(page, name):
    page.mouse.move(place(page, name)["x"], place(page, name)["y"])
    return " ".join(page.innerText("#tooltip").split())


def colour(page, name):
    """What is really painted in that box, above its text."""
    return page.evaluate("""(({x, y}) => {
        const { canvas } = sonde.graph, origin = canvas.getBoundingClientRect();
        return [...canvas.getContext("2d").getImageData(x - origin.left, y - origin.top - 8, 1, 1).data.slice(0, 3)];
    })(%s)""" % json.dumps(place(page, name)))


def table(page, selector):
    rows = f"[...document.querySelectorAll('{selector} tr')]"
    return page.evaluate(rows + ".map((row) => [...row.cells].map((cell) => cell.textContent))")


def drag_over_time(page, start, end):
    strip = page.evaluate("document.getElementById('strip').getBoundingClientRect().toJSON()")
    page.mouse.move(strip["x"] + start * strip["width"], strip["y"] + 10)
    page.mouse.down()
    page.mouse.move(strip["x"] + end * strip["width"], strip["y"] + 10)
    page.mouse.up()
