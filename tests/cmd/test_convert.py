"""sonde convert's profile formats, each read back by the tool that it is for."""
import gzip
import json
import os
import re
import subprocess
from pathlib import Path

import pytest

import scene
import workloads
from harness import SONDE, manifest, needs_corpus, perf, run, sonde, wait_until

MODULES = workloads.ROOT / "scripts/node_modules"
STANDARD = {
    "app;main;burn;heavy": 600_000_000,
    "worker;main;burn;light;kernel_work": 30_000_000,
    "worker;main;burn;medium": 250_000_000,
    "worker;main;compiled": 20_000_000,
    "worker;main;descend;descend;descend;leaf": 100_000_000,
}


def folded(*arguments, **options):
    lines = sonde("convert", "--to", "folded", *arguments, **options).stdout.splitlines()
    stacks = {stack: int(weight) for stack, weight in (line.rsplit(" ", 1) for line in lines)}
    assert len(stacks) == len(lines)
    return stacks


def pprof(*arguments):
    return run("go", "tool", "pprof", "-nodefraction=0", *arguments).stdout


def pprof_flat(*arguments):
    rows = re.findall(r"^ *(\d+)(?:ms)? +[\d.]+% +[\d.]+% +\S+ +[\d.]+% +(.*)$", pprof("-top", *arguments), re.M)
    return {name: int(flat) for flat, name in rows if int(flat)}


def report_total(*arguments):
    return int(re.search(r"Event count \(approx.\): (\d+)", sonde("report", "--stdio", *arguments).stdout)[1])


def test_folded_lines_are_sorted_and_weighted_by_period():
    assert list(folded(*scene.standard()).items()) == list(STANDARD.items())


def test_folded_says_which_event_it_wrote_and_what_was_lost():
    arguments = scene.standard()
    messages = sonde("convert", "--to", "folded", *arguments).stderr
    assert "only cpu-clock" in messages and "25 records were lost" in messages
    assert folded(*arguments, "-e", "page-faults") == {"app;main;light": 70}
    assert folded(*arguments, "--weight", "samples")["worker;main;burn;medium"] == 125


@pytest.mark.parametrize("option, total", [
    (["--comms", "worker"], 400), (["--tid", scene.PID], 600), (["--symbols", "medium,leaf"], 350),
    (["--dsos", "[kernel.kallsyms]"], 30), (["--time", "1.0,1.0995"], 100)])
def test_filters(option, total):
    assert sum(folded(*scene.standard(), *option).values()) == total * scene.MILLISECOND


def test_several_inputs_merge():
    arguments = scene.standard("one.data")
    other = scene.Scene(workloads.build("truth.c")).sample(5, "main", "burn", "heavy").sample(1, "nap").save("two.data")
    expected = {**STANDARD, "app;main;burn;heavy": 605_000_000, "app;nap": 1_000_000}
    assert folded(*arguments, "-i", other) == expected
    sonde("convert", "--to", "pprof", *arguments, "-i", other, "-o", "both.pb.gz")
    assert pprof_flat("-unit=ms", "both.pb.gz")["heavy"] == 605


def test_hostile_names_leave_folded_lines_whole():
    stacks = folded(*scene.hostile())
    assert stacks == {rf"<i>a:\x1b[5m;main;burn;{name.replace(';', ':')}": count * scene.MILLISECOND
                      for name, count in zip(scene.HOSTILE_SHOWN, (60, 30, 10))}


def test_folded_text_and_recordings_come_through_pipes():
    assert folded(input="a;b 1\r\n\n# comment 5\na;b 2\nc d 4\n") == {"a;b": 3, "c d": 4}
    data = Path(scene.Scene(workloads.build("truth.c")).sample(2, "main").save("x.data")).read_bytes()
    assert sonde("convert", "--to=folded", "-i", "-", input=data, text=False).stdout == b"app;main 2000000\n"
    merged = run("bash", "-c", f"{SONDE} convert --to=folded -i <(cat x.data) -i <(cat x.data)")
    assert merged.stdout == "app;main 4000000\n"


def test_pprof_has_every_event_and_labels():
    sonde("convert", "--to", "pprof", *scene.standard(), "-o", "out.pb.gz")
    assert pprof_flat("-unit=ms", "out.pb.gz") == {
        "heavy": 600, "medium": 250, "leaf": 100, "kernel_work": 30, "compiled": 20}
    assert pprof_flat("-sample_index=samples", "out.pb.gz")["medium"] == 125
    assert pprof_flat("-sample_index=page-faults", "out.pb.gz") == {"light": 70}
    assert pprof_flat("-unit=ms", "-tagfocus=comm=app", "out.pb.gz") == {"heavy": 600}
    assert f"tid:[{scene.PID + 1}]" in pprof("-raw", "out.pb.gz")
    assert "25 records were lost" in pprof("-comments", "out.pb.gz")


def test_pprof_of_a_real_recording_has_build_ids_lines_and_inlined_frames():
    program = workloads.build("inlined_loop.c")
    perf("record", "-o", "perf.data", "-g", "-e", "cpu-clock", "--", program)
    sonde("convert", "--to", "pprof", "-o", "out.pb.gz")
    build_id = re.search(r"Build ID: (\w+)", run("readelf", "-n", program).stdout)[1]
    raw = pprof("-raw", "out.pb.gz")
    assert re.search(rf"^1: \S+ {program} {build_id} ", raw, re.M)
    assert re.search(r"M=1 churn \S+/inlined_loop.c:[56] .*\n +outer \S+/inlined_loop.c:10 ", raw)
    assert sum(int(period) for period in re.findall(r"^ +\d+ +(\d+): ", raw, re.M)) == report_total()
    # Looking the addresses up afresh in the program must give the names that we wrote.
    for symbolize in ("none", "force"):
        flat = pprof_flat(f"-symbolize={symbolize}", "-sample_index=samples", "out.pb.gz")
        assert max(flat, key=flat.get) == "churn (inline)"


