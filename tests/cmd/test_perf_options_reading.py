"""The options of the commands that read a recording, given to perf and to sonde under perf's name."""
from collections import Counter

import pytest

from harness import perf, run, sonde
from perf_options import compare, each, link_as_perf, make_recordings
from perf_options_reading import ANNOTATE, BUILDID_LIST, DIFF, EVLIST, REPORT, SCRIPT


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("recordings")
    make_recordings(folder)
    return folder


@pytest.fixture
def check(folder):
    def check(command, row):
        compare(row, lambda tool, words: run(tool, command, *words, cwd=folder).stdout, link_as_perf("."))
    return check


@each(REPORT)
def test_report(check, row):
    check("report", row)


@each(SCRIPT)
def test_script(check, row):
    check("script", row)


@each(ANNOTATE)
def test_annotate(check, row):
    check("annotate", row)


@each(DIFF)
def test_diff(check, row):
    check("diff", row)


@each(EVLIST)
def test_evlist(check, row):
    check("evlist", row)


@each(BUILDID_LIST)
def test_buildid_list(check, row):
    check("buildid-list", row)


def test_the_cgroup_field_agrees_with_perfs_sort_key(folder):
    """perf 6.1's script lacks the field."""
    ours = Counter(sonde("script", "-i", folder / "cgroups", "-F", "cgroup").stdout.split())
    table = perf("report", "-i", folder / "cgroups", "-q", "-F", "sample,cgroup").stdout.split()
    assert ours == dict(zip(table[1::2], map(int, table[::2]))) and len(ours) == 2
