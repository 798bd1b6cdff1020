"""Rows of options to run through both perf and sonde, and the recordings that they are run on."""
import difflib
import os
import pprint
import re
import shlex
import shutil
from pathlib import Path
from typing import Callable, NamedTuple

import pytest

import synthetic
import workloads
from harness import SONDE, run, sonde
from reports import addresses
from synthetic import ADDR, BRANCHES, CALLCHAIN, CPU, ID, IP, PERIOD, REGS, STACK, TID, TIME, WEIGHT

DATA_SOURCE, INTERRUPT_REGS, PHYSICAL, CGROUP, DATA_PAGE, CODE_PAGE = (1 << bit for bit in (15, 18, 19, 21, 22, 23))
USUAL = IP | TID | TIME | ID | CPU | PERIOD
KERNEL = 0xffffffff81000000
KALLSYMS = "".join(f"{KERNEL + 0x100 * index:x} T {name}\n"
                   for index, name in enumerate(["_text", "enter_kernel", "leave_kernel", "_etext"]))
AS_KERNEL = ("-O2", "-g", "-nostdlib", "-static", "-fno-pic", "-mcmodel=kernel",
             f"-Wl,-emain,-Ttext={KERNEL:#x},--defsym=_text={KERNEL:#x}")
SOURCES = workloads.ROOT / "tests" / "workloads"
EVENT_NAMES, SAMPLE_TIMES = 12, 21


def lines(text):
    """The lines without their padding, rulers and tips."""
    kept = (line for line in text.splitlines() if line.strip("# .") and not re.search("Tip:|Cannot load tips", line))
    return [" ".join(line.split()) for line in kept]


def matching(pattern):
    """A view of only those parts of a text that match."""
    return lambda text: re.findall(pattern, "\n".join(lines(text)), re.M)


class Row(NamedTuple):
    options: str
    beside: str = ""  # The options that both this run and the one without `options` get.
    view: Callable = lines  # What of the result is compared.
    inert: bool = False  # It asks for what happens anyway. Any other row has to change what is viewed.
    instead: str = ""  # What the run without `options` gets in their place.
    for_perf: str = ""  # How perf 6.1 spells `options`, where it has another way.
    marks: tuple = ()

    def words(self, options):
        return shlex.split(f"{self.beside} {options}")


def rows(*options, **common):
    return [Row(text, **common) for text in options]


def each(table):
    return pytest.mark.parametrize("row", [
        pytest.param(row, id=f"{row.options} [{row.beside}]".removesuffix(" []"), marks=row.marks) for row in table])


def link_as_perf(folder):
    link = Path(folder).resolve() / "stand-in" / "perf"
    link.parent.mkdir()
    link.symlink_to(SONDE.resolve())
    return link


def assert_same(ours, theirs):
    sides = (pprint.pformat(side, width=200).splitlines() for side in (theirs, ours))
    assert ours == theirs, "\n".join(difflib.unified_diff(*sides, "perf", "sonde", lineterm="", n=1))


def compare(row, observe, stand_in):
    """`observe` runs a tool with some words, and returns what the row's view takes."""
    ours = row.view(observe(stand_in, row.words(row.options)))
    assert_same(ours, row.view(observe("perf", row.words(row.for_perf or row.options))))
    plain = row.view(observe(stand_in, row.words(row.instead)))
    if row.inert:
        assert ours, "there is nothing to compare"
        assert_same(ours, plain)
    else:
        assert ours != plain, f"the options change nothing in {ours}"


def long_options(tool, command):
    """{each spelling of an option: its long name}, from the command's help."""
    done = run(tool, command, "-h", status=None)
    found = {}
    for short, name in re.findall(r"(?m)^ {2,8}(?:(-\w), )?(--[\w-]+)", done.stdout + done.stderr):
        found.update({name: name, short or name: name})
    return found


