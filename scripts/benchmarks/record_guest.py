"""A system-wide recording, in the guest."""
import workloads
from measure import Bench
from recorders import output_of


def run(bench: Bench) -> None:
    """Under emulation, so only the ratios mean anything. The first run of each fills its build-id cache."""
    script = "export HOME=/tmp; for tool in sonde perf sonde perf; do " \
             "time -f '%e %U %S' -o cost $tool record -q -o all.data -a --call-graph fp -F 499 -- sleep 3; " \
             "cat cost; done"
    text = output_of(workloads.ROOT / "scripts" / "guest", "--in", "/usr/bin/perf", "--", script)
    ours, theirs = ([float(word) for word in line.split()] for line in text.splitlines()[-2:])
    bench.ratio("record -a in the guest: time beyond the command's", ours[0] - 3, theirs[0] - 3, "s", None)
    bench.ratio("record -a in the guest: recorder's CPU", sum(ours[1:]), sum(theirs[1:]), "s", None)
