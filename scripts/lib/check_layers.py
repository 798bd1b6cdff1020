"""Checks the shape of the tree: what each library and command may include, and that each library has unit tests."""
import os
import re
import sys
from graphlib import CycleError, TopologicalSorter
from pathlib import Path
from typing import Iterator, Optional

# A library may use those of earlier layers, and those of its own layer as long as that makes no cycle.
LAYERS = [
    "base",
    "perfdata html",
    "capture bpf tracefs",
    "unwind symbols",
    "runtimes replay probe",
    "record",
    "profile",
    "report stat script diff annotate doctor tui flamegraph export import",
    "top timeline trace sched lock agent",
    "perfetto",
]
LAYER_OF = {library: index for index, layer in enumerate(LAYERS) for library in layer.split()}
# Where a library's name is a keyword or one of the C library's.
NAMESPACES = {"exporters": "export", "importers": "import", "counting": "stat"}
SOURCE_ENDINGS = (".c", ".cpp", ".h", ".inc", ".in")


def declared_uses(root: Path) -> dict[str, set[str]]:
    uses = {}
    for path in sorted(root.glob("lib/*/CMakeLists.txt")):
        found = re.search(r"sonde_library\([^)]*?\bUSES\b([^)]*?)(?:\bLINKS\b|\))", re.sub("#.*", "", path.read_text()))
        uses[path.parent.name] = set(found[1].split()) if found else set()
    return uses


def includes(root: Path, *folders: str) -> Iterator[tuple[Path, Path]]:
    """Each source in the folders with each file of the tree that it includes, however that is spelt."""
    for source in sorted(path for folder in folders for path in (root / folder).rglob("*")):
        text = source.read_text() if source.suffix in SOURCE_ENDINGS else ""
        for name in re.findall(r'(?m)^\s*#\s*include\s*["<]([^">]+)[">]', text):
            places = (Path(os.path.normpath(start / name)) for start in (source.parent, root / "include", root / "cmd"))
            if header := next((place for place in places if place.is_file() and place.is_relative_to(root)), None):
                yield source.relative_to(root), header.relative_to(root)


def named_libraries(root: Path, library: str) -> Iterator[tuple[Path, str]]:
    """Each source of the library with each library whose namespace it uses, even through an indirect include."""
    for folder in (f"lib/{library}", f"include/sonde/{library}"):
        for source in sorted(path for path in (root / folder).rglob("*") if path.suffix in SOURCE_ENDINGS):
            code = re.sub(r'"(?:\\.|[^"\\\n])*"|//.*', "", source.read_text())
            for name in sorted(set(re.findall(r"(?:(?<![\w:])|(?<=\bsonde::))(\w+)::", code))):
                if (other := NAMESPACES.get(name, name)) in LAYER_OF and other != library:
                    yield source.relative_to(root), other


def publisher(header: Path) -> Optional[str]:
    """The library that has this among its public headers."""
    return header.parts[2] if header.is_relative_to("include/sonde") else None


def order_problems(uses: dict[str, set[str]]) -> Iterator[str]:
    try:
        TopologicalSorter(uses).prepare()
    except CycleError as error:
        yield f"the libraries depend on each other: {' -> '.join(error.args[1])}"
    for library, used in uses.items():
        if library not in LAYER_OF:
            yield f"{library} has no place in LAYERS, in scripts/lib/check_layers.py"
            continue
        for other in sorted(used):
            if LAYER_OF.get(other, 0) > LAYER_OF[library]:
                yield f"{library} USES {other}, which is in a later layer"


def library_problems(root: Path, library: str, used: set[str]) -> Iterator[str]:
    included = set()
    for source, header in includes(root, f"lib/{library}", f"include/sonde/{library}"):
        if other := publisher(header):
            included.add(other)
            if other != library and other not in used:
                yield f"{source} includes {header}, and {library} does not name {other} in its USES"
        elif publisher(source) or not header.is_relative_to(f"lib/{library}"):
            yield f"{source} includes {header}, which is not a public header"
    for source, other in named_libraries(root, library):
        included.add(other)
        if other not in used:
            yield f"{source} uses {other}, and {library} does not name {other} in its USES"
    for other in sorted(used - included):
        yield f"{library} USES {other}, and includes none of it"
    tests = "\n".join(path.read_text() for path in root.glob(f"tests/{library}/*_test.cpp"))
    if not re.search(r"(?m)^TEST(_[FP])?\(", tests):
        yield f"{library} has no GoogleTest in tests/{library}"


def command_problems(root: Path) -> Iterator[str]:
    for source, header in includes(root, "cmd"):
        if not publisher(header) and not header.is_relative_to("cmd/support"):
            yield f"{source} includes {header}, which is neither a public header nor in cmd/support"


def problems(root: Path) -> Iterator[str]:
    uses = declared_uses(root)
    yield from order_problems(uses)
    for library, used in uses.items():
        yield from library_problems(root, library, used)
    for folder in sorted(root.glob("include/sonde/*")):
        if folder.name not in uses:
            yield f"{folder.relative_to(root)} belongs to no library"
    yield from command_problems(root)


if __name__ == "__main__":
    sys.exit("\n".join(problems(Path(sys.argv[1]).resolve())) or 0)
