"""A Python script that counts samples, under sonde and under perf."""
from pathlib import Path

import workloads
from measure import Bench

COUNTING_SCRIPT = """
from collections import Counter
counts = Counter()
def process_event(event):
    counts[event.get("symbol")] += 1
def raw_syscalls__sys_enter(name, context, cpu, secs, nsecs, pid, comm, callchain, number, arguments):
    counts[number] += 1
def trace_end():
    print(counts.most_common(5))
"""


def run(bench: Bench) -> None:
    Path("count.py").write_text(COUNTING_SCRIPT)
    truth = workloads.build("truth.c")
    recordings = {
        "samples": bench.perf_recording("plain.data", "-F", "50000", "--", truth, "split", "6"),
        "samples with stacks": bench.perf_recording("stacks.data", "-F", "50000", "-g", "--", truth, "split", "6"),
        "tracepoints": bench.sonde_recording(
            "calls.data", "-e", "raw_syscalls:sys_enter", "-m", "8192", "--", truth, "io", "io.tmp", "200000"),
    }
    for kind, path in recordings.items():
        bench.against_perf(f"counting script, {kind}", "script", "-i", path, "-s", "count.py", time=2, peer_runs=3)
