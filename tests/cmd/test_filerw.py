import csv
import json
import os
import re
import shutil
import signal
import subprocess
import sys
from collections import Counter
from pathlib import Path

import pytest

import calls
import workloads
from file_io import assert_file_calls, assert_truth_files, files
from harness import SONDE, needs_root, perf, run, sonde, sonde_as_user, sonde_in_pid_namespace, wait_until
from recordings import background, summary

pytestmark = needs_root


@pytest.fixture
def truth():
    return workloads.build("truth.c", *workloads.PLAIN)


def record(*arguments, **options):
    return sonde("script", "record", "filerw", *arguments, **options)


def report(*arguments, **options):
    return sonde("script", "report", "filerw", *arguments, **options).stdout


def test_truth_files(truth, scratch):
    record("--", truth, "files", ".")
    assert_truth_files(report("truth", "--json"), scratch)

    reads, writes = report().split("All write events: 1010\n")
    assert re.match(r"All read events: 5\d\d\n +pid comm +read file +count +Bytes ", reads)
    assert re.fullmatch(rf" *\d+ truth +{scratch}/a.log +500 +2048000 +[\d.]+  sequential", reads.splitlines()[2])
    assert [line.split()[2:5] + line.split()[6:] for line in writes.splitlines()[1:]] == [
        [f"{scratch}/a.log", "1000", "4096000", "sequential"], [f"{scratch}/sub/a.log", "10", "1000", "random"]]

    pid = reads.splitlines()[2].split()[0]
    detail = report(pid)
    assert re.match(r"Number of read: 5\d\d\n +pid cpu +timestamp  file name +position +Bytes", detail)
    assert "Number of write: 1010\n" in detail and detail == report("truth")
    assert detail.splitlines()[-1].split()[3:6] == [f"{scratch}/sub/a.log", "9000", "100"]
    assert "Number of read: 0" in report("nobody")
    assert "usage" in sonde("script", "report", "filerw", "a", "b", status=2).stderr

    rows = list(csv.DictReader(report("--csv", "--sort", "bytes", "--top", "1").splitlines()))
    assert [(row["call"], row["bytes"]) for row in rows] == [("read", "2048000"), ("write", "4096000")]
    assert all(int(row["time_ns"]) > 50 * int(row["count"]) for row in rows)

    for tool in (perf, sonde):
        assert f"vfs:generic_file_aio_write: pos=9000 bytes=100 fname={scratch}/sub/a.log\n" in tool("script").stdout
        assert "Event count (approx.): 1010\n" in tool("report", "--stdio").stdout


def test_python_handlers_get_exactly_pos_bytes_and_fname(truth, scratch):
    Path("last.py").write_text(
        "def vfs__generic_file_aio_write(event_name, context, common_cpu, common_secs, common_nsecs, common_pid,\n"
        "                                common_comm, common_callchain, pos, bytes, fname):\n"
        "    print(common_comm, pos, bytes, fname)\n"
        "def trace_unhandled(event_name, context, fields):\n"
        "    pass\n")
    record("--", truth, "files", ".")
    for tool in (perf, sonde):
        assert tool("script", "-s", "last.py").stdout.splitlines()[-1] == f"truth 9000 100 {scratch}/sub/a.log"


# Another clock takes the way through perf events, as stacks and whole-system tracing do.
def test_the_same_through_perf_events_and_in_a_pid_namespace(truth, scratch):
    record("-k", "boottime", "--", truth, "files", ".")
    assert_truth_files(report("truth", "--json"), scratch)
    inside = sonde_in_pid_namespace("script", "filerw", "2", "--json", "--", truth, "files", ".")
    assert_truth_files(inside.stdout, scratch)


def test_every_kind_of_call_live(scratch):
    done = sonde("script", "filerw", "file_calls", "--json", "--", workloads.build("file_calls.c"))
    assert_file_calls(done.stdout, scratch)
    assert sorted(os.listdir()) in (["in", "out"], [".debug", "in", "out"])


def test_other_kinds_of_file_only_when_asked():
    script = "echo hello | cat > /dev/null"
    assert "pipe:" not in sonde("script", "filerw", "--", "sh", "-c", script).stdout
    text = sonde("script", "filerw", "--all-files", "--", "sh", "-c", script).stdout
    assert re.search(r"sh +pipe:\[\d+\] +1 +6 ", text) and re.search(r"cat +/dev/null +1 +6 ", text)


