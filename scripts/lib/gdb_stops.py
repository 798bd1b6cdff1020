"""Runs inside gdb, attached to a process: stops it at random moments, and lists its stacks in stops.json."""
import json
import os
import random
import signal
import threading
import time
from typing import Any

import gdb  # type: ignore[import]

STOPS = 300
LONGEST_RUN = 0.006  # seconds


def is_all_code(addresses: list[int]) -> bool:
    """Without rules gdb takes any word for a return address, and may stumble on to the root that way."""
    with open(f"/proc/{gdb.selected_inferior().pid}/maps") as maps:
        code = [range(*(int(end, 16) for end in span.split("-")))
                for span, access, *_ in map(str.split, maps) if "x" in access]
    return all(any(address in span for span in code) for address in addresses)


def stack() -> dict[str, Any]:
    addresses = []
    frame = gdb.newest_frame()
    while frame:
        if frame.type() not in (gdb.INLINE_FRAME, gdb.TAILCALL_FRAME):
            addresses.append(frame.pc())
        last, frame = frame, frame.older()
    return {"time": time.monotonic(), "tid": gdb.selected_thread().ptid[1], "addresses": addresses,
            "whole": last.unwind_stop_reason() == gdb.FRAME_UNWIND_OUTERMOST and is_all_code(addresses)}


def main() -> None:
    for setting in ("set backtrace past-main on", "set backtrace past-entry on", "handle SIGURG stop nopass"):
        gdb.execute(setting)
    process = gdb.selected_inferior()
    stops = []
    for _ in range(STOPS):
        threading.Timer(random.uniform(0, LONGEST_RUN), os.kill, (process.pid, signal.SIGURG)).start()
        gdb.execute("continue")
        if not process.pid:
            break
        stops.append(stack())
    with open("stops.json", "w") as file:
        json.dump(stops, file)


main()
