"""sonde top may run for months, so a process that has gone must leave nothing behind."""
import os
import signal
import socket
import subprocess
import sys
from pathlib import Path

import workloads
from harness import SONDE, wait_until
from recordings import background

PROCESSES_PER_ROUND = 10_000
ROUNDS_BETWEEN = 8


def table_count():
    return Path("tables").read_text().count("# sonde top")


def wait_for_tables(count):
    wanted = table_count() + count
    wait_until(lambda: table_count() >= wanted)


def test_memory_stays_level_while_processes_come_and_go():
    """Resident memory includes the allocator's slack, which would hide a leak, so this weighs the heap in use."""
    def heap_after_next_table():
        wait_for_tables(1)
        meter.send(b"?")
        return int.from_bytes(meter.recv(8), sys.byteorder)

    def run_round():
        print(file=parent.stdin, flush=True)
        parent.stdout.readline()

    def settled_heap_after(rounds):
        for _ in range(rounds):
            run_round()
            wait_for_tables(4)
        # Recent exits and their fading samples take a megabyte or so, for about a dozen tables.
        return min(heap_after_next_table() for _ in range(16))

    meter, theirs = socket.socketpair()
    meter.settimeout(30)
    environment = {**os.environ, "HEAP_METER_FD": str(theirs.fileno()),
                   "LD_PRELOAD": str(workloads.build("heap_meter.c", "-shared", "-fPIC"))}
    # The ring holds a whole round. The kernel's symbols would be loaded whenever its first sample in exec came.
    options = ("-g", "-e", "page-faults:u", "-c", "10", "-m", "64M", "-s", "comm", "-d", "0.2")
    with meter, theirs, open("tables", "w") as tables, \
         background(workloads.build("come_and_go.c"), stdin=subprocess.PIPE, stdout=subprocess.PIPE) as parent, \
         background(SONDE, "top", *options, "-p", parent.pid, stdout=tables, stderr=subprocess.PIPE, env=environment,
                    pass_fds=[theirs.fileno()]) as top:
        wait_until(table_count)
        # Until the kernel unwinder has its rules, each sample has a copy of its stack.
        run_round()
        wait_for_tables(4)
        # Buffers keep the size of the largest burst, so that comes first, and not whenever the machine is busy.
        top.send_signal(signal.SIGSTOP)
        run_round()
        top.send_signal(signal.SIGCONT)
        wait_for_tables(4)
        # The first rounds load symbols and fill the memory of recent exits.
        early, late = settled_heap_after(3), settled_heap_after(ROUNDS_BETWEEN)
        parent.stdin.close()
        assert top.wait(timeout=30) == 0 and "come_and_go" in Path("tables").read_text()
        # A user's ring is smaller, and holds copies.
        assert "lost" not in top.stderr.read() or os.geteuid() != 0, "the first burst was not the largest"
    # The smallest block of malloc is 32 bytes.
    assert (late - early) / (ROUNDS_BETWEEN * PROCESSES_PER_ROUND) < 8, (early, late)
