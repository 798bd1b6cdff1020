"""sonde probe, as far as it goes without changing the kernel: definitions against perf's and gdb's, and listings."""
import json
import os
import re
import shutil
from pathlib import Path

import pytest

import workloads
from harness import needs_root, run, sonde
from probes import probed

SOURCE = workloads.ROOT / "tests" / "workloads" / "probed.c"
LOOP_LINE = 1 + next(number for number, text in enumerate(SOURCE.read_text().splitlines()) if "the loop" in text)


def definitions(program, probe, *options):
    return sorted(sonde("probe", "-x", program, *options, "-D", probe).stdout.splitlines())


def offsets(program, probe):
    return sorted(int(line.split()[1].rsplit(":", 1)[1], 16) for line in definitions(program, probe))


def perf_probe(*arguments):
    return run("unshare", "-m", "perf", "probe", *arguments).stdout


@needs_root
@pytest.mark.parametrize("level", ["-O0", "-O2"])
def test_definitions_are_perfs(level):
    wanted = ["place $params", "place%return $retval", "twice value", "*_user", "mine:named=many g h i",
              "place order->number order->amounts[1] order->owner->name:string note:string change:x note[1]",
              "place order->heir.id order->label:string", "tick %di second=+8(%si):u32", "place@probed.c change"]
    program = probed(level)
    theirs = perf_probe("-x", program, *(word for probe in wanted for word in ("-D", probe)))
    ours = sonde("probe", "-x", program, *(word for probe in wanted for word in ("-D", probe))).stdout
    assert sorted(ours.splitlines()) == sorted(line for line in theirs.splitlines() if re.match("[pr]:", line))
    assert len(ours.splitlines()) == len(wanted) + 2


@needs_root
def test_variables_are_listed_as_by_perf():
    arguments = ("-x", probed(), "-V", "place", "-V", "many")
    assert sonde("probe", *arguments).stdout == perf_probe(*arguments)


@pytest.mark.parametrize("compiler, flags", [("gcc", ["-O0"]), ("gcc", ["-O0", "-gdwarf-3"]), ("clang", ["-O0"])])
def test_lines_and_prologues_are_where_gdb_breaks(compiler, flags):
    program = probed(*flags, compiler=compiler)
    points = {f"probed.c:{LOOP_LINE}": f"probed.c:{LOOP_LINE}", "place:3": f"probed.c:{LOOP_LINE}",
              "place;sum+=*": f"probed.c:{LOOP_LINE}", "place note": "place"}
    breaks = run("gdb", "-nx", "-batch", *(word for place in points.values() for word in ("-ex", f"break {place}")),
                 program).stdout
    theirs = [[int(address, 16)] for address in re.findall(r"Breakpoint \d+ at (\w+)", breaks)]
    assert [offsets(program, point) for point in points] == theirs


def test_bit_fields_are_the_same_in_old_dwarf():
    for flags in (["-O2"], ["-O2", "-gdwarf-3"]):
        assert definitions(probed(*flags), "place order->size")[0].endswith(" size=+4(%di):b5@1/32")


def test_a_separate_debug_file_gives_the_same():
    shutil.copy(probed(), "probed")
    expected = definitions("probed", "twice value") + definitions("probed", "work")
    run("objcopy", "--only-keep-debug", "--compress-debug-sections", "probed", "probed.debug")
    run("objcopy", "--strip-all", "--add-gnu-debuglink=probed.debug", "probed")
    assert definitions("probed", "twice value") + definitions("probed", "work") == expected
    os.remove("probed.debug")
    assert "it is stripped" in sonde("probe", "-x", "probed", "-D", "work", status=1).stderr


def test_dwarf_that_dwz_has_shared_out():
    for name in ("probed", "twin"):
        shutil.copy(probed(), name)
    wanted = "place order->owner->name:string"
    expected = definitions("probed", wanted) + definitions("probed", "twice@probed.c value")
    run("dwz", "-m", "common.debug", "probed", "twin")
    assert definitions("probed", wanted) + definitions("probed", "twice@probed.c value") == expected
    os.remove("common.debug")
    assert "cannot find common.debug" in sonde("probe", "-x", "probed", "-D", wanted, status=1).stderr
    assert "inlined copies cannot be found" in sonde("probe", "-x", "probed", "-D", "place").stderr


