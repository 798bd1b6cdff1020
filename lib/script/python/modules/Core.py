"""What perf's scripts import from Core: nested dictionaries, and the names of flag and symbolic values."""
from collections import defaultdict
from typing import Any

_delimiters: dict[tuple[str, str], str] = {}
_flag_names: dict[tuple[str, str], dict[int, str]] = defaultdict(dict)
_symbol_names: dict[tuple[str, str], dict[int, str]] = defaultdict(dict)

trace_flags = {0: "NONE", 1: "IRQS_OFF", 2: "IRQS_NOSUPPORT", 4: "NEED_RESCHED", 8: "HARDIRQ", 16: "SOFTIRQ"}


def autodict() -> defaultdict[Any, Any]:
    """A dictionary in which every missing key is another such dictionary."""
    return defaultdict(autodict)


def define_flag_field(event_name: str, field_name: str, delim: str) -> None:
    _delimiters[event_name, field_name] = delim


def define_flag_value(event_name: str, field_name: str, value: int, field_str: str) -> None:
    _flag_names[event_name, field_name][value] = field_str


def define_symbolic_field(event_name: str, field_name: str) -> None:
    _symbol_names.setdefault((event_name, field_name), {})


def define_symbolic_value(event_name: str, field_name: str, value: int, field_str: str) -> None:
    _symbol_names[event_name, field_name][value] = field_str


def _names_of_bits(names: dict[int, str], value: int) -> list[str]:
    if value == 0:
        return [names[0]] if 0 in names else []
    found = []
    for bits, name in sorted(names.items()):
        if bits and value & bits == bits:
            found.append(name)
            value &= ~bits
    return found


def flag_str(event_name: str, field_name: str, value: int) -> str:
    delimiter = _delimiters.get((event_name, field_name))
    return (f" {delimiter} " if delimiter else "").join(_names_of_bits(_flag_names[event_name, field_name], value))


def symbol_str(event_name: str, field_name: str, value: int) -> str:
    return _symbol_names[event_name, field_name].get(value, "")


def trace_flag_str(value: int) -> str:
    return " | ".join(_names_of_bits(trace_flags, value))


def taskState(state: int) -> str:
    return {0: "R", 1: "S", 2: "D", 64: "DEAD"}.get(state, "Unknown")


class EventHeaders:
    """The arguments that every tracepoint handler gets."""

    def __init__(self, common_cpu: int, common_secs: int, common_nsecs: int, common_pid: int, common_comm: str,
                 common_callchain: Any = None) -> None:
        self.cpu, self.pid, self.comm, self.callchain = common_cpu, common_pid, common_comm, common_callchain
        self.secs, self.nsecs = common_secs, common_nsecs

    def ts(self) -> int:
        return self.secs * 10**9 + self.nsecs

    def ts_format(self) -> str:
        return f"{self.secs}.{self.nsecs // 1000}"
