"""From the large recording to a flame graph, against the first step of the usual pipeline and against samply."""
import statistics
from pathlib import Path

from browser import Browser
from measure import SONDE, Bench, measure

# Milliseconds from the start of the navigation to the frame after the graph was drawn.
SHOWN = "new Promise((done) => requestAnimationFrame(() => setTimeout(() => done(performance.now()))))"


def seconds_to_open(page: Path) -> float:
    with Browser() as browser:
        times = []
        for _ in range(3):
            browser.open(page)
            times.append(float(browser.evaluate(SHOWN)) / 1000)
            if browser.evaluate("sonde.graph.rows.length") < 10:
                raise RuntimeError("the page drew no graph")
    return statistics.median(times)


def run(bench: Bench) -> None:
    large, page = bench.large_file(), Path("large.html")
    ours = measure(SONDE, "flamegraph", "-i", large, "-o", page, runs=3)
    theirs = measure("perf", "script", "-i", large).wall
    bench.ratio("flame graph of the large file", ours.wall, theirs, "s", 8, "perf script")
    bench.against_samply("flame graph of the large file", ours, large, target=4)
    bench.figure("size of its page", page.stat().st_size / 1e6, "MB", at_most=10)
    bench.figure("time for Chromium to open it", seconds_to_open(page), "s", at_most=2)
    for name in ("folded", "pprof", "speedscope", "firefox"):
        bench.figure(f"convert --to {name}", measure(SONDE, "convert", "-i", large, "--to", name).wall, "s")
