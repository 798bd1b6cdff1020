"""The recorder's CPU for each line of a function trace, against perf ftrace and trace-cmd, in the guest.

Each tool also traces a run that does next to nothing, which tells its cost of starting from its cost for each event.
"""
import workloads
from guest_costs import TIMED, compare
from measure import Bench

FILTERS = "-T vfs_read -T vfs_write -T rw_verify_area -T security_file_permission"
COUNT = "grep -cE '<-|[{;}]$' text"
SIZES = {"short": 1, "long": 20000}
PEERS = {"perf": "perf ftrace", "trace-cmd": "trace-cmd record, report"}


def commands(tracer: str, roots: str, workload: str) -> dict[str, str]:
    options = f"-t {tracer} {FILTERS} {roots} -m 32M --inherit -- {workload} >text"
    selection = f"{FILTERS} {roots}".replace("-T", "-l").replace("-G", "-g")
    record = f"trace-cmd record -b 32768 -p {tracer} {selection} -F -c {workload} >&2"
    return {"sonde": f"sonde ftrace {options}", "perf": f"perf ftrace {options}",
            "trace-cmd": f"{record} && trace-cmd report >text"}


def run(bench: Bench) -> None:
    # perf takes the tracer from the filters, whatever -t says.
    for tracer, roots in (("function", ""), ("function_graph", "-G vfs_read -G vfs_write")):
        cases = {f"{tool}-{size}": (command, COUNT) for size, count in SIZES.items()
                 for tool, command in commands(tracer, roots, f"{TIMED} truth io /tmp/io {count}").items()}
        runs = compare("6.12", cases, [workloads.build("truth.c")])
        pairs = {tool: (runs[f"{tool}-short"], runs[f"{tool}-long"]) for tool in ("sonde", *PEERS)}
        each = {tool: (long.cpu - short.cpu) / (long.figure - short.figure) for tool, (short, long) in pairs.items()}
        work = f"ftrace -t {tracer}"
        bench.figure(f"{work}: lines", pairs["sonde"][1].figure, "lines", at_least=pairs["perf"][1].figure * 0.99)
        for peer, label in PEERS.items():
            bench.ratio(f"{work}: CPU for each line", each["sonde"] * 1e6, each[peer] * 1e6, "us", 1, label)
            bench.ratio(f"{work}: CPU to start and stop", pairs["sonde"][0].cpu, pairs[peer][0].cpu, "s", None, label)
