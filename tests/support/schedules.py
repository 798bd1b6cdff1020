"""Checking what `sonde sched` says of the workload waits.c, against the kernel's own count and against perf."""
import json
import os
import subprocess
from contextlib import contextmanager
from dataclasses import dataclass

import pytest

from harness import run, sonde

NAPS = 40


@dataclass
class Schedstat:
    tid: int
    runtime: int
    delay: int
    turns: int

    @classmethod
    def printed_in(cls, text):
        return cls(*map(int, text.split()[:4]))

    def assert_agrees(self, turns, delay):
        """The kernel reads its clock some microseconds before each event, so only the count can be the very same."""
        assert turns == self.turns, (turns, self)
        assert delay == pytest.approx(self.delay, rel=0.1), (delay, self)


@contextmanager
def hog_on_first_cpu():
    """The id of a process that is not traced, and that keeps the napper's CPU busy."""
    with subprocess.Popen(["taskset", "-c", str(min(os.sched_getaffinity(0))), "sh", "-c",
                           "while :; do :; done"]) as process:
        try:
            yield process.pid
        finally:
            process.kill()


def as_json(verb, path, *options):
    return json.loads(sonde("sched", verb, "-i", path, "--json", *options).stdout)


def assert_latency_agrees(path, kernel):
    result = as_json("latency", path, "-p")
    task = next(task for task in result["tasks"] if task["tids"] == [kernel.tid])
    assert task["comm"] == "napper" and result["lost_samples"] == 0
    kernel.assert_agrees(task["count"], task["total_delay_ns"])
    assert task["runtime_ns"] == pytest.approx(kernel.runtime, rel=0.01)
    return result


def assert_analysis_agrees(table, kernel):
    row = next(line.split() for line in table.splitlines() if line.split()[:2] == ["napper", str(kernel.tid)])
    kernel.assert_agrees(int(row[2]), float(row[3]) * 1e6)


def stock_sched(*arguments):
    return run("perf", "sched", "-f", *arguments).stdout


def latency_rows(table):
    """The figures of each row, by thread id."""
    rows = (line.split("|", 1) for line in table.splitlines() if "| avg:" in line)
    return {int(task.rsplit(":", 1)[1]): figures for task, figures in rows}


def assert_perf_agrees(path, tid):
    ours = latency_rows(sonde("sched", "latency", "--only-recorded", "-p", "-i", path).stdout)
    assert ours[tid] == latency_rows(stock_sched("latency", "-p", "-i", path))[tid]


def assert_worst_are_explained(path, tid, hog):
    worst = [delay for delay in as_json("latency", path, "--worst", "100000")["worst"] if delay["tid"] == tid]
    for delay in worst:
        assert sum(rival["ns"] for rival in delay["ran_instead"]) + delay["unexplained_ns"] == delay["delay_ns"]
    assert any(rival["tid"] == hog for delay in worst for rival in delay["ran_instead"])
    wakers = [delay["waker"] for delay in worst if delay["cause"] == "wakeup"]
    assert {"kind": "interrupt"} in wakers and not any(waker.get("tid") == hog for waker in wakers)
    return worst


def assert_stacks_are_whole(worst):
    stacks = [delay["stack"] for delay in worst if "nap" in delay.get("stack", [])]
    assert any(stack[0] == "do_nanosleep" for stack in stacks)
    assert all(stack[stack.index("nap") + 1] == "main" and stack[-1] == "_start" for stack in stacks)
