import json
import os
import re
import shutil
import signal
import subprocess
from collections import Counter
from pathlib import Path

import pytest

import calls
from calls import calls_program, lines_of, summary_of
from harness import SONDE, needs_root, run, sonde, sonde_as_user, wait_until
from recordings import background

pytestmark = needs_root


def trace(*arguments, **options):
    return sonde("trace", "--json", *arguments, **options).stdout


def strace_calls(*command):
    """Name, result or errno, and the first descriptor's path."""
    run("strace", "-y", "-qq", "-e", "signal=none", "-o", "strace.txt", *command)
    found = []
    for line in Path("strace.txt").read_text().splitlines():
        name, arguments, result = re.fullmatch(r"(\w+)\((.*)\) += (.*)", line).groups()
        value = re.match(r"-1 (E\w+)|(\?)|(\w+)", result)
        path = re.match(r"\d+<(/[^>]*)>", arguments)
        found.append((name, value[1] or value[2] or int(value[3], 8 if name == "umask" else 0), path and path[1]))
    return found


def own_calls(*command):
    found = []
    for line in lines_of(trace("--", *command)):
        result = line.get("errno") or ("?" if line["result"] is None else line["result"])
        first = next(iter(line["arguments"]), "")
        path = line["decoded"].get(first, "") if first in ("fd", "dfd", "fd_in", "oldfd", "fildes") else ""
        found.append((line["name"], result, path if path.startswith("/") else None))
    return found


SQL = "create table t(a); insert into t values (1), (2); update t set a = a + 1; select sum(a) from t;"


@pytest.mark.parametrize("command", [("cp", "-a", "tree", "made"), ("tar", "cf", "made", "--numeric-owner", "tree"),
                                     ("sqlite3", "made", SQL)], ids=lambda command: command[0])
def test_it_agrees_with_strace(command):
    Path("tree/below").mkdir(parents=True)
    for index in range(20):
        Path(f"tree/below/{index}").write_bytes(b"x" * 1000 * index)
    Path("tree/link").symlink_to("below/1")
    expected = strace_calls(*command)
    shutil.rmtree("made") if Path("made").is_dir() else os.remove("made")
    found = own_calls(*command)

    def steady(call):
        """Addresses and process ids differ from run to run."""
        return (call[0], None, call[2]) if call[0] in ("mmap", "brk", "getpid", "set_tid_address") else call
    assert len(expected) > 100 and list(map(steady, found)) == list(map(steady, expected))


def test_lines_have_perfs_layout_and_names_stay_text():
    text = sonde("trace", "--", calls_program(), "odd").stderr
    lines = text.splitlines()
    layout = re.compile(r" *\d+\.\d{3} \(( *\d+\.\d{3} ms| {9})\): (calls|true)/\d+ .*\) += \S")
    assert all(map(layout.match, lines))
    assert "[continued]: execve(filename: " in lines[0] and re.search(r"exit_group\(error_code: 0\) += \?$", lines[-1])
    for expected in (r'access(filename: "a \"b\"\n\x1b[31m\xff", mode: R) = -1 ENOENT (No such file or directory)',
                     "chdir(filename: 0x1) = -1 EFAULT (Bad address)", "sig: USR1) = 0", "rt_sigreturn() = 0",
                     "syscall_9999(arg0: 0x1, arg1: 0x2", 'execve(filename: "/no/such/program", argv: 0x',
                     'execve(filename: "/bin/true", argv: ["true", "", "two words"]) = 0',
                     "close(fd: 3</etc/ld.so.cache>) = 0", "flags: RDONLY|CLOEXEC) = 3"):
        assert expected in re.sub(" +", " ", text)
    assert text.count("clone(") == 1  # the child's return from it is no call


def test_sockets_have_their_peers():
    calls.assert_sockets_have_peers(trace("--", calls_program(), "sockets"))


