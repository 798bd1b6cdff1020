"""report and script on the large frame-pointer file, and how they grow with a file's size and with the cores."""
import hashlib
import os
import subprocess
from pathlib import Path

import workloads
from measure import SONDE, Bench, Word, measure

TREE = ("report", "--stdio")
FLAT = (*TREE, "--no-children", "-g", "none")
COMMANDS = {"report --stdio": TREE, "flat report": FLAT, "script": ("script",)}


def against_perf(bench: Bench, large: Path) -> None:
    if bench.wants(row := "report --stdio against perf"):
        ours = bench.against_perf(row, *TREE, "-i", large, time=80, memory=10)
        bench.memory_against_release("report --stdio", ours, *TREE, "-i", large)
    if bench.wants(row := "flat report against perf"):
        ours = bench.against_perf(row, *FLAT, "-i", large, time=6, peer_runs=5)
        bench.memory_against_release("flat report", ours, *FLAT, "-i", large)
        bench.figure("flat report, memory", ours.memory, "MB", at_most=64)
    if bench.wants(row := "script against perf"):
        ours = bench.against_perf(row, "script", "-i", large, time=22)
        bench.memory_against_release("script", ours, "script", "-i", large)


def on_cores(count: int, *arguments: Word) -> list[Word]:
    cpus = sorted(os.sched_getaffinity(0))[:count]
    return ["taskset", "-c", ",".join(map(str, cpus)), SONDE, *arguments]


def with_threads(count: int, *arguments: Word) -> list[Word]:
    return ["env", f"SONDE_THREADS={count}", SONDE, *arguments]


def checksum(command: list[Word]) -> str:
    total = hashlib.sha1()
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as process:
        while process.stdout and (block := process.stdout.read(1 << 20)):
            total.update(block)
    if process.returncode != 0:
        raise RuntimeError(f"{command} failed")
    return total.hexdigest()


def cores(bench: Bench, large: Path) -> None:
    for name, command in COMMANDS.items():
        if bench.wants(row := f"{name} on two cores"):
            one, two = (measure(*on_cores(count, *command, "-i", large), runs=5).wall for count in (1, 2))
            bench.ratio(row, two, one, "s", 1.6, peer="one core")
        if bench.wants(row := f"{name}, outputs of 1, 2 and 16 threads"):
            outputs = {checksum(with_threads(count, *command, "-i", large)) for count in (1, 2, 16)}
            bench.figure(row, len(outputs), "distinct", at_most=1)


def growth(bench: Bench, large: Path) -> None:
    if not bench.wants(row := "flat report, time for ten times the samples"):
        return
    tangle = workloads.build("tangle.cpp", *workloads.PLAIN, "-fno-omit-frame-pointer")
    small = bench.perf_recording("tenth.data", "-F", "25000", "-g", "--", tangle, "2", "2")
    times = [measure(SONDE, *FLAT, "-i", path, runs=9).wall for path in (small, large)]
    tenfold = 10 * small.stat().st_size / large.stat().st_size
    bench.figure(row, times[1] / times[0] * tenfold, "times", at_most=11)


def run(bench: Bench) -> None:
    large = bench.large_file()
    if bench.wants("cat"):
        bench.floor(large)
    against_perf(bench, large)
    cores(bench, large)
    growth(bench, large)
    if bench.wants(row := "--sort srcline, against twice report --stdio"):
        tree = measure(SONDE, *TREE, "-i", large, runs=5)
        lines = measure(SONDE, *FLAT, "--sort", "srcline", "-i", large, runs=5)
        bench.ratio(row, lines.wall, 2 * tree.wall, "s", 1, peer="limit")
