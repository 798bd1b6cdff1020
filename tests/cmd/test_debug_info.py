"""DWARF in every form that toolchains leave it in, and what is said where it cannot be read."""
import os
import re
import shutil
import struct
from pathlib import Path

import pytest

from harness import run, sonde
from places import functions, sample_at
from reports import report_json
from workloads import ROOT

# The first unit's code is in two sections and the second's in one, and the two kinds count their ranges differently.
UNITS = {"one": ROOT / "tests/workloads/inlined.cpp", "two": ROOT / "tests/workloads/scattered.cpp"}
SPLIT_4, SPLIT_5 = "-gdwarf-4 -gsplit-dwarf", "-gdwarf-5 -gsplit-dwarf"


def build(flags="-g", compiler="g++", link="-Wl,--build-id"):
    for unit, source in UNITS.items():
        run(compiler, "-O2", *flags.split(), "-c", source, "-o", f"{unit}.o")
    run(compiler, "one.o", "two.o", link, "-o", "app")
    own = {name: code for name, code in functions("app").items() if name != "_start"}
    sample_at("app", [address for code in own.values() for address in code], callers=[own["main"][1]])


def pack(packer):
    run(packer, "-e", "app", "-o", "app.dwp")
    for unit in UNITS:
        os.unlink(f"{unit}.dwo")


def calls(*options):
    return sonde("script", "--inline", "-F", "ip,sym,symoff,srcline", *options)


def calls_with_plain_dwarf(compiler="g++"):
    build("-g", compiler)
    return whole_calls()


def whole_calls(*options):
    done = calls(*options)
    assert "demo::mix" in done.stdout and "other::mix" in done.stdout and done.stderr == ""
    return done.stdout


def section_offset(path, name):
    return int(re.search(rf" {re.escape(name)} +\w+ +\w+ (\w+)", run("readelf", "-SW", path).stdout)[1], 16)


def overwrite(path, offset, data):
    with open(path, "r+b") as file:
        file.seek(offset)
        file.write(data)


def share_with_dwz(*options):
    shutil.copy("app", "twin")
    run("dwz", *options, "-m", "common.debug", "-M", Path("common.debug").resolve(), "app", "twin")


@pytest.mark.parametrize("compiler, flags, packer", [
    ("g++", SPLIT_4, None), ("g++", SPLIT_4, "dwp"), ("g++", SPLIT_4, "llvm-dwp"), ("g++", SPLIT_5, None),
    ("g++", SPLIT_5 + " -fdebug-types-section", None), ("g++", SPLIT_5 + " -gz", None),
    ("clang++", SPLIT_4, "llvm-dwp"), ("clang++", SPLIT_5, "llvm-dwp"), ("clang++", "-g -gsplit-dwarf=single", None),
    ("clang++", SPLIT_4 + " -fsplit-dwarf-inlining", "llvm-dwp")])
def test_split_dwarf_says_what_plain_dwarf_does(compiler, flags, packer):
    expected = calls_with_plain_dwarf(compiler)
    build(flags, compiler)
    if packer:
        pack(packer)
    assert whole_calls() == expected


@pytest.mark.parametrize("method", ["zlib", "zlib-gnu", "zstd"])
def test_compressed_sections_say_the_same(method):
    expected = calls_with_plain_dwarf()
    run("objcopy", "--only-keep-debug", f"--compress-debug-sections={method}", "app", "app.debug")
    run("objcopy", f"--compress-debug-sections={method}", "app")
    assert whole_calls() == expected
    run("objcopy", "--strip-all", "--add-gnu-debuglink=app.debug", "app")
    assert whole_calls() == expected


def test_a_compressed_package_serves_a_stripped_program():
    expected = calls_with_plain_dwarf()
    build(SPLIT_4)
    pack("dwp")
    run("objcopy", "--compress-debug-sections=zstd", "app.dwp")
    run("objcopy", "--only-keep-debug", "app", "app.debug")
    run("objcopy", "--strip-all", "--add-gnu-debuglink=app.debug", "app")
    os.renames("app.dwp", "elsewhere/app.dwp")
    assert "cannot find" in calls().stderr
    os.rename("elsewhere/app.dwp", "app.debug.dwp")
    assert whole_calls() == expected


def test_units_that_do_not_say_where_their_code_is_are_found():
    expected = calls_with_plain_dwarf()
    for unit, source in UNITS.items():
        text = run("g++", "-O2", "-g", "-dA", "-S", source, "-o", "-").stdout
        # In the abbreviation of the unit, the attributes with its range become ones that mean nothing.
        start = text.index("(TAG: DW_TAG_compile_unit)")
        end = text.index("(abbrev code)", start)
        hidden, count = re.subn(r"0x\w+\t# \(DW_AT_(ranges|high_pc)\)", "0x3ff0", text[start:end])
        assert count == 1
        run("g++", "-c", "-x", "assembler", "-", "-o", f"{unit}.o", input=text[:start] + hidden + text[end:])
    run("g++", "one.o", "two.o", "-o", "app")
    assert whole_calls() == expected


