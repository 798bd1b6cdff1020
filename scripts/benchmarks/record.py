"""What recording costs: start-up, the recorder's own CPU, and the workload's slowdown."""
from pathlib import Path

import workloads
from measure import Bench, Word, measure
from recorders import in_turn, recorder_cpu


def workload_seconds(tool: Word, *options: Word) -> float:
    """How long a fixed amount of work takes by its own clock."""
    measure(tool, "record", "-o", "slow.data", "-e", "cpu-clock", "-F", "4000", *options, "--", "bash", "-c",
            "TIMEFORMAT=%R; { time for ((i = 0; i < 500000; i++)); do :; done; } 2> seconds")
    return float(Path("seconds").read_text())


def run(bench: Bench) -> None:
    bench.ratio("record -- true",
                *in_turn(5, lambda tool: measure(tool, "record", "-o", "true.data", "--", "true").wall), "s", 30)
    bench.ratio("stat -- true", *in_turn(21, lambda tool: measure(tool, "stat", "--", "true").wall), "s", 1)
    tangle = workloads.build("tangle.cpp", *workloads.PLAIN, "-fno-omit-frame-pointer")
    bench.ratio("recorder's CPU, frame pointers, 5 s at 4000 Hz",
                *in_turn(3, lambda tool: recorder_cpu(tool, "-F", "4000", "--call-graph", "fp", "--", tangle, "5")),
                "s", 10)
    # The kernel does the same work for both, so this is a tie within noise; 3% is the allowance for that.
    bench.ratio("workload's time under record, frame pointers",
                *in_turn(9, lambda tool: workload_seconds(tool, "--call-graph", "fp"), min), "s", 0.97)
