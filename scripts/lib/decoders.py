"""What sonde's binary and numbered formats say, as lines that do not depend on how their tables are numbered."""
import base64
import hashlib
import io
import json
import re
import subprocess
import tarfile
import zlib
from collections import Counter, defaultdict
from itertools import groupby
from typing import Any, Callable, Iterator

Decoder = Callable[[bytes], list[str]]


def text(data: bytes) -> list[str]:
    return data.decode(errors="backslashreplace").split("\n")


def binary(data: bytes) -> list[str]:
    return [data[at:at + 32].hex(" ", -8) for at in range(0, len(data), 32)]


def indented_json(data: bytes) -> list[str]:
    return json.dumps(json.loads(data), indent=1).split("\n")


def decompress(data: bytes) -> bytes:
    return subprocess.run(["zstd", "-dc"], input=data, capture_output=True, check=True).stdout


def bundle(data: bytes) -> list[str]:
    lines = []
    with tarfile.open(fileobj=io.BytesIO(decompress(data))) as archive:
        for member in archive:
            content = archive.extractfile(member)
            lines.append(f"{member.name} {member.size} {content and hashlib.sha256(content.read()).hexdigest()}")
    return sorted(lines)


def read_varint(stream: Iterator[int], first: int) -> int:
    value, shift, byte = first & 0x7f, 7, first
    while byte & 0x80:
        byte = next(stream)
        value |= (byte & 0x7f) << shift
        shift += 7
    return value


def varints(data: bytes) -> list[int]:
    stream = iter(data)
    return [read_varint(stream, first) for first in stream]


class Message(defaultdict[str, list[Any]]):
    """A protobuf message of varints and strings. `names` has the names of the fields, from number 1 on."""

    def __init__(self, data: bytes, names: str) -> None:
        super().__init__(list)
        fields = names.split()
        source = io.BytesIO(data)
        stream = (byte[0] for byte in iter(lambda: source.read(1), b""))
        for first in stream:
            number, wire_type = divmod(read_varint(stream, first), 8)
            value = read_varint(stream, next(stream))
            if wire_type not in (0, 2):
                raise ValueError(f"field {number} has wire type {wire_type}")
            self[fields[number - 1]].append(source.read(value) if wire_type == 2 else value)

    def number(self, name: str) -> int:
        return int(self[name][-1]) if self[name] else 0


def pprof(data: bytes) -> list[str]:
    profile = Message(data, "sample_type sample mapping location function string drop_frames keep_frames time duration "
                            "period_type period comment default_sample_type")
    strings = [item.decode() for item in profile["string"]]

    def describe(item: bytes, names: str, textual: str) -> tuple[int, str]:
        """A flat message's id, and its other fields."""
        message = Message(item, names)
        values = (strings[message.number(name)] if name in textual.split() else message.number(name)
                  for name in names.split() if name != "id")
        return message.number("id"), " ".join(map(repr, values))

    mappings = dict(describe(item, "id start limit offset file build_id functions files lines inlined", "file build_id")
                    for item in profile["mapping"])
    functions = dict(describe(item, "id name system_name file start_line", "name system_name file")
                     for item in profile["function"])
    locations = {}
    for item in profile["location"]:
        location = Message(item, "id mapping address line folded")
        places = [Message(line, "function line column") for line in location["line"]]
        locations[location.number("id")] = (
            f"{location.number('address'):#x} in {mappings[location.number('mapping')]}: " +
            " < ".join(f"{functions[place.number('function')]}:{place.number('line')}" for place in places))
    weights: Counter[tuple[str, int]] = Counter()
    for item in profile["sample"]:
        sample = Message(item, "location value label")
        labels = sorted(describe(label, "key text number unit", "key text unit")[1] for label in sample["label"])
        stack = "; ".join(locations[location] for location in varints(b"".join(sample["location"])))
        for column, value in enumerate(varints(b"".join(sample["value"]))):
            weights[f"{labels} {stack}", column] += value
    return [
        *(f"{kind} {describe(item, 'type unit', 'type unit')[1]}"
          for kind in ("sample_type", "period_type") for item in profile[kind]),
        *(f"{kind} {profile[kind]}" for kind in ("time", "duration", "period")),
        *(f"{kind} {strings[index]}"
          for kind in ("comment", "default_sample_type", "drop_frames", "keep_frames") for index in profile[kind]),
        f"main mapping {next(iter(mappings.values()))}",
        *sorted(f"mapping {mapping}" for mapping in mappings.values()),
        *(f"value {column} is {value}: {stack}" for (stack, column), value in sorted(weights.items()) if value),
    ]


