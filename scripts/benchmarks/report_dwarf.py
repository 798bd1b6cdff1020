"""report on a file of stack copies that perf recorded."""
import workloads
from measure import SONDE, Bench, measure


def run(bench: Bench) -> None:
    tangle = workloads.build("tangle.cpp", *workloads.PLAIN)
    dwarf = bench.perf_recording("dwarf.data", "-m", "2048", "--call-graph", "dwarf", "--", tangle, "12.5")
    bench.floor(dwarf)
    bench.against_perf("report --stdio, dwarf file", "report", "--stdio", "-i", dwarf, time=25, memory=10)
    ours = measure(SONDE, "report", "--stdio", "--no-inline", "-i", dwarf, runs=5)
    bench.against_samply("report --stdio --no-inline, dwarf file", ours, dwarf, target=1)