def test_pprof_keeps_hostile_names_printable():
    sonde("convert", "--to", "pprof", *scene.hostile(), "-o", "out.pb.gz")
    assert pprof_flat("-unit=ms", "out.pb.gz") == dict(zip(scene.HOSTILE_SHOWN, (60, 30, 10)))


def test_speedscope_follows_its_schema():
    sonde("convert", "--to", "speedscope", *scene.standard(), "-o", "out.json")
    check = """const Ajv = require("ajv"), schema = require("speedscope/dist/release/file-format-schema.json");
               const check = new Ajv().compile(schema);
               if (!check(require(process.argv[1]))) throw new Error(JSON.stringify(check.errors));"""
    run("node", "-e", check, Path("out.json").resolve(), cwd=MODULES)
    profiles = json.loads(Path("out.json").read_text())["profiles"]
    assert [(p["unit"], sum(p["weights"])) for p in profiles] == [
        ("nanoseconds", 600_000_000), ("nanoseconds", 400_000_000), ("none", 70)]


def test_firefox_profiler_reads_every_thread(scratch):
    sonde("convert", "--to", "firefox", *scene.standard(), "-o", "out.json.gz")
    assert len(json.loads(gzip.decompress(Path("out.json.gz").read_bytes()))["threads"]) == 3
    environment = {**os.environ, "PROFILER_CLI_SESSION_DIR": str(scratch / "sessions")}

    def profiler(*arguments, **options):
        return run(MODULES / ".bin" / "profiler-cli", *arguments, "--session", "test", env=environment, **options)

    def functions(thread):
        found = json.loads(profiler("thread", "functions", "--thread", thread, "--json").stdout)["functions"]
        return {function["name"]: (function["selfSamples"], function["totalSamples"]) for function in found}

    # It waits only half a second for its daemon, which on a busy machine is then still starting.
    loaded = profiler("load", "out.json.gz", status=None)
    assert loaded.returncode == 0 or "did not become ready" in loaded.stderr, loaded.stderr
    try:
        wait_until(lambda: profiler("profile", "info", status=None).returncode == 0)
        assert functions("t-0") == {"heavy": (600, 600), "burn": (0, 600), "main": (0, 600)}
        worker = functions("t-1")
        assert (worker["medium"], worker["descend"], worker["main"]) == ((250, 250), (0, 100), (0, 400))
        assert functions("t-2")["light"] == (70, 70)
    finally:
        profiler("stop")


@needs_corpus
@pytest.mark.parametrize("path, samples", manifest("perfdata"))
def test_totals_of_the_corpus(path, samples):
    done = sonde("convert", "--to", "firefox", "-i", path, status=None)
    if samples == 0:
        assert done.returncode == 1 and "no samples" in done.stderr
        return
    assert sum(thread["samples"]["length"] > 0 for thread in json.loads(done.stdout)["threads"]) > 0
    counts = re.findall(r"Event count \(approx.\): (\d+)", sonde("report", "--stdio", "-g", "none", "-i", path).stdout)
    profiles = json.loads(sonde("convert", "--to", "speedscope", "-i", path).stdout)["profiles"]
    assert sum(sum(profile["weights"]) for profile in profiles) == sum(map(int, counts))


@pytest.mark.parametrize("arguments, status, message", [
    ([], 2, "name a format with --to"),
    (["--to", "prof"], 2, "did you mean 'pprof'"),
    (["--to", "pprof", "--weight", "samples"], 2, "--weight is for"),
    (["--to", "folded", "-e", "cycles"], 1, "choose from: cpu-clock"),
    (["--to", "folded", "--comms", "nobody"], 1, "no samples pass the filters"),
    (["--to", "folded", "-o", "perf.data"], 2, "is the input too"),
    (["--to", "perfetto", "-e", "cpu-clock"], 2, "keeps every event"),
    (["--to", "folded", "-o", "absent/out"], 1, "cannot write absent/out"),
    (["--to", "folded", "-o", "/dev/full"], 1, "No space left"),
    (["--to", "folded", "-i", "absent"], 1, "absent")])
def test_bad_requests_are_explained_and_lose_nothing(arguments, status, message):
    options = scene.standard()
    before = Path("perf.data").read_bytes()
    assert message in sonde("convert", *options, *arguments, status=status).stderr
    assert Path("perf.data").read_bytes() == before


def test_a_closed_pipe_is_not_an_error():
    Path("many").write_text("".join(f"main;function{n} 1\n" for n in range(50_000)))
    done = subprocess.run(["bash", "-o", "pipefail", "-c", f"{SONDE} convert --to folded -i many | head -1"],
                          capture_output=True)
    assert (done.returncode, done.stdout, done.stderr) == (0, b"main;function0 1\n", b"")


def test_no_recording_is_overwritten():
    scene.hostile("other.data")
    assert "is a recording" in sonde("convert", *scene.standard(), "--to=pprof", "-o", "other.data", status=2).stderr
