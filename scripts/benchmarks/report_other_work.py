"""The reading commands on work that is unlike tangle: hundreds of short processes, and a JIT."""
from pathlib import Path

import workloads
from measure import Bench

NODE_PROGRAM = """
const words = Array.from({length: 2000}, (_, i) => `word-${(i * 7919) % 1009}`);
function fib(n) { return n < 2 ? n : fib(n - 1) + fib(n - 2); }
function churn() { return JSON.parse(JSON.stringify([...words].sort())).filter((w) => /-\\d*7$/.test(w)).length; }
for (const end = Date.now() + 8000; Date.now() < end;) fib(20) + churn();
"""


def compare(bench: Bench, work: str, path: Path) -> None:
    bench.floor(path)
    bench.against_perf(f"{work}: report --stdio", "report", "--stdio", "-i", path)
    bench.against_perf(f"{work}: flat report", "report", "--stdio", "--no-children", "-g", "none", "-i", path,
                       peer_runs=3)
    bench.against_perf(f"{work}: script", "script", "-i", path)


def run(bench: Bench) -> None:
    source = workloads.ROOT / "tests" / "workloads" / "truth.c"
    build = f"seq 200 | xargs -P 2 -I @ g++ -x c++ -w -O2 -c '{source}' -o truth@.o && rm truth*.o"
    compare(bench, "C++ build", bench.perf_recording("build.data", "-F", "20000", "-g", "--", "sh", "-c", build))
    node = ("node", "--perf-basic-prof", "--no-logfile-per-isolate", "--logfile=/dev/null", "-e", NODE_PROGRAM)
    compare(bench, "Node.js", bench.perf_recording("node.data", "-F", "20000", "-g", "--", *node))
