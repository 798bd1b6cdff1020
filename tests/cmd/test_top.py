"""sonde top, on processes of the test's own. tests/guest/test_top_system.py has the whole system."""
import os
import re
import signal
import subprocess
from contextlib import contextmanager
from pathlib import Path

import pytest

import workloads
from harness import SONDE, needs_root, perf, sonde
from perf_options import lines
from recordings import let_run, recorder
from terminal import Terminal


@contextmanager
def running(*command, **options):
    process = subprocess.Popen(command, start_new_session=True, **options)
    try:
        yield process
    finally:
        if process.poll() is None:
            os.killpg(process.pid, signal.SIGKILL)
        process.communicate()


@pytest.fixture
def split():
    with running(workloads.build("truth.c", *workloads.PLAIN), "split", "300") as process:
        yield process.pid


def shares(table):
    """{symbol: its first percentage}, in the table's order."""
    return {name: float(share) for share, name in re.findall(r"^[ +-]+([\d.]+)%.* \[[.k]\] (\S+)", table, re.M)}


def tables(top):
    """Each table of a running `top --stdio`, as it is finished."""
    table = ""
    for line in top.stdout:
        if line.startswith("# sonde top") and table:
            yield table
            table = ""
        table += line


def first_table_with(word, pid, *options, event="cpu-clock:u"):
    command = [SONDE, "top", "-p", str(pid), "-e", event, "-d", "0.2", *options]
    with running(*command, stdout=subprocess.PIPE, text=True) as top:
        return next(table for table in tables(top) if word in table)


@pytest.mark.parametrize("options", [
    "--show-nr-samples", "--show-total-period", "--fields sym,period", "--hierarchy", "--column-widths 12,20",
    "--sort comm,sym", "--symbols heavy,light --percentage relative"])
def test_columns_are_those_of_perfs_report(split, options):
    def heading(text):
        return [line.rstrip() for line in text.splitlines() if re.match("#.*Symbol", line)]

    with recorder("-p", split, "-e", "cpu-clock:u", "-F", "999") as recording:
        let_run(split, 0.05)
        recording.terminate()
        recording.wait()
    order = [] if re.search("sort|fields", options) else ["--sort", "dso,sym"]
    theirs = heading(perf("report", "--stdio", *order, *options.split()).stdout)
    ours = heading(first_table_with("heavy", split, *options.split()))
    assert len(ours) == 1 and lines(ours[0]) == lines(theirs[0])
    assert "widths" not in options or ours == theirs


def test_a_filter_by_symbol(split):
    assert "heavy" not in first_table_with("medium", split, "--symbols", "medium")


def test_a_function_can_take_the_samples_of_its_callees(split):
    command = [SONDE, "top", "-p", str(split), "--call-graph", "auto", "--no-children", "--ignore-callees", "burn"]
    with running(*command, "-d", "0.2", stdout=subprocess.PIPE, text=True) as top:
        assert any(shares(table).get("burn", 0) > 90 for table in tables(top))


@needs_root
@pytest.mark.parametrize("option, shown, hidden", [("--hide_kernel_symbols", "[.]", "[k]"),
                                                   ("--hide_user_symbols", "[k]", "[.]")])
def test_hiding_the_kernel_or_user_space(option, shown, hidden):
    with running(workloads.build("truth.c"), "io", "file", "1000000000") as target:
        assert hidden not in first_table_with(shown, target.pid, option, event="cpu-clock")


def test_browser_finds_heavy_first(split):
    with Terminal("top", "-p", split, "-d", "0.3") as terminal:
        terminal.wait(r"samples/s, 0 lost.*\n.*\n +[56]\d\.\d\d% +truth +\[\.\] heavy\n.*medium\n.*light")
        terminal.press("Home", "a").wait(r"heavy in truth[\s\S]*imulq")
        terminal.press("q", "f").wait("frozen")
        assert terminal.press("q").exit_status() == 0


def test_browser_has_whole_stacks_without_frame_pointers(split):
    with Terminal("top", "-g", "-p", split, "-d", "0.3") as terminal:
        terminal.wait(r"Symbol\n.*\[\.\] heavy$")
        terminal.press("S").wait(r"(9\d|100)\.\d\d% +0\.00% +truth +\[\.\] _start")
        terminal.press("/", "burn", "Enter", "Enter").wait(r"- .*burn\n.*burn\n.*heavy\n.*medium")
        terminal.press("g").wait(r"^heavy .*\n.*burn.*\n.*main")
        os.kill(terminal.pid(), signal.SIGTERM)
        assert terminal.exit_status() == 0


def test_text_with_stacks_starts_with_what_is_hot(split):
    table = first_table_with("[.] heavy", split, "-g", "-E", "1")
    assert list(shares(table)) == ["heavy"] and "Children" in table


def test_stdio_prints_tables(split):
    text = sonde("top", "-p", split, "-d", "0.7", "--iterations", "3", "-E", "2").stdout
    assert text.count("# sonde top") == 3
    last = shares(text.split("# sonde top")[-1])
    assert list(last) == ["heavy", "medium"] and last["heavy"] == pytest.approx(60, abs=7)


@pytest.mark.parametrize("options, lingers", [([], True), (["-z"], False)])
def test_old_samples_decay(options, lingers):
    truth = workloads.build("truth.c")
    script = f"while [ ! -e switch ]; do {truth} split 0.1; done; exec {truth} deep 300"
    with running("sh", "-c", script) as shell, \
         running(SONDE, "top", "-p", str(shell.pid), "-d", "0.2", *options, stdout=subprocess.PIPE, text=True) as top:
        history = []
        for table in map(shares, tables(top)):
            history.append(table)
            if "heavy" in table and len(history) > 5:
                Path("switch").touch()
            if table.get("leaf", 0) > 90 or len(history) > 200:
                break
    assert history[-1]["leaf"] > 90
    assert (sum("heavy" in table and "leaf" in table for table in history) > 5) == lingers


def test_ends_with_its_target():
    with running(workloads.build("truth.c"), "split", "2") as target:
        assert next(iter(shares(sonde("top", "-p", target.pid, "-d", "60").stdout))) == "heavy"


@pytest.mark.parametrize("arguments, message", [
    (["--", "true"], "takes no command"), (["-d", "0"], "the least is"), (["-D"], "-D")])
def test_usage_errors(arguments, message):
    assert message in sonde("top", "-p", os.getpid(), *arguments, status=2).stderr
