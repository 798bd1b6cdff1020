"""Reading figures off the timeline's page as a user would, and working the same out from the trace's text."""
import re
from collections import Counter, namedtuple
from pathlib import Path

from harness import sonde

NANOS = {"ns": 1, "µs": 10**3, "ms": 10**6, "s": 10**9}
Line = namedtuple("Line", "tid cpu flags time name text")
LINE = re.compile(r"^ *.+?-(\d+) +\( *[-\d]+\) \[(\d+)\] (\S+) +(\d+)\.(\d+): (\w+): (.*)$", re.M)


def open_page(page, path, fragment="", width=1220, height=700, scheme="light"):
    page.open(Path(path), fragment, viewport={"width": width, "height": height}, colorScheme=scheme)
    page.waitForSelector("body[data-ready]")
    return page


def show(page, trace, *options, **window):
    """`trace` is a file, or the lines of one."""
    if isinstance(trace, list):
        Path("trace.txt").write_text("\n".join(trace))
    sonde("convert", "-i", "trace.txt" if isinstance(trace, list) else trace, *options, "--to", "timeline", "-o",
          "trace.html")
    return open_page(page, "trace.html", **window)


def switch(time, cpu, prev, state, next):
    return (f"{prev[0]}-{prev[1]} (10) [00{cpu}] {time:.6f}: sched_switch: prev_comm={prev[0]} prev_pid={prev[1]} "
            f"prev_prio=120 prev_state={state} ==> next_comm={next[0]} next_pid={next[1]} next_prio=120")


def text(page, selector):
    page.evaluate("new Promise((done) => requestAnimationFrame(() => requestAnimationFrame(done)))")
    return page.innerText(selector)


def nanos(duration):
    number, unit = duration.split()
    return float(number) * NANOS[unit]


def tables(page):
    """{a table's first heading: {a row's first cell: its other cells}}, in the order shown."""
    found = page.evaluate("""[...document.querySelectorAll("#panel .figures")].map((table) =>
        [...table.rows].map((row) => [...row.cells].map((cell) => cell.textContent)))""")
    return {rows[0][0]: {row[0]: row[1:] for row in rows[1:]} for rows in found}


def summary(page):
    """Of all that is on the screen."""
    page.keyboard.press("Escape")
    page.keyboard.press("m")
    return tables(page)


def slices_of(page, tid, rows_down=0):
    """What the panel says of each slice in a thread's row."""
    page.keyboard.press("Escape")
    page.fill("#search", str(tid))
    while page.evaluate("document.querySelector('#labels .current').classList.contains('group')"):
        page.press("#search", "Enter")
        text(page, "#labels")
    page.focus("#scroller")
    for _ in range(rows_down):
        page.keyboard.press("ArrowDown")
    return page.evaluate("""(() => {
        const all = [], panel = document.querySelector("#panel");
        for (let shown = panel.firstChild; ; shown = panel.firstChild) {
            document.activeElement.dispatchEvent(new KeyboardEvent("keydown", { key: "ArrowRight", bubbles: true }));
            if (panel.firstChild === shown) return all;
            const pairs = [...panel.querySelectorAll("tr")].map((row) => [...row.cells].map((c) => c.textContent));
            all.push({ Title: panel.firstChild.textContent, ...Object.fromEntries(pairs) });
        }
    })()""")


def lines_of(path):
    trace = sonde("convert", "-i", path, "--to", "text").stdout
    return [Line(int(tid), int(cpu), flags, int(seconds + fraction.ljust(9, "0")), name, rest)
            for tid, cpu, flags, seconds, fraction, name, rest in LINE.findall(trace)]


def time_on_cpus(lines, start, end):
    """{(CPU, thread): nanoseconds}, for a trace that has every switch."""
    spent, since, running = Counter(), {}, {}
    for line in lines:
        found = line.name == "sched_switch" and (re.search(r"prev_pid=(\d+).*next_pid=(\d+)", line.text) or re.search(
            r":(\d+) \[\d+\] .*==> .*:(\d+) \[", line.text))
        if found:
            spent[line.cpu, int(found[1])] += max(0, min(line.time, end) - max(since.get(line.cpu, start), start))
            since[line.cpu], running[line.cpu] = line.time, int(found[2])
    for cpu, tid in running.items():
        spent[cpu, tid] += max(0, end - max(since[cpu], start))
    return {key: time for key, time in spent.items() if key[1] != 0 and time > 0}


def assert_summary_matches(found, spent, length):
    """The page rounds times to a thousandth of their unit, and text may have rounded each event to a microsecond."""
    by_thread, by_cpu = Counter(), Counter()
    for (cpu, tid), time in spent.items():
        by_thread[tid] += time
        by_cpu[cpu] += time
    shown = {int(name.split()[-1]): (nanos(cells[0]), int(cells[2].replace(",", ""))) for name, cells in
             found["Thread"].items()}
    for tid in {*by_thread, *shown}:
        time, runs = shown.get(tid, (0, 1))
        assert abs(time - by_thread[tid]) <= time / 1000 + 1000 * runs, tid
    runs = sum(runs for _, runs in shown.values())
    for cpu, time in by_cpu.items():
        assert abs(float(found["CPU"][str(cpu)][0][:-1]) - 100 * time / length) <= 0.051 + 100_000 * runs / length, cpu


def assert_durations_are_printed_ones(page, path):
    """Of each function that a function_graph text names at its return, and that never lacks one."""
    printed = {}
    for duration, leaf, closed in re.findall(r"([\d.]+) us +\| +(?:([\w.]+)\(\);|\} /\* ([\w.]+))", path.read_text()):
        printed.setdefault(leaf or closed, []).append(round(float(duration) * 1000))
    shown = summary(show(page, path))["Span"]
    whole = [name for name in printed if int(shown[name][2].replace(",", "")) == len(printed[name])]
    assert len(whole) > 0.9 * len(printed)
    for name in whole:
        assert abs(nanos(shown[name][1]) - max(printed[name])) <= max(printed[name]) / 2000, name
        assert nanos(shown[name][0]) <= sum(printed[name]) * 1.001, name
    assert sum(abs(nanos(shown[name][0]) / sum(printed[name]) - 1) < 0.001 for name in whole) > 0.9 * len(whole)
