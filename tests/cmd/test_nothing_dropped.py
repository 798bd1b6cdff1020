"""No input or option is dropped without a word."""
import gzip
import json
import re
import subprocess
from contextlib import ExitStack
from pathlib import Path

import pytest

import scene
import workloads
from harness import SONDE, run, sonde
from reports import report_json, shares

MS = scene.MILLISECOND


def made(name, function, count=10, program=None, lost=0):
    recording = scene.Scene(program or workloads.build("truth.c")).sample(count, "main", function)
    if lost:
        recording.lose(lost)
    return recording.save(name)


def self_shares(*arguments, **options):
    return shares("--no-children", *arguments, **options)


def test_a_late_pipe_is_read_though_perf_data_exists():
    made("perf.data", "light")
    with subprocess.Popen([SONDE, "report", "--stdio", "--no-children"], stdin=subprocess.PIPE,
                          stdout=subprocess.PIPE, stderr=subprocess.PIPE) as report:
        assert b"waiting for standard input" in report.stderr.readline()
        table, _ = report.communicate(Path(made("piped.data", "heavy")).read_bytes())
    assert b"heavy" in table and b"light" not in table


def test_an_empty_pipe_gives_perf_data_with_a_warning():
    made("perf.data", "light")
    done = sonde("report", input="")
    assert "light" in done.stdout and "brought nothing" in done.stderr


def test_a_redirected_file_is_read_unless_it_is_no_input():
    made("perf.data", "light")
    Path("text").write_text(sonde("script", "-i", made("other.data", "heavy")).stdout)
    Path("names").write_text("one\ntwo\n")
    for name, function in (("other.data", "heavy"), ("text", "heavy"), ("names", "light")):
        with open(name) as file:
            assert self_shares(stdin=file) == {function: 100}


def test_report_refuses_an_endless_pipe_of_other_text():
    assert "looks like text" in run("sh", "-c", f"yes | {SONDE} report", status=1).stderr


def test_report_merges_files_and_their_losses():
    inputs = ["-i", made("a.data", "heavy", 30, lost=2), "-i", made("b.data", "light", lost=3)]
    assert self_shares(*inputs) == {"heavy": 75, "light": 25}
    assert report_json(*inputs)["lost_samples"] == 5
    assert len(sonde("script", "-G", *inputs).stdout.splitlines()) == 40
    assert {"heavy", "light"} <= set(re.findall(r"\w+", sonde("annotate", "--stdio", *inputs).stdout))


def test_a_function_has_one_row_across_builds_and_text():
    Path("other").mkdir()
    program = workloads.build("truth.c")
    rebuilt = Path.cwd() / "other" / program.name
    run("objcopy", "--remove-section=.note.gnu.build-id", program, rebuilt)
    Path("c.txt").write_text(sonde("script", "-i", made("a.data", "heavy")).stdout)
    [event] = report_json("-i", "a.data", "-i", made("b.data", "heavy", program=rebuilt), "-i", "c.txt", "-g")["events"]
    assert [(row["symbol"], row["children_period"], len(row["calls"])) for row in event["rows"]] == \
        [("main", 30 * MS, 1), ("heavy", 30 * MS, 1)]


def test_a_folder_stands_for_its_recordings():
    Path("run").mkdir()
    made("run/perf.data.1", "heavy", 30)
    Path("run/perf.data.2.gz").write_bytes(gzip.compress(Path(made("b.data", "light")).read_bytes()))
    made("run/perf.data.old", "medium")
    Path("run/notes").write_text("prose")
    assert self_shares("-i", "run") == {"heavy": 75, "light": 25}
    done = sonde("convert", "-i", "run", "--to", "folded")
    assert done.stdout == f"app;main;heavy {30 * MS}\napp;main;light {10 * MS}\n"
    assert "not 2 other file(s): notes, perf.data.old" in done.stderr
    total = json.loads(sonde("diff", "--json", "run", "b.data").stdout)["events"][0]["total"]
    assert (total["old"]["samples"], total["new"]["samples"]) == (40, 10)


@pytest.mark.parametrize("command", [["archive"], ["repair", "-o", "out"], ["script", "-g", "python"],
                                     ["script", "report", "filerw"]], ids=" ".join)
def test_what_cannot_merge_refuses_a_second_input(command):
    done = sonde(*command, "-i", made("a.data", "heavy"), "-i", made("b.data", "light"), status=2)
    assert "takes one recording" in done.stderr


def test_flamegraph_records_every_event():
    sonde("flamegraph", "-e", "cpu-clock", "-e", "page-faults", "--", workloads.build("truth.c"), "split", "0.05")
    assert [event["name"].split(":")[0] for event in report_json()["events"]] == ["cpu-clock", "page-faults"]


