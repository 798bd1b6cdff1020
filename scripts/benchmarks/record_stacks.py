"""record -g on programs without frame pointers: how whole the stacks are, and what they cost."""
import os
import re

import workloads
from measure import SONDE, Bench, measure
from recorders import in_turn, output_of, recorder_cpu


def percent_reaching_main(path: str) -> tuple[float, int]:
    stacks = output_of(SONDE, "script", "-i", path, "--no-inline", "--max-stack", "1024", "-F", "tid,ip,sym")
    samples = stacks.strip().split("\n\n")
    return 100 * sum(bool(re.search(r" main$", sample, re.M)) for sample in samples) / len(samples), len(samples)


def run(bench: Bench) -> None:
    tangle, truth = (workloads.build(source, *workloads.PLAIN) for source in ("tangle.cpp", "truth.c"))
    measure(SONDE, "record", "-g", "-o", "tangle-g.data", "--", tangle, "5")
    percent, count = percent_reaching_main("tangle-g.data")
    bench.figure("record -g, tangle: stacks that reach main", percent, "%", at_least=99.5)
    bench.figure("record -g, tangle: bytes a sample", os.path.getsize("tangle-g.data") / count, "B", at_most=400)
    measure(SONDE, "record", "-g", "-o", "deep-g.data", "--", truth, "deep", "3")
    bench.figure("record -g, truth deep: stacks that reach main", percent_reaching_main("deep-g.data")[0], "%",
                 at_least=99)
    bench.ratio("recorder's CPU, whole stacks, 5 s at 4000 Hz", *in_turn(3, lambda tool: recorder_cpu(
        tool, "-F", "4000", *(("-g",) if tool == SONDE else ("-z", "--call-graph", "dwarf")),
        "--", tangle, "5")), "s", 2)