def test_a_32_bit_programs_messages_have_their_peers():
    calls.assert_datagrams_have_peers(calls.lines_of(trace("--", calls_program(*calls.NARROW), "sockets")))


def test_a_32_bit_programs_calls_have_their_own_names(scratch):
    lines = lines_of(trace("-e", "fsync,pread64,mmap2", "--", calls_program(*calls.NARROW), "files"))
    assert Counter(line["name"] for line in lines)["fsync"] == 5 and any(line["name"] == "mmap2" for line in lines)
    (read,) = [line for line in lines if line["name"] == "pread64" and line["decoded"]["fd"] == f"{scratch}/a"]
    assert (read["arguments"]["poshi"] << 32 | read["arguments"]["poslo"], read["result"]) == (calls.FAR + 1, 7)


@pytest.mark.parametrize("way", [(), ("-D", "1")], ids=["in the kernel", "one by one"])
def test_the_summary_counts_each_thread_exactly(way):
    # No shell does the waiting, since it would call getppid too.
    calls.assert_threads_counted(trace("-s", *way, "--", calls_program(), "late" if way else "threads"))


def test_the_summary_has_the_figures_of_the_lines():
    text = trace("-S", "--summary-mode", "total", "--", "sh", "-c", f"{calls_program()} slow; ls /none; true")
    (summary,) = summary_of(text)
    lines = [line for line in lines_of(text) if line["result"] is not None]
    assert {name: row["calls"] for name, row in summary.items()} == Counter(line["name"] for line in lines)
    for name, row in summary.items():
        own = [line for line in lines if line["name"] == name]
        times = sorted(line["duration_ns"] for line in own if line["duration_ns"] is not None)
        assert row["errnos"] == Counter(line["errno"] for line in own if "errno" in line)
        assert (row["total_ns"], row["min_ns"], row["max_ns"]) == (sum(times), times[0], times[-1])
        for key, percent in (("median_ns", 50), ("p99_ns", 99)):
            assert row[key] == pytest.approx(times[-(-len(times) * percent // 100) - 1], rel=1 / 16)


def test_one_slow_read_among_a_thousand_stands_out():
    text = sonde("trace", "-s", "-e", "read", "--", calls_program(), "slow").stderr
    name, count, errors, total, least, mean, most, spread, median, tail = text.split("\n\n\n")[-2].split()[-10:]
    assert name == "read" and int(count) >= 1000 and float(most) >= 300 > 10 * float(tail)
    calls.assert_slow_read_has_its_stack(trace("-g", "--duration", "100", "--", calls_program(), "slow"))


def test_under_perfs_name_the_summary_has_perfs_columns():
    os.symlink(SONDE, "perf")
    ours = run("./perf", "trace", "-s", "-e", "getppid", "--", calls_program(), "threads").stderr
    theirs = run("unshare", "-m", "perf", "trace", "-s", "--", "true").stderr
    heading = re.search(r"(?m)^ +syscall .*\n.*\n.*\n", theirs)[0]
    assert heading in ours and re.search(r" calls \(\d+\), 40000 events, 40\.0%", ours)
    assert re.search(r"(?m)^   getppid +20000 +0( +\d+\.\d{3}){4} +\d+\.\d\d%$", ours)


def test_calls_are_chosen_by_name_and_by_failure():
    def names(*options):
        return Counter(line["name"] for line in lines_of(trace(*options, "--", calls_program(), "odd")))
    every = names()
    assert names("-e", "exec*,kill") == {"execve": 3, "kill": 1}
    assert names("-e", "!mmap,close") == {name: every[name] for name in every if name not in ("mmap", "close")}
    assert names("-e", "m*", "-e", "!mmap") == {name: every[name] for name in ("mprotect", "munmap")}
    assert names("--failure", "-e", "chdir,execve,kill,exit_group") == {"chdir": 1, "execve": 1}
    assert names("--no-inherit", "-e", "execve") == {"execve": 1}
    assert sum(names("--max-events", "5").values()) == 5


def test_tracepoints_stand_among_the_calls():
    arguments = ("unshare", "-m", SONDE, "trace", "--json", "-e")
    lines = lines_of(run(*arguments, "execve,sched:sched_process_fork", "--", calls_program(), "odd").stdout)
    assert [line["name"] for line in lines] == ["execve", "sched:sched_process_fork", "execve", "execve"]
    assert lines[1]["fields"]["child_pid"] == lines[2]["pid"]
    alone = lines_of(run(*arguments, "sched:sched_process_fork", "--", calls_program(), "odd").stdout)
    assert [line["type"] for line in alone] == ["event"]


def test_a_probe_stands_among_the_calls():
    program = shutil.copy(calls_program(), "calls")
    lines = lines_of(trace("-g", "-e", "read,uretprobe:./calls:read_one", "--", f"./{program}", "slow"))
    own = [line for line in lines if line["type"] == "event" or "read_one" in line["stack"]]
    assert [line["name"] for line in own] == 1000 * ["read", "probe_calls:read_one__return"]
    assert all("main" in line["stack"] for line in own)


def test_it_attaches_and_prints_as_things_happen():
    with background("cat", stdin=subprocess.PIPE, stdout=subprocess.DEVNULL) as cat:
        wait_until(lambda: "pipe" in Path(f"/proc/{cat.pid}/wchan").read_text())
        with background(SONDE, "trace", "-o", "out.txt", "-e", "read", "-t", cat.pid) as tracer:
            wait_until(Path("out.txt").exists)
            for count, word in enumerate(("one", "three"), 1):
                cat.stdin.write(word)
                cat.stdin.flush()
                wait_until(lambda: len(Path("out.txt").read_text().splitlines()) == count)
            tracer.send_signal(signal.SIGINT)
            assert tracer.wait(30) == 0
    first, second = Path("out.txt").read_text().splitlines()
    assert re.search(r"\( {9}\): cat/\d+  \.\.\. \[continued]: read\(fd: 0<pipe:.* = 3$", first)
    assert re.search(r" ms\): cat/\d+ read\(fd: 0<pipe:.* = 5$", second)


def test_calls_that_find_no_room_are_counted():
    done = sonde("trace", "--json", "-m", "1", "-e", "getppid", "--", calls_program(), "threads")
    *lines, end = map(json.loads, done.stdout.splitlines())
    assert end["lost"] > 0 and len(lines) + end["lost"] == 50000
    assert done.stderr.count("were lost") == 1 and "-F" not in done.stderr


def test_a_busy_targets_first_calls_have_their_own_times():
    with background("yes", stdout=subprocess.DEVNULL) as busy:
        lines = sonde("trace", "-o", "-", "--max-events", "200", "-p", busy.pid).stdout.splitlines()
    times = [float(line.split()[0]) for line in lines]
    assert len(times) == 200 and 0 < times[0] < times[-1]


def test_mistakes_are_explained_before_anything_runs():
    Path("kept.txt").write_text("kept")
    for arguments, words in ((("-e", "opnat"), "did you mean 'openat'"), (("-s", "-e", "page-faults"), "sonde stat"),
                             (("--no-syscalls",), "nothing to trace"), (("--summary-mode", "x"), "thread or total")):
        assert words in sonde("trace", "-o", "kept.txt", *arguments, "--", "touch", "ran", status=2).stderr
    assert "needs privileges" in sonde_as_user("trace", "--", "touch", "ran", status=1).stderr
    assert "cannot create" in sonde("trace", "-o", "no/folder", "--", "touch", "ran", status=1).stderr
    assert not Path("ran").exists() and Path("kept.txt").read_text() == "kept"
    sonde("trace", "-o", "kept.txt", "--", "sh", "-c", "exit 7", status=7)
    assert "exit_group(error_code: 7)" in Path("kept.txt").read_text()
