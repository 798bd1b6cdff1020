"""Public recordings from perf 3.2 to today, and from simpleperf."""
import pytest

from harness import CORPUS, manifest, needs_corpus, perf, sonde
from reports import assert_same_shares, sample_records, shares, tables

pytestmark = needs_corpus
FILES = CORPUS / "perfdata"
BY_OBJECT = ("report", "--stdio", "--sort", "dso", "--no-children", "-g", "none", "--no-group", "--no-branch-stack")


@pytest.mark.address_sanitizer
@pytest.mark.parametrize("path, samples", manifest("perfdata"))
def test_every_file_opens(path, samples):
    stats = sonde("report", "--stats", "-i", path)
    assert sample_records(stats.stdout) == samples
    assert "damaged" not in stats.stderr and "malformed" not in stats.stderr and "cut short" not in stats.stderr
    assert bool(tables(sonde("report", "--stdio", "-i", path).stdout)) == (samples > 0)
    # A sample that reads a group is printed once per counter.
    by_event = stats.stdout.rpartition("%)\n")[2]
    printed = sonde("script", "-i", path).stdout
    expected = sum(sample_records(line) for line in by_event.splitlines())
    assert sonde("script", "-F", "period", "-i", path).stdout.count("\n") == expected >= samples
    assert printed.count("\n") >= expected


@pytest.mark.parametrize("path, samples", manifest("perfdata"))
def test_shares_by_object_are_perfs(path, samples):
    # Left to itself, perf applies this machine's kallsyms to other machines' kernels.
    theirs = perf(*BY_OBJECT, "--force", "--itrace=e", "--kallsyms", "/dev/null", "-i", path, status=None)
    if theirs.returncode != 0 or not tables(theirs.stdout):
        pytest.skip("perf cannot read it")
    assert_same_shares(sonde(*BY_OBJECT, "-i", path).stdout, theirs.stdout)


@pytest.mark.parametrize("name", [
    "lpd-sleep.compressed2.data", "lpd-fibo.compressed2.pipe.data", "lpd-sleep.data",
    "quipper-perf.data.piped.intel_pt-4.14", "simpleperf-perf_with_callchain_record.data"])
def test_repair_makes_them_readable_by_perf(name):
    sonde("repair", "-i", FILES / name, "-o", "fixed.data")
    expected = sample_records(sonde("report", "--stats", "-i", FILES / name).stdout)
    assert sample_records(perf("report", "--stats", "-i", "fixed.data").stdout) == expected > 0


@pytest.mark.parametrize("name, symbol", [("perf_with_symbols", "main"), ("perf_display_bitmaps", "longest_match"),
                                          ("perf_with_add_counter", "_dl_addr")])
def test_simpleperfs_own_symbols_are_used(name, symbol):
    assert shares("-i", FILES / f"simpleperf-{name}.data")[symbol] > 1


def test_aux_data_gets_a_note():
    assert "AUX data" in sonde("report", "-i", FILES / "quipper-perf.data.intel_pt-4.14").stderr
