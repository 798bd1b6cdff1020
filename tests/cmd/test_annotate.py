import os
import re
import shutil
from pathlib import Path

import pytest

import scene
import workloads
from harness import perf, run, sonde

SOURCE = workloads.ROOT / "tests" / "workloads" / "portable_loop.c"


def instructions(text):
    """{address: (percent, text)}"""
    rows = re.findall(r"^ *([\d.]+%)? +([0-9a-f]+):  (.*)$", text, re.M)
    return {int(address, 16): (percent, body) for percent, address, body in rows}


def objdump(program, symbol, tool="objdump"):
    text = run(tool, "--no-show-raw-insn", f"--disassemble={symbol}", program).stdout
    rows = re.findall(r"^ +([0-9a-f]+):\t(.*)$", text, re.M)
    return {int(address, 16): body for address, body in rows}


@pytest.mark.parametrize("prefix, call", [("", "call"), ("aarch64-linux-gnu-", "bl")])
def test_shares_fall_on_the_right_instructions_and_lines(prefix, call):
    program = workloads.build("portable_loop.c", "-O1", "-g", compiler=prefix + "gcc")
    expected = objdump(program, "accumulate", prefix + "objdump")
    first, site = min(expected), next(address for address, body in expected.items() if body.startswith(call))
    recording = scene.Scene(program).sample(30, "accumulate", offset=site - first).sample(60, "mix")
    recording.sample(5, "accumulate", period=2 * scene.MILLISECOND).save()
    text = sonde("annotate", "accumulate").stdout
    assert text.startswith("# accumulate in portable_loop: 35 samples, 40.00% of cpu-clock")
    listed = instructions(text)
    assert list(listed) == list(expected)
    assert {address: share for address, (share, _) in listed.items() if share} == {first: "25.00%", site: "75.00%"}
    assert re.fullmatch(rf"{call}q? +[0-9a-f]+ <mix>", listed[site][1])
    assert "75.00%  portable_loop.c:6  for (long i = 0; i < count; i++) sum += mix(values[i]);" in text


def test_a_real_recording_agrees_with_perf():
    perf("record", "-o", "perf.data", "-e", "cpu-clock", "--", workloads.build("truth.c"), "split", "0.5")
    theirs = re.findall(r"^ +([\d.]+) +: +([0-9a-f]+):", perf("annotate", "--stdio", "heavy").stdout, re.M)
    ours = instructions(sonde("annotate", "--stdio", "-s", "heavy").stdout)
    assert {address: float(percent.rstrip("%") or 0) for address, (percent, _) in ours.items()} == pytest.approx(
        {int(address, 16): float(percent) for percent, address in theirs}, abs=0.011)
    assert re.findall(r"^# (\w+) in truth", sonde("annotate", "--percent-limit=3").stdout, re.M) == [
        "heavy", "medium", "light"]


def test_missing_source_gives_instructions_and_says_where_it_looked():
    Path("built").mkdir()
    shutil.copy(SOURCE, "built")
    run("gcc", "-O1", "-g", "built/portable_loop.c", "-o", "program")
    scene.Scene(Path.cwd() / "program").sample(1, "mix").save()
    os.rename("built", "moved")
    text = sonde("annotate", "mix", "--source-dir", "wrong").stdout
    assert re.search(rf"no source for portable_loop.c: looked for .*wrong/portable_loop.c, {Path.cwd()}/built/", text)
    assert "portable_loop.c" not in text.split("Listing")[1] and instructions(text)
    assert "return value * 31" in sonde("annotate", "mix", "--source-dir", "moved").stdout
    os.utime("moved/portable_loop.c", (2**32, 2**32))
    assert "is newer than the program" in sonde("annotate", "mix", "--source-dir", "moved").stdout


def test_a_program_without_dwarf():
    scene.Scene(workloads.build("portable_loop.c", "-O1")).sample(3, "mix").save()
    text = sonde("annotate", "-n", "-M", "intel", "--asm-raw").stdout
    assert "build with -g" in text and re.search(r"100.00% +3 +[0-9a-f]+:  4889f8 +mov +rax, rdi", text)


def test_hostile_names_stay_text():
    text = sonde("annotate", *scene.hostile()).stdout
    assert "\x1b" not in text and all(f"# {name} in" in text for name in scene.HOSTILE_SHOWN)


@pytest.mark.parametrize("symbol, message", [
    ("haevy", "did you mean 'heavy'"), ("kernel_work", "--vmlinux"), ("compiled", "names but no code")])
def test_what_cannot_be_annotated_is_explained(symbol, message):
    assert message in sonde("annotate", *scene.standard(), symbol, status=1).stderr
