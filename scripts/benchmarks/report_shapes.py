"""report on made-up files whose shapes make a simple reader quadratic."""
import random
import subprocess
from pathlib import Path
from typing import Callable

import synthetic
import workloads
from measure import SONDE, Bench, measure

FLAT = ("report", "--stdio", "--no-children", "-g", "none", "-s", "comm,dso")
PAGE = 4096
TOP = 0x7f0000000000
PID = 4194400  # above the kernel's limit, so that it is no real process
# Ten times the input takes about 12 times as long in n log n, and 100 times in n squared.
MOST_GROWTH = 15
TIME_LIMIT = 120


def falling_mappings(count: int, path: Path) -> None:
    file = synthetic.File()
    file.comm(b"mapper", PID)
    for index in range(count):
        start = TOP - 2 * PAGE * index
        file.mmap(b"/absent/library.so", start, PAGE, pid=PID)
        file.sample(start + 16, pid=PID)
    file.write(path)


def forks(count: int, path: Path) -> None:
    """A parent with `count` mappings has as many children. Each maps a page of its own, and is sampled."""
    file = synthetic.File()
    file.comm(b"parent", PID)
    for index in range(count):
        file.mmap(b"/absent/library.so", TOP + 2 * PAGE * index, PAGE, pid=PID)
    for index in range(count):
        child = PID + 1 + index
        file.fork(child, PID)
        file.mmap(b"/absent/own.so", TOP - PAGE, PAGE, pid=child)
        file.sample(TOP + 2 * PAGE * index + 16, pid=child)
    file.write(path)


def many_cpus(path: Path) -> None:
    """A million samples from 256 CPUs, over 100,000 stacks of tangle's functions that share their roots."""
    program = workloads.build("tangle.cpp")
    listing = subprocess.run(["nm", "--defined-only", program], capture_output=True, text=True, check=True).stdout
    functions = [TOP + int(line.split()[0], 16) + 1 for line in listing.splitlines() if line.split()[1] in "tTW"]
    choices = random.Random(1)
    stacks = [[functions[0]]]
    while len(stacks) < 100_000:
        stacks.append([choices.choice(functions), *choices.choice(stacks)])
    file = synthetic.File(synthetic.IP | synthetic.TID | synthetic.TIME | synthetic.CPU | synthetic.PERIOD |
                          synthetic.CALLCHAIN)
    file.features[synthetic.CPU_COUNT] = file.pack("II", 256, 256)
    file.comm(b"tangle", PID)
    file.mmap(program, TOP, 1 << 24, pid=PID)
    for index in range(1_000_000):
        leaf, *callers = choices.choice(stacks)
        file.sample(leaf, callers, pid=PID, cpu=index % 256)
    file.write(path)


def growth(bench: Bench, work: str, count: int, write: Callable[[int, Path], None]) -> Path:
    """Compares `count` with a tenth of it, and returns the larger file."""
    small, large = (bench.input(f"{write.__name__}-{size}.data", lambda path: write(size, path))
                    for size in (count // 10, count))
    before, after = (measure(SONDE, *FLAT, "-i", path, runs=3, limit=TIME_LIMIT) for path in (small, large))
    bench.figure(work, after.wall, "s")
    bench.figure(f"{work}, time for ten times as many", after.wall / before.wall, "times", at_most=MOST_GROWTH)
    bench.figure(f"{work}, memory for ten times as many", after.memory / before.memory, "times", at_most=MOST_GROWTH)
    return large


def run(bench: Bench) -> None:
    if bench.wants(row := "200,000 falling mappings"):
        bench.against_perf(row, *FLAT, "-i", growth(bench, row, 200_000, falling_mappings), peer_runs=3)
    if bench.wants(row := "10,000 forks of 10,000 mappings"):
        growth(bench, row, 10_000, forks)
    if bench.wants(row := "report -s cpu,sym, a million samples of 256 CPUs"):
        path = bench.input("cpus.data", many_cpus)
        cost = measure(SONDE, "report", "--stdio", "--children", "-s", "cpu,sym", "-i", path, limit=TIME_LIMIT)
        bench.figure(row, cost.wall, "s", at_most=10)
        bench.figure(f"{row}, memory", cost.memory, "MB")
