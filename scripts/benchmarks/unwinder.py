"""The kernel unwinder against --unwinder copy."""
import json
import os
import re
import statistics
import subprocess
import time
from dataclasses import dataclass
from pathlib import Path

import workloads
from measure import SONDE, Bench, Word
from recorders import output_of

UNWINDERS = ("kernel", "copy")
UNITS = {"KB": 1 / 1024, "MB": 1.0}


@dataclass
class Recording:
    own_cpu: float
    all_cpu: float
    said: str
    whole: float  # percent

    def number(self, pattern: str) -> float:
        found = re.search(pattern, self.said)
        return float(found[1].replace(",", "")) if found else 0

    def megabytes(self, pattern: str) -> float:
        found = re.search(pattern.format(r"([\d.]+) (KB|MB)"), self.said)
        return float(found[1]) * UNITS[found[2]] if found else 0

    def in_kernel(self) -> float:
        return self.number(r"([\d.]+)% were unwound in the kernel")


def record(unwinder: str, *arguments: Word) -> Recording:
    Path("unwinder.data").unlink(missing_ok=True)
    with open("unwinder.log", "w+") as log:
        recorder = subprocess.Popen([SONDE, "record", "-v", "--unwinder", unwinder, "-o", "unwinder.data", *arguments],
                                    stdin=subprocess.DEVNULL, stderr=log)
        # A process's CPU clock leaves out its children, and can still be read while it is a zombie.
        os.waitid(os.P_PID, recorder.pid, os.WEXITED | os.WNOWAIT)
        own = time.clock_gettime(~recorder.pid << 3 | 2)
        _, status, usage = os.wait4(recorder.pid, 0)
    said = Path("unwinder.log").read_text()
    if status != 0:
        raise RuntimeError(said)
    ends = json.loads(output_of(SONDE, "report", "-i", "unwinder.data", "--json"))["stacks"]
    ends.pop("exec")  # which neither can unwind
    return Recording(own, usage.ru_utime + usage.ru_stime, said, 100 * ends["whole"] / sum(ends.values()))


def in_turn(runs: int, *arguments: Word) -> tuple[list[Recording], list[Recording]]:
    pairs = [[record(unwinder, *arguments) for unwinder in UNWINDERS] for _ in range(runs)]
    return [pair[0] for pair in pairs], [pair[1] for pair in pairs]


def compare(bench: Bench, work: str, kernel: list[Recording], copy: list[Recording], share: float) -> None:
    bench.figure(f"{work}: stacks unwound in the kernel", statistics.median(run.in_kernel() for run in kernel), "%",
                 at_least=share)
    whole = [statistics.median(run.whole for run in runs) for runs in (kernel, copy)]
    bench.figure(f"{work}: whole stacks, from copies", whole[1], "%")
    bench.figure(f"{work}: whole stacks, from the kernel", whole[0], "%", at_least=round(whole[1] - 0.005, 2))


def off_cpu(bench: Bench) -> None:
    rally = ("bash", "-c", f"TIMEFORMAT='took %R'; time {workloads.build('rally.c', *workloads.PLAIN)} 100000")
    alone = min(float(subprocess.run(rally, capture_output=True, text=True).stderr.split()[1]) for _ in range(3))
    kernel, copy = in_turn(3, "--off-cpu", "--", *rally)
    ours, theirs = (min(run.number(r"took ([\d.]+)") for run in runs) - alone for runs in (kernel, copy))
    bench.ratio(f"--off-cpu: time added to a rally of {alone:.2f} s", ours, theirs, "s", 2, peer="copy")
    for name, runs, most in (("the kernel", kernel, 0), ("copies", copy, None)):
        lost = sum(run.number(r"; ([\d,]+) lost") + run.number(r"stack copies of ([\d,]+)") for run in runs)
        bench.figure(f"--off-cpu: lost in three runs, with {name}", lost, "records", at_most=most)


def run(bench: Bench) -> None:
    kernel, copy = in_turn(3, "-F", "4000", "--", workloads.build("tangle.cpp", *workloads.PLAIN), "5", "2")
    ours, theirs = (statistics.median(run.own_cpu for run in runs) for runs in (kernel, copy))
    bench.ratio("recorder's CPU, tangle 5 2 at 4000 Hz", ours, theirs, "s", 4, peer="copy")
    compare(bench, "tangle", kernel, copy, 95)
    ours, theirs = (runs[0].megabytes("rings of {}") + runs[0].megabytes("{} for each CPU") for runs in (kernel, copy))
    bench.ratio("locked memory for each CPU", ours, theirs, "MB", 4, peer="copy")
    bench.figure("the table of rules, which all CPUs share", kernel[0].megabytes("{} of rules"), "MB")

    source = workloads.ROOT / "tests" / "workloads" / "truth.c"
    kernel, copy = in_turn(3, "-F", "4000", "--", "sh", "-c",
                           f"seq 200 | xargs -P 2 -I @ g++ -x c++ -w -O2 -c '{source}' -o /dev/null")
    compare(bench, "C++ build", kernel, copy, 80)
    ours, theirs = (statistics.median(run.own_cpu for run in runs) for runs in (kernel, copy))
    bench.ratio("C++ build: recorder's CPU", ours, theirs, "s", None, peer="copy")
    ours, theirs = (min(run.all_cpu for run in runs) for runs in (kernel, copy))
    bench.ratio("C++ build: CPU of workload and recorder", ours, theirs, "s", 1, peer="copy")

    kernel, copy = in_turn(5, "-F", "4000", "--", workloads.build("fixed_work.c", *workloads.PLAIN))
    ours, theirs = (min(run.all_cpu for run in runs) for runs in (kernel, copy))
    bench.ratio("fixed_work: CPU of workload and recorder", ours, theirs, "s", 1, peer="copy")
    off_cpu(bench)
    bench.against_perf("record -g -- true", "record", "--no-bpf-event", "-g", "-o", "true.data", "--", "true",
                       time=1, peer_runs=5)
