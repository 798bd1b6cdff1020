import os
import pty
import re
import subprocess

import pytest

import synthetic
from harness import SONDE, run, sonde
from workloads import ROOT

COMMANDS = sorted({path.stem.replace("_", "-") for path in (ROOT / "cmd").glob("*.cpp")} - {"main", "complete"})


def test_the_overview_lists_every_command():
    assert re.findall(r"^  (\w[\w-]*) ", sonde().stdout, re.M) == COMMANDS
    assert re.fullmatch(r"sonde version \d+\.\d+\.\d+\n", sonde("--version").stdout)


@pytest.mark.parametrize("command", COMMANDS)
def test_help_and_the_man_page_have_every_option(command):
    text = sonde("help", command).stdout
    assert text == sonde(command, "--help").stdout and text.startswith(f"usage: sonde {command} ")
    if command in ("help", "version"):
        return
    page = (ROOT / "Documentation" / f"sonde-{command}.adoc").read_text()
    for name in re.findall(r"^include::(.*)\[", page, re.M):
        page += (ROOT / "Documentation" / name).read_text()
    options = set(re.findall(r"^ +(?:-\w, )?--([\w-]+)", text, re.M)) - {"quiet", "verbose", "no-pager"}
    assert [option for option in sorted(options) if option not in page] == []


@pytest.mark.parametrize("arguments, message", [
    (["reprot"], "did you mean 'report'?"),
    (["report", "--stdoi"], "did you mean '--stdio'"),
    (["report", "--sort", "symbl"], "did you mean 'symbol'?"),
    (["report", "--s"], "--s is ambiguous"),
    (["report", "--itrace"], "does not support perf's option --itrace"),
    (["c2c"], "does not support perf's subcommand 'c2c'"),
    (["script", "-F", "comm,tim"], "did you mean"),
    (["script", "filerv"], "did you mean 'filerw'?"),
])
def test_mistakes_are_named(arguments, message):
    done = sonde(*arguments, status=2)
    assert message in done.stderr and done.stdout == ""


@pytest.fixture
def long_recording():
    file = synthetic.File()
    for index in range(20000):
        file.sample(0x1000 + index % 2)
    return file.write()


def test_a_closed_pipe_ends_quietly(long_recording):
    done = run("bash", "-o", "pipefail", "-c", f"'{SONDE}' script | head -n 1")
    assert done.stdout.count("\n") == 1 and done.stderr == ""


def test_a_full_disk_is_an_error(long_recording):
    assert "No space left" in run("sh", "-c", f"'{SONDE}' script >/dev/full", status=1).stderr


def on_a_terminal(*arguments, **variables):
    ours, theirs = pty.openpty()
    environment = {**os.environ, "TERM": "xterm", "NO_COLOR": "", "PAGER": "sed s/^/paged:/", **variables}
    subprocess.run([SONDE, *arguments], stdin=theirs, stdout=theirs, stderr=subprocess.DEVNULL, env=environment,
                   check=True)
    text = os.read(ours, 65536).decode()
    os.close(ours), os.close(theirs)
    return text


def test_colour_and_the_pager_are_for_terminals_only(long_recording):
    plain = sonde("report", "--stdio", env={**os.environ, "PAGER": "sed s/^/paged:/"}).stdout
    assert "50.00%" in plain and "\033" not in plain and "paged:" not in plain
    assert "\033[31m" in on_a_terminal("report", "--stdio") and "paged:" in on_a_terminal("report", "--stdio")
    assert "\033" not in on_a_terminal("report", "--stdio", NO_COLOR="1")
    assert "paged:" not in on_a_terminal("--no-pager", "report", "--stdio")
