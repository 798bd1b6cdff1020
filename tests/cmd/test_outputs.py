"""No output destroys anything, and no ending leaves anything behind."""
import gzip
import os
import re
import resource
import shutil
import signal
import subprocess
import tempfile
from pathlib import Path

import pytest

import workloads
from harness import SONDE, sonde, sonde_as_user, wait_until
from recordings import background, let_run, recorder, samples, summary

FIXTURES = workloads.ROOT / "tests" / "fixtures" / "0.1.0"
RECORDING = FIXTURES / "plain.data"
WRITERS = {
    "stat": ("stat", "-e", "task-clock", "-o", "out", "true"),
    "archive": ("archive", "-i", RECORDING, "-o", "out"),
    "repair": ("repair", "-i", RECORDING, "-o", "out"),
    "flamegraph": ("flamegraph", "-i", RECORDING, "-o", "out"),
    "folded": ("convert", "-i", RECORDING, "--to", "folded", "-o", "out"),
    "timeline": ("convert", "-i", FIXTURES / "trace.ftrace", "--to", "timeline", "-o", "out"),
    "perfetto": ("perfetto", "--txt", "-c", "../config", "-t", "1s", "-o", "out", "--", "true"),
}
REFUSE_RECORDINGS = ("flamegraph", "folded", "timeline")


@pytest.fixture(autouse=True)
def folder(scratch, monkeypatch):
    """One that holds nothing but outputs."""
    Path("config").write_text('data_sources { config { name: "linux.system_info" } }')
    Path("work").mkdir()
    os.chmod("work", 0o777)
    monkeypatch.chdir("work")


def names():
    return sorted(os.listdir())


def converted(form):
    return sonde("convert", "-i", FIXTURES / "trace.ftrace", "--to", form, text=False).stdout


CAPTURES = {
    "recording": RECORDING.read_bytes,
    "gzip": lambda: gzip.compress(RECORDING.read_bytes()),
    "bundle": (FIXTURES / "bundle.data.tar.zst").read_bytes,
    "ftrace": (FIXTURES / "trace.ftrace").read_bytes,
    "old page": (FIXTURES / "trace.html").read_bytes,
    "page": lambda: converted("timeline"),
    "perfetto": lambda: converted("perfetto"),
}


@pytest.mark.parametrize("writer", WRITERS)
def test_a_capture_is_kept_or_refused(writer):
    for kind, contents in CAPTURES.items():
        earlier = contents()
        Path("out").write_bytes(earlier)
        if kind == "recording" and writer in REFUSE_RECORDINGS:
            assert "would be lost" in sonde(*WRITERS[writer], status=2).stderr
            assert Path("out").read_bytes() == earlier
        else:
            assert "out is now out.old" in sonde(*WRITERS[writer]).stderr, kind
            assert Path("out.old").read_bytes() == earlier and names() == ["out", "out.old"]


@pytest.mark.parametrize("form", ["folded", "pprof", "speedscope", "firefox"])
def test_a_result_is_simply_replaced(form):
    for _ in range(2):
        sonde("convert", "-i", RECORDING, "--to", form, "-o", "out")
    assert names() == ["out"]


@pytest.mark.parametrize("writer", WRITERS)
@pytest.mark.parametrize("earlier", [b"earlier\n", b"# tracer: nop\n", None])
def test_a_failed_write_leaves_everything_as_it_was(writer, earlier):
    if earlier:
        Path("out").write_bytes(earlier)
    done = sonde(*WRITERS[writer], status=1, preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (10, 10)))
    assert "cannot write out: File too large" in done.stderr
    assert {name: Path(name).read_bytes() for name in names()} == ({"out": earlier} if earlier else {})


def test_perfetto_leaves_the_previous_trace_until_its_end():
    sonde(*WRITERS["perfetto"])
    earlier = Path("out").read_bytes()
    limit = len(earlier) - 50
    done = sonde(*WRITERS["perfetto"], status=1,
                 preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (limit, limit)))
    assert "what could be written is in out.partial" in done.stderr
    assert Path("out").read_bytes() == earlier and os.path.getsize("out.partial") == limit
    with background(SONDE, "perfetto", "--txt", "-c", "../config", "-o", "out", "--", "sleep", "100",
                    stderr=subprocess.PIPE) as first:
        next(line for line in first.stderr if "recording" in line)
        assert "another run is writing out" in sonde(*WRITERS["perfetto"], status=1).stderr
        first.terminate()
        first.wait()
    assert Path("out.old").read_bytes() == earlier


def test_a_caller_that_holds_the_file_open_sees_the_result():
    with tempfile.NamedTemporaryFile("w+", dir=".") as file:
        sonde("stat", "-e", "task-clock", "-o", file.name, "true")
        assert "task-clock" in file.read()


def test_a_file_in_a_closed_folder_is_written_unless_it_is_a_capture():
    Path("closed").mkdir()
    output = Path("closed/out")
    output.write_text("# tracer: nop\n")
    output.chmod(0o666)
    Path("closed").chmod(0o555)
    stat = ("stat", "-e", "task-clock", "-o", "closed/out", "true")
    assert "cannot create closed/out.old" in sonde_as_user(*stat, status=1).stderr
    output.write_text("earlier")
    sonde_as_user(*stat)
    assert "task-clock" in output.read_text()


def test_keeping_an_output_never_costs_the_input():
    shutil.copy(RECORDING, "perf.data")
    shutil.copy(FIXTURES / "killed.data", "perf.data.old")
    assert "destroy the input" in sonde("repair", "-i", "perf.data.old", "-o", "perf.data", status=2).stderr


