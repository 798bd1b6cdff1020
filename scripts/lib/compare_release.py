"""Runs the reading commands of the last release and of the current build, and prints where they differ.

It compares the exit status, both streams and the files written, and ignores only sonde's version. pprof, speedscope,
Firefox and bundle files are compared by what they decode to, and pages by their title and data.
"""
import argparse
import contextlib
import difflib
import functools
import gzip
import json
import os
import re
import shlex
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

import comparison_inputs
import decoders
import release
from comparison_cases import CASES, PYTHON_SCRIPT, Case
from comparison_inputs import Input
from workloads import ROOT

OTHER_INPUT = "unwound"
GZIP_MAGIC = b"\x1f\x8b"
TIME_LIMIT = 600  # seconds, for one command
LINE_WIDTH = 200
COMPARED_LINES = 400  # difflib is quadratic, so it sees only this many from the first difference on


@dataclass
class Outcome:
    status: int
    parts: dict[str, bytes]  # stdout, stderr and each file written


def version_of(program: Path) -> bytes:
    return subprocess.run([program, "--version"], capture_output=True, check=True).stdout.split()[-1]


@functools.cache
def groups_unnamed_code(program: Path) -> bool:
    return b"group-unnamed" in subprocess.run([program, "report", "-h"], capture_output=True).stdout


def short_diff(old: list[str], new: list[str], most: int) -> list[str]:
    same = next((index for index, pair in enumerate(zip(old, new)) if pair[0] != pair[1]), min(len(old), len(new)))
    window = slice(max(same - 1, 0), same + COMPARED_LINES)
    lines = list(difflib.unified_diff(old[window], new[window], n=1, lineterm=""))[3:]
    # Long lines are shown from shortly before the first character that differs.
    column = len(os.path.commonprefix([*old[same:same + 1], *new[same:same + 1]]))
    skipped = max(column - LINE_WIDTH // 2, 0)
    shown = [line[0] + ("..." if skipped else "") + line[1 + skipped:][:LINE_WIDTH] for line in lines[:most]]
    return [f"from line {same + 1} ({len(old)} lines in the release, {len(new)} now)", *shown]


class Comparer:
    def __init__(self, old: Path, new: Path, other: Path, scratch: Path, diff_lines: int) -> None:
        self.old, self.new, self.other, self.scratch, self.diff_lines = old, new, other, scratch, diff_lines
        self.old_version, self.new_version = version_of(old), version_of(new)
        # The recordings' folder is the home of the build-id cache that they filled.
        self.environment = {**os.environ, "HOME": str(other.parent), "PYTHONDONTWRITEBYTECODE": "1"}
        (scratch / "handlers.py").write_text(PYTHON_SCRIPT)

    @functools.cache
    def heaviest_row(self, path: Path) -> dict[str, object]:
        command = f"report --json --no-children -g none -s comm,tgid,tid,dso,symbol -i {shlex.quote(str(path))}"
        rows = json.loads(self.run(self.old, command).parts["stdout"])["events"][0]["rows"]
        row = next((row for row in rows if re.fullmatch(r"(?!0x)[\w:]+", row["symbol"])), rows[0])
        return {**row, "pid": row["tgid"]}

    def command_line(self, source: Input, case: Case) -> str:
        paths = {"input": source.path, "other": self.other}

        def value(name: re.Match[str]) -> str:
            return shlex.quote(str(paths.get(name[1]) or self.heaviest_row(source.path)[name[1]]))
        return re.sub(r"\{(\w+)\}", value, case.command)

    def run(self, program: Path, command: str) -> Outcome:
        words, piped = shlex.split(command), b""
        if words[-2] == "<":
            words, piped = words[:-2], Path(words[-1]).read_bytes()
        # Release 0.1.0 has a row for each address of stripped code. Machine-readable reports must still, unasked.
        if words[0] == "report" and "--stdio" in words and "-t" not in words and groups_unnamed_code(program):
            words.insert(1, "--no-group-unnamed")
        with tempfile.TemporaryDirectory(dir=self.scratch) as folder:
            done = subprocess.run([program, *words], input=piped, capture_output=True, cwd=folder, env=self.environment,
                                  timeout=TIME_LIMIT)
            files = {path.name: path.read_bytes() for path in Path(folder).iterdir()}
        parts = {}
        for name, data in {"stdout": done.stdout, "stderr": done.stderr, **files}.items():
            if data.startswith(GZIP_MAGIC):
                name, data = f"{name}, unzipped", gzip.decompress(data)
            parts[name] = data.replace(b"sonde " + self.new_version, b"sonde " + self.old_version)
        return Outcome(done.returncode, parts)

    def differences(self, source: Input, case: Case) -> list[str]:
        command = self.command_line(source, case)
        old, new = self.run(self.old, command), self.run(self.new, command)
        found = []
        if old.status != new.status:
            found.append(f"exit status: {old.status} in the release, {new.status} now")
        if old.parts.keys() != new.parts.keys():
            found.append(f"outputs: {sorted(old.parts)} in the release, {sorted(new.parts)} now")
        for name in sorted(old.parts.keys() & new.parts.keys()):
            if old.parts[name] != new.parts[name]:
                decoder = decoders.text if name == "stderr" else case.decoder
                found += self.explain(name, old.parts[name], new.parts[name], decoder)
        return [f"$ sonde {command}", *found] if found else []

    def explain(self, name: str, old: bytes, new: bytes, decoder: decoders.Decoder) -> list[str]:
        try:
            old_lines, new_lines = (decoder(data) if data else [] for data in (old, new))
        except (ValueError, LookupError, StopIteration, subprocess.CalledProcessError) as error:
            return [f"{name}: cannot be decoded by {decoder.__name__}: {error!r}"]
        if old_lines == new_lines and decoder in (decoders.text, decoders.indented_json):
            return [f"{name}: the same content is spelt differently"]
        if old_lines == new_lines:
            return []
        first, *rest = short_diff(old_lines, new_lines, self.diff_lines)
        return [f"{name}, {first}", *rest]


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="scripts/compare-release", description=__doc__)
    parser.add_argument("patterns", nargs="*", metavar="PATTERN",
                        help="run the comparisons whose names ('fp: report -g flat') match all of these expressions")
    parser.add_argument("--list", action="store_true", help="print the names, and run nothing")
    parser.add_argument("--sonde", type=Path, default=os.environ.get("SONDE", ROOT / "build" / "sonde"),
                        help="the current build (default: $SONDE, else build/sonde)")
    parser.add_argument("--release", type=Path,
                        help=f"the release (default: $SONDE_RELEASE, else {release.COMMIT} is built under build/)")
    parser.add_argument("--recordings", type=Path, default=os.environ.get("SONDE_COMPARE_DIR"),
                        help="keep the fresh recordings in this folder between runs (default: $SONDE_COMPARE_DIR)")
    parser.add_argument("--lines", type=int, default=8, help="the most lines of one diff (default: 8)")
    parser.add_argument("--jobs", type=int, default=os.cpu_count(), help="comparisons at once (default: one per CPU)")
    return parser.parse_args()


