"""How much trace slows a program that does nothing but small reads and writes, beside perf trace and strace."""
import json
import os
from pathlib import Path

import small_io
from measure import SONDE, Bench, measure
from small_io import PAIRS


def run(bench: Bench) -> None:
    if os.geteuid() != 0:
        print("skipped: trace needs root")
        return
    alone, ours = small_io.alone_and_traced(SONDE, "trace", "-s", "--json", "-o", "summary.json", "--")
    theirs = small_io.seconds("unshare", "-m", "perf", "trace", "-s", "-o", "perf.txt", "--")
    bench.figure("truth io under trace -s: slowdown", ours / alone, "x", at_most=2)
    bench.figure("truth io under trace -s: its time over perf trace -s's", ours / theirs, "x", at_most=1)
    threads = json.loads(Path("summary.json").read_text())["threads"]
    counted = sum(call["calls"] for thread in threads for call in thread["calls"] if call["name"] == "pwrite64")
    bench.figure("truth io under trace -s: writes not counted", abs(PAIRS - counted), "", at_most=0)

    # Here the whole run counts, since the printing may lag behind the program.
    command = small_io.command()
    printing = min(measure(SONDE, "trace", "-o", "calls.txt", "--", *command).wall for _ in range(3))
    strace = measure("strace", "-y", "-o", "strace.txt", *command).wall
    bench.figure("printing every call: faster than strace", strace / printing, "x", at_least=20)
    printed = Path("calls.txt").read_text().count("/io.bin>, buf: ")
    bench.figure("printing every call: calls missing", abs(2 * PAIRS - printed), "", at_most=0)
