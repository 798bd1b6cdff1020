"""Calls `run(bench)` in each chosen module of scripts/benchmarks."""
import os
import runpy
import sys
import tempfile

import workloads
from measure import Bench


def main(words: list[str]) -> int:
    modules = {path.stem: path for path in sorted((workloads.ROOT / "scripts" / "benchmarks").glob("*.py"))}
    chosen = [word.partition(":")[::2] for word in words or modules]  # (name, pattern for its rows)
    if unknown := [name for name, _ in chosen if name not in modules]:
        print(f"unknown benchmark {unknown[0]}: choose from {', '.join(modules)}", file=sys.stderr)
        return 2
    bench = Bench()
    with tempfile.TemporaryDirectory(prefix="sonde-bench-") as scratch:
        # Both tools keep their build-id caches in the home folder. SONDE_BENCH_DIR keeps recordings between runs.
        os.environ["HOME"] = os.environ.get("SONDE_BENCH_DIR", scratch)
        os.makedirs(os.environ["HOME"], exist_ok=True)
        os.chdir(os.environ["HOME"])
        for name, pattern in chosen:
            print(f"== {name}", flush=True)
            bench.row_pattern, bench.rows_run = pattern, 0
            runpy.run_path(str(modules[name]))["run"](bench)
            if pattern and not bench.rows_run:
                print(f"{name} has no row that matches '{pattern}' and can run alone", file=sys.stderr)
                return 2
    if bench.missed:
        print(f"missed: {'; '.join(bench.missed)}")
    return 1 if bench.missed else 0


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
