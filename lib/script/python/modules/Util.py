"""What perf's scripts import from Util: time arithmetic, and the names of system calls and errors."""
import errno
import os  # noqa: F401  (scripts rely on `from Util import *` for it)
import sys
from typing import Any

NSECS_PER_SEC = 10**9
FUTEX_WAIT, FUTEX_WAKE, FUTEX_PRIVATE_FLAG, FUTEX_CLOCK_REALTIME = 0, 1, 128, 256
FUTEX_CMD_MASK = ~(FUTEX_PRIVATE_FLAG | FUTEX_CLOCK_REALTIME)


def avg(total: float, n: int) -> float:
    return total / n


def nsecs(secs: int, nsecs: int) -> int:
    return secs * NSECS_PER_SEC + nsecs


def nsecs_secs(nsecs: int) -> float:
    return nsecs / NSECS_PER_SEC


def nsecs_nsecs(nsecs: int) -> int:
    return nsecs % NSECS_PER_SEC


def nsecs_str(nsecs: int) -> str:
    return "%5u.%09u" % divmod(nsecs, NSECS_PER_SEC)


def add_stats(stats: dict[Any, tuple[float, float, float, int]], key: Any, value: float) -> None:
    """Keeps (least, most, average, count) by key. As under perf, each value halves the weight of the past."""
    least, most, average, count = stats.get(key, (value, value, value, 0))
    stats[key] = min(least, value), max(most, value), (average + value) / 2 if count else value, count + 1


def clear_term() -> None:
    print("\033[H\033[2J")


def syscall_name(id: int) -> str:
    names: dict[int, str] = getattr(sys.modules.get("_sonde"), "syscall_names", {})
    return names.get(id, str(id))


def strerror(nr: int) -> str:
    return errno.errorcode.get(abs(nr), f"Unknown {nr} errno")
