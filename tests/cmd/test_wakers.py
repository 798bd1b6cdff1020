import json
import re
import subprocess
from pathlib import Path

import calls
from calls import ROUNDS, contend_program
from harness import needs_root, perf, sonde, wait_until
from recordings import background, recorder

pytestmark = needs_root


def test_the_wall_report_says_who_ended_each_wait():
    sonde("record", "--off-cpu", "--wakers", "--", contend_program(), "pipe", ROUNDS)
    calls.assert_wakers(sonde("script", "report", "wakers", "--json").stdout, may_miss_interrupts=True)
    table, wakers = sonde("report", "--stdio", "--wall").stdout.split("# Who ended each sleep\n")
    assert "consume" in table
    assert re.search(rf" {ROUNDS} +[\d.]+  waiter in \S+ < consume < .*\n +woken by contend in \S+ < produce <", wakers)
    chosen = sonde("report", "--stdio", "--wall", "--comms", "waiter").stdout.split("# Who ended each sleep\n")[1]
    assert "woken by contend" in sonde("script", "report", "wakers", "--comms", "waiter").stdout
    assert "consume" in chosen and "doze" in wakers and "doze" not in chosen
    done = sonde("report", "--wall", "--json")
    assert json.loads(done.stdout)["events"] and "script report wakers" in done.stderr
    assert "offcpu:waker: waker_comm=contend woken_pid=" in perf("script").stdout


def test_a_waker_outside_the_target_is_named_but_not_unwound():
    with background("cat", stdin=subprocess.PIPE, stdout=subprocess.DEVNULL) as cat:
        wait_until(lambda: "pipe" in Path(f"/proc/{cat.pid}/wchan").read_text())
        with recorder("--wakers", "-p", cat.pid) as process:
            cat.stdin.close()
            assert process.wait(30) == 0
    done = sonde("script", "report", "wakers", "--json")
    (row,) = [row for row in json.loads(done.stdout)["rows"] if "pipe_release" in row["waker"]["stack"]]
    assert (row["waker"]["kind"], row["waker"]["comm"]) == ("untraced", Path("/proc/self/comm").read_text().strip())
    assert row["sleeper"]["comm"] == "cat" and "cut" not in done.stderr


def test_a_recording_without_them_says_what_to_do():
    sonde("record", "--off-cpu", "--", "sleep", "0.01")
    assert "--wakers" in sonde("script", "report", "wakers", status=1).stderr
    assert "Who ended" not in sonde("report", "--stdio", "--wall").stdout