class Recording(synthetic.File):
    """Three threads in two processes, whose samples all have different periods, so that no two rows tie."""
    PROGRAMS = {"truth": 0x400000, "tangle": 0x800000, "inlined_loop": 0xc00000}

    def __init__(self, folder, fields, events=1):
        registers = 0xff0fff if fields & STACK else 0b100000011 if fields & REGS else 0
        super().__init__(USUAL | fields, events=events, registers=registers, read_format=4)
        self.text_feature(synthetic.HOSTNAME, b"made-up")
        self.text_feature(synthetic.ARCH, b"x86_64")
        self.features[synthetic.CPU_COUNT] = self.pack("II", 4, 4)
        self.places = {"nowhere": 0x1234, "enter_kernel": KERNEL + 0x100, "leave_kernel": KERNEL + 0x200}
        self.features[EVENT_NAMES] = self.pack("II", events, self.attr_size) + b"".join(
            self.attr(index) + self.pack("II", 1, 64) + name.ljust(64, b"\0") + self.pack("Q", index + 1)
            for index, name in enumerate([b"cpu-clock", b"task-clock"][:events]))
        self.comm(b"first", exec=True)
        for name, start in self.PROGRAMS.items():
            self.mmap(folder / name, start, 0x100000)
            self.places.update({f"{name}:{symbol}": start + at for symbol, at in addresses(folder / name).items()})
        self.add_with_trailer(7, self.pack("IIIIQ", 7, 7, 8, 7, self.time), 7)
        self.fork(20)
        self.comm(b"second", pid=20)
        if fields & CGROUP:
            for number, path in ((1, b"/front"), (2, b"/back")):
                self.add_with_trailer(19, self.pack("Q", number) + synthetic.padded(path + b"\0"), 7)

    def attr(self, index):
        attr = bytearray(super().attr(index))
        attr[72:80] = self.pack("Q", 8 if self.fields & BRANCHES else 0)
        attr[88:92] = self.pack("I", 64 if self.fields & STACK else 0)
        attr[96:104] = self.pack("Q", 0b1100 if self.fields & INTERRUPT_REGS else 0)
        return bytes(attr)

    def present(self, *candidates):
        # The base class leaves out the data address, which follows the time in a sample.
        if candidates[0][0] == IP:
            candidates = (*candidates[:3], (ADDR, "Q", 0x7000 + self.time % 0xfff), *candidates[3:])
        return super().present(*candidates)

    def place(self, name):
        name, _, offset = name.partition("+")
        return (self.places.get(name) or self.places[name if ":" in name else f"truth:{name}"]) + int(offset or 0)

    def take(self, stacks):
        first = self.time + 30_001_123
        for index, (stack, tid, period) in enumerate(stacks):
            ip, *callers = map(self.place, stack.split())
            self.time += 30_000_123
            branches = (self.place("burn+4"), ip, 1 + index % 2 | 16 * period, self.place("main+4"),
                        self.place("burn"), 2 | 16 * 3)
            registers = (*[0x7000] * 8, ip, *[0] * 11) if self.fields & STACK else (index, period, ip)
            tail = self.present(
                (BRANCHES, "7Q", 2, *branches), (REGS, f"{len(registers) + 1}Q", 2, *registers),
                (STACK, "10Q", 64, *[0] * 8, 64), (WEIGHT, "Q", 10 + index),
                (DATA_SOURCE, "Q", 0x68100142), (INTERRUPT_REGS, "3Q", 2, tid, index),
                (PHYSICAL, "Q", 0x5000 + index), (CGROUP, "Q", 1 + (tid == 20)), (DATA_PAGE, "Q", 2 << 20),
                (CODE_PAGE, "Q", 4096))
            self.sample(ip, callers, pid=7 if tid == 8 else tid, tid=tid, period=period, cpu=index % 3, tail=tail,
                        event=self.events - 1 if index % 4 == 1 else 0, misc=1 if ip >= KERNEL else 2)
        self.features[SAMPLE_TIMES] = self.pack("QQ", first, self.time)
        return self


STACKS = [
    ("heavy burn+9 main+9", 7, 9001), ("heavy medium+9 burn+9 main+9", 7, 4210), ("medium burn+9 main+9", 8, 3307),
    ("light nap+9 main+9", 20, 2503), ("heavy descend+9 main+9", 20, 1709), ("leaf descend+9 main+9", 8, 1301),
    ("light burn+9 main+9", 7, 811), ("inlined_loop:outer+8 main+9", 20, 613), ("medium nap+9 main+9", 7, 419),
    ("burn main+9", 7, 227), ("main", 8, 101), ("nap main+9", 20, 53), ("descend main+9", 7, 29),
    ("descend main+9", 20, 11),
]


