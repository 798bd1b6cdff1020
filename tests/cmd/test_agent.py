"""sonde agent on processes of our own: its files, and its listener."""
import http.client
import math
import os
import re
import shutil
import socket
import subprocess
import time
from collections import Counter
from pathlib import Path
from urllib.parse import urlsplit

import pytest

import agents
import workloads
from agents import Profile, intervals
from harness import NOBODY, SONDE, needs_root, run, sonde, sonde_as_user, wait_until
from recordings import background


def busy(program=None):
    return background(program or workloads.build("truth.c", *workloads.PLAIN), "split", "600")


def folded(*arguments):
    lines = sonde("convert", "--to", "folded", "--weight", "samples", *arguments).stdout.splitlines()
    return {stack: int(count) for stack, count in (line.rsplit(" ", 1) for line in lines)}


def assert_split(counts):
    total = sum(counts[name] for name in ("heavy", "medium", "light"))
    assert total >= 100, counts
    for name, share in ("heavy", 0.6), ("medium", 0.3), ("light", 0.1):
        assert abs(counts[name] / total - share) <= 0.01 + 5 * math.sqrt(share * (1 - share) / total), counts


def get(agent, path, method="GET", **options):
    connection = http.client.HTTPConnection(urlsplit(agent.url()).netloc, timeout=60)
    connection.request(method, path, **options)
    return connection


