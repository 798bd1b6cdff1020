"""Our stacks beside gdb's. Each stop by gdb is a context switch, whose sample is our stack of the same moment."""
import json
import signal
import subprocess
import time
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from measure import SONDE

PAGE = 4096  # sonde prints offsets in files, which share only these bits with gdb's addresses
KERNEL_START = 1 << 63
START_UP = 0.2  # seconds
GDB = ("gdb", "-nx", "-batch", "-iex", "set debuginfod enabled off", "-iex", "set auto-load off",
       "-iex", "set debug-file-directory")


@dataclass
class Stack:
    tid: int
    time: float
    addresses: list[int]


def our_stacks(recording: str) -> list[Stack]:
    text = subprocess.check_output([SONDE, "script", "-i", recording, "--no-inline", "--ns", "--max-stack", "2000",
                                    "-F", "tid,time,ip"], text=True, stderr=subprocess.DEVNULL)
    stacks = []
    for tid, when, *frames in filter(None, map(str.split, text.split("\n\n"))):
        addresses = [int(frame, 16) for frame in frames]
        stacks.append(Stack(int(tid), float(when.rstrip(":")), [ip for ip in addresses if ip < KERNEL_START]))
    return stacks


def agrees(stop: dict[str, Any], stacks: list[Stack]) -> bool:
    """A caller's address is inside its call for us, and after it for gdb."""
    earlier = [stack for stack in stacks if stack.tid == stop["tid"] and stack.time <= stop["time"]]
    ours, theirs = earlier[-1].addresses if earlier else [], stop["addresses"]
    return len(ours) == len(theirs) and all((after - inside) % PAGE <= 1 for inside, after in zip(ours, theirs))


def compare(command: str) -> tuple[int, int, int]:
    """Returns the number of stops, of those where gdb reaches the root, and of those in which we agree with it."""
    recording = Path("oracle.data")
    recording.unlink(missing_ok=True)
    record = [str(SONDE), "record", "-q", "-o", str(recording), "-g", "-e", "cs", "-c", "1", "-k", "mono"]
    with subprocess.Popen(["sh", "-c", f"exec {command} >/dev/null 2>&1"]) as target:
        try:
            time.sleep(START_UP)
            with subprocess.Popen([*record, "-p", str(target.pid)]) as recorder:
                while not recording.exists() and recorder.poll() is None:
                    time.sleep(START_UP)
                subprocess.run([*GDB, "-p", str(target.pid), "-x", Path(__file__).with_name("gdb_stops.py")],
                               stdout=subprocess.DEVNULL)
                recorder.send_signal(signal.SIGINT)
        finally:
            target.kill()
    stops = json.loads(Path("stops.json").read_text())
    Path("stops.json").unlink()
    stacks = our_stacks(str(recording))
    whole = [stop for stop in stops if stop["whole"]]
    return len(stops), len(whole), sum(agrees(stop, stacks) for stop in whole)