def test_repeated_lists_add_up():
    recording = scene.standard()

    def weight(*options):
        lines = sonde("convert", "--to", "folded", *recording, *options).stdout.splitlines()
        return sum(int(line.split()[-1]) for line in lines)

    assert weight("--tid", scene.PID, "--tid", scene.PID + 1) == 1000 * MS
    assert weight("--time", "1.0,1.0995", "--time", "1.2,1.2495") == 150 * MS
    events = ["-e", "page-faults", "-e", "cpu-clock"]
    assert len(json.loads(sonde("diff", "--json", *events, "perf.data", "perf.data").stdout)["events"]) == 2
    exported = json.loads(sonde("convert", "--to", "speedscope", *recording, *events).stdout)
    assert {profile["name"].split("(")[1] for profile in exported["profiles"]} == {"cpu-clock)", "page-faults)"}


def test_a_value_that_is_replaced_gets_a_warning():
    made("perf.data", "heavy")
    assert "'dso' is used and 'comm' is not" in sonde("report", "-q", "--sort", "comm", "-s", "dso").stderr
    assert "takes one value" not in sonde("report", "-s", "dso", "-s", "dso", "-g", "flat", "-g", "callee").stderr
    assert "-F tid replaces -F comm" in sonde("script", "-F", "comm", "-F", "tid").stderr
    assert "replaces" not in sonde("script", "-F", "comm", "-F", "sw:tid", "-F", "+time").stderr
    assert "one size" in sonde("record", "--switch-output=1M", "--switch-output=2M", "true", status=2).stderr


@pytest.mark.parametrize("separator", [" ", "\n"])
def test_ids_may_be_separated_by_white_space(separator):
    with ExitStack() as stack:
        sleepers = [stack.enter_context(subprocess.Popen(["cat"], stdin=subprocess.PIPE)) for _ in range(2)]
        ids = [str(sleeper.pid) for sleeper in sleepers]
        counts = sonde("stat", "-e", "task-clock", "-p", separator.join(ids), "--timeout", "10").stderr
        assert f"process id '{','.join(ids)}'" in counts
    assert "empty" in sonde("stat", "-p", "", status=2).stderr


@pytest.mark.parametrize("command, status", [
    (["report"], 0), (["script"], 0), (["script", "-s", "empty.py"], 0), (["report", "--stats"], 0),
    (["convert", "--to", "perfetto", "-o", "out"], 0), (["convert", "--to", "folded"], 1), (["flamegraph"], 1),
    (["annotate", "--stdio"], 1), (["diff", "perf.data"], 1)], ids=lambda value: str(value))
@pytest.mark.parametrize("option", [["--comms", "nobody"], ["--time", "50,60"]], ids=" ".join)
def test_a_filter_that_matches_nothing_says_so(command, status, option):
    made("perf.data", "heavy")
    Path("empty.py").write_text("def process_event(sample):\n    pass\n")
    assert "the filters" in sonde(*command, "-q", *option, status=status).stderr


def test_each_entry_that_matches_nothing_is_named():
    made("perf.data", "heavy")
    for command in (["report"], ["convert", "--to", "folded"]):
        done = sonde(*command, "--symbols", "heavy,haevy")
        assert "matches --symbols 'haevy'\n" in done.stderr and "heavy" in done.stdout
    assert "matches" not in sonde("report", "--symbols", "main").stderr
    assert "no sample passes" in sonde("report", "--symbols", "main", "--no-children").stderr
    assert "empty" in sonde("report", "--comms", "", status=2).stderr


def test_lists_of_names_and_kallsyms_may_be_compressed():
    recording = scene.standard()
    Path("kallsyms").write_bytes(gzip.compress(Path("kallsyms").read_bytes()))
    Path("names").write_bytes(gzip.compress("\ufeffkernel_work\r\n\r\n".encode()))
    stacks = sonde("convert", "--to", "folded", *recording, "--symbols", "file://names").stdout
    assert stacks == f"worker;main;burn;light;kernel_work {30 * MS}\n"


@pytest.mark.parametrize("command", [
    "flamegraph -o x.png", "flamegraph -o x.svg.gz", "diff --html=x.svg", "convert --to folded -o x.json",
    "convert --to pprof -o x.pb.zst", "convert --to timeline -o x.pftrace", "archive -o x.zip",
    "repair -o x.txt", "record -o x.svg true", "stat -o x.json true", "ftrace -o x.html true",
    "perfetto -o x.json sched/sched_switch"])
def test_the_extension_of_another_format_is_refused(command):
    made("perf.data", "heavy")
    assert "asks for ." in sonde(*command.split(), status=2).stderr
    assert not list(Path().glob("x.*"))


@pytest.mark.parametrize("name, start", [("x.tar", b"perf.data"), ("x.tar.gz", b"\x1f\x8b"), ("x", b"\x28\xb5")])
def test_a_bundle_is_compressed_as_its_name_asks(name, start):
    sonde("archive", "-i", made("a.data", "heavy"), "-o", name)
    assert Path(name).read_bytes().startswith(start)
    assert self_shares("-i", name) == {"heavy": 100}
