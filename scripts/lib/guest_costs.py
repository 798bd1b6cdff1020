"""What a recorder costs in the guest, without the cost of the workload that it runs."""
import os
import shutil
import subprocess
import tempfile
from dataclasses import dataclass
from pathlib import Path
from statistics import median

import workloads
from measure import SONDE

# Put this in front of the workload, inside the recorder's command line.
TIMED = "time -o /tmp/workload -f '%U %S'"


@dataclass
class Run:
    cpu: float  # seconds
    figure: int  # what the case's check printed
    messages: str


def compare(kernel: str, cases: dict[str, tuple[str, str]], programs: list[Path], runs: int = 1) -> dict[str, Run]:
    """Runs each case's (command, check) in turn, several times over, and gives the medians.

    Everything is kept to one CPU, because the two emulated ones take turns and each would be charged for the other.
    """
    with tempfile.TemporaryDirectory() as scratch:
        script = ["cd /tmp"]
        for name, (command, check) in cases.items():
            Path(scratch, f"case-{name}").write_text(command)
            script += [f"taskset 1 time -o all -f '%U %S' sh /work/case-{name} 2>/work/out/{name} || exit",
                       f"echo {name} $(cat all workload) $({check})"]
        peers = [Path(shutil.which(peer) or peer) for peer in ("perf", "trace-cmd")]
        inputs = [word for path in (*peers, *programs, *Path(scratch).iterdir()) for word in ("--in", str(path))]
        done = subprocess.run([str(workloads.ROOT / "scripts" / "guest"), "--kernel", kernel, "--timeout", "1800",
                               "--out", scratch, *inputs, "--", "\n".join(script * runs)],
                              env={**os.environ, "SONDE": str(SONDE)}, stdout=subprocess.PIPE, text=True)
        messages = {path.name: path.read_text() for path in Path(scratch).iterdir() if path.name in cases}
    if done.returncode != 0:
        raise RuntimeError(f"the guest's benchmark failed: {messages}")
    rows = [line.split() for line in done.stdout.splitlines()]
    return {name: Run(median(float(a) + float(b) - float(c) - float(d) for case, a, b, c, d, _ in rows if case == name),
                      int(median(int(row[5]) for row in rows if row[0] == name)), messages[name]) for name in cases}
