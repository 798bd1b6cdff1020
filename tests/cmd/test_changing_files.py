"""Recordings, programs and debug files that are overwritten while sonde has them mapped."""
import os
import shutil
import subprocess
from pathlib import Path

import pytest

import workloads
from harness import SONDE, run, sonde, wait_until
from recordings import background, let_run, recorder, samples, share

NAMED = workloads.ROOT / "tests" / "workloads" / "named.c"


def named(function, *flags):
    return workloads.build("named.c", "-O2", "-g", f"-DNAME={function}", *flags)


def interfere_with_script(change, *options):
    """Makes the change once `script` has begun to print, and while most of its work still lies ahead."""
    with background(SONDE, "script", *options, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as reader:
        start = reader.stdout.readline()
        change()
        text = start + reader.stdout.read()
        return reader.wait(), text, reader.stderr.read()


def record_much(program):
    sonde("record", "-N", "-e", "cpu-clock", "-F", "20000", "--call-graph", "fp", "--", program, "0.4")


@pytest.mark.parametrize("contents", [b"", b"\0", b"\x09\0\0\0\0\0\x08\0"], ids=["cut", "zeros", "other"])
def test_a_recording_that_changes_is_named(contents):
    record_much(named("work"))
    size = os.path.getsize("perf.data")
    status, _, said = interfere_with_script(lambda: Path("perf.data").write_bytes(contents * size))
    assert status == 1 and "perf.data was overwritten or cut short" in said


@pytest.mark.parametrize("other", ["/dev/null", "same size", "/bin/bash"])
def test_a_program_that_changes_is_named_and_lends_no_names(other):
    shutil.copy(named("work"), "app")
    record_much("./app")
    source = named("evil") if other == "same size" else other
    status, text, said = interfere_with_script(lambda: run("cp", source, "app"))
    assert status == 1 and "/app was overwritten or cut short" in said
    assert "evil" not in text


@pytest.mark.parametrize("changed", ["app.debug", "app.dwo"])
def test_a_debug_file_that_changes_is_named(changed):
    run("gcc", "-O2", "-g", "-gsplit-dwarf", "-DNAME=work", "-c", NAMED, "-o", "app.o")
    run("gcc", "app.o", "-o", "app")
    run("objcopy", "--only-keep-debug", "app", "app.debug")
    run("objcopy", "--strip-all", "--add-gnu-debuglink=app.debug", "app")
    record_much("./app")
    status, _, said = interfere_with_script(lambda: os.truncate(changed, 0), "--inline")
    assert status == 1 and f"/{changed} was overwritten or cut short" in said


@pytest.mark.parametrize("harmless", ["touch app perf.data", "cp /bin/bash new; mv new app", "rm app perf.data"])
def test_a_file_that_keeps_its_contents_is_read_to_the_end(harmless):
    shutil.copy(named("work"), "app")
    record_much("./app")
    whole = sonde("script").stdout
    assert interfere_with_script(lambda: run("sh", "-c", harmless))[:2] == (0, whole)


def test_a_recording_that_is_still_growing_is_read():
    with background(named("work"), "100") as target, recorder("-e", "cpu-clock", "-F", "20000", "-p", target.pid):
        wait_until(lambda: os.path.getsize("perf.data") > 200_000)
        status, text, _ = interfere_with_script(lambda: let_run(target.pid, 0.5))
    assert status == 0 and "work" in text


def test_the_recorder_goes_on_when_a_program_is_overwritten():
    shutil.copy(workloads.build("tangle.cpp", *workloads.PLAIN), "app")
    shutil.copy(named("afterwards"), "small")
    done = sonde("record", "-e", "cpu-clock", "-g", "--", "sh", "-c", "./app 0.6; cp small app; sleep 0.5; ./small 0.5")
    found = samples("perf.data", sonde)
    assert share([sample for sample in found if sample.comm == "small"],
                 lambda sample: sample.stack[:2] == ["afterwards", "main"]) > 90
    assert not any("afterwards" in sample.stack for sample in found if sample.comm != "small")
    assert "/app was overwritten" in done.stderr


def test_the_cache_never_takes_one_build_for_another():
    shutil.copy(named("first"), "app")
    sonde("record", "-e", "cpu-clock", "--", "sh", "-c", f"./app 0.5; cp {named('other')} app")
    shutil.copy(named("first"), "app")
    sonde("record", "-e", "cpu-clock", "--", "./app", "0.1")
    os.remove("app")
    assert "first" in sonde("report", "--stdio").stdout


@pytest.mark.parametrize("options", [(), ("-g",), ("--sort", "sym,srcline")])
def test_top_goes_on_and_names_each_build_rightly(options):
    for function in ("first", "other"):
        shutil.copy(named(function), function + ".build")
    steps = ("read line; cp first.build one; ./one 0.6; cp other.build one; sleep 0.4; : >one; sleep 0.4; "
             "cp first.build one; ./one 0.6; sleep 0.2")
    with background("sh", "-c", steps, stdin=subprocess.PIPE) as target, background(
            SONDE, "top", "--stdio", "-z", "-d", "0.2", "-e", "cpu-clock:u", *options, "-p", target.pid,
            stdout=subprocess.PIPE) as top:
        top.stdout.readline()
        target.communicate("\n")
        tables = top.stdout.read().split("# sonde top")
        assert top.wait() == 0
    assert "other" not in "".join(tables)
    assert "first" in "".join(tables[:len(tables) // 2]) and "first" in "".join(tables[-4:])
