"""How much filerw slows a program that does nothing but small reads and writes."""
import json
import os
from pathlib import Path

import workloads
from measure import SONDE, Bench, Word, measure
from recorders import output_of


def run(bench: Bench) -> None:
    if os.geteuid() != 0:
        print("skipped: filerw needs root")
        return
    truth = workloads.build("truth.c")
    timed = ("bash", "-c", f"TIMEFORMAT=%R; {{ time {truth} io io.bin 200000; }} 2> seconds")

    def seconds(*tracer: Word) -> float:
        measure(*tracer, *timed)
        return float(Path("seconds").read_text())
    alone, traced = zip(*((seconds(), seconds(SONDE, "script", "record", "filerw", "-o", "io.data", "--"))
                          for _ in range(7)))
    bench.figure("truth io under filerw: slowdown", min(traced) / min(alone), "x", at_most=3)
    report = json.loads(output_of(SONDE, "script", "report", "filerw", "-i", "io.data", "--json"))
    seen = sum(row["count"] for kind in ("read", "write") for row in report[kind]["files"]
               if row["file"].endswith("/io.bin"))
    bench.figure("truth io under filerw: calls dropped", 400_000 - seen, "", at_most=0)
