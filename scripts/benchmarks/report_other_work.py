"""The reading commands on work that is unlike tangle: a real compiler, hundreds of short processes, and a JIT."""
import shlex
from pathlib import Path
from typing import Callable

import workloads
from measure import Bench

COMMANDS = {
    "report --stdio": ("report", "--stdio"),
    "flat report": ("report", "--stdio", "--no-children", "-g", "none"),
    "script": ("script",),
}
OWN_FILES = 16

NODE_PROGRAM = """
const words = Array.from({length: 2000}, (_, i) => `word-${(i * 7919) % 1009}`);
function fib(n) { return n < 2 ? n : fib(n - 1) + fib(n - 2); }
function churn() { return JSON.parse(JSON.stringify([...words].sort())).filter((w) => /-\\d*7$/.test(w)).length; }
for (const end = Date.now() + 8000; Date.now() < end;) fib(20) + churn();
"""


def real_recording(bench: Bench) -> Path:
    """g++ at work on sonde's own files, with the stacks that sonde unwound."""
    library = workloads.ROOT / "lib"
    sources = [*sorted(library.glob("base/*.cpp")), *sorted(library.glob("perfdata/*.cpp"))][:OWN_FILES]
    compiler = shlex.join(["g++", "-std=c++20", "-O2", f"-I{workloads.ROOT / 'include'}", "-c", "-o", "/dev/null"])
    return bench.sonde_recording("real.data", "-g", "-F", "4000", "--", "sh", "-c",
                                 f'printf "%s\\0" "$@" | xargs -0 -n 1 -P 2 {compiler}', "sh", *sources)


def short_processes(bench: Bench) -> Path:
    source = workloads.ROOT / "tests" / "workloads" / "truth.c"
    build = f"seq 200 | xargs -P 2 -I @ g++ -x c++ -w -O2 -c '{source}' -o truth@.o && rm truth*.o"
    return bench.perf_recording("build.data", "-F", "20000", "-g", "--", "sh", "-c", build)


def node(bench: Bench) -> Path:
    return bench.perf_recording("node.data", "-F", "20000", "-g", "--", "node", "--perf-basic-prof",
                                "--no-logfile-per-isolate", "--logfile=/dev/null", "-e", NODE_PROGRAM)


def compare(bench: Bench, work: str, recording: Callable[[Bench], Path], targets: dict[str, float]) -> None:
    if bench.wants(f"{work}: cat"):
        bench.floor(recording(bench))
    for name, command in COMMANDS.items():
        if bench.wants(row := f"{work}: {name}"):
            arguments = (*command, "-i", str(recording(bench)))
            ours = bench.against_perf(row, *arguments, time=targets.get(name), peer_runs=3 if "flat" in name else 1)
            bench.memory_against_release(row, ours, *arguments)


def run(bench: Bench) -> None:
    compare(bench, "real recording", real_recording, {"flat report": 4, "script": 12})
    compare(bench, "C++ build", short_processes, {"report --stdio": 10})
    compare(bench, "Node.js", node, {})
