"""Whether the memory of sched, lock and trace grows with a run in which processes come and go."""
import os

import workloads
from measure import SONDE, Bench, Word, measure

PROCESSES_PER_ROUND = 10_000
SHORT, LONG = 3, 12  # rounds
MOST_GROWTH = 1.2


def traced(rounds: int, *tracer: Word) -> float:
    work = ("sh", "-c", f'yes "" | head -{rounds} | "$0"', workloads.build("come_and_go.c"))
    return measure(SONDE, *tracer, "--", *work).memory


def peaks(rounds: int) -> dict[str, float]:
    return {"sched record": traced(rounds, "sched", "record", "-o", "forks.data"),
            "sched latency": measure(SONDE, "sched", "latency", "-i", "forks.data").memory,
            "sched timehist": measure(SONDE, "sched", "timehist", "-i", "forks.data").memory,
            "lock contention": traced(rounds, "lock", "contention"),
            "trace -s": traced(rounds, "trace", "-s", "-o", "summary.txt")}


def run(bench: Bench) -> None:
    if os.geteuid() != 0:
        print("skipped: sched, lock and trace need root")
        return
    short, long = peaks(SHORT), peaks(LONG)
    for command, memory in long.items():
        bench.figure(f"{command}: memory for {LONG * PROCESSES_PER_ROUND:,} processes", memory, "MB")
        bench.figure(f"{command}: that over {SHORT * PROCESSES_PER_ROUND:,}'s", memory / short[command], "x",
                     at_most=MOST_GROWTH)
