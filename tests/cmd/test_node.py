"""Node.js, whose map sonde turns on, reads, and removes."""
import os
import re
from pathlib import Path

import pytest

from harness import needs_root, sonde
from recordings import assert_stacks, folded, whole_percent
from runtimes import RECORD, SPLIT_JS, assert_known_split, line_of, node, ready, seconds_under, usual_line_in

every_version = pytest.mark.parametrize("version", ["installed", 24])


def left_by(output):
    """The maps and logs of the processes that said "ready PID"."""
    maps = [Path(f"/tmp/perf-{pid}.map") for pid in re.findall(r"ready (\d+)", output)]
    assert maps
    return [path for path in maps if path.exists()] + list(Path().rglob("*.log"))


@every_version
def test_a_known_split_in_a_child_that_leaves_nothing(version):
    Path("elsewhere").mkdir()
    done = sonde(*RECORD, "--", "sh", "-c", f"cd elsewhere; {node(version)} {SPLIT_JS} split 1; true")
    assert_known_split("round")
    assert whole_percent("exec") >= 99
    assert usual_line_in("heavy") == line_of(SPLIT_JS, "function heavy() {")
    assert left_by(done.stdout) == []


@every_version
@pytest.mark.parametrize("options", [("-g",), ()])
def test_short_children_leave_nothing_and_it_is_said_once(version, options):
    done = sonde("record", *options, "--", "sh", "-c", f"for _ in 1 2 3; do {node(version)} {SPLIT_JS} nap 0; done")
    assert done.stderr.count("NODE_OPTIONS") == 1 and "warning" not in done.stderr
    assert left_by(done.stdout) == []


def test_without_stacks_the_leaves_are_named():
    sonde("record", "-e", "cpu-clock", "--", "node", SPLIT_JS, "split", 0.5)
    assert re.search(r"% +split\.js +\[j\] heavy", sonde("report", "--stdio", "--sort", "dso,sym").stdout)


@needs_root
def test_off_cpu_time():
    sonde("record", "--off-cpu", "--", "node", SPLIT_JS, "nap", 0.4)
    assert seconds_under(r";_start;.*;main;rest;.*schedule") > 0.3


def test_the_users_own_options_are_kept():
    show = ("sh", "-c", 'echo "[$NODE_OPTIONS]"')
    own = {**os.environ, "NODE_OPTIONS": "--no-warnings"}
    assert sonde(*RECORD, "--", *show, env=own).stdout.startswith("[--no-warnings --perf-basic-prof")
    assert sonde(*RECORD, "--no-runtime-env", "--", *show, env=own).stdout == "[--no-warnings]\n"


def test_a_map_that_the_user_asked_for_stays_and_keeps_its_names_without_it():
    done = sonde(*RECORD, "-N", "--", "node", "--perf-basic-prof", "--interpreted-frames-native-stack",
                 SPLIT_JS, "split", 0.3)
    assert_stacks(rf"\Wround {SPLIT_JS}:[^;]*;[^;]*\Wheavy {SPLIT_JS}:", r"\Wheavy ")
    assert "[JIT] tid" in sonde("report", "--stdio").stdout
    with_map = {stack: count for stack, count in folded().items() if re.search(r"\Wheavy [^;]*$", stack)}
    (own_map,) = [path for path in left_by(done.stdout) if path.suffix == ".map"]
    own_map.unlink()
    assert with_map and with_map.items() <= folded().items()


@pytest.mark.parametrize("start", ["NODE_OPTIONS=--perf-basic-prof node", "node --perf-basic-prof"])
def test_a_map_that_a_script_asks_for_stays(start):
    Path("run.sh").write_text(f"{start} {SPLIT_JS} nap 0.5")
    done = sonde(*RECORD, "--", "sh", "run.sh")
    (own_map,) = [path for path in left_by(done.stdout) if path.suffix == ".map"]
    own_map.unlink()


def test_a_running_one_is_told_its_flags_and_they_work():
    with ready("node", SPLIT_JS, "split", 100) as target:
        said = sonde(*RECORD, "-p", target.pid, "--duration", 0.3).stderr
    assert "warning: a Node.js process was not started with the flags" in said
    assert not any("heavy" in stack for stack in folded())
    setting = re.search(r"hint: restart it with (.*)", said)[1]
    with ready("sh", "-c", f"{setting} exec node {SPLIT_JS} split 100") as target:
        assert "warning" not in sonde(*RECORD, "-p", target.pid, "--duration", 0.3).stderr
    Path(f"/tmp/perf-{target.pid}.map").unlink()
    assert_stacks(r"\Wmain [^;]*;[^;]*\Wround [^;]*;[^;]*\Wheavy ", r"\Wheavy ")
