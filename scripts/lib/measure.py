"""What a benchmark needs: timing a command, and printing a figure beside its target."""
import os
import re
import shutil
import subprocess
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path
from typing import Callable, Optional, Union

import release
import workloads

SONDE = Path(os.environ.get("SONDE", workloads.ROOT / "build" / "sonde")).resolve()
Word = Union[str, Path]


@dataclass
class Cost:
    wall: float  # seconds
    cpu: float  # seconds, with the children that were waited for
    memory: float  # peak resident megabytes


def measure(*command: Word, runs: int = 1, limit: Optional[int] = None) -> Cost:
    """The cost of the median run by wall time. Output is dropped. A run that `limit` seconds cut short counts."""
    costs = []
    for _ in range(runs):
        with tempfile.NamedTemporaryFile("r") as figures:
            timeout = ["timeout", str(limit)] if limit else []
            start = time.perf_counter()
            done = subprocess.run(["/usr/bin/time", "-q", "-o", figures.name, "-f", "%U %S %M", *timeout, *command],
                                  stdin=subprocess.DEVNULL, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE)
            wall = time.perf_counter() - start
            if done.returncode != 0 and not (limit and done.returncode == 124):
                raise RuntimeError(f"{command} failed:\n{done.stderr.decode(errors='replace')}")
            user, system, kilobytes = map(float, figures.read().split())
        costs.append(Cost(wall, user + system, kilobytes / 1024))
    return sorted(costs, key=lambda cost: cost.wall)[runs // 2]


class Bench:
    """Handed to each benchmark. The current folder is scratch space that lasts for the whole run."""

    def __init__(self) -> None:
        self.missed: list[str] = []
        self.row_pattern = ""
        self.rows_run = 0

    def wants(self, row: str) -> bool:
        """Whether the user asked for this row, in a benchmark whose rows can run alone."""
        wanted = bool(re.search(self.row_pattern, row))
        self.rows_run += wanted
        return wanted

    def large_file(self) -> Path:
        """About 950,000 frame-pointer samples of tangle, recorded by perf."""
        return self.perf_recording("large.data", "-F", "25000", "-g", "--", workloads.build(
            "tangle.cpp", *workloads.PLAIN, "-fno-omit-frame-pointer"), "20", "2")

    def perf_recording(self, name: str, *arguments: Word) -> Path:
        return self._recording("perf", name, "--no-bpf-event", *arguments)

    def sonde_recording(self, name: str, *arguments: Word) -> Path:
        return self._recording(SONDE, name, *arguments)

    def _recording(self, recorder: Word, name: str, *arguments: Word) -> Path:
        return self.input(name, lambda path: measure(recorder, "record", "-o", path, *arguments))

    def input(self, name: str, make: Callable[[Path], object]) -> Path:
        """A file that is made only once. One that was cut short is not kept."""
        path = Path(name).resolve()
        if not path.exists():
            make(path.with_suffix(".partial"))
            path.with_suffix(".partial").rename(path)
        return path

    def floor(self, path: Path) -> None:
        """What reading the file costs, with nothing done to it."""
        self.figure(f"cat {path.name} ({path.stat().st_size >> 20} MB)", measure("cat", path, runs=5).wall, "s")

    def against_perf(self, work: str, *arguments: Word, time: Optional[float] = None, memory: Optional[float] = None,
                     peer_runs: int = 1) -> Cost:
        """Gives both tools the same arguments. `time` and `memory` are the ratios to reach."""
        ours, theirs = measure(SONDE, *arguments, runs=5), measure("perf", *arguments, runs=peer_runs)
        self.ratio(work, ours.wall, theirs.wall, "s", time)
        self.ratio(f"{work}, memory", ours.memory, theirs.memory, "MB", memory)
        return ours

    def memory_against_release(self, work: str, ours: Cost, *arguments: Word) -> None:
        theirs = measure(release.program(), *arguments)
        self.ratio(f"{work}, memory beside 0.1.0", ours.memory, theirs.memory, "MB", 1, peer="release")

    def against_samply(self, work: str, ours: Cost, recording: Path, target: Optional[float]) -> None:
        if not shutil.which("samply"):
            print(f"{work}: not compared, since samply is not on PATH (conda-forge has it)")
            return
        theirs = measure("samply", "import", "--save-only", "-o", "samply.json.gz", recording)
        self.ratio(work, ours.wall, theirs.wall, "s", target, peer="samply")

    def ratio(self, work: str, ours: float, theirs: float, unit: str, target: Optional[float],
              peer: str = "perf") -> None:
        """Prints two costs and theirs/ours, which should reach `target`."""
        ratio = theirs / ours if ours else float("inf")
        self._row(work, f"sonde {ours:.4g} {unit}, {peer} {theirs:.4g} {unit}: {ratio:.2f}x",
                  "" if target is None else f"{target:g}x", target is None or ratio >= target)

    def figure(self, work: str, value: float, unit: str, at_least: Optional[float] = None,
               at_most: Optional[float] = None) -> None:
        target = f">= {at_least:g}" if at_least is not None else f"<= {at_most:g}" if at_most is not None else ""
        met = (at_least is None or value >= at_least) and (at_most is None or value <= at_most)
        self._row(work, f"{value:.4g} {unit}", target, met)

    def _row(self, work: str, result: str, target: str, met: bool) -> None:
        verdict = f"target {target}: {'met' if met else 'MISSED'}" if target else ""
        print(f"{work:<52} {result:<58} {verdict}".rstrip(), flush=True)
        if not met:
            self.missed.append(work)
