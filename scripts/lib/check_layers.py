"""Checks that dependencies between the libraries run one way, and that each includes only what it declares."""
import re
import sys
from graphlib import CycleError, TopologicalSorter
from pathlib import Path


def declared_uses(root: Path) -> dict[str, set[str]]:
    uses = {}
    for path in root.glob("lib/*/CMakeLists.txt"):
        found = re.search(r"sonde_library\(\w+\s+USES\s+([^)]*?)(?:LINKS|\))", path.read_text())
        uses[path.parent.name] = set(found[1].split()) if found else set()
    return uses


def problems(root: Path) -> list[str]:
    uses = declared_uses(root)
    try:
        order = list(TopologicalSorter(uses).static_order())
    except CycleError as error:
        return [f"the libraries depend on each other: {' -> '.join(error.args[1])}"]
    found = []
    reachable: dict[str, set[str]] = {}
    for library in order:
        reachable[library] = {library}.union(*(reachable[used] for used in uses.get(library, ())))
        for path in sorted([*root.glob(f"lib/{library}/**/*"), *root.glob(f"include/sonde/{library}/*")]):
            text = path.read_text() if path.suffix in (".h", ".cpp") else ""
            for header in re.findall(r'#include "((?:sonde/|support/|\.\./)[^"]*)"', text):
                if not header.startswith("sonde/") or header.split("/")[1] not in reachable[library]:
                    found.append(f"{path.relative_to(root)} includes {header}, which {library} does not USE")
    return found


if __name__ == "__main__":
    sys.exit("\n".join(problems(Path(sys.argv[1]))) or 0)
