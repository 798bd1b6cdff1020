"""report and script on the large frame-pointer file, and how they grow with a file's size."""
from pathlib import Path

import workloads
from measure import SONDE, Bench, measure

FLAT = ("report", "--stdio", "--no-children", "-g", "none")


def growth(bench: Bench, large: Path) -> None:
    tangle = workloads.build("tangle.cpp", *workloads.PLAIN, "-fno-omit-frame-pointer")
    small = bench.perf_recording("tenth.data", "-F", "25000", "-g", "--", tangle, "2", "2")
    times = [measure(SONDE, *FLAT, "-i", path, runs=9).wall for path in (small, large)]
    tenfold = 10 * small.stat().st_size / large.stat().st_size
    bench.figure("flat report, time for ten times the samples", times[1] / times[0] * tenfold, "times", at_most=11)


def run(bench: Bench) -> None:
    large = bench.large_file()
    bench.floor(large)
    tree = bench.against_perf("report --stdio, large file", "report", "--stdio", "-i", large, time=50, memory=10)
    flat = bench.against_perf("flat report", *FLAT, "-i", large, time=3, peer_runs=5)
    bench.figure("flat report, memory", flat.memory, "MB", at_most=64)
    growth(bench, large)
    bench.against_perf("script", "script", "-i", large, time=10)
    lines = measure(SONDE, *FLAT, "--sort", "srcline", "-i", large, runs=5)
    bench.ratio("--sort srcline, against twice report --stdio", lines.wall, 2 * tree.wall, "s", 1, peer="limit")
