"""Writes perf.data by hand, for layouts that no recorder on this machine produces."""
import struct
from pathlib import Path
from typing import Any, Optional, Sequence, Union

IP, TID, TIME, ADDR, READ, CALLCHAIN, ID, CPU, PERIOD, STREAM_ID, RAW, BRANCHES, REGS, STACK, WEIGHT = (
    1 << bit for bit in range(15))
KERNEL_CONTEXT, USER_CONTEXT = 2**64 - 128, 2**64 - 512
HOSTNAME, ARCH, CPU_COUNT = 3, 6, 7
SAMPLE_ID_ALL = 18


def padded(data: bytes, alignment: int = 8) -> bytes:
    return data + bytes(-len(data) % alignment)


class File:
    """Records are added in order. Every event has the same fields, and event N has the id N + 1."""

    def __init__(self, fields: int = IP | TID | TIME | PERIOD | CALLCHAIN, order: str = "<", events: int = 1,
                 read_format: int = 0, registers: int = 0, attr_size: int = 128) -> None:
        self.fields, self.order, self.events, self.attr_size = fields, order, events, attr_size
        self.read_format, self.registers = read_format, registers
        self.records: list[bytes] = []
        self.features: dict[int, bytes] = {}
        self.time = 10**9

    def pack(self, layout: str, *values: int) -> bytes:
        return struct.pack(self.order + layout, *values)

    def attr(self, index: int) -> bytes:
        flag = SAMPLE_ID_ALL if self.order == "<" else 63 - SAMPLE_ID_ALL
        start = self.pack("IIQQQQQ", 1, self.attr_size, index, 1000, self.fields, self.read_format,
                          bool(self.fields & TIME) << flag)
        return (start.ljust(80, b"\0") + self.pack("Q", self.registers)).ljust(self.attr_size, b"\0")[:self.attr_size]

    def add(self, kind: int, body: bytes = b"", misc: int = 2) -> None:
        self.records.append(self.pack("IHH", kind, misc, 8 + len(body)) + body)

    def present(self, *candidates: tuple[Any, ...]) -> bytes:
        return b"".join(self.pack(layout, *values) for field, layout, *values in candidates if self.fields & field)

    def add_with_trailer(self, kind: int, body: bytes, pid: int, misc: int = 2) -> None:
        self.time += 1000
        trailer = self.present((TID, "II", pid, pid), (TIME, "Q", self.time), (ID, "Q", 1), (CPU, "II", 0, 0))
        self.add(kind, body + (trailer if self.fields & TIME else b""), misc)

    def comm(self, name: bytes, pid: int = 7, exec: bool = False) -> None:
        self.add_with_trailer(3, self.pack("II", pid, pid) + padded(name + b"\0"), pid, 2 | exec << 13)

    def mmap(self, path: Union[bytes, Path], start: int, size: int, offset: int = 0, pid: int = 7,
             kernel: bool = False) -> None:
        body = self.pack("IIQQQ", pid, pid, start, size, offset) + padded(bytes(path) + b"\0")
        self.add_with_trailer(1, body, pid, 1 if kernel else 2)

    def fork(self, pid: int, parent: int = 7) -> None:
        self.add_with_trailer(7, self.pack("IIIIQ", pid, parent, pid, parent, self.time), pid)

    def sample(self, ip: int, callers: Sequence[int] = (), pid: int = 7, tid: Optional[int] = None, period: int = 1000,
               event: int = 0, cpu: int = 0, read: Sequence[int] = (), tail: bytes = b"", misc: int = 2) -> None:
        self.time += 1000
        chain = (KERNEL_CONTEXT if misc == 1 else USER_CONTEXT, ip, *callers) if not self.fields & STACK else ()
        self.add(9, self.present(
            (IP, "Q", ip), (TID, "II", pid, tid or pid), (TIME, "Q", self.time), (ID, "Q", event + 1),
            (CPU, "II", cpu, 0), (PERIOD, "Q", period), (READ, f"{len(read)}Q", *read),
            (CALLCHAIN, f"{len(chain) + 1}Q", len(chain), *chain)) + tail, misc)

    def text_feature(self, number: int, text: bytes) -> None:
        self.features[number] = self.pack("I", 64) + text.ljust(64, b"\0")

    def header(self, data_size: int) -> bytes:
        """The file up to its records, with the ids before the attrs, as NuttX has them."""
        ids = b"".join(self.pack("Q", index + 1) for index in range(self.events))
        attrs = b"".join(self.attr(index) + self.pack("QQ", 104 + 8 * index, 8) for index in range(self.events))
        return self.pack("13Q", 0x32454c4946524550, 104, self.attr_size + 16, 104 + len(ids), len(attrs),
                         104 + len(ids) + len(attrs), data_size, 0, 0, sum(1 << bit for bit in self.features),
                         0, 0, 0) + ids + attrs

    def feature_sections(self, offset: int) -> bytes:
        table, bodies = b"", b""
        for _, body in sorted(self.features.items()):
            table += self.pack("QQ", offset + 16 * len(self.features) + len(bodies), len(body))
            bodies += body
        return table + bodies

    def write(self, path: Union[str, Path] = "perf.data") -> Union[str, Path]:
        data = b"".join(self.records)
        start = self.header(len(data)) + data
        with open(path, "wb") as out:
            out.write(start + self.feature_sections(len(start)))
        return path
