"""scripts/compare-release sees what changes, and passes over numbering. Here one build plays both parts."""
import gzip
from pathlib import Path

import pytest

import decoders
from harness import SONDE, run, sonde
from workloads import ROOT


@pytest.fixture(scope="module")
def compare(tmp_path_factory):
    recordings = tmp_path_factory.mktemp("recordings")

    def with_changed_build(script, pattern, status):
        Path("changed").write_text(f'#!/bin/sh\nsonde="{SONDE}"\n'
                                   f'[ "$1" = --version ] && exec "$sonde" "$1"\n{script}\n')
        Path("changed").chmod(0o755)
        return run(ROOT / "scripts" / "compare-release", "--release", SONDE, "--sonde", "changed", "--recordings",
                   recordings, "^fixture-bundle", pattern, status=status).stdout
    return with_changed_build


def test_equal_builds_do_not_differ(compare):
    assert "0 of 4 comparisons differ" in compare('exec "$sonde" "$@"', ": report (?!--json)|: report$", 0)


@pytest.mark.parametrize("script, words", [
    ('"$sonde" "$@"; exit 3', "exit status: 0 in the release, 3 now"),
    ('"$sonde" "$@"; echo hello >&2', "+hello"),
    ('"$sonde" "$@" | sed s/heavy/other/', "+bare;_start;other"),
    ('"$sonde" "$@"; touch litter', "litter"),
])
def test_each_kind_of_change_is_shown(compare, script, words):
    assert words in compare(script, "--to folded$", 1)


def test_a_lost_frame_shows_in_every_format(compare):
    text = compare('exec "$sonde" "$@" --max-stack 1', "--to (pprof|speedscope|firefox)|flamegraph", 1)
    assert "5 of 5 comparisons differ" in text and "cannot be decoded" not in text


@pytest.mark.parametrize("command, decoder", [
    ("convert --to pprof", lambda data: decoders.pprof(gzip.decompress(data))), ("flamegraph", decoders.flame_page)])
def test_numbering_is_passed_over_and_weights_are_not(command, decoder):
    def output(folded):
        return sonde(*command.split(), "-i", "-", "-o", "-", input=folded, text=False).stdout
    first, renumbered, heavier = map(output, (b"a;b 1\nc;d 2\n", b"c;d 2\na;b 1\n", b"a;b 1\nc;d 3\n"))
    assert first != renumbered and decoder(first) == decoder(renumbered) != decoder(heavier)
