"""Python's functions and lines, among its C frames."""
import os
import re
import shutil
from pathlib import Path

import pytest

from harness import needs_root, sonde, sonde_as_user
from recordings import assert_stacks, folded, let_run, recorder, whole_percent
from runtimes import (DEBIAN_PYTHON, RECORD, SPLIT_PY, assert_known_split, line_of, python, ready, seconds_under,
                      usual_line_in)

pytestmark = needs_root
every_version = pytest.mark.parametrize("version", ["3.9", "3.10", "3.11", "3.12", "3.13", "shared"])
LOOP = r"(_PyEval_EvalFrameDefault(\.cold)?|\[\w*python[^;]*\])"  # in a stripped file its cold part has no name


@every_version
def test_a_known_split_with_its_lines(version):
    sonde(*RECORD, "--", python(version), SPLIT_PY, "split", 1)
    assert_known_split("one_round")
    assert whole_percent("exec") >= 99
    assert usual_line_in("spin") == line_of(SPLIT_PY, "spins")
    assert usual_line_in("heavy") == line_of(SPLIT_PY, "calls spin")


@every_version
def test_threads_generators_coroutines_children_and_callbacks(version):
    sonde(*RECORD, "-F", 2000, "--", python(version), SPLIT_PY, "kinds", 0.7)
    for callers in (r"clone3;start_thread;(Thread\.)?_bootstrap;.*run;in_thread", "main;kinds;in_generator",
                    "main;kinds;.*_run;.*awaiting;in_coroutine", "main;kinds;in_child", "main;kinds;größe_λ"):
        assert_stacks(f"{callers};spin", callers.rsplit(";")[-1] + ";spin", "--hide-interpreter")
    # Whatever runs `sorted` lies between the two calls of the loop.
    assert_stacks(rf"{LOOP};kinds;([^;]+;){{3,}}{LOOP};größe_λ;|;main;kinds;([^;]+;){{3,}}{LOOP};größe_λ;", "größe_λ;")
    assert sum(count for stack, count in folded().items() if "[unread" in stack) < 0.02 * sum(folded().values())


@every_version
def test_attaching_with_off_cpu_time(version):
    with ready(python(version), SPLIT_PY, "nap", 100) as target:
        sonde("record", "--off-cpu", "-p", target.pid, "--duration", 0.4)
    assert seconds_under(r";_start;.*;main;.*rest;.*(select|nanosleep).*schedule") > 0.3
    assert seconds_under(r";start_thread;.*run;.*wait_for_ever;.*futex") > 0.3  # it never woke


@pytest.mark.parametrize("version", ["3.9", "3.11", "3.13"])
def test_code_that_takes_the_place_of_freed_code_has_its_own_name(version):
    sonde(*RECORD, "--", python(version), SPLIT_PY, "fleeting", 0.5)
    for name in "abc":
        assert_stacks(rf"<module> \({name}\.py\);from_{name};work_{name};", f"work_{name};", "--hide-interpreter")


def test_a_stack_past_the_limit_keeps_its_inner_frames_and_is_counted():
    sonde(*RECORD, "-F", 300, "--", DEBIAN_PYTHON, SPLIT_PY, "deep", 0.5)
    assert_stacks(r"(descend;){1023}spin", "descend;spin")
    assert "deeper than the 1,024 frames" in sonde("report", "--stdio").stderr


@pytest.mark.thread_sanitizer
def test_attaching_to_a_container():
    """Its interpreter is a file that we cannot see, and its ids are its own."""
    Path("inside").mkdir()
    script = f"mount -t tmpfs none inside && cp {DEBIAN_PYTHON} inside/app && exec inside/app {SPLIT_PY} split 100"
    with ready("unshare", "--mount", "--pid", "--fork", "--kill-child", "sh", "-c", script) as outer:
        pid = Path(f"/proc/{outer.pid}/task/{outer.pid}/children").read_text().strip()
        with recorder(*RECORD[1:], "-p", pid) as recording:
            let_run(pid, 0.8)
            recording.terminate()
            recording.wait()
    assert_known_split("one_round")


def as_user(version, *arguments):
    """With an interpreter that an ordinary user can reach."""
    home = Path(python(version)).parents[1]
    if not all(folder.stat().st_mode & 1 for folder in (home, *home.parents)):
        shutil.copytree(home, "python", copy_function=os.link if home.stat().st_dev == os.stat(".").st_dev
                        else shutil.copy, symlinks=True)
        home = Path("python")
    return sonde_as_user(*RECORD, *arguments, "--", str(home / "bin" / "python3"), SPLIT_PY, "kinds", 0.7)


def maps_of_recorded_processes():
    pids = set(sonde("script", "-F", "pid").stdout.split())
    return [path for pid in pids if (path := Path(f"/tmp/perf-{pid}.map")).exists()]


@pytest.mark.parametrize("version", ["3.12", "3.13"])
def test_without_privileges_its_perf_mode_is_used(version):
    said = as_user(version).stderr
    assert said.count("PYTHONPERFSUPPORT=1") == 1 and "as root, would add their lines" in said
    assert "warning" not in said
    assert_stacks("main;kinds;in_generator;spin", "in_generator;spin", "--hide-interpreter")
    assert_stacks("main;kinds;in_child;spin", "in_child;spin", "--hide-interpreter")
    assert maps_of_recorded_processes() == []


def test_without_privileges_an_older_version_says_what_root_would_add():
    said = as_user("3.11").stderr
    assert "the frames of Python 3.11 are read by the kernel unwinder" in said
    assert not any("in_thread" in stack for stack in folded())
    sonde(*RECORD, *re.search(r"hint: record as root with (.*)", said)[1].split(), "--", DEBIAN_PYTHON, SPLIT_PY,
          "split", 0.3)
    assert_stacks("one_round;heavy;spin", "heavy;spin")


def test_a_version_that_is_not_known_is_named_and_its_hint_works():
    command = (*RECORD, "--", python("3.14"), SPLIT_PY, "split", 0.3)
    said = sonde(*command).stderr
    assert "warning: sonde cannot read the frames of Python 3.14" in said
    assert not any("one_round" in stack or "[unread" in stack for stack in folded())
    name, value = re.search(r"hint: start it with (\w+)=(\S+)", said).groups()
    assert "warning" not in sonde(*command, env={**os.environ, name: value}).stderr
    assert_stacks("py::one_round:[^;]*;py::heavy:[^;]*;py::spin:", "py::heavy:.*py::spin:", "--hide-interpreter")
    (own_map,) = maps_of_recorded_processes()
    own_map.unlink()


def test_without_stacks_a_note_says_what_they_would_add():
    said = sonde("record", "-e", "cpu-clock", "--", DEBIAN_PYTHON, SPLIT_PY, "split", 0.1).stderr
    assert "record with -g to see them" in said and "warning" not in said