def test_a_library_by_name_with_its_debug_package():
    assert re.fullmatch(r"p:probe_libc/fopen \S+/libc.so.6:0x\w+ filename_string=\+0\(%di\):string",
                        definitions("libc", "fopen filename:string")[0])
    assert "one of several functions" in sonde("probe", "-x", "libc", "-D", "strlen", status=1).stderr


def test_a_marker_has_its_semaphore():
    notes = run("readelf", "-n", probed()).stdout
    place, semaphore = re.search(r"Name: tick\n.*Location: (\w+),.*Semaphore: (\w+)", notes).groups()
    address, offset = re.search(r"\.probes +PROGBITS +(\w+) +(\w+)", run("readelf", "-SW", probed()).stdout).groups()
    in_file = int(semaphore, 16) - int(address, 16) + int(offset, 16)
    assert definitions(probed(), "%sdt_shop:tick") == [
        f"p:sdt_shop/tick {probed()}:{int(place, 16):#x}({in_file:#x}) arg1=%di:s64"]
    listed = json.loads(sonde("list", "--json", f"usdt:{probed()}").stdout)
    assert {entry["EventName"].split(":", 2)[2]: entry["BriefDescription"] for entry in listed} == {
        "shop:sale": "arg1:u64 arg2:s8 arg3:s16 arg4:s32 arg5:s32", "shop:tick": "arg1:s64"}


def test_a_kernel_that_is_not_running():
    assert sonde("probe", "-k", probed(), "-D", "twice value total").stdout.splitlines() == [
        f"p:probe/twice {user}+0 value=%di:s64 total=@total+0:s32" for user in ("first_user", "second_user")]
    assert "not the kernel that is running" in sonde("probe", "-n", "-k", probed(), "twice", status=1).stderr


def test_functions_and_lines():
    program = probed("-O0")
    assert sonde("probe", "-x", program, "-F", "*_user & !second*").stdout == "first_user\n"
    assert json.loads(sonde("probe", "-x", program, "--json", "-F", "--filter", "tick|many").stdout) == ["many", "tick"]
    shown = sonde("probe", "-x", program, "-L", "place").stdout.splitlines()
    assert shown[0] == f"<place@{SOURCE}:0>" and shown[-1] == "      7  }"
    assert shown[4] == "      3      sum += order->amounts[index];  // the loop"
    listed = json.loads(sonde("probe", "-x", program, "--json", "-L", f"probed.c:{LOOP_LINE}+2").stdout)
    assert {line["number"]: line["has_code"] for line in listed["lines"]} == {LOOP_LINE: True, LOOP_LINE + 1: False}
    inner = json.loads(sonde("probe", "-x", program, "--json", "-V", "place:3").stdout)
    assert {"name": "index", "type": "int"} in inner[0]["variables"]


def test_moved_sources_with_windows_line_ends():
    Path("moved").mkdir()
    Path("moved/probed.c").write_bytes(b"\xef\xbb\xbf" + SOURCE.read_bytes().replace(b"\n", b"\r\n"))
    arguments = ("probe", "-x", probed(), "-L", "place")
    assert sonde(*arguments, "-s", "moved").stdout == sonde(*arguments).stdout
    assert "with -s" in sonde(*arguments, "-s", "nowhere", status=1).stderr


@pytest.mark.parametrize("probe, status, words", [
    ("plaec", 1, "did you mean 'place'"), ("place ordr", 1, "did you mean 'order'"),
    ("place order->nothing", 1, "struct order has no member 'nothing'"), ("place order.number", 1, "write '->'"),
    ("place order->heir", 1, "a whole struct owner"), ("place change:string", 1, "is no string"),
    ("place change:s9", 2, "no type 's9'"), ("place $retval", 2, "add %return"), ("place sum", 1, "nowhere"),
    ("place%return order", 1, "gone when the function returns"), ("twice%return", 1, "always inlined"),
    ("twice arg1", 1, "by its number"), ("tick+1", 1, "midst of an instruction"), ("tick+5000", 1, "past the end"),
    ("place:4", 1, "no code for a line 4"), ("place:1%return", 2, "exclude each other"),
    ("pthread_create", 1, "takes it from a library"), ("%sdt_shop:sail", 1, "did you mean 'shop:sale'")])
def test_mistakes_are_explained(probe, status, words):
    done = sonde("probe", "-x", probed(), "-D", probe, status=status)
    assert words in done.stderr and not done.stdout
