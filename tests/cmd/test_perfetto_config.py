"""sonde perfetto --check, which needs no kernel."""
import os
from pathlib import Path

import pytest

from harness import SONDE, manifest, needs_corpus, run, sonde, sonde_as_user
from perfetto_trace import protoc

CONFIG = """buffers { size_kb: 1024 } buffers: { size_kb: 64, fill_policy: DISCARD }
data_sources { config { name: "linux.ftrace" target_buffer: 1
  ftrace_config { ftrace_events: ["sched_switch", 'power/' "cpu_idle"] atrace_categories: "workq" } } }
data_sources { config { name: "linux.sys_stats" sys_stats_config { meminfo_period_ms: 0x64 } } }
data_sources { config { name: "android.log" } }  data_sources { config { name: "android.log" } }
duration_ms: 2000  # two seconds
notify_traceur: true
"""
PLAN = """duration: 2000 ms
written: at the end
buffer 0: 1.0 MB, dropping the oldest when full
buffer 1: 64.0 KB, dropping the newest when full
linux.ftrace, to buffer 1: 2 events
  event sched_switch
  event power/cpu_idle
  category workq: workqueue/*
  applications' markers
linux.sys_stats, to buffer 0
  meminfo every 100 ms
"""


def test_plan_needs_no_privileges():
    done = sonde_as_user("perfetto", "--check", "--txt", "-c", "-", input="\ufeff" + CONFIG.replace("\n", "\r\n"))
    assert done.stdout == PLAN
    assert [line.split("warning: ")[1] for line in done.stderr.splitlines()] == [
        "ignoring the data source 'android.log', which only Android has",
        "ignoring the unsupported field notify_traceur"]


def test_binary_config_through_a_link():
    Path("config").write_bytes(protoc("--encode=TraceConfig", CONFIG.encode()))
    os.symlink(SONDE, "tracebox")
    assert run("./tracebox", "--check", "-c", "config").stdout == PLAN
    assert "drop --txt" in run("./tracebox", "--check", "--txt", "-c", "config", status=1).stderr


def test_events_as_arguments():
    plan = sonde("perfetto", "--check", "-t", "2m", "-b", "1gb", "sched/sched_switch", "idle").stdout
    assert all(part in plan for part in ("120000 ms", "1.0 GB", "event sched/sched_switch", "category idle"))


@pytest.mark.parametrize("config, message", [
    ("buffers {\n  size_kb 5\n}", "config:2:11: expected ':' or '{' after 'size_kb'"),
    ("\n buffers {\n  size_kb: 5\n", "config:2:2: 'buffers' is never closed"),
    ('data_sources { config { name: "linux.ftrace }\n}', "config:1:31: a string is not closed"),
    ("duration_ms: -1", "config:1:14: duration_ms takes a whole number"),
    ("buffers { size_kb: 1 fill_policy: RING_BUFER }", "did you mean 'RING_BUFFER'"),
    ('data_sources { config { name: "linux.perf" target_buffer: 1 } }', "the last buffer is number 0"),
    ('data_sources { config { name: "android.log" } }', "nothing that sonde can record"),
    ("a {" * 1000, "nested too deeply"),
    ("", "is empty"),
])
def test_bad_configs_fail_before_anything_starts(config, message):
    Path("config").write_text(config)
    assert message in sonde("perfetto", "--txt", "-c", "config", "-o", "out", "--", "touch", "ran", status=1).stderr
    assert os.listdir() == ["config"]


def test_missing_config_and_missing_flag():
    assert "absent" in sonde("perfetto", "-c", "absent", "-o", "out", status=1).stderr
    assert "there is no config" in sonde("perfetto", "-o", "out", status=2).stderr
    assert "needs --txt" in sonde("perfetto", "-c", "-", "-o", "out", input=CONFIG, status=1).stderr


@needs_corpus
@pytest.mark.parametrize("path, events", manifest("pbtx"))
def test_public_configs(path, events):
    recordable = '"linux.' in path.read_text()
    done = sonde("perfetto", "--check", "--txt", "-c", path, status=0 if recordable else 1)
    assert done.stdout.count("\n  event ") == events
    assert recordable or "nothing that sonde can record" in done.stderr
