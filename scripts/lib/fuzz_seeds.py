"""Gathers real files for a fuzzer to start from: fuzz_seeds.py NAME FOLDER. None of them enters the repository."""
import gzip
import re
import struct
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Callable, Iterable, Iterator

import workloads
from measure import SONDE, Word

CORPUS = workloads.ROOT.parent / "shared" / "corpus"
FIXTURES = workloads.ROOT / "tests" / "fixtures" / "0.1.0"
LIBRARIES = Path("/usr/lib/x86_64-linux-gnu")
# A fuzzer's speed falls with the size of its inputs.
LARGEST = 32 << 10
MOST = 200


def output(*command: Word) -> bytes:
    return subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True).stdout


def heads(paths: Iterable[Path], size: int = LARGEST) -> Iterator[bytes]:
    return (path.read_bytes()[:size] for path in sorted(paths) if path.name != "MANIFEST.tsv")


def pieces(data: bytes, size: int) -> list[bytes]:
    return [data[start:start + size] for start in range(0, len(data), max(size, len(data) // 50))]


def section(program: Path, name: str) -> bytes:
    with tempfile.TemporaryDirectory() as folder:
        output("objcopy", "--dump-section", f"{name}={folder}/section", program, f"{folder}/copy")
        return Path(folder, "section").read_bytes()


def recordings() -> list[Path]:
    return [*FIXTURES.glob("*.data"), *CORPUS.glob("perfdata/*data*")]


def printed(*command: Word) -> list[bytes]:
    """The first lines of what a command says of each recording."""
    texts = (output(*command, "-i", path)[:LARGEST // 4] for path in sorted(recordings()))
    return [text[:text.rfind(b"\n") + 1] for text in texts]


def package_indexes() -> Iterator[bytes]:
    for version, packer in (("4", "dwp"), ("5", "llvm-dwp")):
        with tempfile.TemporaryDirectory() as folder:
            source = workloads.ROOT / "tests" / "workloads" / "inlined.cpp"
            output("clang++", f"-gdwarf-{version}", "-gsplit-dwarf", "-c", source, "-o", f"{folder}/unit.o")
            output(packer, f"{folder}/unit.dwo", "-o", f"{folder}/app.dwp")
            yield section(Path(folder, "app.dwp"), ".debug_cu_index")


def machine_code() -> list[bytes]:
    return [piece for name in ("libc.so.6", "libm.so.6") for piece in pieces(section(LIBRARIES / name, ".text"), 512)]


def tracepoint_formats() -> list[bytes]:
    text = b"".join(path.read_bytes() for path in [*CORPUS.glob("ftrace/*.dat"), FIXTURES / "filerw.data"])
    formats = re.findall(rb"name: \w+\nID: \d+\nformat:\n.*?\nprint fmt: .*?\n", text, re.S)
    return [text + bytes(range(128)) for text in formats[::len(formats) // MOST + 1]]


def documented_commands() -> list[bytes]:
    text = b"".join(heads([*workloads.ROOT.glob("Documentation/*.adoc"), *workloads.ROOT.glob("Documentation/*/*.md")]))
    return [b"\n".join(line.split()) for line in re.findall(rb"^ *sonde \w+ (-.*)", text, re.M)]


def kallsyms() -> list[bytes]:
    return pieces(Path("/proc/kallsyms").read_bytes(), 2048)


def jit_files() -> Iterator[bytes]:
    with tempfile.TemporaryDirectory() as folder:
        subprocess.run(["node", "--perf-prof", "-e", "for (let i = 0, x = 0; i < 1e7; i++) x += i"], cwd=folder,
                       check=True)
        yield from heads(Path(folder).glob("jit-*.dump"))


def node_maps() -> list[bytes]:
    pid = output("node", "--perf-basic-prof-only-functions", "--no-log", "-p", "process.pid").decode().strip()
    path = Path(f"/tmp/perf-{pid}.map")
    text = path.read_bytes()
    path.unlink()
    return pieces(text, 2048)


def python_line_tables() -> Iterator[bytes]:
    """Each after the byte that chooses Python 3.11."""
    return (b"\x02" + getattr(function.__code__, "co_linetable") for function in vars(tempfile).values()
            if hasattr(function, "__code__"))


def jvm_places() -> Iterator[bytes]:
    """No file keeps a JVM's memory, so the fuzzer has a small one of its own. These stop it at each instruction."""
    slots = bytes([4, 2, 0, 5, 0, 0, 0, 0, 0])
    return (slots + bytes([code, offset, 0, 11, 7, 0, 5, 0, 6, 0]) for code in range(5) for offset in range(18))


def runtime_recordings() -> Iterator[bytes]:
    with tempfile.TemporaryDirectory() as folder:
        for command in (("/usr/bin/python3", "-c", "import asyncio"), ("node", "-e", "for (let i = 0; i < 1e8; i++);")):
            output(SONDE, "record", "-g", "-N", "-F", "200", "-o", f"{folder}/perf.data", "--", *command)
            yield from heads([Path(folder, "perf.data")])


def pprof_profiles() -> Iterator[bytes]:
    for path in sorted(FIXTURES.glob("*.data")):
        yield gzip.decompress(output(SONDE, "convert", "--to", "pprof", "-i", path))[:LARGEST]


def stack_reports() -> Iterator[bytes]:
    """No file keeps the kernel unwinder's reports, so these are made round the call chains of real ones."""
    def joined(*parts: bytes) -> bytes:
        """The last is a sample, and the others are reports."""
        return b"".join(struct.pack("<?H", part is parts[-1], len(part)) + part for part in parts)

    whole, copied, page, python_code, user_mark, registers = 0, 4, 5, 6, -512, bytes(17 * 8)
    for text in printed("perf", "script", "-f", "-F", "ip"):
        chain = text.split(b"\n\n")[0]
        addresses = [int(address, 16) for address in re.findall(rb"^\s*([0-9a-f]+)\b", chain, re.M)[:100]]
        frames = struct.pack(f"<{len(addresses)}Q", *addresses)
        sample, missed = struct.pack("<q", user_mark) + frames, frames[:48].ljust(48) + registers
        yield joined(struct.pack("<HHI", whole, len(addresses), 0) + frames, sample)
        yield joined(struct.pack("<H", python_code) + frames,
                     struct.pack("<4H", whole, 0, 0, len(addresses) // 2) + frames, sample)
        yield joined(struct.pack("<HHI", copied, 0, len(frames)) + missed + bytes(8) + frames, sample)
        yield joined(struct.pack("<HHI", page, 0, 4096) + frames.ljust(4096), struct.pack("<HHI", page, 1, 0),
                     struct.pack("<HHI", copied, 0, 0) + missed + struct.pack("<II", 0, 2), sample)


def call_records() -> Iterator[bytes]:
    """A call of each number, with one detail of each kind in turn."""
    detail, kinds = b"\x01\0/etc/hosts\0", 10
    for number in range(335):
        header = struct.pack("<HBB", len(detail), number % 2, number % kinds)
        yield struct.pack("<9QiHHQ", *range(9), number, number, 1, len(header + detail)) + header + detail


def probe_texts() -> Iterator[bytes]:
    program = workloads.build("probed.c", "-g", "-O2")
    yield section(program, ".note.stapsdt")
    yield from re.findall(rb"Arguments: (.+)", output("readelf", "-n", program, LIBRARIES / "libc.so.6"))
    yield output(SONDE, "probe", "-x", program, "-D", "place $params", "-D", "%sdt_shop:*")
    yield from re.findall(rb"`(.+?)`", (workloads.ROOT / "Documentation" / "sonde-probe.adoc").read_bytes())


SEEDS: dict[str, Callable[[], Iterable[bytes]]] = {
    "agent_text": lambda: [Path("/proc/self/cgroup").read_bytes(), output("date", "-Iseconds")],
    "bundle": lambda: [output("zstd", "-dc", FIXTURES / "bundle.data.tar.zst")],
    "call": call_records,
    "command_line": documented_commands,
    "config": lambda: heads([FIXTURES / "config", *Path("/lib/systemd/system").glob("apt-*")]),
    "disassembler": machine_code,
    "dwarf_package": package_indexes,
    "elf": lambda: heads(path for path in LIBRARIES.glob("*.so.*.*") if path.stat().st_size <= LARGEST),
    "event": lambda: output("perf", "list", "--raw-dump", "hw", "sw", "cache", "pmu").split(),
    "folded": lambda: printed(SONDE, "convert", "--to", "folded"),
    "go_table": lambda: [section(workloads.build("gopher.go", "-ldflags=-s -w"), ".gopclntab")],
    "hotspot": jvm_places,
    "instructions": lambda: (b"\x08\x40" + code for code in machine_code()),  # x86, in a function, 64 bytes in
    "kallsyms": kallsyms,
    "maps": lambda: [Path("/proc/self/maps").read_bytes()],
    "perf_map": node_maps,
    "perfetto_config": lambda: heads(CORPUS.glob("pbtx/*")),
    "probe_text": probe_texts,
    "pprof": pprof_profiles,
    "python": python_line_tables,
    "recording": lambda: [*heads(recordings()), *runtime_recordings()],
    "script_text": lambda: printed("perf", "script", "-f"),
    "stack_report": stack_reports,
    "symbol_text": lambda: [*kallsyms(), *jit_files()],
    "trace_import": lambda: heads([*CORPUS.glob("ftrace/*"), FIXTURES / "trace.ftrace"]),
    "tracepoint_format": tracepoint_formats,
}


def main(name: str, folder: str) -> None:
    Path(folder).mkdir(parents=True, exist_ok=True)
    for number, seed in enumerate([seed for seed in SEEDS[name]() if seed][:MOST]):
        Path(folder, str(number)).write_bytes(seed)


if __name__ == "__main__":
    main(*sys.argv[1:])
