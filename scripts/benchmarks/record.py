"""What recording costs: start-up, the recorder's own CPU, the workload's slowdown, and whole stacks."""
import json
import os
import re
import statistics
import subprocess
import time
from pathlib import Path
from typing import Callable, Sequence

import workloads
from measure import SONDE, Bench, Word, measure

TOOLS: tuple[Word, Word] = (SONDE, "perf")


def output_of(*command: Word) -> str:
    return subprocess.run(command, check=True, stdin=subprocess.DEVNULL, capture_output=True, errors="replace").stdout


def recorder_cpu(tool: Word, *arguments: Word) -> float:
    """Seconds of CPU in the recorder's own threads, with nothing lost."""
    Path("cpu.data").unlink(missing_ok=True)
    recorder = subprocess.Popen([tool, "record", "-q", "-o", "cpu.data", *arguments], stdin=subprocess.DEVNULL)
    # A process's CPU clock leaves out its children, and can still be read while it is a zombie.
    os.waitid(os.P_PID, recorder.pid, os.WEXITED | os.WNOWAIT)
    seconds = time.clock_gettime(~recorder.pid << 3 | 2)
    if recorder.wait() != 0:
        raise RuntimeError(f"{tool} record failed")
    if tool == SONDE and re.search(r"LOST events", output_of(SONDE, "report", "-i", "cpu.data", "--stats")):
        raise RuntimeError("sonde lost records")
    return seconds


def in_turn(runs: int, cost: Callable[[Word], float],
            pick: Callable[[Sequence[float]], float] = statistics.median) -> tuple[float, float]:
    """A cost for sonde and perf, which take turns so that both meet the same noise."""
    ours, theirs = zip(*([cost(tool) for tool in TOOLS] for _ in range(runs)))
    return pick(ours), pick(theirs)


def workload_seconds(tool: Word, *options: Word) -> float:
    """How long a fixed amount of work takes by its own clock."""
    measure(tool, "record", "-o", "slow.data", "-e", "cpu-clock", "-F", "4000", *options, "--", "bash", "-c",
            "TIMEFORMAT=%R; { time for ((i = 0; i < 500000; i++)); do :; done; } 2> seconds")
    return float(Path("seconds").read_text())


def percent_reaching_main(path: str) -> tuple[float, int]:
    stacks = output_of(SONDE, "script", "-i", path, "--no-inline", "--max-stack", "1024", "-F", "tid,ip,sym")
    samples = stacks.strip().split("\n\n")
    return 100 * sum(bool(re.search(r" main$", sample, re.M)) for sample in samples) / len(samples), len(samples)


def whole_stacks(bench: Bench) -> None:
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


def system_wide(bench: Bench) -> None:
    """Under emulation, so only the ratios mean anything. The first run of each fills its build-id cache."""
    script = "export HOME=/tmp; for tool in sonde perf sonde perf; do " \
             "time -f '%e %U %S' -o cost $tool record -q -o all.data -a --call-graph fp -F 499 -- sleep 3; " \
             "cat cost; done"
    text = output_of(workloads.ROOT / "scripts" / "guest", "--in", "/usr/bin/perf", "--", script)
    ours, theirs = ([float(word) for word in line.split()] for line in text.splitlines()[-2:])
    bench.ratio("record -a in the guest: time beyond the command's", ours[0] - 3, theirs[0] - 3, "s", None)
    bench.ratio("record -a in the guest: recorder's CPU", sum(ours[1:]), sum(theirs[1:]), "s", None)


def filerw(bench: Bench) -> None:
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
    whole_stacks(bench)
    if os.geteuid() == 0:
        filerw(bench)
    system_wide(bench)