@pytest.mark.parametrize("name", ["perf.data", "../work/perf.data"])
def test_a_flame_graph_does_not_replace_its_own_recording(name):
    sonde("flamegraph", "-o", name, "--", "touch", "ran", status=2)
    assert names() == []


@pytest.mark.parametrize("first", [(), ("--overwrite",), ("--switch-output",)])
def test_a_second_recorder_is_refused(first):
    with background(SONDE, "record", *first, "--", "sleep", "100") as recording:
        wait_until(lambda: any(name.endswith("perf.data") for name in names()))
        for second in ((), ("--overwrite",)):
            assert "another run is writing" in sonde("record", *second, "--", "touch", "ran", status=1).stderr
        recording.terminate()
        recording.wait()
    assert len(names()) == 1
    sonde("record", "true")


@pytest.mark.parametrize("options", [(), ("--timestamp-filename",)])
def test_recorders_that_start_together_lose_nothing(options):
    command = [SONDE, "record", "-N", *options, "--", "sh", "-c", "touch ../ran.$$; read line"]
    runs = [subprocess.Popen(command, stdin=subprocess.PIPE, stderr=subprocess.PIPE, text=True) for _ in range(6)]
    wait_until(lambda: len([name for name in names() if name.startswith("perf.data")]) +
               sum(run.poll() is not None for run in runs) == len(runs))
    said = [run.communicate("\n")[1] for run in runs]
    written = [re.search(r"\) to ([\w.]+)", text)[1] for run, text in zip(runs, said) if run.returncode == 0]
    assert sorted(written) == names() and len(written) >= (len(runs) if options else 1)
    assert all("another run is writing" in text for run, text in zip(runs, said) if run.returncode != 0)


@pytest.mark.parametrize("deletion, saved", [("rm d/perf.data", "d/perf.data"), ("rm -r d", "perf.data"),
                                             ("echo other >x; mv x d/perf.data", "d/perf.data.1")])
def test_a_deleted_recording_is_saved(deletion, saved):
    Path("d").mkdir()
    done = sonde("record", "-e", "faults", "-c", "1", "-o", "d/perf.data", "--", "sh", "-c",
                 f"until [ -e d/perf.data ]; do sleep 0.01; done; {deletion}")
    assert f"d/perf.data was deleted during the run, and has been saved again as {saved}" in done.stderr
    assert len(samples(saved, sonde)) == summary(done.stderr)[0] > 0
    assert Path(saved).stat().st_mode & 0o777 == 0o600


def test_a_moved_recording_is_not_saved_twice():
    with recorder("--", "sleep", "100") as recording:
        os.rename("perf.data", "moved")
        recording.terminate()
        assert "perf.data was moved" in recording.communicate()[1]
    assert names() == ["moved"]


def test_deleted_counts_are_saved():
    done = sonde("stat", "-e", "task-clock", "-I", "20", "-o", "out", "--", "sh", "-c",
                 "until [ -s out ]; do sleep 0.01; done; rm out")
    assert "out was deleted" in done.stderr and "task-clock" in Path("out").read_text()


@pytest.mark.parametrize("caretaker_dies, kept", [(False, "perf.data"), (True, "ring.perf.data")])
def test_the_flight_recorders_ring_outlives_sigkill(caretaker_dies, kept):
    Path("perf.data").write_text("earlier")
    with background(workloads.build("truth.c"), "split", "100") as target, background(
            SONDE, "record", "-e", "cpu-clock", "--overwrite", "-m", "16K", "-F", "1000",
            "-p", target.pid) as recording:
        wait_until(Path("ring.perf.data").exists)
        let_run(target.pid, 1)
        if caretaker_dies:
            (caretaker,) = Path(f"/proc/{recording.pid}/task/{recording.pid}/children").read_text().split()
            os.kill(int(caretaker), signal.SIGKILL)
        recording.kill()
    wait_until(lambda: names() == sorted({"perf.data", "ring.perf.data" if caretaker_dies else "perf.data.old"}))
    assert Path("perf.data" if caretaker_dies else "perf.data.old").read_text() == "earlier"
    assert sum(sample.stack == ["heavy"] for sample in samples(kept, sonde)) > 100


@pytest.mark.parametrize("ending", [signal.SIGINT, signal.SIGTERM, signal.SIGHUP, signal.SIGKILL])
def test_an_interrupted_read_of_a_bundle_leaves_nothing(ending):
    Path("wait.py").write_text("import time\nopen('begun', 'w').close()\ntime.sleep(100)\n")
    Path("tmp").mkdir()
    # Under nohup or in a background job, the reader would inherit an ignored signal and rightly go on.
    with background("env", "--default-signal", "TMPDIR=tmp", SONDE, "script", "-i", FIXTURES / "bundle.data.tar.zst",
                    "-s", "wait.py", start_new_session=True) as reader:
        wait_until(Path("begun").exists)
        assert os.listdir("tmp")
        os.killpg(reader.pid, ending)
        assert reader.wait() == -ending
    wait_until(lambda: not os.listdir("tmp"), timeout=30 if ending == signal.SIGKILL else 0)


def test_a_killed_run_leaves_no_half_of_an_output():
    Path("out").write_text("earlier")
    with background(SONDE, "stat", "-o", "out", "--", "sh", "-c", "touch ../begun; read line", stdin=subprocess.PIPE):
        wait_until(Path("../begun").exists)
    assert names() == ["out"] and Path("out").read_text() == "earlier"
