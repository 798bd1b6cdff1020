"""sonde under the name perf, and the command lines of the programs that drive perf."""
import os
import re
import shutil
import signal
import subprocess
from pathlib import Path

import pytest

import workloads
from harness import needs_root, perf, run, sonde, wait_until
from perf_options import link_as_perf
from recordings import background, let_run, samples

FAULTS = ("-e", "faults", "-c", "1")


@pytest.fixture
def stand_in(scratch):
    return link_as_perf(scratch)


def script_on_path(name, text, monkeypatch):
    Path(name).write_text(f"#!/bin/sh\n{text}\n")
    os.chmod(name, 0o755)
    monkeypatch.setenv("PATH", f"{Path.cwd()}:{os.environ['PATH']}")


@pytest.mark.parametrize("words", [
    [], ["no-such-command"], ["report", "--no-such-option"], ["record", "-h"], ["report", "-i", "absent"],
    ["stat", "-e", "faults", "sh", "-c", "exit 7"], ["stat", "-e", "faults", "no-such-program"],
    ["stat", "-e", "faults", "sh", "-c", "kill $$"], ["record", "--no-bpf-event", *FAULTS, "sh", "-c", "exit 7"],
    ["record", "--no-bpf-event", *FAULTS, "sh", "-c", "kill $$"],
], ids=" ".join)
def test_exit_statuses_are_perfs(stand_in, words):
    words = [*words[:1], "-o", "out.data", *words[1:]] if "--no-bpf-event" in words else words
    # perf stat loses the status of a command that ends before perf has begun to wait for it.
    late = 'until [ "$(cat /proc/$PPID/wchan)" = do_wait ]; do :; done; '
    theirs = [*words[:-1], late + words[-1]] if "stat" in words and "sh" in words else words
    expected = perf(*theirs, status=None).returncode
    # perf exits with the negated errno where a file is absent, and sonde with the status of any other failure.
    run(stand_in, *words, status=255 if "absent" in words else expected)


def test_record_closes_with_perfs_lines_and_says_nothing_else(stand_in):
    words = ("record", "--no-bpf-event", "-g", *FAULTS, "-o", "out.data", "true")
    theirs, ours = (run(tool, *words).stderr for tool in ("perf", stand_in))
    assert re.sub(r"[\d.]{2,}|\d", "N", ours) == re.sub(r"[\d.]{2,}|\d", "N", theirs)
    assert f"({len(samples('out.data'))} samples)" in ours


def test_record_writes_to_a_pipe_only_under_that_name(stand_in):
    piped = run(stand_in, "record", *FAULTS, "echo", "hello", text=False)
    assert b"hello" in piped.stderr and not Path("perf.data").exists()
    assert b"echo" in perf("script", "-F", "comm", "-i", "-", input=piped.stdout, text=False).stdout
    assert sonde("record", *FAULTS, "echo", "hello").stdout == "hello\n" and samples()


def test_an_unknown_subcommand_runs_a_program_of_that_name(stand_in, monkeypatch):
    for name in ("sonde-greet", "perf-greet", "sonde-version"):
        script_on_path(name, f'echo {name} "$@" $PERF_BUILDID_DIR; exit 5', monkeypatch)
    assert sonde("--buildid-dir", "here", "greet", "-x", "a  b", status=5).stdout == "sonde-greet -x a  b here\n"
    assert run(stand_in, "greet", status=5).stdout == "perf-greet\n"
    assert sonde("version").stdout.startswith("sonde version")


def test_counts_have_no_commas_in_a_locale_that_is_not_installed(stand_in):
    words = ("stat", "-e", "duration_time", "true")
    environment = {**os.environ, "LC_ALL": "xx_XX.UTF-8"}
    assert re.search(r"^ +\d{4,} ns +duration_time", run(stand_in, *words, env=environment).stderr, re.M)


def test_perf2bolt_is_told_that_there_are_no_branches_in_the_words_it_looks_for(stand_in):
    sonde("record", *FAULTS, "true")
    words = ("script", "-F", "pid,event,addr,ip")
    message = "Samples for 'faults' event do not have ADDR attribute set. Cannot print 'addr' field."
    assert message in run(stand_in, *words, status=255).stderr and message in perf(*words, status=None).stderr


