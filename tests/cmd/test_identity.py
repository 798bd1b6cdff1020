"""Two builds at one path keep their own names, and code that is compiled late gets its name."""
import os
import re
import shutil
import signal
import subprocess
from collections.abc import Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager
from pathlib import Path

import pytest

import workloads
from harness import SONDE, perf, sonde
from reports import perf_record, report_json, shares

NO_BUILD_ID = ("-Wl,--build-id=none",)
# GNU ld gives two builds one id where they differ only in a name.
LINKS = {"two-ids": ("-Wl,--build-id=uuid",), "one-id": ("-Wl,--build-id=0x" + "ab" * 20,), "no-id": NO_BUILD_ID}
each_link = pytest.mark.parametrize("flags", LINKS.values(), ids=LINKS)


def build(function: str, flags: tuple[str, ...]) -> Path:
    return workloads.build("named.c", "-O2", f"-DNAME={function}", *flags)


@contextmanager
def running(*command: object, **options) -> Iterator[subprocess.Popen]:
    with subprocess.Popen([str(word) for word in command], start_new_session=True, **options) as process:
        try:
            yield process
        finally:
            os.killpg(process.pid, signal.SIGKILL)


@contextmanager
def two_builds_running(flags: tuple[str, ...]) -> Iterator[list[int]]:
    """The ids of old_version and new_version, both started as ./app."""
    with ExitStack() as processes:
        ids = []
        for function in ("old_version", "new_version"):
            Path("app").unlink(missing_ok=True)
            shutil.copy(build(function, flags), "app")
            ids.append(processes.enter_context(running("./app", 300)).pid)
        yield ids


def versions(script: str) -> dict[int, set[str]]:
    """The names that each process's samples in app have, from the fields pid, ip, sym and dso."""
    found: dict[int, set[str]] = {}
    for pid, name in re.findall(r"^ *(\d+) +\w+ (\S+) \(.*/app\b", script, re.M):
        if name.endswith("_version") or name == "[unknown]":
            found.setdefault(int(pid), set()).add(name)
    return found


def table_with(top: subprocess.Popen, wanted: str) -> str:
    """Reads a running `top --stdio` up to the end of the first table that matches."""
    assert top.stdout
    table = ""
    for line in top.stdout:
        if line.startswith("# sonde top"):
            if re.search(wanted, table):
                return table
            table = ""
        table += line
    pytest.fail(f"top ended without {wanted}:\n{table}")


def top(*options: object) -> AbstractContextManager[subprocess.Popen]:
    command = (SONDE, "top", "--stdio", "-d", "0.3", "--iterations", "60", *options)
    return running(*command, stdout=subprocess.PIPE, text=True)


@each_link
def test_a_program_replaced_while_running_keeps_its_names(flags: tuple[str, ...]) -> None:
    with two_builds_running(flags) as (old, new):
        sonde("record", "-e", "cpu-clock:u", "-p", f"{old},{new}", "--duration", "0.5")
        fields = ("script", "-F", "pid,ip,sym,dso")
        assert versions(sonde(*fields).stdout) == {old: {"old_version"}, new: {"new_version"}}
        for pid, name in ((old, "old_version"), (new, "new_version")):
            assert [symbol for symbol in shares("--pid", pid) if symbol.endswith("_version")] == [name]
        assert versions(perf(*fields).stdout)[new] == {"new_version"}
        sonde("archive", "-o", "bundle")
    # Once it has ended, only the cache can have the old one, and that takes no file without a build id.
    kept = "[unknown]" if flags == NO_BUILD_ID else "old_version"
    assert versions(sonde(*fields).stdout) == {old: {kept}, new: {"new_version"}}
    assert versions(sonde(*fields, "-i", "bundle").stdout) == {old: {"old_version"}, new: {"new_version"}}


@each_link
def test_top_tells_apart_two_builds_at_one_path(flags: tuple[str, ...]) -> None:
    with two_builds_running(flags) as (old, new), top("-p", f"{old},{new}", "--sort", "pid,sym") as viewer:
        table = table_with(viewer, r"(?s)_version.*_version")
    assert set(re.findall(r"(\d+):app +\[\.\] (\w+_version)", table)) == {(str(old), "old_version"),
                                                                          (str(new), "new_version")}


REBUILDS = {"relinked": "rm app; cp next app", "renamed": "mv next app", "overwritten": "cp -p next app"}


@pytest.mark.parametrize("rebuild", REBUILDS)
def test_a_rebuild_without_a_build_id_lends_no_names(rebuild: str) -> None:
    shutil.copy(build("new_version", NO_BUILD_ID), "next")
    shutil.copy(build("old_version", NO_BUILD_ID), "app")
    sonde("record", "-e", "cpu-clock:u", "--", "sh", "-c", f"./app 0.5; {REBUILDS[rebuild]}; ./app 0.3; sleep 0.5")
    first, second = versions(sonde("script", "-F", "pid,ip,sym,dso").stdout).values()
    assert (first, second) == ({"[unknown]"}, {"new_version"})
    missing = [entry for entry in report_json()["missing_symbols"] if entry["path"].endswith("/app")]
    assert "has changed" in missing[0]["reason"]


def test_perfs_recording_of_a_rebuild_lends_no_names() -> None:
    shutil.copy(build("new_version", NO_BUILD_ID), "next")
    shutil.copy(build("old_version", NO_BUILD_ID), "app")
    perf_record("-e", "cpu-clock:u", "--", "sh", "-c", "./app 0.2; mv next app; ./app 0.2")
    assert list(versions(sonde("script", "-F", "pid,ip,sym,dso").stdout).values()) == [{"[unknown]"}, {"new_version"}]


@pytest.mark.parametrize("rebuild", REBUILDS)
def test_top_follows_a_rebuild_without_a_build_id(rebuild: str) -> None:
    shutil.copy(build("new_version", NO_BUILD_ID), "next")
    shutil.copy(build("old_version", NO_BUILD_ID), "app")
    script = f"until [ -e rebuild ]; do ./app 0.1; done; {REBUILDS[rebuild]}; exec ./app 300"
    with running("sh", "-c", script) as shell, top("-z", "-p", shell.pid) as viewer:
        table_with(viewer, "old_version")
        Path("rebuild").touch()
        table_with(viewer, r"(9\d|100)\.\d\d%.* new_version")


@pytest.mark.parametrize("flag", ["--perf-basic-prof", "--perf-prof"])
def test_top_names_code_that_is_compiled_after_its_first_jit_sample(flag: str) -> None:
    program = """const spin = name => eval(`(function ${name}(n) {
                     let x = 0; for (let i = 0; i < n; i++) x = (x * 31 + i) | 0; return x; })`);
                 // Node writes its jitdump in blocks, so a name reaches the file only once more code has followed it.
                 const run = hot => { hot(5e7); spin('filler' + Date.now())(1e5); };
                 for (const early = spin('early'); !require('fs').existsSync('later');) run(early);
                 for (const late = spin('late'); ;) run(late);"""
    with running("node", flag, "-e", program) as node, top("-z", "-p", node.pid) as viewer:
        try:
            table_with(viewer, r"([5-9]\d|100)\.\d\d%.*\*early")
            Path("later").touch()
            table_with(viewer, r"([5-9]\d|100)\.\d\d%.*\*late")
        finally:
            Path(f"/tmp/perf-{node.pid}.map").unlink(missing_ok=True)
