"""sonde config, and what sonde ftrace says before it needs a kernel."""
from pathlib import Path

import pytest

from harness import SONDE, needs_root, run, sonde


@pytest.fixture(autouse=True)
def own_files(monkeypatch):
    for variable in ("XDG_CONFIG_HOME", "PERF_CONFIG"):
        monkeypatch.delenv(variable, raising=False)


def test_own_file_overrides_perfconfig():
    perfconfig = b'\xef\xbb\xbf# note\r\n[FTrace]\r\n\ttracer = function ; why\r\n'
    perfconfig += b'[report]\r\nsort = "a # b"\r\nchildren\r\n'
    Path(".perfconfig").write_bytes(perfconfig)
    assert sonde("config").stdout == "ftrace.tracer=function\nreport.children=true\nreport.sort=a # b\n"
    sonde("config", "ftrace.tracer=function_graph")
    assert sonde("config", "--show-origin", "ftrace.tracer").stdout.endswith("config:2\tftrace.tracer=function_graph\n")
    sonde("config", "--unset", "ftrace.tracer")
    assert sonde("config", "ftrace.tracer").stdout == "ftrace.tracer=function\n"
    assert Path(".perfconfig").read_bytes() == perfconfig


def test_setting_keeps_the_rest_of_the_file():
    own = Path(".config/sonde/config")
    own.parent.mkdir(parents=True)
    own.write_text("# mine\n[ftrace]\n  tracer = function_graph  # usual\n")
    assert "no sonde command reads a.b" in sonde("config", "ftrace.tracer=function", 'a.b= "x" ').stderr
    assert own.read_text().startswith("# mine\n[ftrace]\n  tracer = function  # usual\n")
    assert sonde("config", "a.b").stdout == 'a.b= "x" \n'


def test_a_bad_tracer_names_the_choices():
    Path(".perfconfig").write_text("[ftrace]\ntracer = graph\n")
    for arguments in (["ftrace", "true"], ["ftrace", "-t", "graph"], ["config", "ftrace.tracer=graph"]):
        assert "choose function_graph or function" in sonde(*arguments, status=2).stderr
    assert ".perfconfig:2" in sonde("ftrace", "true", status=2).stderr


def test_a_syntax_error_names_its_line():
    Path(".perfconfig").write_text("[ftrace]\n\ntracer function\n")
    assert ".perfconfig:3: expected 'name = value'" in sonde("config", status=1).stderr


@pytest.mark.parametrize("arguments, status, message", [
    ("config tracer", 2, "section.name"),
    ("config a.b", 1, "is not set"),
    ("ftrace latency -- true", 2, "latency needs a function"),
    ("ftrace -t function -G f -- true", 2, "need the function_graph tracer"),
    ("ftrace --graph-opts depth -- true", 2, "depth=N"),
    ("ftrace profile -s size", 2, "choose total"),
    ("ftrace latency -b -T f", 2, "-b"),
    ("ftrace -- no-such-command", 127, "cannot run 'no-such-command'"),
    ("systrace -o trace.json", 2, ".perfetto-trace"),
    ("systrace gfx", 2, "after --"),
])
def test_bad_usage(arguments, status, message):
    assert message in sonde(*arguments.split(), status=status).stderr


def test_a_kernel_without_function_graph(monkeypatch):
    for folder in ("options", "per_cpu"):
        Path("tracefs", folder).mkdir(parents=True)
    Path("tracefs/tracing_on").write_text("1\n")
    Path("tracefs/available_tracers").write_text("blk function nop\n")
    monkeypatch.setenv("SONDE_TRACEFS", "tracefs")
    message = sonde("ftrace", "--", "touch", "ran", status=1).stderr
    assert "no function_graph tracer (it has: blk function nop)" in message and "use -t function" in message
    assert not Path("ran").exists()


@needs_root
def test_this_kernel_where_it_lacks_function_graph():
    script = 'mount -t tracefs none /sys/kernel/tracing; grep -q function_graph /sys/kernel/tracing/available_tracers'
    done = run("unshare", "-m", "sh", "-c", script + ' || exec "$0" ftrace -- true', SONDE, status=None)
    if done.returncode == 0:
        pytest.skip("this kernel has function_graph")
    assert "this kernel has no function_graph tracer" in done.stderr
