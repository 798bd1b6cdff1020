"""Files that releases wrote, by tests/fixtures/make, open whole. Their counts are also what perf or pprof reads."""
import json
import re
import shutil
from collections import Counter
from pathlib import Path

import pytest

from harness import sonde
from reports import report_json
from workloads import ROOT

FILES = ROOT / "tests" / "fixtures" / "0.1.0"
NEWER = FILES.with_name("0.2.0")  # the kinds that it added
# Each event's samples and total period; the number of frames in all; and how many stacks say that they are whole.
RECORDINGS = {
    "plain.data": ({"cpu-clock:u": (185, 185_000_000)}, 185, 0),
    "compressed.data": ({"cpu-clock:u": (175, 175_000_000)}, 350, 175),
    "pipe.data": ({"cpu-clock:u": (169, 169_000_000)}, 338, 169),
    "killed.data": ({"cpu-clock:u": (303, 303_000_000)}, 606, 300),
    "off-cpu.data": ({"cpu-clock:u": (266, 266_000_000), "offcpu-time": (23, 129_386_875)}, 706, 288),
    "filerw.data": ({"vfs:generic_file_aio_write": (10, 10)}, 10, 0),
    "bundle.data.tar.zst": ({"cpu-clock:u": (300, 300_000_000)}, 600, 300),
}
pytestmark = pytest.mark.address_sanitizer


def totals(report):
    return {event["name"]: (event["samples"], event["period"]) for event in report["events"]}


@pytest.mark.parametrize("name", RECORDINGS)
def test_every_sample_and_frame_is_read(name):
    events, frames, whole = RECORDINGS[name]
    report = report_json("-i", FILES / name)
    assert (totals(report), report["stacks"]["whole"], report["lost_samples"]) == (events, whole, 0)
    assert (report["header"]["hostname"], report["header"]["recorder"]) == ("example", "sonde 0.1.0")
    assert any("unfinished" in warning for warning in report["warnings"]) == (name == "killed.data")
    assert len(sonde("script", "-i", FILES / name, "-F", "ip").stdout.split()) == frames


def test_a_pipe_is_read_from_a_pipe():
    assert totals(report_json("-i", "-", input=(FILES / "pipe.data").read_bytes(), text=False)) == \
        RECORDINGS["pipe.data"][0]


def test_a_killed_recording_is_repaired():
    sonde("repair", "-i", FILES / "killed.data", "-o", "perf.data")
    assert totals(report_json()) == RECORDINGS["killed.data"][0]


def test_a_bundle_brings_its_names():
    done = sonde("convert", "--to", "folded", "--weight", "samples", "-i", FILES / "bundle.data.tar.zst")
    assert (done.stdout, done.stderr) == ("bare;_start;heavy 230\nbare;_start;light 70\n", "")


def test_wall_time_is_cpu_time_and_waiting():
    assert [event["period"] for event in report_json("--wall", "-i", FILES / "off-cpu.data")["events"]] == [395_386_875]


def test_filerw_finds_the_writes():
    text = sonde("script", "report", "filerw", "-i", FILES / "filerw.data").stdout
    assert text.splitlines()[-1].split() == ["186", "bare", "/tmp/bare.log", "10", "1000", "1.307", "sequential"]


def trace_lines(name):
    return re.findall(r"(?m)^[^#].*? \d+\.\d+: (?:function: )?(\w+)",
                      sonde("convert", "--to", "text", "-i", FILES / name).stdout)


def test_saved_traces_keep_every_event():
    assert Counter(trace_lines("trace.ftrace")) == {"do_nanosleep": 10, "vfs_write": 10}
    assert len(trace_lines("trace.html")) == 77


def test_the_config_keeps_its_values(monkeypatch):
    monkeypatch.delenv("XDG_CONFIG_HOME", raising=False)
    Path(".config/sonde").mkdir(parents=True)
    shutil.copy(FILES / "config", ".config/sonde/config")
    assert sorted(sonde("config").stdout.splitlines()) == ['alias.odd=a "quoted" # value', "ftrace.tracer=function"]


def newer(name, *command):
    return json.loads(sonde(*command, "--json", "-i", NEWER / name).stdout)


def test_an_agents_folder_keeps_its_names_and_labels():
    report = report_json("-i", NEWER / "agent", "--host", "example", "--label", "env=example")
    assert (totals(report), report["stacks"]["whole"]) == ({"cpu-clock": (89, 1_780_000_000)}, 89)
    samples = {row["symbol"]: row["samples"] for row in report["events"][0]["rows"]}
    assert (samples["heavy"], samples["light"]) == (64, 16)


def test_probes_keep_their_hits_and_stacks():
    report = report_json("-i", NEWER / "probes.data")
    assert totals(report) == {"probe_bare:heavy": (10, 10), "probe_bare:light__return": (10, 10)}
    assert report["stacks"]["whole"] == 20


def test_a_schedule_keeps_its_delays():
    (task,) = newer("sched.data", "sched", "latency")["tasks"]
    assert (task["comm"], task["count"], round(task["runtime_ns"], -3)) == ("bare", 15, 336_622_000)


def test_locks_keep_their_waits_and_releasers():
    rows = newer("lock.data", "lock", "contention", "-l", "-Y", "futex")["rows"]
    assert [(row["waits"], row["total_ns"]) for row in rows] == [(10, 44_616_833), (5, 23_809_126)]
    assert [sum(entry["waits"] for entry in row["releasers"]) for row in rows] == [10, 5]


def test_an_interrupt_is_the_waker_even_without_the_kernels_symbols():
    rows = newer("wakers.data", "script", "report", "wakers")["rows"]
    assert sum(row["sleeps"] for row in rows) == 10 and {row["waker"]["kind"] for row in rows} == {"interrupt"}
