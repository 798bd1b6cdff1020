"""The Pythons, JVMs and Node.js versions that tests run, and the programs with known answers for them."""
import contextlib
import functools
import os
import re
import subprocess
from pathlib import Path

import pytest

import workloads
from harness import run, sonde
from recordings import assert_stacks, background, folded

SOURCES = workloads.ROOT / "tests" / "workloads" / "runtimes"
SPLIT_PY, SPLIT_JAVA, SPLIT_JS = (SOURCES / name for name in ("split.py", "Split.java", "split.js"))
DEBIAN_PYTHON = "/usr/bin/python3"
# Cycles are not spread over a program as its time is.
RECORD = ("record", "-g", "-e", "cpu-clock")


def other(package, program):
    path = workloads.from_conda_forge(package, program)
    if not path.exists():
        pytest.skip(f"needs {package}, which Debian 12 lacks: with micromamba, scripts/test takes it from conda-forge")
    return path


def python(version):
    if version == "shared":
        return workloads.build("embedded_python.c", "-O2", "-Wl,--no-as-needed", "-lpython3.11")
    return DEBIAN_PYTHON if version == "3.11" else other(f"python-{version}", "python3")


def jdk(version, program="java"):
    if version != 17:
        return other(f"openjdk-{version}", program)
    return next(Path("/usr/lib/jvm").glob(f"java-17-openjdk-*/bin/{program}"))


@functools.cache
def split_classes():
    # One for each of pytest's workers, so that none runs classes that another is writing.
    folder = workloads.ROOT / "build" / "workloads" / f"java-{os.environ.get('PYTEST_XDIST_WORKER', '')}"
    run(jdk(17, "javac"), "-d", folder, SPLIT_JAVA)
    return folder


def java(version, *flags):
    """The command that runs Split.java, but for its arguments."""
    return jdk(version), *flags, "-cp", split_classes(), "Split"


def node(version):
    return "node" if version == "installed" else other(f"nodejs-{version}", "node")


@contextlib.contextmanager
def ready(*command, **options):
    """One of the programs in the background, once it has said so."""
    with background(*command, stdout=subprocess.PIPE, **options) as process:
        assert process.stdout.readline().startswith("ready")
        yield process


def assert_known_split(caller):
    """The 60/30/10 of `caller` is within three points, and 99% of its stacks start at their thread's root."""
    stacks = folded()
    counts = {name: sum(count for stack, count in stacks.items() if re.search(rf"\b{caller};(.*\W)?{name}\b", stack))
              for name in ("heavy", "medium", "light")}
    assert sum(counts.values()) > 300, stacks
    assert [100 * count / sum(counts.values()) for count in counts.values()] == pytest.approx([60, 30, 10], abs=3)
    assert_stacks(rf"^[^;]*;(_start|\w*clone3?);.*\b{caller};", r"\b(heavy|medium|light)\b")


def line_of(source, comment):
    """As "FILE:NUMBER", the line that ends so."""
    numbers = [number for number, line in enumerate(source.read_text().splitlines(), 1) if line.endswith(comment)]
    assert len(numbers) == 1
    return f"{source.name}:{numbers[0]}"


def lines_in(function):
    """How many samples have each line of that function in their stacks."""
    text = sonde("script", "-F", "ip,sym,srcline").stdout
    found = re.findall(rf" {re.escape(function)}\n  (\S+)", text)
    return {line: found.count(line) for line in set(found)}


def usual_line_in(function):
    lines = lines_in(function)
    usual = max(lines, key=lines.get)
    assert lines[usual] > 0.9 * sum(lines.values()), lines
    return usual


def seconds_under(pattern):
    """Of a recording with --off-cpu, the time of the stacks that match."""
    lines = sonde("convert", "--to", "folded", "--wall").stdout.splitlines()
    return sum(int(line.rsplit(" ", 1)[1]) for line in lines if re.search(pattern, line)) / 1e9
