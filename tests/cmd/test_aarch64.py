"""AArch64 stacks unwind on any machine: a cross-compiled program gives its own registers and stack under QEMU."""
import re
import struct

import pytest

import synthetic as s
import workloads
from harness import run, sonde
from reports import report_json

CROSS = "aarch64-linux-gnu-gcc"


@pytest.mark.parametrize("flags", [
    ["-fomit-frame-pointer"], ["-fno-omit-frame-pointer", "-mbranch-protection=pac-ret"],
    ["-fomit-frame-pointer", "-g", "-fno-asynchronous-unwind-tables", "-fno-unwind-tables"]])
def test_a_stack_unwinds_through_a_signal_frame(flags):
    program = workloads.build("snapshot_aarch64.c", "-O2", "-static", *flags, compiler=CROSS)
    snapshot = run("qemu-aarch64", program, text=False).stdout
    registers, stack = snapshot[:33 * 8], snapshot[33 * 8:]
    file = s.File(fields=s.IP | s.TID | s.TIME | s.CALLCHAIN | s.REGS | s.STACK, registers=2**33 - 1)
    file.text_feature(s.ARCH, b"aarch64")
    file.mmap(program, 0x400000, 0x100000)
    size = file.pack("Q", len(stack))
    file.sample(struct.unpack("<33Q", registers)[32], tail=file.pack("Q", 2) + registers + size + stack + size)
    file.write()
    names = sonde("script", "-F", "ip,sym").stdout.split()[1::2]
    assert names[:7] == ["capture", "handler", "trampoline", "syscall", "inner", "outer", "main"]
    assert names[-1] == "_start" and report_json()["stacks"]["whole"] == 1


@pytest.mark.parametrize("tools, flags", [
    ("aarch64-linux-gnu-", []), ("", []), ("", ["-fuse-ld=lld"]), ("", ["-fcf-protection", "-Wl,-z,ibtplt"])])
def test_plt_stubs_have_objdumps_names(tools, flags):
    library = workloads.build("snapshot_aarch64.c", "-O2", "-shared", "-fPIC", *flags, compiler=tools + "gcc")
    listing = run(tools + "objdump", "-d", library).stdout
    stubs = {name: int(address, 16) for address, name in re.findall(r"(?m)^(\w+) <(\w+@plt)>:", listing)}
    file = s.File(fields=s.IP | s.TID | s.TIME)
    for offset, address, size in re.findall(r"LOAD +(\w+) (\w+) \w+ (\w+)", run("readelf", "-lW", library).stdout):
        file.mmap(library, 0x10000000 + int(address, 16), int(size, 16), int(offset, 16))
    for address in stubs.values():
        file.sample(0x10000000 + address + 4)
    file.write()
    assert sonde("script", "-F", "ip,sym").stdout.split()[1::2] == list(stubs) and "getpid@plt" in stubs
