"""The files that scripts/compare-release reads: fresh recordings, the release's own fixtures, and the corpus."""
import fcntl
import os
import shlex
import shutil
import subprocess
from dataclasses import dataclass
from pathlib import Path

import workloads

CORPUS = workloads.ROOT.parent / "shared" / "corpus"
FIXTURES = workloads.ROOT / "tests" / "fixtures"

NODE_PROGRAM = shlex.quote("""
    function mix(n) { let x = 0; for (let i = 0; i < n; i++) x = (x * 31 + i) | 0; return x; }
    while (process.cpuUsage().user < 400000) JSON.stringify([mix(1e6), new Array(999).fill({})]);""")
PERF = "perf record --no-bpf-event -o $out"
SONDE = "$sonde record -o $out"


@dataclass(frozen=True)
class Input:
    name: str
    path: Path
    # Which cases apply. Every recording is "samples"; those that get every option set are "fresh" too.
    traits: frozenset[str]
    recipe: str = ""  # a shell command that writes $out, where $sonde is the release


# The traits beyond "samples fresh", and the recipe. Programs that end in -fp have frame pointers.
RECORDINGS = {
    "plain": ("", f"{SONDE} --sample-cpu -- ./tangle 0.3 2"),
    "unwound": ("", f"{SONDE} -g --sample-cpu -- ./tangle 0.4 2"),
    "fp": ("", f"{SONDE} --call-graph fp --sample-cpu --switch-events -- ./tangle-fp 0.4 2"),
    "dwarf": ("", f"{SONDE} --call-graph dwarf -F 499 -- ./tangle 0.4"),
    "compressed": ("", f"{SONDE} -z -g -- ./truth split 0.4"),
    "pipe": ("", "$sonde record -g -o - -- ./truth split 0.4 >$out"),
    "off-cpu": ("wall", f"{SONDE} -g --off-cpu -- ./truth nap 0.5"),
    "events": ("events", f"{SONDE} -g -d -e cpu-clock,page-faults/period=3/,cs/period=1/ -- ./tangle 0.3 2"),
    "build": ("", f"{SONDE} -g -F 2000 -- sh -c 'for n in 1 2; do cc -O2 -c truth.c -o /dev/null & done; wait'"),
    "node": ("", f"{SONDE} -g -- node --perf-basic-prof -e {NODE_PROGRAM}"),
    "jitdump": ("", f"{SONDE} -g -k mono -- node --perf-prof -e {NODE_PROGRAM}"),
    "perf-fp": ("", f"{PERF} -F 2000 -g --sample-cpu -- ./tangle-fp 0.3 2"),
    "perf-dwarf": ("", f"{PERF} -F 499 --call-graph dwarf -- ./tangle 0.3"),
    "perf-compressed": ("", f"{PERF} -z -g -- ./truth-fp split 0.3"),
    "perf-pipe": ("", "perf record --no-bpf-event -g -o - -- ./truth-fp split 0.3 >$out"),
    "bundle": ("", f"{SONDE} -g -- ./truth split 0.3 && $sonde archive -i $out -o $out.tar && mv $out.tar $out"),
    "cut": ("", f"{SONDE} -g -- ./truth split 0.4 && truncate -s $(($(stat -c %s $out) * 2 / 3)) $out"),
}
ROOT_RECORDINGS = {
    "syscalls": ("syscalls", f"{SONDE} --call-graph fp -m 512 -e 'raw_syscalls:*' -- ./truth-fp io scratch 200"),
    "sched": ("sched", "$sonde script record sched-latency -o $out -- "
                       "taskset -c 0 sh -c './truth split 0.3 & ./truth split 0.3; wait'"),
    "filerw": ("filerw", "$sonde script record filerw -o $out -- ./truth io scratch 200"),
}


def inputs(folder: Path) -> list[Input]:
    """Fresh recordings go in `folder`, once `make` is called for them."""
    recordings = RECORDINGS | (ROOT_RECORDINGS if os.geteuid() == 0 else {})
    found = [Input(name, folder / f"{name}.data", frozenset(f"samples fresh {traits}".split()), recipe)
             for name, (traits, recipe) in recordings.items()]
    found.append(Input("folded", folder / "stacks.folded", frozenset(["folded"]),
                       f"{SONDE} -g -- ./tangle 0.2 && $sonde convert -i $out --to folded >$out.text &&"
                       " echo 'a;b_[k];c_[i] 7\nno weight' | cat $out.text - >$out"))
    for prefix, trait, paths in (("fixture", "samples", FIXTURES.glob("*/*.data*")),
                                 ("fixture", "trace", FIXTURES.glob("*/trace.*")),
                                 ("corpus", "samples", CORPUS.glob("perfdata/*")),
                                 ("corpus", "trace", CORPUS.glob("ftrace/*"))):
        found += [Input(f"{prefix}-{path.name}", path, frozenset([trait]))
                  for path in sorted(paths) if path.name != "MANIFEST.tsv"]
    return found


def make(wanted: Input, release: Path) -> None:
    """Records a fresh input, unless an earlier run has left it."""
    if not wanted.recipe:
        return
    folder = wanted.path.parent
    with open(folder / "lock", "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if wanted.path.exists():
            return
        for source in ("truth.c", "tangle.cpp"):
            for ending, flags in (("", workloads.PLAIN), ("-fp", workloads.FRAME_POINTERS)):
                if not (program := folder / (Path(source).stem + ending)).exists():
                    shutil.copy(workloads.build(source, *flags), program)
        shutil.copy(workloads.ROOT / "tests" / "workloads" / "truth.c", folder)
        # Stock perf mounts tracefs where it can.
        private = ["unshare", "-m"] if os.geteuid() == 0 else []
        done = subprocess.run([*private, "sh", "-c", wanted.recipe], cwd=folder, stdin=subprocess.DEVNULL, text=True,
                              env={**os.environ, "HOME": str(folder), "sonde": str(release), "out": "partial"},
                              capture_output=True)
        if done.returncode != 0:
            raise RuntimeError(f"cannot record {wanted.name}: {wanted.recipe}\n{done.stderr}")
        os.rename(folder / "partial", wanted.path)
