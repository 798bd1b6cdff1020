"""How much filerw slows a program that does nothing but small reads and writes."""
import json
import os

import small_io
from measure import SONDE, Bench
from recorders import output_of


def run(bench: Bench) -> None:
    if os.geteuid() != 0:
        print("skipped: filerw needs root")
        return
    alone, traced = small_io.alone_and_traced(SONDE, "script", "record", "filerw", "-o", "io.data", "--")
    bench.figure("truth io under filerw: slowdown", traced / alone, "x", at_most=3)
    report = json.loads(output_of(SONDE, "script", "report", "filerw", "-i", "io.data", "--json"))
    seen = sum(row["count"] for kind in ("read", "write") for row in report[kind]["files"]
               if row["file"].endswith("/io.bin"))
    bench.figure("truth io under filerw: calls dropped", 2 * small_io.PAIRS - seen, "", at_most=0)
