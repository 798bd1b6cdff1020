"""The frames of Python, Java and JavaScript in recordings of every sort, and in every view."""
import gzip
import json
import re
import signal
import subprocess
from pathlib import Path

import pytest

from harness import SONDE, needs_root, perf, run, sonde
from recordings import assert_stacks, folded, let_run, recorder, samples, whole_percent
from runtimes import DEBIAN_PYTHON, RECORD, SPLIT_JS, SPLIT_PY, java, line_of, ready

pytestmark = needs_root
PYTHON = (DEBIAN_PYTHON, SPLIT_PY)
PROGRAMS = {"python": lambda: PYTHON, "java": lambda: java(17), "node": lambda: ("node", SPLIT_JS)}


@pytest.fixture(scope="module")
def recorded(tmp_path_factory):
    path = tmp_path_factory.mktemp("python") / "perf.data"
    sonde(*RECORD, "-N", "-o", path, "--", *PYTHON, "split", 0.5)
    return path.read_bytes()


@pytest.fixture
def python_data(recorded):
    Path("perf.data").write_bytes(recorded)


@pytest.mark.parametrize("runtime", PROGRAMS)
@pytest.mark.address_sanitizer
def test_names_outlast_a_killed_recorder_and_need_no_file(runtime):
    with recorder(*RECORD[1:], "--", *PROGRAMS[runtime](), "split", 100, stdout=subprocess.PIPE) as recording:
        recording.stdout.readline()
        pid = Path(f"/proc/{recording.pid}/task/{recording.pid}/children").read_text().split()[0]
        try:
            while "heavy" not in sonde("script", "--max-stack", 2, status=None).stdout:
                assert recording.poll() is None
            recording.kill()
        finally:
            run("kill", "-KILL", pid)
    assert not Path(f"/tmp/perf-{pid}.map").exists()
    Path("empty").mkdir()
    assert any(re.search(r"round;.*heavy", stack) for stack in folded("--symfs", "empty"))
    assert samples("perf.data", perf)


def test_perf_shows_the_native_stacks(python_data):
    def addresses(reader, *options):
        return reader("script", "--max-stack", 1024, "--no-inline", "-F", "time,ip,dso", *options).stdout.split()
    assert addresses(perf) == addresses(sonde, "--native-only")
    assert "_PyEval_EvalFrameDefault" in perf("report", "--stdio").stdout
    assert "heavy" not in sonde("report", "--stdio", "--native-only").stdout


def test_pipes_and_compression():
    piped = sonde(*RECORD, "-z", "-o", "-", "--", *PYTHON, "split", 0.3, text=False).stdout
    Path("perf.data").write_bytes(piped)
    assert_stacks("one_round;heavy;spin", "heavy;spin")


def test_a_later_file_has_the_names_of_earlier_ones():
    with ready(*PYTHON, "split", 100) as target:
        with recorder(*RECORD[1:], "--switch-output", "-p", target.pid) as recording:
            let_run(target.pid, 0.5)
            recording.send_signal(signal.SIGUSR2)
            let_run(target.pid, 0.3)
            recording.terminate()
            recording.wait()
    _, later = sorted(Path().glob("perf.data.2*"))
    assert_stacks("main;one_round", ".", "-i", later, percent=95)


def test_a_flight_recorder_keeps_the_names_of_samples_that_it_has_dropped():
    sonde(*RECORD, "-F", 4000, "--overwrite", "-m", "256K", "--", *PYTHON, "split", 1.5)
    assert not any("Py_InitializeFromConfig" in stack for stack in folded())
    assert_stacks("one_round;heavy;spin", "EvalFrame.*;heavy;spin")


def test_report(python_data):
    flat = ("report", "--stdio", "--no-children", "-g", "none", "--hide-interpreter")
    assert re.search(r"\n +[789]\d\.\d\d% +split\.py +\[i\] spin", sonde(*flat, "--sort", "dso,sym").stdout)
    assert re.search(rf"\n +[789]\d\.\d\d% +{line_of(SPLIT_PY, 'spins')}", sonde(*flat, "--sort", "srcline").stdout)
    rows = json.loads(sonde("report", "--json", "--symbols", "spin").stdout)["events"][0]["rows"]
    assert {(row["symbol"], row["dso"], row.get("kind")) for row in rows} == {("spin", "split.py", "interpreted")}


@pytest.mark.parametrize("options", [(), ("--hide-interpreter",)])
def test_a_samples_leaf_is_the_top_of_its_stack(python_data, options):
    tops = [sample.stack[0] for sample in samples("perf.data", sonde, *options)]
    assert tops == [sample.stack[0] for sample in samples("perf.data", sonde, "-G", *options)]


def test_hiding_the_interpreter_keeps_every_sample_and_other_libraries(python_data):
    hidden = folded("--hide-interpreter")
    assert sum(hidden.values()) == sum(folded().values())
    assert_stacks(r";__libc_start_call_main;<module> \(split\.py\);main;one_round;heavy;spin", "heavy;spin",
                  "--hide-interpreter")
    assert not any("Py" in stack for stack in hidden if "one_round" in stack)
    assert any("Py_InitializeFromConfig" in stack or "Py_FinalizeEx" in stack for stack in hidden)
    assert whole_percent("exec") > 99