def test_jmhs_command_lines(stand_in):
    counted = run(stand_in, "stat", "--log-fd", "2", "--delay", "1", "--field-separator", ",", "--interval-print",
                  "100", *["--detailed"] * 3, "echo", "1")
    assert counted.stdout == "1\n"
    assert all(re.match(r" *\d+\.\d+,[^,]+,[^,]*,[\w-]+,", line) for line in counted.stderr.splitlines())
    assert ",task-clock," in counted.stderr and ",L1-dcache-loads," in counted.stderr
    truth = workloads.build("truth.c")
    run(stand_in, "record", "--freq", "1000", "--event", "cycles", "--output", "out", truth, "rounds", "100")
    words = ("script", "--fields", "time,event,ip,sym,dso", "--input", "out")
    ours, theirs = ([line.split() for line in run(tool, *words).stdout.splitlines() if " leaf " in line]
                    for tool in (stand_in, "perf"))
    assert ours and ours == theirs


def test_cargo_flamegraphs_command_lines(stand_in):
    truth = workloads.build("truth.c", *workloads.PLAIN)
    run(stand_in, "record", "-F", "997", "--call-graph", "dwarf,64000", "-g", "-z=3", "-o", "perf.data", truth,
        "rounds", "100")
    text = run(stand_in, "script", "--force", "--no-inline", "-i", "perf.data").stdout
    assert re.search(r"leaf\+\w+ \S+\n(\s+\w+ descend\+\w+ \S+\n){100,}\s+\w+ main\+", text)


@needs_root
def test_hotspots_command_lines(stand_in):
    assert {"--sample-cpu", "--switch-events"} <= set(run(stand_in, "record", "--help").stdout.split())
    assert "zstd: [ on  ]" in run(stand_in, "version", "--build-options").stdout
    os.mkfifo("commands"), os.mkfifo("answers")
    with background(workloads.build("truth.c"), "split", "1000") as target, background(
            stand_in, "record", "-o", "out", "--call-graph", "dwarf", "--switch-events", "--event",
            "sched:sched_switch", "--event", "cycles", "--aio", "-z", "--sample-cpu", "--pid", target.pid,
            "--control", "fifo:commands,answers", "-D", "-1", stderr=subprocess.PIPE) as recorder:
        wait_until(Path("out").exists)
        assert run("sh", "-c", "echo enable > commands; head -c 5 answers").stdout == "ack\n\0"
        let_run(target.pid, 0.1)
        recorder.terminate()
        assert recorder.wait(60) == -signal.SIGTERM
    assert any("heavy" in sample.stack for sample in samples("out", sonde))


def test_devlib_finds_its_events_in_the_list(stand_in):
    lines = [line for line in run(stand_in, "list").stdout.splitlines() if line]
    names = {part.split()[0] for line in lines for part in line.split(" OR ")}
    assert {"cpu-migrations", "migrations", "context-switches", "cs"} <= names


CONTROLLED = """
tell() { echo $1 > commands; head -c 5 answers > /dev/null; }
./before; tell enable; ./during; tell disable; ./after
"""


@pytest.fixture
def control():
    os.mkfifo("commands"), os.mkfifo("answers")
    for name in ("before", "during", "after"):
        shutil.copy("/bin/true", name)
    return ("--control", "fifo:commands,answers", "-D", "-1")


@pytest.mark.parametrize("stacks", [[], ["-g"]], ids=["flat", "stacks"])
def test_control_records_only_while_enabled(control, stacks):
    sonde("record", *control, *stacks, *FAULTS, "sh", "-c", CONTROLLED)
    assert {sample.comm for sample in samples()} & {"before", "during", "after"} == {"during"}


@needs_root
def test_control_counts_only_while_enabled(control):
    script = re.sub(r"\./\w+", "kill -0 $$", CONTROLLED)
    counted = sonde("stat", *control, "-x,", "-e", "syscalls:sys_enter_kill", "sh", "-c", script)
    assert re.search(r"^1,,syscalls", counted.stderr, re.M)


def test_control_stops_a_recording(control):
    sonde("record", *control, *FAULTS, "sh", "-c", "echo enable > commands; echo stop > commands; exec sleep 1000")
    assert "faults" in perf("evlist").stdout


def test_what_control_could_never_start_is_refused():
    assert "use -D and --duration" in sonde("record", "-D", "-1", "--off-cpu", "true", status=2).stderr
    assert "mkfifo" in sonde("record", "--control", "fifo:absent", "true", status=1).stderr
    assert not Path("perf.data").exists()


@pytest.mark.parametrize("writer", [sonde, perf])
def test_stored_counts_are_read_by_both(writer):
    live = writer("stat", "-x,", "record", "-o", "perf.data", "-e", "faults,task-clock", "true").stderr
    for reader in (sonde, perf):
        stored = reader("stat", "-x,", "report").stderr
        assert [line.split(",")[:4] for line in stored.splitlines()] == [
            line.split(",")[:4] for line in live.splitlines()]
    assert sonde("script").stdout.split() == perf("script").stdout.split()
