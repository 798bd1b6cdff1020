"""The kernel unwinder against --unwinder copy."""
import json
import re
import statistics
import subprocess
from dataclasses import dataclass
from pathlib import Path

import workloads
from measure import SONDE, Bench, Word
from recorders import output_of, own_and_all_cpu, take_turns

UNITS = {"KB": 1 / 1024, "MB": 1.0}


@dataclass
class Recording:
    own_cpu: float
    all_cpu: float
    said: str
    whole: float  # percent
    lost: int  # records and stack copies

    def find(self, pattern: str) -> re.Match[str]:
        found = re.search(pattern, self.said)
        if not found:
            raise RuntimeError(f"sonde did not say {pattern!r}:\n{self.said}")
        return found

    def number(self, pattern: str) -> float:
        return float(self.find(pattern)[1].replace(",", ""))

    def megabytes(self, pattern: str) -> float:
        found = self.find(pattern.format(r"([\d.]+) (KB|MB)"))
        return float(found[1]) * UNITS[found[2]]

    def in_kernel(self) -> float:
        return self.number(r"([\d.]+)% were unwound in the kernel")


def record(unwinder: Word, *arguments: Word) -> Recording:
    Path("unwinder.data").unlink(missing_ok=True)
    with open("unwinder.log", "w") as log:
        own_cpu, all_cpu = own_and_all_cpu(SONDE, "record", "-v", "--unwinder", unwinder, "-o", "unwinder.data",
                                           *arguments, stderr=log)
    report = json.loads(output_of(SONDE, "report", "-i", "unwinder.data", "--json"))
    ends = report["stacks"]
    stack_copies = report["shed"]["stack_copies"] if "shed" in report else 0
    ends.pop("exec")  # which neither can unwind
    return Recording(own_cpu, all_cpu, Path("unwinder.log").read_text(), 100 * ends["whole"] / sum(ends.values()),
                     report["lost_samples"] + report.get("lost_task_records", 0) + stack_copies)


def record_both(runs: int, *arguments: Word) -> tuple[list[Recording], list[Recording]]:
    return take_turns(runs, lambda unwinder: record(unwinder, *arguments), ("kernel", "copy"))


def compare(bench: Bench, work: str, kernel: list[Recording], copy: list[Recording], share: float) -> None:
    bench.figure(f"{work}: stacks unwound in the kernel", statistics.median(run.in_kernel() for run in kernel), "%",
                 at_least=share)
    whole = [statistics.median(run.whole for run in runs) for runs in (kernel, copy)]
    bench.figure(f"{work}: whole stacks, from copies", whole[1], "%")
    bench.figure(f"{work}: whole stacks, from the kernel", whole[0], "%", at_least=whole[1])


def off_cpu(bench: Bench) -> None:
    rally = ("bash", "-c", f"TIMEFORMAT='took %R'; time {workloads.build('rally.c', *workloads.PLAIN)} 100000")
    alone = min(float(subprocess.run(rally, capture_output=True, text=True).stderr.split()[1]) for _ in range(3))
    kernel, copy = record_both(3, "--off-cpu", "--", *rally)
    ours, theirs = (min(run.number(r"took ([\d.]+)") for run in runs) - alone for runs in (kernel, copy))
    bench.ratio(f"--off-cpu: time added to a rally of {alone:.2f} s", ours, theirs, "s", 2, peer="copy")
    for name, runs, most in (("the kernel", kernel, 0), ("copies", copy, None)):
        lost = sum(run.lost for run in runs)
        bench.figure(f"--off-cpu: lost in three runs, with {name}", lost, "records", at_most=most)


def run(bench: Bench) -> None:
    kernel, copy = record_both(3, "-F", "4000", "--", workloads.build("tangle.cpp", *workloads.PLAIN), "5", "2")
    ours, theirs = (statistics.median(run.own_cpu for run in runs) for runs in (kernel, copy))
    bench.ratio("recorder's CPU, tangle 5 2 at 4000 Hz", ours, theirs, "s", 4, peer="copy")
    compare(bench, "tangle", kernel, copy, 95)
    ours = kernel[0].megabytes("rings of {}") + kernel[0].megabytes("{} for each CPU")
    bench.ratio("locked memory for each CPU", ours, copy[0].megabytes("rings of {}"), "MB", 4, peer="copy")
    bench.figure("the table of rules, which all CPUs share", kernel[0].megabytes("{} of rules"), "MB")

    source = workloads.ROOT / "tests" / "workloads" / "truth.c"
    kernel, copy = record_both(3, "-F", "4000", "--", "sh", "-c",
                               f"seq 200 | xargs -P 2 -I @ g++ -x c++ -w -O2 -c '{source}' -o /dev/null")
    compare(bench, "C++ build", kernel, copy, 80)
    ours, theirs = (statistics.median(run.own_cpu for run in runs) for runs in (kernel, copy))
    bench.ratio("C++ build: recorder's CPU", ours, theirs, "s", None, peer="copy")
    ours, theirs = (min(run.all_cpu for run in runs) for runs in (kernel, copy))
    bench.ratio("C++ build: CPU of workload and recorder", ours, theirs, "s", 1, peer="copy")

    kernel, copy = record_both(5, "-F", "4000", "--", workloads.build("fixed_work.c", *workloads.PLAIN))
    ours, theirs = (min(run.all_cpu for run in runs) for runs in (kernel, copy))
    bench.ratio("fixed_work: CPU of workload and recorder", ours, theirs, "s", 1, peer="copy")
    off_cpu(bench)
    bench.against_perf("record -g -- true", "record", "--no-bpf-event", "-g", "-o", "true.data", "--", "true",
                       time=1, peer_runs=5)