def make_recordings(folder):
    for source in ("truth.c", "tangle.cpp", "inlined_loop.c"):
        shutil.copy(workloads.build(source), folder)

    (folder / "each.py").write_text("def process_event(event):\n"
                                    "    print(event['comm'], event['symbol'], event['sample']['period'])\n")
    (folder / "copy").mkdir()
    (folder / "copy" / "truth.c").write_text((SOURCES / "truth.c").read_text().replace("SPIN", "COPY"))

    def write(name, stacks=STACKS, fields=0, events=1):
        Recording(folder, fields, events).take(stacks).write(folder / name)

    write("flat")
    write("perf.data", STACKS[:2])
    write("stacks", fields=CALLCHAIN)
    write("two-events", events=2)
    write("cgroups", fields=CGROUP)
    write("branches", fields=BRANCHES)
    write("rich", fields=ADDR | REGS | WEIGHT | DATA_SOURCE | INTERRUPT_REGS | PHYSICAL | DATA_PAGE | CODE_PAGE)
    write("unresolved", [*STACKS, ("nowhere", 7, 5003)])
    mangled = min(name for name in addresses(folder / "tangle") if name.startswith("_ZN"))
    write("mangled", [*STACKS, (f"tangle:{mangled}", 7, 5003)])
    write("later", [(stack, tid, period * (index % 5 + 1) + 7 * index) for index, (stack, tid, period)
                    in enumerate([*STACKS[:5], *STACKS[6:], ("inlined_loop:main", 7, 350)])])
    write("last", STACKS[1:])
    write("inlined", [("inlined_loop:outer+8", 7, 900), *STACKS[2:4]], CALLCHAIN | REGS | STACK)
    # Two instructions of one function, whose shares by period are not their shares by count.
    write("spread", [("heavy", 7, 9001), ("heavy+3", 8, 1009), ("heavy+3", 7, 503), ("medium", 20, 307),
                     ("inlined_loop:outer", 7, 2003)])

    (folder / "kallsyms").write_text(KALLSYMS)
    # Compiled as C++, so that it has names to demangle.
    shutil.copy(workloads.build("portable_loop.c", *AS_KERNEL, compiler="g++"), folder / "image")
    for name, first, second in (("kernel", "enter_kernel", "leave_kernel"), ("in-image", "_Z3mixl", "_Z3mixl+4")):
        kernel = Recording(folder, 0)
        kernel.places["_Z3mixl"] = addresses(folder / "image")["_Z3mixl"]
        kernel.mmap(b"[kernel.kallsyms]_text", KERNEL, 0x300, KERNEL, pid=2**32 - 1, kernel=True)
        kernel.take([*STACKS, (first, 7, 5003), (second, 20, 3001)]).write(folder / name)

    # The first program is found only under --symfs, and the second either way.
    moved = Recording(folder, 0)
    moved.mmap(b"/truth", Recording.PROGRAMS["truth"], 0x100000)
    moved.take([*STACKS[:3], ("inlined_loop:outer", 7, 500)]).write(folder / "moved")
    mirror = folder / "root" / folder.relative_to("/")
    mirror.mkdir(parents=True)
    shutil.copy(folder / "inlined_loop", mirror)
    shutil.copy(folder / "truth", folder / "root")

    counted = Recording(folder, 0).take(STACKS)
    for pid, tid, count in ((7, 7, 1500), (7, 8, 270), (20, 20, 33)):
        counted.add_with_trailer(8, counted.pack("IIQQ", pid, tid, count, 1), pid, misc=0)
    counted.write(folder / "counted")

    sideband = Recording(folder, 0).take(STACKS[:2])
    sideband.add_with_trailer(14, b"", 7, misc=1 << 13)
    sideband.add_with_trailer(14, b"", 7, misc=0)
    sideband.add_with_trailer(2, sideband.pack("QQ", 1, 12), 7, misc=0)
    sideband.add_with_trailer(16, sideband.pack("IIQ14Q", 7, 7, 7, *range(1, 15)), 7, misc=0)
    sideband.add_with_trailer(17, sideband.pack("QIHH", KERNEL, 64, 1, 0) + synthetic.padded(b"bpf_prog_one\0"), 7, 0)
    sideband.add_with_trailer(18, sideband.pack("HHI", 2, 0, 5) + bytes(8), 7, misc=0)
    sideband.add_with_trailer(4, sideband.pack("IIIIQ", 20, 7, 20, 7, sideband.time), 20, misc=0)
    sideband.write(folder / "sideband")

    shuffled = Recording(folder, 0).take(STACKS)
    shuffled.records[-3:] = reversed(shuffled.records[-3:])
    shuffled.write(folder / "shuffled")

    sonde("inject", "--buildid-all", "-i", folder / "flat", "-o", folder / "identified", env={"HOME": str(folder)})
    if os.geteuid() == 0:
        sonde("record", "-N", "-e", "sched:sched_process_exec,syscalls:sys_enter_exit_group", "-o",
              folder / "tracepoints", "true")
