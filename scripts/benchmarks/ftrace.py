"""The recorder's CPU for each line of a function trace, against perf ftrace and trace-cmd, in the guest."""
import workloads
from guest_costs import TIMED, compare
from measure import Bench

FUNCTIONS = ("vfs_read", "vfs_write", "rw_verify_area", "security_file_permission")
WORKLOAD = f"{TIMED} truth io /tmp/io 50000"
COUNT = "grep -cE '<-|[{;}]$' text"


def run(bench: Bench) -> None:
    filters = " ".join(f"-T {name}" for name in FUNCTIONS)
    trace_cmd_filters = filters.replace("-T", "-l")
    # perf takes the tracer from the filters, whatever -t says.
    for tracer, roots in (("function", ""), ("function_graph", "-G vfs_*")):
        options = f"-t {tracer} {filters} {roots} -m 64M --inherit -- {WORKLOAD} >text"
        trace_cmd = f"trace-cmd record -b 65536 -p {tracer} {trace_cmd_filters} {roots.replace('-G', '-g')} -F -c"
        runs = compare("6.12", {
            "sonde": (f"sonde ftrace {options}", COUNT),
            "perf": (f"perf ftrace {options}", COUNT),
            "trace-cmd": (f"{trace_cmd} {WORKLOAD} >&2 && trace-cmd report >text", COUNT),
        }, [workloads.build("truth.c")], runs=1)
        cost = {name: run.cpu / run.figure * 1e6 for name, run in runs.items()}
        bench.figure(f"ftrace -t {tracer}: lines", runs["sonde"].figure, "lines", at_least=runs["perf"].figure * 0.99)
        for peer, label in (("perf", "perf ftrace"), ("trace-cmd", "trace-cmd record, report")):
            bench.ratio(f"ftrace -t {tracer}: CPU for a line", cost["sonde"], cost[peer], "us", 1, label)
