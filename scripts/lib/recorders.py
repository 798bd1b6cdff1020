"""Measuring sonde and perf as recorders, for the benchmarks."""
import os
import re
import statistics
import subprocess
import time
from pathlib import Path
from typing import Callable, Sequence

from measure import SONDE, Word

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
