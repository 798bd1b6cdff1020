"""No thread to be had, and too little memory."""
import os
import resource

import pytest

import workloads
from harness import SONDE, run, sonde
from recordings import assert_split, background, samples, summary

MANY_THREADS = {"SONDE_THREADS": "4"}
READERS = [("report", "--stdio", "-g"), ("script", "--inline"), ("convert", "--to", "speedscope")]

pytestmark = pytest.mark.skipif(b"__asan_init" in SONDE.read_bytes() or b"__tsan_init" in SONDE.read_bytes(),
                                reason="the sanitizers need far more address space")


def refuse_threads():
    """Each thread's stack is as large as the limit on the main one, and that is more than may be mapped."""
    resource.setrlimit(resource.RLIMIT_STACK, (4 << 30, resource.RLIM_INFINITY))
    resource.setrlimit(resource.RLIMIT_AS, (3 << 30, 3 << 30))


def without_threads(*arguments):
    return sonde(*arguments, preexec_fn=refuse_threads, env={**os.environ, **MANY_THREADS})


def test_the_limits_do_refuse_threads():
    done = run("/usr/bin/python3", "-c", "import threading; threading.Thread().start()", preexec_fn=refuse_threads,
               status=1)
    assert "can't start new thread" in done.stderr


def test_recording_and_reading_work_on_one_thread():
    truth = workloads.build("truth.c")
    done = without_threads("record", "-e", "cpu-clock", "-g", "-F", "3000", "--", truth, "split", "1")
    found = samples("perf.data", sonde)
    assert len(found) == summary(done.stderr)[0]
    assert_split(found)
    for reader in READERS:
        assert without_threads(*reader).stdout == sonde(*reader).stdout


def test_top_works_on_one_thread():
    with background(workloads.build("truth.c"), "split", "1.5") as target:
        done = without_threads("top", "--stdio", "-g", "-d", "0.3", "-e", "cpu-clock", "-p", target.pid)
    assert "heavy" in done.stdout


@pytest.mark.parametrize("reader", READERS, ids=lambda reader: reader[0])
def test_too_little_memory_gives_the_same_result_or_a_clear_error(reader):
    sonde("record", "-e", "cpu-clock:u", "-g", "--", workloads.build("tangle.cpp", *workloads.PLAIN), "0.3")
    whole = sonde(*reader).stdout
    statuses = set()
    for megabytes in [*range(16, 80, 5), 2000]:
        def limit():
            resource.setrlimit(resource.RLIMIT_AS, (megabytes << 20, megabytes << 20))
        if sonde("version", preexec_fn=limit, status=None).returncode != 0:
            continue  # it cannot even be loaded
        done = sonde(*reader, preexec_fn=limit, env={**os.environ, **MANY_THREADS}, status=None)
        statuses.add(done.returncode)
        ending = (megabytes, done.returncode, done.stderr)
        assert done.stdout == whole if done.returncode == 0 else "memory" in done.stderr, ending
    assert statuses == {0, 1}
