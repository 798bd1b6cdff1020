"""`truth io`, which does nothing but small reads and writes, timed from within whatever traces it."""
from pathlib import Path

import workloads
from measure import Word, measure

PAIRS = 200_000
RUNS = 7


def command() -> tuple[Word, ...]:
    return workloads.build("truth.c"), "io", "io.bin", str(PAIRS)


def seconds(*tracer: Word) -> float:
    """Without the tracer's own start and end."""
    measure(*tracer, "bash", "-c", 'TIMEFORMAT=%R; { time "$@"; } 2> seconds', "bash", *command())
    return float(Path("seconds").read_text())


def alone_and_traced(*tracer: Word) -> tuple[float, float]:
    """The best of each, from runs that take turns."""
    alone, traced = zip(*((seconds(), seconds(*tracer)) for _ in range(RUNS)))
    return min(alone), min(traced)
