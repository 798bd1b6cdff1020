"""Compiles the programs in tests/workloads on demand, for tests and benchmarks."""
import fcntl
import hashlib
import os
import subprocess
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
FRAME_POINTERS = ("-O2", "-g", "-fno-omit-frame-pointer", "-mno-omit-leaf-frame-pointer")
PLAIN = ("-O2", "-g")


def from_conda_forge(package: str, program: str) -> Path:
    """Where scripts/lib/packages.sh puts a program of a package such as "python-3.9". It may not be there."""
    return ROOT / "build" / "conda" / package / "bin" / program


def build(source: str, *flags: str, compiler: str = "") -> Path:
    """Returns tests/workloads/SOURCE built with FLAGS (default: with frame pointers), named as the source's stem."""
    path = ROOT / "tests" / "workloads" / source
    command = [compiler or ("g++" if path.suffix == ".cpp" else "gcc"), str(path), *(flags or FRAME_POINTERS)]
    if path.suffix == ".go":
        command = ["go", "build", *flags]
    last_words = [str(path)] if path.suffix == ".go" else ["-pthread"]
    key = hashlib.sha256(repr(command).encode() + path.read_bytes()).hexdigest()[:12]
    program = ROOT / "build" / "workloads" / key / path.stem
    program.parent.mkdir(parents=True, exist_ok=True)
    with open(program.with_suffix(".lock"), "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not program.exists():
            partial = program.with_suffix(".partial")
            subprocess.run([*command, "-o", str(partial), *last_words], check=True,
                           env={**os.environ, "GOCACHE": str(ROOT / "build" / "go-cache")})
            os.rename(partial, program)
    return program
