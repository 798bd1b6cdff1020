"""Stacks that the CPU has kept, as `record --call-graph lbr` stores them."""
import synthetic
import workloads
from harness import perf, sonde
from recordings import samples
from reports import addresses
from synthetic import BRANCHES, CALLCHAIN, IP, PERIOD, TID, TIME

USER_CALL_STACK = 1 | 1 << 11
BRANCH_TYPE = slice(72, 80)


class File(synthetic.File):
    def attr(self, index):
        attr = bytearray(super().attr(index))
        attr[BRANCH_TYPE] = self.pack("Q", USER_CALL_STACK)
        return bytes(attr)


def test_the_callers_are_where_the_calls_were_made():
    program = workloads.build("truth.c")
    at = {name: 0x400000 + address for name, address in addresses(program).items()}
    file = File(IP | TID | TIME | PERIOD | CALLCHAIN | BRANCHES)
    file.comm(b"app")
    file.mmap(program, 0x400000, 0x100000)
    file.sample(at["heavy"] + 3, tail=file.pack("7Q", 2, at["burn"] + 9, at["heavy"], 0, at["main"] + 9, at["burn"], 0))
    file.write()
    for reader in (sonde, perf):
        assert [sample.stack for sample in samples("perf.data", reader)] == [["heavy", "burn", "main"]]
