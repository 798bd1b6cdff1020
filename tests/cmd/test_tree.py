"""-p with --tree, on a server that has a child already and starts another."""
import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

from harness import SONDE, needs_root, sonde
from recordings import background

pytestmark = needs_root

# On a line of input, each worker takes its name, calls getppid 100 times, and works for a while.
SERVER = """
import os, sys, time
def work(name):
    open("/proc/self/comm", "w").write(name)
    for _ in range(100):
        os.getppid()
    start = time.process_time()
    while time.process_time() < start + 0.05:
        pass
    os._exit(0)
wait, go = os.pipe()
if os.fork() == 0:
    os.read(wait, 1)
    work("present")
print(flush=True)
sys.stdin.readline()
os.write(go, b"x")
if os.fork() == 0:
    work("future")
os.wait(), os.wait()
"""


def observe(*command):
    """Runs sonde on the server, which it sets going by a command of its own. Returns what sonde printed."""
    os.mkfifo("go")
    with open(os.open("go", os.O_RDWR)) as line, \
            background(sys.executable, "-c", SERVER, stdin=line, stdout=subprocess.PIPE) as server:
        server.stdout.readline()
        waiter = f"echo > go; while [ \"$(cut -d' ' -f3 /proc/{server.pid}/stat)\" != Z ]; do sleep 0.02; done"
        with background("unshare", "-m", SONDE, *command, "-p", server.pid, "--", "sh", "-c", waiter,
                        stdout=subprocess.PIPE, stderr=subprocess.PIPE) as observer:
            out, errors = observer.communicate(timeout=60)
            assert observer.returncode == 0, errors
    return out, errors


@pytest.mark.parametrize("tree", [(), ("--tree",)], ids=["alone", "tree"])
class TestServer:
    @staticmethod
    def check(tree, errors, names):
        assert names & {"present", "future"} == ({"present", "future"} if tree else {"future"})
        assert ("a child process that is left out" in errors and "--tree" in errors) == (not tree)

    def test_record(self, tree):
        _, errors = observe("record", "-e", "cpu-clock", *tree)
        self.check(tree, errors, set(sonde("script", "-F", "comm").stdout.split()))

    def test_trace(self, tree):
        out, errors = observe("trace", "--json", "-s", "-e", "getppid", *tree)
        threads = json.loads(out)["threads"]
        self.check(tree, errors, {thread["comm"] for thread in threads})
        assert {thread["calls"][0]["calls"] for thread in threads} == {100}

    def test_stat(self, tree):
        _, errors = observe("stat", "-x", ",", "-e", "syscalls:sys_enter_getppid", "-o", "counts", *tree)
        assert ("left out" in errors) == (not tree)
        assert Path("counts").read_text().splitlines()[-1].split(",")[0] == ("200" if tree else "100")


def test_every_command_that_attaches_has_it():
    for command in (["record"], ["stat"], ["top"], ["ftrace"], ["systrace"], ["trace"], ["lock"], ["agent"],
                    ["sched", "record"], ["script", "filerw"], ["script", "record", "sched-latency"]):
        assert "--tree" in sonde(*command, "-h").stdout, command


def test_it_takes_no_abbreviation_from_an_older_option():
    assert "needs a value" in sonde("systrace", "--tr", status=2).stderr


def test_it_excludes_what_contradicts_it():
    assert "exclude each other" in sonde("record", "--tree", "-i", "-p", os.getpid(), status=2).stderr
    assert "use -p" in sonde("stat", "--tree", "-t", os.getpid(), status=2).stderr
