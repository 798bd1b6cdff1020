"""Names, lines, code and stacks of what JITs generate."""
import os
import platform
import re
import shutil
from pathlib import Path

import pytest

import workloads
from harness import run, sonde
from recordings import assert_stacks, whole_percent

pytestmark = pytest.mark.skipif(platform.machine() != "x86_64", reason="the generated code is for x86-64")
RECORD = ("record", "-g", "-e", "cpu-clock:u", "-k", "mono")


def record_little_jit(*arguments):
    done = sonde(*RECORD, "--", workloads.build("little_jit.c", "-O2"), *arguments)
    os.remove(done.stdout.strip())
    assert "memfd" not in done.stderr


def rows(key):
    text = sonde("report", "--stdio", "--no-children", "-g", "none", "--sort", key).stdout
    return [(float(percent), name) for percent, name in re.findall(r"^ *([\d.]+)% +(.*?) *$", text, re.M)]


@pytest.mark.parametrize("memory", ["anonymous", "memfd", "file"])
@pytest.mark.parametrize("description", ["map", "jitdump"])
def test_a_function_that_was_compiled_twice_is_one_row_under_its_caller(description, memory):
    record_little_jit(description, memory)
    percent, name = rows("sym")[0]
    assert name == "[.] generated" and percent > 98
    assert_stacks(";main;enter;generated", ".", percent=95)


@pytest.mark.parametrize("description", ["map", "jitdump"])
def test_offsets_are_from_the_start_of_the_code_that_ran(description):
    record_little_jit(description, "anonymous")
    printed = sonde("script", "-G", "-F", "ip,sym,symoff").stdout
    places = {(int(ip, 16), int(offset, 16)) for ip, offset in re.findall(r"(\w+) generated\+0x(\w+)", printed)}
    assert len({ip - offset for ip, offset in places}) == 2
    Path("places.py").write_text("""
def process_event(sample):
    if sample.get("symbol") == "generated":
        leaf = sample["callchain"][0]
        print(leaf["ip"], sample["symoff"], leaf["sym_off"], leaf["sym"]["start"])
""")
    given = {tuple(map(int, line.split())) for line in sonde("script", "-s", "places.py").stdout.splitlines()}
    assert given == {(ip, offset, offset, ip - offset) for ip, offset in places}
    if description == "map":
        lines = {line for _, line in rows("srcline") if line.startswith("generated+")}
        assert lines == {f"generated+{offset}" for _, offset in places}


def test_a_jitdump_gives_lines_and_code():
    record_little_jit("jitdump", "anonymous")
    percent, line = rows("srcline")[0]
    assert line == "game.js:42" and percent > 98
    listing = sonde("annotate", "--stdio", "generated").stdout
    assert re.findall(r"[0-9a-f]+:  (\w+)", listing) == ["pushq", "imulq", "decq", "jne", "popq", "retq"]
    assert re.search(r"100\.00% +game\.js:42", listing) and "more samples fell in the rest" in listing


def test_a_perf_map_has_no_code_to_annotate():
    record_little_jit("map", "anonymous")
    assert "a jitdump has the code" in sonde("annotate", "--stdio", "generated", status=1).stderr


def python_with_jitdumps():
    programs = (workloads.from_conda_forge("python-3.13", "python3"), "python3.13", "python3.14", "python3")
    candidates = [os.environ.get("PYTHON"), *map(shutil.which, programs)]
    for python in filter(None, candidates):
        if run(python, "-c", "import sys; sys.exit(sys.version_info < (3, 13))", status=None).returncode == 0:
            return python
    pytest.skip("needs Python 3.13 or later, which Debian 12 lacks: name it in PYTHON")


def test_pythons_trampolines():
    program = """
import os
def inner(): return sum(i for i in range(4000000))
def outer(): return inner() + 1
outer()
print(os.getpid())
"""
    pid = sonde(*RECORD, "--", python_with_jitdumps(), "-X", "perf_jit", "-c", program).stdout.strip()
    Path(f"/tmp/jit-{pid}.dump").unlink()
    assert_stacks("Py_RunMain.*py::outer.*py::inner", "py::inner")


def test_node():
    program = """
function fib(n) { return n < 2 ? n : fib(n - 1) + fib(n - 2); }
function outer() { let sum = 0; for (const end = Date.now() + 500; Date.now() < end;) sum += fib(22); return sum; }
outer();
"""
    Path("work.js").write_text(program)
    sonde(*RECORD, "--", "node", "--perf-prof", "--interpreted-frames-native-stack", "work.js")
    assert_stacks(";_start;.*outer.*fib", "fib")
    assert whole_percent() > 98
    assert rows("srcline")[0][1].endswith(":2")  # Node.js 20 writes freed memory for the file's name