CALL = re.compile(r"(\w+)\((.*)\) += (\d+)$")


def strace_files(folder, *command):
    calls = "read,write,readv,writev,pread64,pwrite64,preadv,pwritev,sendfile,splice,copy_file_range"
    run("strace", "-ff", "-y", "-s", "0", "-e", f"trace={calls}", "-o", "../strace", *command, cwd=folder)
    counts, sizes = Counter(), Counter()
    for line in (line for path in Path().glob("strace.*") for line in path.read_text().splitlines()):
        if not (call := CALL.match(line)):
            continue
        kinds = {"copy_file_range": ("read", "write"), "splice": ("read", "write"), "sendfile": ("write", "read")}.get(
            call[1], ("read" if "read" in call[1] else "write",))
        for kind, path in zip(kinds, re.findall(r"\d+<(.*?)>", call[2])):
            if path.startswith(f"{folder}/"):
                counts[key := (kind, path[len(f"{folder}/"):])] += 1
                sizes[key] += int(call[3])
    return {key: (counts[key], sizes[key]) for key in counts}


@pytest.mark.parametrize("command", [
    ("cp", "-r", "--reflink=never", "data", "copy"),
    ("cp", "-r", "data", "copy"),
    ("tar", "cf", "all.tar", "data"),
    ("sqlite3", "test.db", "create table t(x); insert into t select zeroblob(99) from generate_series(1, 2000);"
                           "update t set x = 1 where rowid % 50 = 0; select count(*) from t"),
], ids=["cp-by-reading", "cp", "tar", "sqlite3"])
def test_results_agree_with_strace(scratch, command):
    for folder in ("ours", "theirs"):
        Path(folder, "data").mkdir(parents=True)
        for size in (1, 5000, 700_000):
            Path(folder, "data", str(size)).write_bytes(b"x" * size)
    record("-o", scratch / "perf.data", "--", *command, cwd="ours")
    expected = strace_files(scratch / "theirs", *command)
    if not expected and command[:3] == ("cp", "-r", "data"):
        pytest.skip("this file system clones files without reading them")
    assert expected and files(report("--json"), scratch / "ours") == expected


def test_awkward_and_very_long_names(scratch):
    Path("names.py").write_text(
        "import os\n"
        "for name in (b'with space', b'new\\nline', b'bad\\xff\\x1b[31m', b'=1,\"2\"'):\n"
        "    open(name, 'w').write('x')\n"
        "for _ in range(30):\n"
        "    os.mkdir('d' * 250), os.chdir('d' * 250)\n"
        "open('deep', 'w').write('x')\n"
        "for top in 'ab':\n"
        "    back = os.open('.', 0)\n"
        "    for name in [top] + ['e' * 250] * 70:\n"
        "        os.mkdir(name), os.chdir(name)\n"
        "    open('deeper', 'w').write('x'), os.chdir(back)\n")
    record("--", sys.executable, "-B", "names.py")
    run("rm", "-r", "d" * 250)
    deep = f"{'d' * 250}/" * 30 + "deep"
    assert {name for kind, name in files(report("--json"), scratch) if kind == "write"} == {
        "with space", "new\nline", "bad\\xff\x1b[31m", '=1,"2"', deep}
    too_long = [row for row in json.loads(report("--json"))["write"]["files"] if row["file"].endswith("/deeper")]
    assert [(row["file"][:4], row["count"]) for row in too_long] == [(".../", 1)] * 2
    text = report()
    assert "/new\\nline " in text and "/bad\\xff\\x1b[31m " in text and deep in text
    assert f'{scratch}/=1,"2"' in {row["file"] for row in csv.DictReader(report("--csv").splitlines())}


def test_paths_across_mounts_and_in_a_container(scratch):
    script = f"""
        mkdir outer root && mount -t tmpfs none outer && mkdir outer/inner && mount -t tmpfs none outer/inner
        echo > outer/inner/f; touch bound; mount --bind outer/inner/f bound; echo >> bound
        mount -t tmpfs none root && cd root && mkdir old && cp {shutil.which('busybox')} . && pivot_root . old
        exec ./busybox sh -c 'echo > /inside'"""
    record("--", "unshare", "-m", "-p", "-f", "sh", "-ec", script)
    written = {row["file"] for row in json.loads(report("--json"))["write"]["files"]}
    assert written >= {f"{scratch}/outer/inner/f", f"{scratch}/bound", "/inside"}


