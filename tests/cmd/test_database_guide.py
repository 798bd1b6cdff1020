"""Follows Documentation/guides/question-a-database-server.md, block by block."""
import os
import re
import shutil
import tempfile
from pathlib import Path

import pytest

from harness import NOBODY, SONDE, needs_root, run, wait_until
from workloads import ROOT

pytestmark = needs_root

GUIDE = (ROOT / "Documentation" / "guides" / "question-a-database-server.md").read_text()
VARIABLES, START, SERVER, *QUESTIONS, STOP = re.findall(r"(?s)```sh\n(.*?)```", GUIDE)


@pytest.fixture
def variables(scratch):
    """With a copy of the programs, since a probe is set in every process that runs its file."""
    programs = Path(re.search(r"BIN=(.*)", VARIABLES)[1])
    copy = scratch / programs.relative_to("/")
    shutil.copytree(programs.parent, copy.parent, ignore=shutil.ignore_patterns("bitcode"))
    (scratch / "usr" / "share").symlink_to("/usr/share")
    return VARIABLES.replace(str(programs), str(copy))


@pytest.fixture
def server(variables):
    """In memory, so that no slow disk can make a commit the slowest query."""
    folder = tempfile.mkdtemp(prefix="sonde-test-", dir="/dev/shm")
    os.chown(folder, NOBODY, NOBODY)

    def as_user(block, **options):
        return run("bash", "-ec", variables + block, cwd=folder, user=NOBODY, group=NOBODY, extra_groups=[], **options)
    try:
        as_user(START)
        connections = "$BIN/psql -Atc \"SELECT count(*) FROM pg_stat_activity WHERE application_name = 'pgbench'\""
        wait_until(lambda: as_user(connections).stdout == "9\n")
        yield Path(folder)
    finally:
        as_user(STOP, status=None)
        shutil.rmtree(folder, ignore_errors=True)


def test_it_finds_the_slow_query_the_synced_file_and_the_contended_lock(server, variables):
    (server / "queries.py").write_text(re.search(r"(?s)```python\n(.*?)```", GUIDE)[1])
    prelude = f'sudo() {{ shift; "{SONDE}" "$@"; }}\n{variables}{SERVER}'
    _, queries, files, locks, names, wakers = (run("bash", "-ec", prelude + block, cwd=server).stdout
                                               for block in QUESTIONS)

    assert queries.splitlines()[0].endswith("SELECT count(DISTINCT aid + abalance) FROM pgbench_accounts;")
    assert "UPDATE pgbench_branches SET bbalance = bbalance + ? WHERE bid = ?;" in queries

    assert re.search(rf"postgres +{server}/data/pg_wal/\w{{24}} .* fdatasync\n", files.split("All sync events")[1])

    waiters, releasers = locks.split("released by postgres", 1)
    assert "PGSemaphoreLock+" in waiters and "\tLWLockAcquire" in waiters and "\tLWLockRelease" in releasers
    assert re.search(r'% +\d+ .* lock="(LockManager|BufferContent|WALWrite|ProcArray)"', names)
    assert re.search(r"postgres in .* < ProcSleep < .*\n +woken by postgres in .* < ProcLockWakeup <", wakers)