def test_files_follow_each_other_and_name_their_frames_once_the_program_is_gone():
    program = Path(shutil.copy(workloads.build("truth.c", *workloads.PLAIN), "app")).resolve()
    with busy(program) as target, agents.running("--dir", "a/b", "-p", target.pid, "-F", 999, "--interval", "250ms",
                                                 "--label", "env=prod", "--listen", 0) as agent:
        program.unlink()
        wait_until(lambda: agent.metrics()["samples_total"] >= 1000 and len(intervals("a/b")) >= 4)
        target.kill()
        target.wait()
        assert agent.process.wait(timeout=30) == 0
    profiles = [Profile(path.read_bytes()) for path in intervals("a/b")]
    for earlier, later in zip(profiles, profiles[1:]):
        assert earlier.start + earlier.duration == later.start and later.start % (agents.SECOND // 4) == 0
    assert all(path.stat().st_mode & 0o007 == 0 for path in [Path("a/b"), *intervals("a/b")])
    labels = next(sample.labels for profile in profiles for sample in profile.samples)
    assert {"host": socket.gethostname(), "process": "app", "comm": "app", "pid": target.pid, "tid": target.pid,
            "env": "prod"}.items() <= labels.items() and labels["cgroup"].startswith("/")

    stacks = folded("-i", "a/b")
    assert sum(stacks.values()) == sum(profile.count for profile in profiles)
    assert_split(Counter({stack.split(";")[-1]: count for stack, count in stacks.items()
                          if re.fullmatch(r"app;_start;.*;main;burn;\w+", stack)}))
    assert "heavy" in run("go", "tool", "pprof", "-top", *intervals("a/b")).stdout


@needs_root
def test_kinds_of_frames_and_missing_symbols_survive():
    Path("spin.py").write_text("import os\ndef spin():\n  while True:\n    os.stat('/')\nprint(flush=True)\nspin()\n")
    with background("/usr/bin/python3", "spin.py", stdout=subprocess.PIPE) as target:
        target.stdout.readline()
        with agents.running("--dir", "d", "-p", target.pid, "-F", 999, "--listen", 0) as agent:
            wait_until(lambda: agent.metrics()["samples_total"] >= 300)
            assert agent.stop() == 0
    stacks = folded("-i", "d", "--kinds")
    assert any(re.search(r";_PyEval_EvalFrameDefault;.*spin_\[\w\];.*;do_syscall_64_\[k\]|;el0_svc_\[k\]", stack)
               for stack in stacks), stacks
    assert not any("_PyEval_EvalFrameDefault" in stack for stack in folded("-i", "d", "--hide-interpreter")
                   if ";spin" in stack)
    native = folded("-i", "d", "--native-only")
    assert not any(";spin" in stack for stack in native) and sum(native.values()) == sum(stacks.values())
    report = sonde("report", "-i", "d", "--stdio", "-s", "srcline,sym", "-g", "none")
    assert re.search(r"spin\.py:4 +\[i\] spin", report.stdout)
    assert re.search(r"python3[\d.]*: no symbols for .*: it is stripped", report.stderr)


@needs_root
def test_a_user_gets_whole_stacks_of_a_process_of_their_own():
    program = shutil.copy(workloads.build("truth.c", *workloads.PLAIN), ".")
    with background(program, "split", "600", user=NOBODY, group=NOBODY) as target:
        sonde_as_user("agent", "--dir", "d", "-p", target.pid, "-F", 499, "--duration", "1s")
    assert any(re.fullmatch(r"truth;_start;.*;main;burn;\w+", stack) for stack in folded("-i", "d"))


def test_keep_bounds_the_folder_and_leaves_other_files():
    Path("d").mkdir()
    Path("d/notes.pb.gz.txt").write_text("mine")
    with background("sleep", "600") as target:
        with agents.running("--dir", "d", "-p", target.pid, "--interval", "100ms", "--keep", "0.3s") as agent:
            assert "another agent" in sonde("agent", "--dir", "d", "-p", target.pid, status=1).stderr
            wait_until(lambda: intervals("d") and int(intervals("d")[-1].name[:10]) >= 8)
            assert agent.stop() == 0
    lengths = [int(re.search(r"_(\d+)ms_", path.name)[1]) for path in intervals("d")]
    assert sum(lengths[1:]) < 300 <= sum(lengths) and Path("d/notes.pb.gz.txt").read_text() == "mine"


def test_go_tool_pprof_fetches_a_true_profile():
    with busy() as target, agents.running("--dir", "d", "-p", target.pid, "-F", 1999, "--listen", 0) as agent:
        assert agent.url().startswith("http://127.0.0.1:")
        table = run("go", "tool", "pprof", "-top", "-sample_index=samples", agent.url("/debug/pprof/profile?seconds=3"),
                    env={**os.environ, "NO_PROXY": "127.0.0.1"}).stdout
        metrics = agent.metrics()
    rows = re.findall(r"^ *(\d+) +[\d.]+% +[\d.]+% +\d+ +[\d.]+% +(.*)$", table, re.M)
    flat = {name: int(count) for count, name in rows}
    assert_split(flat)
    assert "Duration: 3s" in table and "main" in flat
    assert metrics["scrapes_total"] == 1 and metrics["samples_total"] >= sum(flat.values())
    assert metrics["process_cpu_seconds_total"] > 0 and metrics["process_resident_memory_bytes"] > 1e6


def test_the_listener_bounds_its_requests():
    def status(*arguments, **options):
        return get(agent, *arguments, **options).getresponse().status

    def is_closed(connection):
        try:
            return connection.recv(1) == b""
        except ConnectionResetError:
            return True

    with background("sleep", "600") as target, agents.running("--dir", "d", "-p", target.pid, "--listen", 0) as agent:
        address = urlsplit(agent.url())
        dawdler = socket.create_connection((address.hostname, address.port), timeout=60)
        dawdler.send(b"GET /metr")
        assert [status("/"), status("/metrics", "POST"), status("/debug/pprof/heap")] == [404, 405, 404]
        for seconds in "0", "301", "-1", "1.5", "x", "":
            assert status(f"/debug/pprof/profile?seconds={seconds}") == 400
        second = sonde("agent", "--dir", "e", "-p", target.pid, "--listen", address.port, status=1)
        assert "cannot listen" in second.stderr
        try:
            assert status("/metrics", headers={"Padding": "x" * 20_000}) == 431
        except ConnectionError:
            pass  # it may close before we have sent all

        waiting = [get(agent, "/debug/pprof/profile?seconds=300") for _ in range(5)]
        wait_until(lambda: agent.metrics()["scrapes_refused_total"] == 1)
        assert status("/debug/pprof/profile?seconds=1") == 429
        for connection in waiting:
            connection.close()
        wait_until(lambda: status("/debug/pprof/profile?seconds=1") == 200)

        began = time.monotonic()
        crowd = [socket.create_connection((address.hostname, address.port), timeout=60) for _ in range(17)]
        crowd[-1].send(b"GET /metrics HTTP/1.0\r\n\r\n")
        assert is_closed(crowd[-1]) or time.monotonic() - began >= 10  # by when the others have been ended
        assert is_closed(dawdler)
        for connection in crowd:
            connection.close()
        assert agent.stop() == 0


def test_a_profile_that_is_under_way_is_answered_at_the_end():
    with busy() as target, agents.running("--dir", "d", "-p", target.pid, "-F", 999, "--listen", 0) as agent:
        waiting = [get(agent, "/debug/pprof/profile?seconds=300") for _ in range(5)]
        wait_until(lambda: agent.metrics()["scrapes_refused_total"] == 1)
        enough = agent.metrics()["samples_total"] + 600
        wait_until(lambda: agent.metrics()["samples_total"] >= enough)
        assert agent.stop() == 0
        replies = [connection.getresponse() for connection in waiting]
    assert sorted(reply.status for reply in replies) == [200] * 4 + [429]
    profile = Profile(next(reply for reply in replies if reply.status == 200).read())
    assert profile.count > 0 and profile.duration < 300 * agents.SECOND
    assert not {"pid", "tid", "comm"} & profile.samples[0].labels.keys()


@pytest.mark.parametrize("arguments, complaint", [
    ("--interval 1ms", "from 100ms"), ("--keep 10", "not a size or a time"), ("--label a-b=c", "no label named"),
    ("--label a=1 --label a=2", "two values"), ("--label pid=1", "sets the label"), ("--listen here", "not a port"),
    ("--push 127.0.0.1", "http://"), ("--push http://u:secret@127.0.0.1", "would show in ps"),
    ("--push-tenant a", "need --push"), ("--push http://127.0.0.1 --push-user a", "go together"),
    ("-- true", "takes no command")])
def test_mistakes_are_named_before_anything_is_made(arguments, complaint):
    done = sonde("agent", "--dir", "d", "-p", os.getpid(), "--duration", "1ms", *arguments.split(), status=2)
    assert complaint in done.stderr and "secret" not in done.stderr and not Path("d").exists()


def test_no_other_command_loads_the_http_libraries():
    assert not re.search("curl|microhttpd", run("ldd", SONDE).stdout)


def test_systemd_accepts_the_unit():
    unit = (workloads.ROOT / "scripts" / "systemd" / "sonde-agent.service").read_text()
    Path("sonde-agent.service").write_text(unit.replace("ExecStart=sonde ", f"ExecStart={SONDE} "))
    if not shutil.which("systemd-analyze"):
        pytest.skip("systemd is not installed")
    assert "sonde-agent" not in run("systemd-analyze", "verify", "--man=no", "./sonde-agent.service").stderr