def test_dwz_files_are_found_and_missed():
    expected = calls_with_plain_dwarf()
    share_with_dwz()
    assert whole_calls() == expected
    os.unlink("common.debug")
    assert re.search(r"app: some inlined calls have no names: cannot find \S+common.debug.*\nhint:", calls().stderr)


def test_a_supplementary_file_gives_no_wrong_names():
    build()
    share_with_dwz("--dwarf-5")
    done = calls()
    assert "supplementary file" in done.stderr and "(inlined)" not in done.stdout and "inlined.cpp:8" in done.stdout


def test_missing_split_dwarf_is_reported_by_every_command_that_needs_it():
    build(SPLIT_4)
    os.unlink("two.dwo")
    message = "app: no inlined calls for 1 of its source files: cannot find two.dwo or app.dwp"
    for command in ("report --inline", "script --inline", "flamegraph --inline -o -", "archive",
                    "convert --inline --to folded", "convert --to pprof -o out.pb.gz"):
        assert message in sonde(*command.split()).stderr, command
    assert message in report_json("--inline")["warnings"][0]
    assert "demo::mix" in calls().stdout
    assert sonde("report").stderr == sonde("report", "--sort", "srcline").stderr == ""


def test_split_dwarf_of_another_build_is_refused():
    build(SPLIT_4 + " -Dmix=impostor")
    run("dwp", "-e", "app", "-o", "app.dwp")
    os.rename("one.dwo", "old.dwo")
    build(SPLIT_4)
    whole_calls()  # the .dwo files serve where the package does not
    os.rename("old.dwo", "one.dwo")
    done = calls()
    assert "app.dwp does not hold this build's one.dwo" in done.stderr and "impostor" not in done.stdout
    os.unlink("app.dwp")
    assert "one.dwo is damaged, or is of another build" in calls().stderr


@pytest.mark.parametrize("method, section, at, data, cause", [
    ("zstd", ".debug_info", 0, struct.pack("<I", 9), "section .debug_info .* method 9"),
    ("zstd", ".debug_line", 24, b"junk", "section .debug_line .* damaged"),
    ("zlib", ".debug_info", 8, struct.pack("<Q", 1 << 60), "expands past the limit"),
    ("none", ".debug_info", 4, b"\x63", "cannot read the DWARF of"),
    ("none", ".debug_line", 4, b"\x63", "cannot read the DWARF of")])
def test_damaged_dwarf_is_reported(method, section, at, data, cause):
    build()
    run("objcopy", f"--compress-debug-sections={method}", "app")
    overwrite("app", section_offset("app", section) + at, data)
    assert re.search(rf"app: .*source lines.*{cause}.*\nhint:", sonde("report", "--sort", "srcline").stderr)
    listing = sonde("annotate", "--stdio", "demo::work")
    assert re.search(cause, listing.stdout + listing.stderr)


def test_a_debug_file_that_is_cut_short_is_reported():
    build()
    identity = re.search(r"Build ID: (\w+)", run("readelf", "-n", "app").stdout)[1]
    run("objcopy", "--only-keep-debug", "app", "app.debug")
    run("strip", "app")
    os.truncate("app.debug", os.path.getsize("app.debug") // 2)
    os.renames("app.debug", f"root/usr/lib/debug/.build-id/{identity[:2]}/{identity[2:]}.debug")
    shutil.copy("app", "root")
    error = sonde("report", "--symfs", "root", "--sort", "srcline").stderr
    assert re.search(r"no symbols .* is cut short", error) and re.search(r"no source lines .* is cut short", error)


@pytest.mark.parametrize("link", ["-Wl,--build-id", "-Wl,--build-id=none"])
def test_a_debug_file_of_another_build_is_reported(link):
    build("-g -Dmix=impostor", link=link)
    run("objcopy", "--only-keep-debug", "app", "old.debug")
    build(link=link)
    run("objcopy", "--only-keep-debug", "app", "app.debug")
    run("objcopy", "--strip-debug", "--add-gnu-debuglink=app.debug", "app")
    os.utime("app", (0, 0))  # with no build id, it must be older than the recording
    whole_calls()
    os.rename("old.debug", "app.debug")
    done = calls()
    assert "app.debug is of another build" in done.stderr and "impostor" not in done.stdout


@pytest.mark.parametrize("kind, link", [("dwo", "sha1"), ("dwp", "sha1"), ("dwp", "none"), ("dwz", "sha1")])
def test_a_bundle_carries_the_files_that_its_dwarf_is_in(kind, link):
    os.mkdir("build")
    os.chdir("build")
    build("-g" if kind == "dwz" else SPLIT_4, link=f"-Wl,--build-id={link}")
    if kind == "dwp":
        pack("dwp")
    if kind == "dwz":
        share_with_dwz()
    expected = whole_calls()
    sonde("archive", "-o", "../bundle")
    os.chdir("..")
    shutil.rmtree("build")
    assert whole_calls("-i", "bundle") == expected


def test_a_bundle_leaves_out_the_units_that_were_not_sampled():
    build(SPLIT_5)
    sample_at("app", functions("app")["main"])
    sonde("archive", "-o", "bundle")
    assert run("tar", "--zstd", "-tf", "bundle").stdout.count("/dwo\n") == 1
