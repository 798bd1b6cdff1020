"""Python beside py-spy, and javac on a large tree."""
import json
import math
import os
import re
import statistics
import subprocess
from collections import Counter
from operator import truediv
from pathlib import Path

import workloads
from measure import SONDE, Bench, Word
from recorders import output_of

PY_SPY = workloads.from_conda_forge("py-spy", "py-spy")
RATE = 999  # sonde's default with -g, give or take 4%
LIBRARY = Path("/usr/lib/python3.11")
# Debian's flake8, in one process, on Python's own library.
FLAKE8: tuple[Word, ...] = ("/usr/bin/python3", "-m", "flake8", "-j1", "--exit-zero", "--output-file", "/dev/null",
                            "--exclude", "test,tests", LIBRARY)
JDK_17 = Path("/usr/lib/jvm/java-17-openjdk-amd64")
RECORD: tuple[Word, ...] = (SONDE, "record", "-q", "-g", "-e", "cpu-clock", "-o", "runtime.data", "--")
Function = tuple[str, str]  # a name without its class, and a file without its folder


def cost_beside_bare(recorder: tuple[Word, ...], turn: int) -> tuple[float, float]:
    """The CPU time of a recorded run and of a bare one. A shared machine changes speed by more than the difference, so
    they run at once, on two CPUs that change places each turn."""
    cpus = sorted(os.sched_getaffinity(0))[:2]
    commands = [["taskset", "-c", str(cpus[(turn + index) % len(cpus)]), *before, *FLAKE8]
                for index, before in enumerate((recorder, ()))]
    processes = [subprocess.Popen(command, stdout=subprocess.DEVNULL) for command in commands]
    usages = [os.wait4(process.pid, 0)[2] for process in processes]
    recorded, bare = (usage.ru_utime + usage.ru_stime for usage in usages)
    return recorded, bare


def percent_added(recorder: tuple[Word, ...], turns: int) -> float:
    return 100 * (statistics.geometric_mean(truediv(*cost_beside_bare(recorder, turn)) for turn in range(turns)) - 1)


def overhead(bench: Bench) -> None:
    ours = percent_added(RECORD, 4)
    bench.figure("flake8: CPU added by recording", ours, "%", at_most=3)
    plain = (SONDE, "record", "-q", "-e", "cpu-clock", "-F", str(RATE), "-o", "runtime.data", "--")
    bench.figure("flake8: CPU added by the same rate with no stacks", percent_added(plain, 4), "%")
    if PY_SPY.exists():
        # As the parent it would not wait for its child, whose CPU time would then be missed.
        attach = f'"$@" & {PY_SPY} record --rate {RATE} --format raw --output spy.txt --pid $!; wait'
        bench.ratio("flake8: CPU added, beside py-spy", ours, percent_added(("sh", "-c", attach, "sh"), 2), "%", 1,
                    peer="py-spy")


def our_leaves() -> Counter[Function]:
    """Each sample's innermost Python function."""
    text = output_of(SONDE, "script", "-i", "runtime.data", "--comms", "python3", "-F", "ip,sym,dso")
    leaves = (re.search(r"^\t +0 (?:\S*\.)?(\S+)(?: \(.*\))? \(\[interpreted\](?:.*/)?(.*)\)$", stack, re.M)
              for stack in text.split("\n\n"))
    return Counter((leaf[1], leaf[2]) for leaf in leaves if leaf)


def spys_leaves() -> Counter[Function]:
    leaves: Counter[Function] = Counter()
    for name, file, count in re.findall(r"(?:^|;)([^; ]+) \((?:[^;]*/)?([^;/]*?)(?::\d+)?\) (\d+)$",
                                        Path("spy.txt").read_text(), re.M):
        leaves[name, file] += int(count)
    return leaves


def agreement(bench: Bench) -> None:
    """Both watch one run. A difference is in standard deviations of two independent samples."""
    # At its own default rate. It stops the program for longer the deeper the stack, so at ours it overrates deep code.
    subprocess.run([*RECORD, PY_SPY, "record", "--format", "raw", "--output", "spy.txt", "--", *FLAKE8],
                   capture_output=True)
    ours, theirs = our_leaves(), spys_leaves()
    our_total, their_total = sum(ours.values()), sum(theirs.values())
    differences = []
    for function in {function for side in (ours, theirs) for function, _ in side.most_common(10)}:
        pooled = (ours[function] + theirs[function]) / (our_total + their_total)
        deviation = math.sqrt(pooled * (1 - pooled) * (1 / our_total + 1 / their_total))
        differences.append(abs(ours[function] / our_total - theirs[function] / their_total) / deviation)
    bench.figure("flake8: largest difference from py-spy in the top ten", max(differences), "deviations", at_most=3)


def javac(bench: Bench, version: int, program: Path) -> None:
    """Compiles the JDK's module java.xml, of some 1,800 files."""
    if not Path("java.xml").exists():
        output_of("unzip", "-q", JDK_17 / "lib" / "src.zip", "java.xml/*")
    Path("sources").write_text("\n".join(map(str, Path("java.xml").rglob("*.java"))))
    output_of(*RECORD, program, "-nowarn", "-source", "17", "--system", JDK_17, "--patch-module", "java.xml=java.xml",
              "-d", "classes", "@sources")
    report = json.loads(output_of(SONDE, "report", "-i", "runtime.data", "--json", "-g", "none"))
    samples = sum(report["stacks"].values())
    cut = samples - report["stacks"]["whole"]
    unnamed = sum(missing["stacks"] for missing in report["missing_symbols"])
    bench.figure(f"javac {version}: of {samples:,} stacks, named and whole", 100 * (1 - (cut + unnamed) / samples), "%",
                 at_least=98)


def run(bench: Bench) -> None:
    if not PY_SPY.exists():
        print("not compared with py-spy, which scripts/bench takes from conda-forge where there is micromamba")
    if bench.wants("overhead"):
        overhead(bench)
    if bench.wants("agreement") and PY_SPY.exists():
        agreement(bench)
    for version, program in ((17, JDK_17 / "bin" / "javac"), (21, workloads.from_conda_forge("openjdk-21", "javac"))):
        if bench.wants(f"javac {version}") and program.exists():
            javac(bench, version, program)
