"""Measuring sonde and perf as recorders, for the benchmarks."""
import os
import re
import statistics
import subprocess
import time
from pathlib import Path
from typing import IO, Callable, Optional, Sequence, TypeVar

from measure import SONDE, Word

TOOLS: tuple[Word, Word] = (SONDE, "perf")
Outcome = TypeVar("Outcome")


def output_of(*command: Word) -> str:
    return subprocess.run(command, check=True, stdin=subprocess.DEVNULL, capture_output=True, errors="replace").stdout


def own_and_all_cpu(*command: Word, stderr: Optional[IO[str]] = None) -> tuple[float, float]:
    """Seconds of CPU in the command's own threads, and with those of its children."""
    process = subprocess.Popen(command, stdin=subprocess.DEVNULL, stderr=stderr)
    # A process's CPU clock leaves out its children, and can still be read while it is a zombie.
    os.waitid(os.P_PID, process.pid, os.WEXITED | os.WNOWAIT)
    own = time.clock_gettime(~process.pid << 3 | 2)
    _, status, usage = os.wait4(process.pid, 0)
    if status != 0:
        raise RuntimeError(f"{command} failed")
    return own, usage.ru_utime + usage.ru_stime


def recorder_cpu(tool: Word, *arguments: Word) -> float:
    """Seconds of CPU in the recorder's own threads, with nothing lost."""
    Path("cpu.data").unlink(missing_ok=True)
    seconds, _ = own_and_all_cpu(tool, "record", "-q", "-o", "cpu.data", *arguments)
    if tool == SONDE and re.search(r"LOST events", output_of(SONDE, "report", "-i", "cpu.data", "--stats")):
        raise RuntimeError("sonde lost records")
    return seconds


def take_turns(runs: int, work: Callable[[Word], Outcome],
               rivals: tuple[Word, Word]) -> tuple[list[Outcome], list[Outcome]]:
    """The outcomes for each of two rivals, which take turns so that both meet the same noise."""
    outcomes = [work(rival) for _ in range(runs) for rival in rivals]
    return outcomes[0::2], outcomes[1::2]


def in_turn(runs: int, cost: Callable[[Word], float],
            pick: Callable[[Sequence[float]], float] = statistics.median) -> tuple[float, float]:
    """A cost for sonde and perf."""
    ours, theirs = take_turns(runs, cost, TOOLS)
    return pick(ours), pick(theirs)