def test_script_and_its_text_read_back(python_data):
    text = sonde("script").stdout
    assert f"\t               0 heavy ([interpreted]{SPLIT_PY})\n" in text
    Path("perf.txt").write_text(text)
    assert_stacks("one_round;heavy;spin", "heavy;spin", "-i", "perf.txt")
    assert re.search(r"split\.py +\[i\] heavy", sonde("report", "--stdio", "-i", "perf.txt").stdout)


def test_folded_text_can_mark_kinds_and_reads_back(python_data):
    marked = sonde("convert", "--to", "folded", "--kinds", "--hide-interpreter").stdout
    assert ";one_round_[0];heavy_[0];spin_[0] " in marked and ";__libc_start_call_main;" in marked
    Path("marked.folded").write_text(marked)
    assert sonde("convert", "--to", "folded", "--kinds", "-i", "marked.folded").stdout == marked


def test_code_of_a_jit_has_its_kind_in_text_and_in_a_trace():
    sonde(*RECORD, "--", "node", SPLIT_JS, "split", 0.2)
    Path("perf.txt").write_text(sonde("script").stdout)
    assert f" heavy ([jit]{SPLIT_JS})\n" in Path("perf.txt").read_text()
    assert ";heavy_[j]" in sonde("convert", "--to", "folded", "--kinds", "-i", "perf.txt").stdout
    sonde("convert", "--to", "perfetto", "-o", "trace.pftrace")
    assert b"[jit]split.js" in Path("trace.pftrace").read_bytes()


def test_exports(python_data):
    for form in ("speedscope", "firefox", "pprof"):
        sonde("convert", "--to", form, "-o", form)
    frames = json.loads(Path("speedscope").read_text())["shared"]["frames"]
    assert any(frame["name"] == "heavy" and frame["file"] == "[interpreted]split.py" for frame in frames)

    firefox = Path("firefox").read_bytes()
    profile = json.loads(gzip.decompress(firefox) if firefox.startswith(b"\x1f") else firefox)
    thread = max(profile["threads"], key=lambda thread: thread["samples"]["length"])
    tables = {**thread, **profile.get("shared", {})}
    names = [tables["stringArray"][tables["funcTable"]["name"][function]] for function in tables["frameTable"]["func"]]
    category = tables["frameTable"]["category"][names.index("heavy")]
    assert profile["meta"]["categories"][category]["name"] == "Interpreted"

    listing = run("go", "tool", "pprof", "-raw", "pprof").stdout
    assert f"heavy {SPLIT_PY.parent}/{line_of(SPLIT_PY, 'calls spin')}" in listing
    assert f" [interpreted]{SPLIT_PY} " in listing


def test_a_python_script_gets_them(python_data):
    Path("show.py").write_text("""
def process_event(sample):
    for frame in sample["callchain"]:
        print(frame.get("sym", {}).get("name"), frame.get("dso"), frame.get("sym_off"))
""")
    assert f"heavy {SPLIT_PY} 0" in sonde("script", "-s", "show.py").stdout.splitlines()


def test_diff(python_data):
    sonde(*RECORD, "-o", "other.data", "--", *PYTHON, "fleeting", 0.3)
    assert "[i] spin" in sonde("diff", "--hide-interpreter", "perf.data", "other.data").stdout
    functions = json.loads(sonde("diff", "--json", "perf.data", "other.data").stdout)["events"][0]["functions"]
    assert [function["kind"] for function in functions if function["symbol"] == "spin"] == ["interpreted"]


def test_a_bundle(python_data):
    sonde("archive", "-o", "bundle.tar.zst")
    assert folded("-i", "bundle.tar.zst", "--hide-interpreter") == folded("--hide-interpreter")


def test_annotate_lists_machine_code(python_data):
    assert "_PyEval_EvalFrameDefault" in sonde("annotate", "--stdio", "_PyEval_EvalFrameDefault").stdout


@pytest.mark.thread_sanitizer
def test_top():
    with ready(*PYTHON, "split", 100) as target:
        command = [SONDE, "top", "--stdio", "-g", "--hide-interpreter", "-d", "0.2", "-p", str(target.pid)]
        with subprocess.Popen(command, stdout=subprocess.PIPE, stdin=subprocess.DEVNULL, text=True) as top:
            assert any(re.search(r"split\.py +\[i\] heavy", line) for line in top.stdout)
            top.terminate()


def test_another_runtime_is_named_in_a_warning():
    said = sonde(*RECORD, "--", "perl", "-e", "1 while (times)[0] < 0.2").stderr
    assert "warning: Perl is not a runtime that sonde can read" in said and "NYTProf" in said
    assert "warning" not in sonde(*RECORD, "--", "perl", "-e", "1").stderr
