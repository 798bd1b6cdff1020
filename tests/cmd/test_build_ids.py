"""buildid-cache, buildid-list and inject, with stock perf as the other reader."""
import os
import platform
import re
import shutil
from pathlib import Path

import pytest

import synthetic
import workloads
from harness import perf, run, sonde
from recordings import samples, share
from reports import addresses


def build_id(path):
    return re.search(r"Build ID: (\w+)", run("readelf", "-n", path).stdout)[1]


def cached(tool=sonde, *options):
    return sorted(tuple(line.split()) for line in tool(*options, "buildid-cache", "-l").stdout.splitlines())


@pytest.fixture
def app(scratch):
    """A program, and a recording without build ids that has one sample of it and none of a second."""
    shutil.copy(workloads.build("truth.c"), "app")
    shutil.copy(workloads.build("inlined_loop.c"), "idle")
    file = synthetic.File(synthetic.IP | synthetic.TID | synthetic.TIME | synthetic.PERIOD)
    file.comm(b"app")
    file.mmap(scratch / "app", 0x400000, 0x100000)
    file.mmap(scratch / "idle", 0x800000, 0x100000)
    file.sample(0x400000 + addresses("app")["heavy"])
    file.write()
    return build_id("app"), str(scratch / "app")


def test_what_is_added_is_there_for_perf_until_it_is_removed(app):
    sonde("buildid-cache", "--add", "app,idle")
    assert app in cached() and cached() == cached(perf) and len(cached()) == 2
    sonde("buildid-cache", "--remove", "idle")
    assert cached() == cached(perf) == [app]
    sonde("buildid-cache", "--purge-all")
    assert cached() == cached(perf) == []


def test_purge_takes_every_build_of_a_path_even_from_perf(app):
    perf("buildid-cache", "--add", "app")
    os.replace("idle", "app")
    sonde("buildid-cache", "--update", "app")
    assert [path for _, path in cached()] == [app[1]] * 2
    sonde("buildid-cache", "--purge", "app")
    assert cached() == []


def test_pruning_leaves_what_perf_put_there(app):
    perf("buildid-cache", "--add", "app")
    sonde("buildid-cache", "--add", "idle")
    sonde("buildid-cache", "--prune")
    assert len(cached()) == 2
    sonde("buildid-cache", "--prune=1")
    assert cached() == [app]


def test_buildid_dir_is_another_cache(app):
    sonde("--buildid-dir", "other", "buildid-cache", "--add", "app")
    assert cached() == [] and cached(perf, "--buildid-dir", "other") == [app]


def test_a_file_that_cannot_be_cached_is_named():
    Path("notes").write_text("text\n" * 100)
    assert "notes" in sonde("buildid-cache", "--add", "notes", status=1).stderr
    assert "-l lists the cache" in sonde("buildid-cache", status=2).stderr


@pytest.mark.parametrize("option, names", [("-b", ["app"]), ("--buildid-all", ["app", "idle"])])
def test_injected_build_ids_are_listed_by_perf(app, option, names):
    sonde("inject", option, "-i", "perf.data", "-o", "out.data")
    for tool in (sonde, perf):
        assert sorted(tool("buildid-list", "-i", "out.data").stdout.splitlines()) == sorted(
            f"{build_id(name)} {Path(name).resolve()}" for name in names)
    assert samples("out.data", sonde) == samples("perf.data", sonde)
    assert [sample.stack for sample in samples("out.data")] == [["heavy"]]


def test_an_injected_recording_keeps_its_names_once_the_program_has_gone(app):
    piped = sonde("inject", "-b", input=Path("perf.data").read_bytes(), text=False).stdout
    Path("out.data").write_bytes(piped)
    sonde("buildid-cache", "--add", "app")
    assert sonde("buildid-cache", "--missing", "out.data").stdout == ""
    os.remove("app")
    assert [sample.stack for sample in samples("out.data", sonde)] == [["heavy"]]
    sonde("buildid-cache", "--purge-all")
    assert sonde("buildid-cache", "--missing", "out.data").stdout.split() == list(app)


def test_inject_never_writes_over_its_input(app):
    before = Path("perf.data").read_bytes()
    assert sonde("inject", "-b", "-i", "perf.data", "-o", "./perf.data", status=None).returncode != 0
    assert Path("perf.data").read_bytes() == before


@pytest.mark.skipif(platform.machine() != "x86_64", reason="the generated code is for x86-64")
def test_perf_names_generated_code_after_inject():
    done = sonde("record", "-e", "cpu-clock:u", "-k", "mono", workloads.build("little_jit.c", "-O2"), "jitdump",
                 "anonymous")
    dump = Path(done.stdout.strip())
    try:
        sonde("inject", "--jit", "-i", "perf.data", "-o", "out.data")
        before, after = (share(samples(name), lambda sample: sample.stack == ["generated"])
                         for name in ("perf.data", "out.data"))
        assert before == 0 and after > 0
        assert after == share(samples("perf.data", sonde), lambda sample: sample.stack == ["generated"])
    finally:
        for path in (dump, *dump.parent.glob(f"jitted-{dump.stem.removeprefix('jit-')}-*")):
            path.unlink()
