"""Calls `run(bench)` in each chosen module of scripts/benchmarks."""
import os
import runpy
import sys
import tempfile

import workloads
from measure import Bench


def main(names: list[str]) -> int:
    modules = {path.stem: path for path in sorted((workloads.ROOT / "scripts" / "benchmarks").glob("*.py"))}
    if unknown := [name for name in names if name not in modules]:
        print(f"unknown benchmark {unknown[0]}: choose from {', '.join(modules)}", file=sys.stderr)
        return 2
    bench = Bench()
    with tempfile.TemporaryDirectory(prefix="sonde-bench-") as scratch:
        # Both tools keep their build-id caches in the home folder. SONDE_BENCH_DIR keeps recordings between runs.
        os.environ["HOME"] = os.environ.get("SONDE_BENCH_DIR", scratch)
        os.makedirs(os.environ["HOME"], exist_ok=True)
        os.chdir(os.environ["HOME"])
        for name in names or modules:
            print(f"== {name}", flush=True)
            runpy.run_path(str(modules[name]))["run"](bench)
    if bench.missed:
        print(f"missed: {'; '.join(bench.missed)}")
    return 1 if bench.missed else 0


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
