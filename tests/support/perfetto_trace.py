"""Reads Perfetto traces with libprotobuf, by way of protoc's text."""
import ast
from collections import defaultdict
from itertools import accumulate
from pathlib import Path

from harness import run

SCHEMA = Path(__file__).with_name("perfetto_subset.proto")


def protoc(action, data):
    return run("protoc", action, "-I", SCHEMA.parent, SCHEMA, input=data, text=False).stdout


class Message(defaultdict):
    """Each field's values, as a list. `message.name` is the field's last value, or None."""

    def __init__(self):
        super().__init__(list)

    def __getattr__(self, name):
        return self[name][-1] if self.get(name) else None


class PerfettoTrace:
    def __init__(self, path):
        stack = [Message()]
        for line in protoc("--decode=Trace", Path(path).read_bytes()).decode().splitlines():
            name, _, value = line.strip().partition(" ")
            if name == "}":
                stack.pop()
            elif value == "{":
                stack[-1][name].append(Message())
                stack.append(stack[-1][name][-1])
            else:
                value = ast.literal_eval("b" + value).decode(errors="replace") if value[0] == '"' else value
                stack[-1][name[:-1]].append(int(value, 0) if line[-1].isdigit() else value)
        self.packets = stack[0]["packet"]

    def all(self, field):
        return [message for packet in self.packets for message in packet[field]]

    def events(self, kind):
        return [event for bundle in self.all("ftrace_events") for event in bundle["event"] if event.get(kind)]

    def event_times(self):
        full = [event.timestamp for bundle in self.all("ftrace_events") for event in bundle["event"]]
        compact = [*self._compact("switch", "switch_next_comm_index"), *self._compact("waking", "waking_comm_index")]
        return sorted(full + [time for time, _ in compact])

    def event_count(self):
        return len(self.event_times())

    def _compact(self, kind, name_column):
        for bundle in self.all("ftrace_events"):
            for part in bundle["compact_sched"]:
                names = (part["intern_table"][index] for index in part[name_column])
                yield from zip(accumulate(part[f"{kind}_timestamp"]), names)

    def switches(self):
        """(time, name of the next task), in order."""
        full = [(event.timestamp, event.sched_switch.next_comm) for event in self.events("sched_switch")]
        return sorted([*full, *self._compact("switch", "switch_next_comm_index")])

    def woken(self):
        """The name of each task that was woken."""
        full = [event[kind][0].comm for kind in ("sched_wakeup", "sched_waking") for event in self.events(kind)]
        return full + [name for _, name in self._compact("waking", "waking_comm_index")]

    def markers(self):
        return [event.print.buf for event in sorted(self.events("print"), key=lambda event: event.timestamp)]

    def samples(self):
        """(time, pid, function names from the root), resolved as a reader must: by each sequence's own state."""
        found, states = [], {}
        for packet in self.packets:
            if (packet.sequence_flags or 0) & 1:
                states[packet.trusted_packet_sequence_id] = ({}, {}, {})
            if not packet.perf_sample or not packet.perf_sample.callstack_iid:
                continue
            names, frames, stacks = states[packet.trusted_packet_sequence_id]
            for data in packet["interned_data"]:
                names.update((name.iid, name.str) for name in data["function_names"])
                frames.update((frame.key, names[frame.value]) for frame in data["frames"])
                stacks.update((stack.iid, [frames[id] for id in stack["frame_ids"]]) for stack in data["callstacks"])
            found.append((packet.timestamp, packet.perf_sample.pid, stacks[packet.perf_sample.callstack_iid]))
        return found
