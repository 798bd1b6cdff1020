"""Recordings with one sample at each of some addresses of a program, so that names can be checked exactly."""
import re
from pathlib import Path

import synthetic
from harness import run, sonde

LOADED_AT = 0x10000000


def code_segment(program):
    """Its file offset, address and size."""
    found = re.search(r"LOAD +(\w+) (\w+) \w+ (\w+) \w+ R E", run("readelf", "-lW", program).stdout)
    return [int(field, 16) for field in found.groups()]


def functions(program):
    """The addresses of each function that has a size, from binutils."""
    rows = re.findall(r"(?m)^(\w+) (\w+) [tTWi] (\S+)$", run("nm", "-S", "--defined-only", program).stdout)
    return {name: range(int(start, 16), int(start, 16) + int(size, 16)) for start, size, name in rows}


def sample_at(program, addresses, callers=()):
    offset, start, size = code_segment(program)
    file = synthetic.File()
    file.mmap(Path(program).resolve(), LOADED_AT + start, size, offset)
    for address in addresses:
        file.sample(LOADED_AT + address, [LOADED_AT + caller for caller in callers])
    file.write()


def names_at(program, addresses):
    sample_at(program, addresses)
    return [line.split(maxsplit=1)[1] for line in sonde("script", "-G", "-F", "ip,sym").stdout.splitlines()]
