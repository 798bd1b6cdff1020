"""Layouts, histories and damage, in files built by hand so that the right answer is known."""
import gzip
import os
import resource
import struct
from pathlib import Path

import pytest

import synthetic as s
import workloads
from harness import SONDE, perf, run, sonde
from reports import addresses, report_json, sample_records, shares

pytestmark = pytest.mark.address_sanitizer
BASE = 0x550000000000


@pytest.fixture
def truth():
    program = workloads.build("truth.c")
    return program, {name: BASE + address + 1 for name, address in addresses(program).items()}


def split_file(truth, **layout):
    program, at = truth
    file = s.File(**layout)
    file.text_feature(s.HOSTNAME, b"elsewhere")
    file.comm(b"truth")
    file.mmap(program, BASE, 0x10000)
    for name, period in (("heavy", 200), ("medium", 300), ("heavy", 400), ("light", 100)):
        file.sample(at[name], [at["main"]], period=period, tid=8, cpu=3)
    return file


@pytest.mark.parametrize("layout", [
    {}, {"order": ">"}, {"attr_size": 72}, {"attr_size": 160},
    {"order": ">", "events": 2, "fields": s.IP | s.TID | s.TIME | s.ID | s.CPU | s.PERIOD}])
def test_samples_are_weighted_by_period_in_any_layout(truth, layout):
    split_file(truth, **layout).write()
    assert shares("--no-children") == {"heavy": 60, "medium": 30, "light": 10}
    assert sonde("script", "-F", "pid,tid").stdout.split() == ["7/8"] * 4
    assert report_json()["header"]["hostname"] == "elsewhere"
    sonde("repair", "-o", "native.data")
    assert "60.00%" in perf("report", "--stdio", "-i", "native.data").stdout


def test_nuttx_layout_with_elf(truth):
    program, at = truth
    file = s.File(fields=s.ID | s.IP | s.TID | s.CALLCHAIN)
    for name in ["heavy"] * 3 + ["light"]:
        file.sample(at[name] - BASE, [at["main"] - BASE], misc=0)
    file.write()
    assert shares("--elf", program, column="children_percent") == {"main": 100, "heavy": 75, "light": 25}
    assert "warning" not in sonde("report", "--elf", program).stderr
    assert "no mapping" in sonde("report").stderr


def test_recursion_counts_once(truth):
    program, at = truth
    file = s.File()
    file.mmap(program, BASE, 0x10000)
    file.sample(at["leaf"], [at["descend"]] * 5 + [at["main"]])
    file.sample(at["descend"], [at["descend"], at["main"]])
    file.write()
    assert shares(column="children_percent") == {"main": 100, "descend": 100, "leaf": 50}


def test_fork_exec_renames_and_replaced_maps():
    file = s.File(fields=s.IP | s.TID | s.TIME)
    file.comm(b"parent")
    file.mmap(b"/a", 0x1000, 0x3000)
    file.fork(8)
    file.mmap(b"/b", 0x2000, 0x1000)
    for address in (0x1800, 0x2800, 0x3800):
        file.sample(address)
    file.sample(0x2800, pid=8)
    file.comm(b"child", pid=8, exec=True)
    file.mmap(b"/c", 0x1000, 0x3000, pid=8)
    file.sample(0x2800, pid=8)
    file.comm(b"renamed")
    file.sample(0x2800)
    file.records.reverse()
    file.write()
    assert [line.split()[::2] for line in sonde("script", "-F", "comm,ip,dso").stdout.splitlines()] == [
        ["parent", "(/a)"], ["parent", "(/b)"], ["parent", "(/a)"], ["parent", "(/a)"], ["child", "(/c)"],
        ["renamed", "(/b)"]]


def test_group_reads_weigh_each_member_by_its_own_counter():
    file = s.File(fields=s.IP | s.TID | s.ID | s.READ, events=2, read_format=4 | 8 | 16)
    file.sample(1, read=(2, 100, 1, 0, 10, 2, 0))
    file.sample(2, read=(2, 400, 1, 0, 50, 2, 0))
    file.write()
    periods = [[row["self_period"] for row in event["rows"]] for event in report_json()["events"]]
    assert periods == [[300, 100], [40, 10]]


def test_branches_and_weights_are_printed():
    file = s.File(fields=s.IP | s.BRANCHES | s.WEIGHT)
    file.sample(1, tail=file.pack("5Q", 1, 0x10, 0x20, 2 | 7 << 4, 99))
    file.write()
    assert sonde("script", "-F", "weight,brstack").stdout.split() == ["99", "0x10/0x20/P/-/-/7/"]


def test_kernel_and_module_symbols_follow_a_moved_kernel():
    text, module = 0xffffffff81000000, 0xffffffffc0000000
    file = s.File(fields=s.IP | s.TID | s.TIME)
    file.mmap(b"[kernel.kallsyms]_text", text, 0x100000, text, kernel=True)
    file.mmap(b"/lib/modules/x/dm-mod.ko.xz", module, 0x1000, kernel=True)
    file.sample(text + 0x110, misc=1)
    file.sample(module + 0x10, misc=1)
    file.write()
    Path("kallsyms").write_text(f"{text + 0x200000:x} T _text\n{text + 0x200100:x} t schedule\n"
                                f"{module:x} t dm_map\t[dm_mod]\n")
    assert shares("--kallsyms", "kallsyms") == {"schedule": 50, "dm_map": 50}
    assert shares("--kallsyms", "kallsyms", key="dso") == {"[kernel.kallsyms]": 50, "[dm_mod]": 50}


