"""Each key of .perfconfig does what its option does, or gets a warning."""
import re
import shutil
from pathlib import Path

import pytest

from harness import perf, sonde
from perf_options import make_recordings


@pytest.fixture(scope="module")
def made(tmp_path_factory):
    folder = tmp_path_factory.mktemp("settings")
    make_recordings(folder)
    return folder


def configure(*settings):
    sections = (setting.split(".", 1) for setting in settings)
    Path(".perfconfig").write_text("".join(f"[{section}]\n\t{rest}\n" for section, rest in sections))


@pytest.mark.parametrize("setting, command, option", [
    ("report.children = false", "report -i stacks", "--no-children"),
    ("report.sort_order = sym", "report -i flat", "-s sym"),
    ("report.percent-limit = 10", "report -i flat", "--percent-limit 10"),
    ("call-graph.print-type = folded", "report -i stacks", "-g folded"),
    ("call-graph.order = callee", "report -i stacks", "-g callee"),
    ("call-graph.threshold = 20", "report -i stacks", "-g 20"),
    ("call-graph.print-limit = 1", "report -i stacks", "-g 0.5,1"),
    ("hist.percentage = relative", "report -i flat -S heavy,light", "--percentage relative"),
    ("diff.compute = ratio", "diff -p flat later", "-c ratio"),
    ("annotate.hide_src_code = true", "annotate -i spread heavy", "--no-source"),
    ("annotate.disassembler_style = intel", "annotate -i spread heavy", "-M intel"),
    ("annotate.show_nr_samples = true", "annotate -i spread heavy", "-n"),
    ("annotate.show_total_period = true", "annotate -i spread heavy", "--show-total-period"),
])
def test_a_key_is_its_option(made, setting, command, option):
    plain = sonde(*command.split(), cwd=made).stdout
    expected = sonde(*command.split(), *option.split(), cwd=made).stdout
    configure(setting)
    assert sonde(*command.split(), cwd=made).stdout == expected != plain


def test_an_option_overrides_its_key(made):
    expected = sonde("report", "-i", made / "stacks").stdout
    configure("report.children = false")
    assert sonde("report", "-i", made / "stacks", "--children").stdout == expected


@pytest.mark.parametrize("key", ["call-graph.record-mode", "record.call-graph"])
def test_the_keys_of_call_graphs_say_what_g_means(key):
    configure(f"{key} = dwarf", "call-graph.dump-size = 4096")
    sonde("record", "-g", "true")
    assert "sample_stack_user: 4096" in perf("evlist", "-v").stdout
    sonde("record", "true")
    assert "CALLCHAIN" not in perf("evlist", "-v").stdout


def test_the_keys_of_the_cache(scratch):
    shutil.copy("/bin/true", "app")
    configure(f"buildid.dir = {scratch}/cache", "record.build-id = no-cache")
    sonde("record", "-e", "faults", "-c", "1", "./app")
    assert not list(scratch.glob("cache/**/app"))
    configure(f"buildid.dir = {scratch}/cache")
    sonde("record", "-e", "faults", "-c", "1", "./app")
    assert list(scratch.glob("cache/**/app")) and not Path(".debug").exists()


def test_the_key_of_stats_summary():
    words = ("stat", "-x,", "-I", "1000", "--summary", "-e", "faults", "true")
    assert re.search(r"^ *summary,\d+,", sonde(*words).stderr, re.M)
    configure("stat.no-csv-summary = true")
    assert re.search(r"^\d+,,faults", sonde(*words).stderr, re.M)


@pytest.mark.parametrize("setting", ["report.queue-size = 1M", "report.group = true", "report.children = maybe"])
def test_a_known_key_that_is_not_honoured_gets_a_warning(made, setting):
    expected = sonde("report", "-i", made / "flat").stdout
    configure(setting)
    done = sonde("report", "-i", made / "flat")
    assert done.stdout == expected and f".perfconfig:2: {setting.split()[0]} is not honoured" in done.stderr
