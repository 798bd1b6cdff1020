"""Running `sonde agent`, and reading and making its files with no code of sonde's."""
import contextlib
import gzip
import re
import signal
import subprocess
import time
import urllib.request
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Iterable, Iterator, Union

from decoders import Message, varints
from measure import SONDE, Word

SECOND = 10**9
PERIOD = SECOND // 19
# sonde's own fields have high numbers.
SPARE_FIELDS = " spare" * 1002
DIRECT = urllib.request.build_opener(urllib.request.ProxyHandler({}))


@dataclass
class Sample:
    labels: dict[str, Union[str, int]]
    stack: list[tuple[str, str]]  # each frame's name and file, leaf first
    count: int


class Profile:
    """A reference to what the profile lacks raises KeyError or IndexError."""

    def __init__(self, packed: bytes) -> None:
        whole = Message(gzip.decompress(packed), "type sample mapping location function string drop keep time duration "
                                                 "period_type period comment default")
        self.strings = [item.decode() for item in whole["string"]]
        self.types = [self._type(item) for item in whole["type"]]
        self.period_type = self._type(whole["period_type"][0])
        self.start, self.duration = whole.number("time"), whole.number("duration")
        self.comments = [self.strings[index] for index in whole["comment"]]
        self.mappings = self._table(whole["mapping"], "id start limit offset file")
        self.functions = self._table(whole["function"], "id name")
        self.locations = self._table(whole["location"], "id mapping address line")
        self.samples = [self._sample(Message(item, "locations values label")) for item in whole["sample"]]
        self.count = sum(sample.count for sample in self.samples)

    def _type(self, item: bytes) -> tuple[str, str]:
        message = Message(item, "type unit")
        return self.strings[message.number("type")], self.strings[message.number("unit")]

    @staticmethod
    def _table(items: list[bytes], names: str) -> dict[int, Message]:
        return {message.number("id"): message for message in (Message(item, names + SPARE_FIELDS) for item in items)}

    def _frame(self, location: Message) -> tuple[str, str]:
        function = self.functions[Message(location["line"][0], "function line").number("function")]
        mapping = self.mappings[location.number("mapping")]
        return self.strings[function.number("name")], self.strings[mapping.number("file")]

    def _sample(self, sample: Message) -> Sample:
        values = varints(b"".join(sample["values"]))
        if len(values) != len(self.types):
            raise IndexError("a sample's values do not match the types")
        labels = [Message(item, "key text number") for item in sample["label"]]
        return Sample({self.strings[label.number("key")]: self.strings[label.number("text")] or label.number("number")
                       for label in labels},
                      [self._frame(self.locations[key]) for key in varints(b"".join(sample["locations"]))], values[0])


def varint(number: int) -> bytes:
    digits = [number >> shift & 0x7f for shift in range(0, max(number.bit_length(), 1), 7)]
    return bytes([digit | 0x80 for digit in digits[:-1]] + digits[-1:])


def field(number: int, value: Union[int, bytes]) -> bytes:
    if isinstance(value, int):
        return varint(number << 3) + varint(value)
    return varint(number << 3 | 2) + varint(len(value)) + value


def encode(samples: Iterable[Sample], start: int, duration: int, comments: Iterable[str] = ()) -> bytes:
    """As sonde-agent(1) describes the format."""
    strings = {"": 0}
    files: dict[str, int] = {}
    frames: dict[tuple[str, str], int] = {}

    def text(value: str) -> int:
        return strings.setdefault(value, len(strings))

    cpu_time = field(1, text("cpu")) + field(2, text("nanoseconds"))
    parts = [field(1, field(1, text("samples")) + field(2, text("count"))), field(1, cpu_time), field(11, cpu_time),
             field(12, PERIOD), field(9, start), field(10, duration)]
    parts += [field(13, text(comment)) for comment in comments]
    for sample in samples:
        labels = (field(1, text(key)) + (field(3, value) if isinstance(value, int) else field(2, text(value)))
                  for key, value in sample.labels.items())
        stack = b"".join(varint(frames.setdefault(frame, len(frames) + 1)) for frame in sample.stack)
        parts.append(field(2, field(1, stack) + field(2, varint(sample.count) + varint(sample.count * PERIOD)) +
                           b"".join(field(3, label) for label in labels)))
    for (name, file), key in frames.items():
        mapping = files.setdefault(file, len(files) + 1)
        parts += [field(5, field(1, key) + field(2, text(name))),
                  field(4, field(1, key) + field(2, mapping) + field(4, field(1, key)))]
    parts += [field(3, field(1, key) + field(5, text(file)) + field(7, 1)) for file, key in files.items()]
    return gzip.compress(b"".join(parts + [field(6, value.encode()) for value in strings]), 1)


def write_interval(folder: Path, number: int, start: int, samples: list[Sample], comments: Iterable[str] = ()) -> Path:
    """Of ten seconds from `start`, which is in seconds since 1970."""
    folder.mkdir(parents=True, exist_ok=True)
    when = time.strftime("%Y%m%dT%H%M%S", time.gmtime(start))
    path = folder / f"{number:010}_{when}.000Z_10000ms_{samples[0].labels['host']}.pb.gz"
    path.write_bytes(encode(samples, start * SECOND, 10 * SECOND, comments))
    return path


def intervals(folder: Word) -> list[Path]:
    return sorted(Path(folder).glob("*.pb.gz"))


class Agent:
    def __init__(self, process: "subprocess.Popen[bytes]", log: Path) -> None:
        self.process, self._log = process, log

    def log(self) -> str:
        return self._log.read_text()

    def url(self, path: str = "") -> str:
        return str(re.findall(r"listening on (\S+)", self.log())[0]) + path

    def metrics(self) -> dict[str, float]:
        with DIRECT.open(self.url("/metrics"), timeout=60) as reply:
            rows = [line.split() for line in reply.read().decode().splitlines() if not line.startswith("#")]
        return {name.removeprefix("sonde_agent_"): float(value) for name, value in rows}

    def stop(self) -> int:
        self.process.send_signal(signal.SIGTERM)
        return self.process.wait(timeout=60)


@contextlib.contextmanager
def running(*arguments: Union[Word, int], **options: Any) -> Iterator[Agent]:
    """Once it samples. It is killed at the end of the block if it is still there."""
    path = Path(f"agent-{time.monotonic_ns()}.log").resolve()
    with open(path, "w") as log, subprocess.Popen([SONDE, "agent", *map(str, arguments)], stdin=subprocess.DEVNULL,
                                                  stderr=log, **options) as process:
        try:
            agent = Agent(process, path)
            while "sampling into" not in agent.log():
                if process.poll() is not None and "sampling into" not in agent.log():
                    raise RuntimeError(f"the agent ended at once:\n{agent.log()}")
                time.sleep(0.02)
            yield agent
        finally:
            process.kill()
