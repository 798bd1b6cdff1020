import json
import re
from pathlib import Path

import pytest

import calls
from calls import ROUNDS, contend_program
from harness import needs_root, perf, run, sonde, sonde_as_user

pytestmark = needs_root


def contention(*arguments, **options):
    return sonde("lock", "contention", *arguments, **options).stdout


@pytest.mark.parametrize("mode, types, check", [("mutex", "futex", calls.assert_mutexes),
                                                ("shared", "futex", calls.assert_shared_semaphore),
                                                ("kernel", "mutex", calls.assert_pipe_mutex)])
def test_each_lock_has_its_waits_its_waiters_and_its_releasers(mode, types, check):
    check(contention("-l", "--json", "-Y", types, "--", contend_program(), mode, ROUNDS))


def test_a_wait_that_runs_out_has_no_releaser():
    (row,) = json.loads(contention("-l", "--json", "-Y", "futex", "--", contend_program(), "timeout", ROUNDS))["rows"]
    assert (row["type"], row["waits"], row["releasers"]) == ("futex:cond", ROUNDS, []) and "never" in row["symbol"]


def test_a_recording_has_every_view_and_perf_reads_it():
    sonde("lock", "record", "--", contend_program(), "mutex", ROUNDS)
    calls.assert_mutexes(contention("-l", "--json", "-Y", "futex"))
    waits = ROUNDS * 3 // 2
    assert len(re.findall(r"lock:wait_ended: lock_addr=0x\w+ flags=0x30000 duration=", perf("script").stdout)) == waits

    def rows(*options):
        return [line.split(", ") for line in contention("-x", ",", "-q", "-Y", "futex", *options).splitlines()]
    assert {(row[4], row[5].split("+")[0]) for row in rows()} == {("futex:mutex", "look_up")}
    assert [(row[0], row[-1]) for row in rows("-t")] == [(str(waits), "waiter")]
    assert [(row[0], row[-1]) for row in rows("-o")] == [(str(waits), "contend")]
    assert [row[0] for row in rows("-l", "-k", "contended", "-F", "contended")] == [str(ROUNDS), str(ROUNDS // 2)]
    (table,) = rows("-l", "-L", "table_lock")
    assert rows("-l", "-L", table[4]) == [table] == rows("-l", "-E", "1", "-k", "contended")
    assert rows("-S", "be_waiter") == rows() and rows("-S", "rebuild") == []
    assert sum(int(row[0]) for row in rows("-l", "-M", "1")) == waits and rows("-l", "-M", "1")[-1][5] == "(others)"

    contention("-l", "-g", "-L", "table_lock", "--output", "table.txt")
    text = Path("table.txt").read_text()
    assert re.match(r" contended   total wait     max wait     avg wait +address   symbol\n\n +10 +[\d.]+ ms ", text)
    assert re.search(r"\t10 waits, [\d.]+ ms, released by contend in\n(\t\t\t.*\n)*\t\t\trebuild\n", text)


def test_perfs_own_recording_gives_perfs_figures():
    run("unshare", "-m", "perf", "lock", "record", "--no-bpf-event", "-o", "perf.data", "--",
        contend_program(), "kernel", ROUNDS)
    theirs = perf("lock", "contention", "-t").stderr
    ours = contention("-t")
    (row,) = [line.split() for line in ours.splitlines() if line.endswith(" waiter")]
    assert int(row[0]) >= ROUNDS and row in [line.split() for line in theirs.splitlines()]
    assert re.search(rf"(?m)^ +{ROUNDS} .* mutex   pipe_ioctl\+0x\w+$", contention())


def test_mistakes_are_explained():
    sonde("record", "--", "true")
    for arguments, status, words in ((("contention",), 1, "sonde lock record"), ((), 2, "lock contention"),
                                     (("report",), 2, "does not support 'lock report'"),
                                     (("con", "-Y", "latch"), 2, "use spinlock"), (("con", "-l", "-t"), 2, "exclude"),
                                     (("con", "-k", "time"), 2, "wait_total"),
                                     (("con", "-i", "perf.data", "true"), 2, "nothing to trace")):
        assert words in sonde("lock", *arguments, status=status).stderr
    assert "needs privileges" in sonde_as_user("lock", "contention", "true", status=1).stderr


@pytest.mark.parametrize("command", [("lock", "contention", "-g"), ("trace", "-g", "-o", "calls.txt"),
                                     ("script", "wakers"), ("script", "filerw", "-g")], ids=" ".join)
def test_stacks_that_lack_symbols_are_counted(command):
    run("strip", contend_program(), "-o", "bare")
    assert "/bare: no symbols for frames of " in sonde(*command, "--", "./bare", "mutex", 2).stderr
