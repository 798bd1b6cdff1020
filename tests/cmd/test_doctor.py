"""doctor is right if the commands that it speaks of then work, or fail, as it said."""
import json
import os
import resource
from pathlib import Path

import pytest

from harness import needs_root, sonde, sonde_as_user, sonde_in_pid_namespace


def checks(done):
    return {check["name"]: check for check in json.loads(done.stdout)["checks"]}


@pytest.mark.parametrize("tool", [sonde, sonde_as_user])
def test_verdicts_match_what_happens(tool):
    mounts = Path("/proc/self/mounts").read_text()
    found = checks(tool("doctor", "--json"))
    assert Path("/proc/self/mounts").read_text() == mounts
    for name, command in (("user-space", "record -e cpu-clock:u true"), ("kernel", "record -e cpu-clock:k true"),
                          ("counters", "record -e instructions:u true"), ("tracefs", "list tracepoint"),
                          ("bpf", "script record filerw -- true")):
        assert (found[name]["status"] == "ok") == (tool(*command.split(), status=None).returncode == 0), name
    assert all(check["fix"] for check in found.values() if check["status"] != "ok")
    assert [line.split()[1] for line in tool("doctor").stdout.splitlines() if line[0] != " "] == list(found)


def test_little_locked_memory_is_noticed():
    found = checks(sonde_as_user("doctor", "--json",
                                 preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_MEMLOCK, (0, 0))))
    if int(Path("/proc/sys/kernel/perf_event_mlock_kb").read_text()) == 516:
        assert found["locked-memory"]["status"] == "limited" and "mlock_kb" in found["locked-memory"]["fix"]
    assert os.geteuid() != 0 or found["bpf"]["status"] == "no"


@needs_root
def test_a_pid_namespace_is_noticed():
    found = checks(sonde_in_pid_namespace("doctor", "--json"))
    assert "PID namespace" in found["container"]["detail"]
