"""The BPF programs see the host's ids. Run in a container, they must report the container's, as perf events do."""
import json
import re

import calls
import workloads
from calls import ROUNDS, calls_program, contend_program
from harness import SONDE, needs_root, run, sonde, sonde_in_pid_namespace
from probes import counts, probed
from schedules import NAPS, Schedstat, as_json, assert_analysis_agrees, assert_latency_agrees, hog_on_first_cpu

pytestmark = needs_root
COMMAND_PID = 2


def in_shell(script, *arguments):
    """For a target that is there before sonde. $0 is sonde."""
    return run("unshare", "--pid", "--fork", "--mount-proc", "sh", "-ec", script, SONDE, *arguments)


def test_locks_have_their_releasers():
    done = sonde_in_pid_namespace("lock", "contention", "-l", "--json", "-Y", "futex", "--", contend_program(), "mutex",
                                  ROUNDS)
    calls.assert_mutexes(done.stdout)


def test_sleeps_have_their_wakers():
    done = sonde_in_pid_namespace("script", "wakers", "--json", "--", contend_program(), "pipe", ROUNDS)
    calls.assert_wakers(done.stdout, may_miss_interrupts=True)
    assert "will count as sleep" not in done.stderr


def test_delays_have_the_id_that_the_program_knows():
    waits = workloads.build("waits.c", *workloads.PLAIN)
    with hog_on_first_cpu():
        kernel = Schedstat.printed_in(sonde_in_pid_namespace("sched", "record", "-g", "--", waits, NAPS).stdout)
    assert_latency_agrees("perf.data", kernel)
    assert_analysis_agrees(sonde("script", "report", "sched-latency", kernel.tid).stdout, kernel)
    (napper,) = as_json("timehist", "perf.data", "-s", "-p", kernel.tid)["threads"]
    assert napper["parent"] == COMMAND_PID
    delays = as_json("latency", "perf.data", "--worst", "1000")["worst"]
    rivals = [rival for delay in delays for rival in delay["ran_instead"]]
    assert {rival["tid"] for rival in rivals if rival["comm"] == "sh"} == {-1}


def test_threads_keep_their_ids_to_their_last_switch():
    sonde_in_pid_namespace("sched", "record", "--", calls_program(), "threads")
    turns = as_json("timehist", "perf.data")["events"]
    assert {turn["pid"] for turn in turns} == {COMMAND_PID}
    assert len({turn["tid"] for turn in turns if turn["state"] == "X" and turn["tid"] > COMMAND_PID}) == 4


def test_calls_are_counted_and_printed_by_thread():
    text = sonde_in_pid_namespace("trace", "--json", "-S", "-e", "getppid", "--", calls_program(), "threads").stdout
    calls.assert_threads_counted(text)
    *lines, end = map(json.loads, text.splitlines())
    ids = {(line["pid"], line["tid"]) for line in lines}
    assert ids == {(thread["pid"], thread["tid"]) for thread in end["threads"]}
    assert {pid for pid, _ in ids} == {COMMAND_PID} and len(ids) == 4


def test_single_threads_can_be_chosen():
    """The server says when it is ready, and then waits for a line."""
    script = """mkfifo go ready; "$1" serve 7 <>go >ready & exec 3<ready; read word <&3; server=$!
        "$0" $2 -t $server -- sh -c 'echo >go; cat <&3'; rm go ready"""
    marker = f"usdt:{probed()}:shop:tick"
    assert counts(in_shell(script, probed(), f"stat -x; -e {marker}").stderr) == {marker: 7}
    lines = in_shell(script, probed(), "trace -e exit_group").stderr
    assert re.fullmatch(r".*/\d exit_group\(error_code: 0\) += \?\n", lines)