def speedscope(data: bytes) -> list[str]:
    file = json.loads(data)
    frames = [" ".join(frame.values()) for frame in file["shared"].pop("frames")]
    lines = []
    for profile in file.pop("profiles"):
        stacks = (";".join(frames[frame] for frame in stack) for stack in profile.pop("samples"))
        samples = list(zip(stacks, profile.pop("weights"), strict=True))
        lines.append(json.dumps(profile))
        lines += [f"{sum(weight for _, weight in run)} {stack}" for stack, run in groupby(samples, lambda s: s[0])]
    return [json.dumps(file), *lines]


def firefox(data: bytes) -> list[str]:
    file = json.loads(data)
    shared, libraries, threads = file.pop("shared"), file.pop("libs"), file.pop("threads")
    strings = shared.pop("stringArray")

    def rows(table: dict[str, Any], **references: list[Any]) -> list[Any]:
        """A table's rows, in which each index into another table is replaced by what it points to."""
        columns = {name: [references[name][cell] if name in references and cell is not None else cell for cell in cells]
                   for name, cells in table.items() if isinstance(cells, list)}
        return [{name: cells[row] for name, cells in columns.items()} for row in range(table["length"])]

    resources = rows(shared.pop("resourceTable"), lib=libraries, name=strings)
    sources = rows(shared.pop("sources"), filename=strings)
    functions = rows(shared.pop("funcTable"), name=strings, resource=resources, source=sources)
    # A frame is spelt out once, and stands in the stacks as its name and a checksum of the rest.
    frames = {}
    frame_names = []
    for frame in rows(shared.pop("frameTable"), func=functions, category=file["meta"]["categories"]):
        spelling = json.dumps(frame)
        frame_names.append(f"{frame['func']['name']}#{zlib.crc32(spelling.encode()):08x}")
        frames[frame_names[-1]] = spelling
    stacks: list[str] = []
    for node in rows(shared.pop("stackTable"), frame=frame_names):
        stacks.append(node["frame"] if node["prefix"] is None else f"{stacks[node['prefix']]};{node['frame']}")
    lines = [*json.dumps([file, shared], indent=1).split("\n"), *sorted(f"frame {frame}" for frame in frames.values())]
    for thread in threads:
        samples = thread.pop("samples")
        lines.append(f"{json.dumps(thread)} {samples['weightType']}")
        lines += [" ".join(map(str, reversed(sample.values()))) for sample in rows(samples, stack=stacks)]
    return lines


def page_parts(data: bytes) -> tuple[str, list[tuple[str, str]]]:
    """A page's title, and the attributes and text of each element that holds data. The rest is the viewer."""
    page = data.decode(errors="backslashreplace")
    scripts = re.findall(r"<script([^>]*)>(.*?)</script>", page, re.S)
    return re.findall(r"<title>(.*?)</title>", page, re.S)[0], [part for part in scripts if "module" not in part[0]]


def timeline_page(data: bytes) -> list[str]:
    title, parts = page_parts(data)
    lines = [title]
    for attributes, content in parts:
        lines.append(attributes)
        if "json" in attributes:
            lines += indented_json(content.encode())
        elif "zstd" in attributes:
            lines += text(decompress(base64.b64decode(content)))
        elif "base64" in attributes:
            lines += binary(base64.b64decode(content))
        else:
            lines += content.split("\n")
    return lines


def flame_page(data: bytes) -> list[str]:
    """The layout is described in the flame graph library's packed_samples.h."""
    title, ((_, facts), (_, packed)) = page_parts(data)
    page = json.loads(facts)
    numbers = iter(varints(base64.b64decode(packed)))
    labels, threads, series = page.pop("labels"), page.pop("threads"), page.pop("series")
    paths, open_paths = [""], [""]
    for _ in range(page.pop("nodes") - 1):
        label, climbed = divmod(next(numbers), 4)
        if climbed == 3:
            climbed += next(numbers)
        del open_paths[len(open_paths) - climbed:]
        open_paths.append(f"{open_paths[-1]};{' '.join(map(str, labels[label]))}")
        paths.append(open_paths[-1])
    periods: Counter[str] = Counter()
    counts: Counter[str] = Counter()
    node, cells = 0, page.pop("cells")
    for _ in range(page.pop("entries")):
        node += next(numbers)
        event, thread, usual_period = series[next(numbers)]
        time_slice = 0
        for _ in range(next(numbers)):
            step, flags = divmod(next(numbers), 4)
            time_slice += step
            samples = next(numbers) if flags & 2 else 1
            zigzag = next(numbers) if flags & 1 else 0
            key = f"event {event} thread {list(threads[thread].values())} slice {time_slice} {paths[node]}"
            periods[key] += samples * usual_period + ((zigzag >> 1) ^ -(zigzag & 1))
            counts[key] += samples
            cells -= 1
    if cells or next(numbers, None) is not None:
        raise ValueError("the packed samples do not end with the last cell")
    return [title, *json.dumps(page, indent=1).split("\n"),
            *(f"{periods[key]} in {counts[key]} samples: {key}" for key in sorted(periods))]
