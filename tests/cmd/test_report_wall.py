"""Reports of time off the CPU. In the recording, 0x108a sleeps, 0x1016 spins and is preempted, and 0x...50f7 is the
scheduler."""
import json
import re
from pathlib import Path

import pytest

from harness import sonde
from terminal import Terminal

RECORDING = Path(__file__).parents[1] / "fixtures" / "0.1.0" / "off-cpu.data"
SCHEDULER = "0xffffffff9cca50f7"


def rows(*options):
    text = sonde("report", "-i", RECORDING, "--stdio", "-g", "none", "-s", "sym", *options).stdout
    return [" ".join(line.split()) for line in text.splitlines() if line and not line.startswith("#")]


def test_text_gives_times_and_self_to_the_function_that_waited():
    assert rows("--wall", "--no-children")[:2] == ["56.34% 223 ms [.] 0x0000000000001016",
                                                   "27.73% 110 ms [.] 0x000000000000108a"]
    assert f"32.72% 129 ms 0.00% 0 ns [k] {SCHEDULER}" in rows("--wall")
    text = sonde("report", "-i", RECORDING, "--stdio", "--wall").stdout
    assert "# Time of all threads: 395 ms\n" in text and re.search("# Children +Time +Self +Time +Command", text)


def test_output_for_programs_leaves_self_where_it_was_sampled():
    assert f"100.00% [k] {SCHEDULER}" in rows("--no-children")
    assert rows("--wall", "--no-children", "-t", ",")[1].replace(" ", "") == f"32.72%,[k]{SCHEDULER}"
    [event] = json.loads(sonde("report", "-i", RECORDING, "--wall", "--json").stdout)["events"]
    [scheduler] = [row for row in event["rows"] if row["symbol"] == SCHEDULER]
    assert scheduler["self_period"] == 129_386_875
    assert scheduler["self_seconds"] == scheduler["children_seconds"] == pytest.approx(0.129386875)
    assert event["seconds"] == pytest.approx(0.395386875)


@pytest.mark.parametrize("options", [[], ["--no-children", "-g", "none"]], ids=str)
def test_the_browser_opens_on_the_functions_that_ran_and_waited(options):
    with Terminal("report", "-i", RECORDING, "--wall", *options) as terminal:
        terminal.wait(r"395 ms in all threads.*\n.*Time.*\n"
                      r".*56.34% +223 ms +bare .*1016\n.*27.73% +110 ms +bare .*108a")


def test_the_browser_does_the_same_for_off_cpu_time_alone():
    with Terminal("report", "-i", RECORDING) as terminal:
        terminal.wait("cpu-clock")
        terminal.press("Tab").wait(r"'offcpu-time'.*129 ms in all threads.*\n.*\n.*83\.9\d% +109 ms +bare .*108a")