def test_attaching_covers_open_files_and_children_but_no_one_else(scratch):
    script = "exec 3>early; (while [ -e early -a ! -e go ]; do sleep 0.02; done; echo child >&3; touch done) & " \
             "echo; read x; echo >&3; wait"
    with background("sh", "-c", script, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as target:
        target.stdout.readline()
        with background(SONDE, "script", "filerw", "--json", "-p", target.pid,
                        "--", "sh", "-c", "touch begun; exec sleep 99",
                        stdout=subprocess.PIPE) as tracing:
            wait_until(Path("begun").exists)
            Path("go").write_text("not the target's")
            wait_until(Path("done").exists)
            target.stdin.write("\n")
            target.stdin.flush()
            assert files(tracing.communicate(timeout=30)[0], scratch) == {("write", "early"): (2, 7)}


@pytest.mark.thread_sanitizer
def test_a_live_run_needs_no_temporary_file(scratch):
    done = sonde("script", "filerw", "--", "sh", "-c", "echo > written", env={**os.environ, "TMPDIR": "/absent"})
    assert f"{scratch}/written" in done.stdout


def test_ctrl_c_prints(scratch):
    with background(SONDE, "script", "filerw", "--", "sh", "-c", "echo > begun; exec sleep 99",
                    stdout=subprocess.PIPE) as live:
        wait_until(lambda: Path("begun").exists() and Path("begun").stat().st_size)
        live.send_signal(signal.SIGINT)
        assert f"{scratch}/begun" in live.communicate(timeout=30)[0]


def test_stacks(truth):
    text = sonde("script", "filerw", "-g", "--", truth, "files", ".").stdout
    assert re.search(r" 1000 from \w*write\w* < .*main < .*_start\n", text)
    record("--", truth, "files", ".")
    assert "record with -g" in sonde("script", "report", "filerw", "-g", status=1).stderr


@pytest.mark.parametrize("clock", ["monotonic", "boottime"])
def test_dropped_events_are_counted_and_shown(truth, clock):
    done = record("-m", "1", "-k", clock, "--", "sh", "-c", f"kill -STOP $PPID; {truth} io data 3000; kill -CONT $PPID")
    kept, lost = summary(done.stderr)
    assert lost > 5800 and 6000 <= kept + lost < 6050
    shown = sonde("script", "report", "filerw", "--json")
    task_records = re.search(r"and (\d+) map and task records were lost", done.stderr)  # no calls, so not in "lost"
    assert json.loads(shown.stdout)["lost"] == lost - (int(task_records[1]) if task_records else 0)
    assert "lost" in shown.stderr


def test_clear_messages():
    assert "CAP_BPF" in sonde_as_user("script", "filerw", "--", "true", status=1).stderr
    hidden = run("unshare", "-m", "sh", "-c", f"mount -t tmpfs none /sys/kernel/btf; {SONDE} script filerw -- true",
                 status=1)
    assert "CONFIG_DEBUG_INFO_BTF" in hidden.stderr
    sonde("record", "true")
    assert "script record filerw" in sonde("script", "report", "filerw", status=1).stderr


@pytest.mark.parametrize("flags", [(), calls.NARROW], ids=["64-bit", "32-bit"])
def test_syncs_have_a_table_of_their_own(flags, scratch):
    record("--", calls.calls_program(*flags), "files")
    calls.assert_files_and_syncs(report("--json", "calls"), str(scratch))
    syncs = report().split("All sync events: 7\n")[1].splitlines()
    assert syncs[0].split() == "pid comm sync file count longest ms time ms call".split()
    assert [(line.split()[2:4], line.split(None, 6)[6]) for line in syncs[1:]] == [
        ([f"{scratch}/a", "3"], "fsync"), ([f"{scratch}/b", "2"], "fdatasync"), ([str(scratch), "1"], "fsync"),
        (["/dev/null", "1"], "fsync: Invalid argument")]
    for options, expected in (((), {"read", "write"}), (("--syncs",), {"fsync", "fdatasync"})):
        assert {row["call"] for row in csv.DictReader(report("--csv", *options).splitlines())} == expected
    assert f"vfs:file_sync: error=0 datasync=1 fname={scratch}/b\n" in perf("script").stdout
