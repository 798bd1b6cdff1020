"""The options of the commands that run something or change files, given to perf and to sonde under perf's name."""
import os
import subprocess
import tempfile
from pathlib import Path

import pytest

import perf_options_live as tables
import workloads
from harness import run, sonde, wait_until
from perf_options import assert_same, compare, each, link_as_perf, make_recordings
from recordings import background

RECORD = ("record", "--no-bpf-event", "-o", "perf.data")


@pytest.fixture(scope="module")
def names(tmp_path_factory):
    """What the rows' {names} stand for."""
    made, tasks = tmp_path_factory.mktemp("recordings"), workloads.build("tasks.c")
    make_recordings(made)
    sonde("record", "-N", "-k", "monotonic", "-e", "faults:u", "-c", "1", "-o", "jitted", "--",
          workloads.build("little_jit.c"), "jitdump", "anonymous", cwd=made)
    with background(tasks, "threads", "1", stdin=subprocess.PIPE, stdout=subprocess.PIPE) as idle:
        assert idle.stdout.readline() == "ready\n"
        threads = list(Path(f"/proc/{idle.pid}/task").iterdir())
        wait_until(lambda: all("State:\tS" in (thread / "status").read_text() for thread in threads))
        tid, = {int(thread.name) for thread in threads} - {idle.pid}
        yield {"made": made, "tasks": tasks, "pid": idle.pid, "tid": tid}


def observe(tool, *commands, status=0):
    """Gives the tool each command in turn, in a new folder which is also its home."""
    folder = Path(tempfile.mkdtemp(dir=".")).resolve()
    (folder / "earlier").write_text("an earlier line\n")
    (folder / ".perfconfig").write_text("[report]\n\tchildren = false\n\tpercent-limit = 2\n")
    os.mkfifo(folder / "control")
    os.mkfifo(folder / "ack")
    # perf mounts tracefs, and would leave it mounted.
    private = ["unshare", "-m"] if os.geteuid() == 0 else []
    environment = {**os.environ, "HOME": str(folder), "LC_ALL": "C"}
    results = [run(*private, tool, *words, cwd=folder, env=environment, status=status) for words in commands]
    return tables.Outcome(folder, results[-1])


@pytest.fixture
def check(names):
    def check(row, *start, workload=(), before=None):
        def observe_row(tool, words):
            command = [*start, *words, *([] if "--" in words else workload)]
            commands = ([word.format(**names) for word in words] for words in (before, command) if words)
            return observe(tool, *commands, status=None if row.view is tables.succeeds else 0)
        compare(row, observe_row, link_as_perf("."))
    return check


@pytest.fixture(scope="module")
def defaults():
    """Each tool's attributes without a row's options, which most rows share."""
    return {}


@each(tables.RECORD_ATTRIBUTES)
def test_record_changes_the_same_attributes(row, defaults):
    def attributes(tool, options):
        return tables.attributes(observe(tool, [*RECORD, "-B", "-F", "100", *row.words(options), "--", "true"]))

    def change(tool):
        key = (tool == "perf", row.beside)
        if key not in defaults:
            defaults[key] = attributes(tool, "")
        found = attributes(tool, row.options)
        return {"added": sorted(found - defaults[key]), "removed": sorted(defaults[key] - found)}

    ours = change(link_as_perf("."))
    assert_same(ours, change("perf"))
    assert ours["added"] or ours["removed"]


@each(tables.RECORD)
def test_record(check, row):
    check(row, *RECORD, workload=["--", "true"])


@each(tables.RECORD_ATTACHED)
def test_record_of_a_running_process(check, row):
    check(row, *RECORD, "-B", workload=["--", "true"])


@each(tables.STAT)
def test_stat(check, row):
    check(row, "stat", workload=["--", "true"])


@each(tables.STAT_ATTACHED)
def test_stat_of_a_running_process(check, row):
    check(row, "stat")


@each(tables.LIST)
def test_list(check, row):
    check(row, "list")


@each(tables.INJECT)
def test_inject(check, row):
    check(row, "inject")


@each(tables.BUILDID_CACHE)
def test_buildid_cache(check, row):
    check(row, "buildid-cache", before=["buildid-cache", "-a", "{made}/truth,{made}/tangle"])


@each(tables.CONFIG)
def test_config(check, row):
    check(row, "config")