def main() -> int:
    arguments = parse_arguments()
    with contextlib.ExitStack() as stack:
        scratch = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="sonde-compare-")))
        folder = (arguments.recordings or scratch / "recordings").resolve()
        inputs = {source.name: source for source in comparison_inputs.inputs(folder)}
        chosen = {name: (source, case) for source in inputs.values() for case in CASES
                  if source.traits & case.traits and (name := f"{source.name}: {case.name}")
                  if all(re.search(pattern, name) for pattern in arguments.patterns)}
        if not chosen:
            sys.exit("no comparison matches: --list shows their names")
        if arguments.list:
            print("\n".join(chosen))
            return 0
        if not comparison_inputs.CORPUS.is_dir():
            print("the public corpus is not at ../shared/corpus, so it is left out")
        if os.geteuid() != 0:
            print("recordings of tracepoints need root, so they are left out")

        old = (arguments.release or release.program()).resolve()
        folder.mkdir(parents=True, exist_ok=True)
        for source in {inputs[OTHER_INPUT], *(source for source, _ in chosen.values())}:
            comparison_inputs.make(source, old)
        comparer = Comparer(old, arguments.sonde.resolve(), inputs[OTHER_INPUT].path, scratch, arguments.lines)
        pool = ThreadPoolExecutor(arguments.jobs)
        stack.callback(pool.shutdown, cancel_futures=True)
        different = 0
        for name, lines in zip(chosen, pool.map(lambda pair: comparer.differences(*pair), chosen.values())):
            if lines:
                different += 1
                print(f"== {name}", *lines, sep="\n  ", flush=True)
    print(f"{different} of {len(chosen)} comparisons differ")
    return 1 if different else 0


if __name__ == "__main__":
    sys.exit(main())