def test_names_stay_text():
    file = s.File()
    file.comm(b"\033]0;x\a\xff\n\"")
    file.mmap(b"/\033[2J", 0x1000, 0x1000)
    file.sample(0x1000)
    file.write()
    for command in (["report"], ["script", "--show-mmap-events", "--show-task-events"], ["report", "--json"]):
        done = sonde(*command, text=False)
        assert not set(done.stdout + done.stderr) & set(b"\033\a\xff")
    assert list(shares(key="comm")) == ["\033]0;x\a\\xff\n\""]


def test_a_file_over_4_gib(truth):
    file = split_file(truth)
    hole = 5 << 30
    before = b"".join(file.records[:3]) + file.pack("IHHQ", 71, 0, 48, hole) + bytes(32)
    after = b"".join(file.records[3:])
    with open("perf.data", "wb") as out:
        out.write(file.header(len(before) + hole + len(after)) + before)
        out.seek(hole, os.SEEK_CUR)
        out.write(after)
        out.write(file.feature_sections(out.tell()))
    assert shares("--no-children") == {"heavy": 60, "medium": 30, "light": 10}
    assert report_json()["header"]["hostname"] == "elsewhere"


@pytest.mark.parametrize("tool", ["gzip", "zstd", "cat"])
def test_compressed_files_and_pipes_open_as_they_are(truth, tool):
    packed = run(tool, input=Path(split_file(truth).write()).read_bytes(), text=False).stdout
    Path("packed").write_bytes(packed)
    assert shares("-i", "packed")["heavy"] == 60
    assert b"60.00%" in sonde("report", "-i", "-", input=packed, text=False).stdout


@pytest.mark.parametrize("content, looks_like", [
    (b"", "is empty"), (b"\177ELF" + bytes(99), "an ELF program"), (b"hello\n" * 9, "looks like text"),
    (b"# tracer: nop\n", "ftrace text"), (b"\x17\x08\x44tracing6\0", "trace-cmd"), (b"PK\3\4....", "zip"),
    (gzip.compress(b"<html>", mtime=0), "HTML"), (bytes(500), "zeros"), (b"PERFILE2", "ends at byte 8")])
def test_other_files_are_described(content, looks_like):
    Path("perf.data").write_bytes(content)
    error = sonde("report", status=1).stderr
    assert looks_like in error and "hint: " in error


def test_a_cut_file_gives_every_whole_record(truth):
    file = split_file(truth)
    whole = Path(file.write()).read_bytes()
    end_of_second_sample = len(file.header(0)) + sum(map(len, file.records[:4]))
    for size, samples in ((end_of_second_sample - 1, 1), (end_of_second_sample, 2), (len(whole) - 1, 4)):
        Path("cut.data").write_bytes(whole[:size])
        done = sonde("report", "--stats", "-i", "cut.data")
        assert sample_records(done.stdout) == samples and "warning: cut.data is cut short" in done.stderr
        sonde("repair", "-i", "cut.data", "-o", "fixed.data")
        assert perf("script", "-i", "fixed.data", "-G").stdout.count("truth)") == samples
    Path("cut.data").write_bytes(whole[:len(file.header(0)) + 4])
    assert "no whole sample" in sonde("report", "-i", "cut.data", status=1).stderr
    assert "input too" in sonde("repair", "-i", "perf.data", "-o", "./perf.data", status=2).stderr
    assert Path("perf.data").read_bytes() == whole


def refused(path):
    def cap():
        # Those builds reserve far more, and are not optimised: the compression bomb takes 60 times as long.
        if not {"address", "emulated"} & set(SONDE.parts):
            resource.setrlimit(resource.RLIMIT_CPU, (20, 20))
            resource.setrlimit(resource.RLIMIT_AS, (512 << 20, 512 << 20))
    return sonde("report", "-i", path, status=None, preexec_fn=cap)


@pytest.mark.parametrize("offset, value, message", [
    (32, 2**60, "events at offset 24 is past the limit of 65,536"), (16, 0, "describes no events"),
    (24, 2**63, "list of events"), (248, 2**62, "event ids at offset 112 is past the limit"),
    (40, 2**64 - 1, "header")])
def test_sizes_in_the_header_are_not_trusted(truth, offset, value, message):
    content = bytearray(Path(split_file(truth).write()).read_bytes())
    struct.pack_into("<Q", content, offset, value)
    Path("bad.data").write_bytes(content)
    done = refused("bad.data")
    assert done.returncode == 1 and message in done.stderr


def test_absurd_records_are_counted_and_skipped(truth):
    file = split_file(truth)
    file.add(9, file.pack("5Q", 1, 7, file.time, 1, 2**61))
    file.add(500, bytes(8))
    file.features[s.CPU_COUNT] = file.pack("II", 2**31, 2**31)
    done = refused(file.write())
    assert done.returncode == 0 and "60.00%" in done.stdout
    for message in ("1 malformed records", "1 records and 0 features of unknown", "CPUs past the limit of 65,536"):
        assert message in done.stderr


def test_a_compression_bomb_is_refused():
    file = s.File()
    bomb = run("zstd", "-9", input=file.pack("IHH", 68, 0, 8) * (30 << 20), text=False).stdout
    file.add(81, bomb)
    done = refused(file.write())
    assert done.returncode == 1 and "past the limit of 4096 times" in done.stderr and "offset" in done.stderr
