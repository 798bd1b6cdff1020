"""Running sonde and its peers from tests."""
import os
import shutil
import subprocess
import time
from pathlib import Path

import pytest

from workloads import ROOT

SONDE = Path(os.environ.get("SONDE", ROOT / "build" / "sonde"))
CORPUS = ROOT.parent / "shared" / "corpus"
NOBODY = 65534

needs_corpus = pytest.mark.skipif(not CORPUS.is_dir(), reason="the public corpus is not at ../shared/corpus")
needs_root = pytest.mark.skipif(os.geteuid() != 0, reason="needs root")


def run(*command, status=0, timeout=120, text=True, **options):
    """Runs a command and checks its exit status, unless `status` is None."""
    if text:
        options["errors"] = "surrogateescape"
    if "input" not in options:
        options.setdefault("stdin", subprocess.DEVNULL)
    done = subprocess.run([str(word) for word in command], capture_output=True, timeout=timeout, **options)
    assert status is None or done.returncode == status, f"{command} exited with {done.returncode}:\n{done.stderr}"
    return done


def sonde_in_pid_namespace(*arguments, **options):
    """As in a container. sonde is process 1 there, and a command that it starts is process 2."""
    return run("unshare", "--pid", "--fork", "--mount-proc", SONDE, *arguments, **options)


def sonde(*arguments, **options):
    return run(SONDE, *arguments, **options)


def perf(*arguments, **options):
    return run("perf", *arguments, **options)


def sonde_as_user(*arguments, **options):
    """Runs sonde without privileges. Programs given as a Path are copied to where that user can reach them."""
    def reachable(word):
        if not isinstance(word, Path):
            return word
        copy = Path.cwd() / word.name
        return copy if copy.exists() else shutil.copy(word, copy)
    if os.geteuid() == 0:
        options.update(user=NOBODY, group=NOBODY, extra_groups=[])
    return run(*map(reachable, (SONDE, *arguments)), **options)


def manifest(kind):
    """The rows of a corpus folder's MANIFEST.tsv as (path, count). Empty where the corpus is absent."""
    table = CORPUS / kind / "MANIFEST.tsv"
    rows = [line.split("\t") for line in table.read_text().splitlines()[1:]] if table.exists() else []
    return [pytest.param(CORPUS / kind / row[0], int(row[1]), id=row[0]) for row in rows]


def wait_until(condition, timeout=30):
    deadline = time.monotonic() + timeout
    while not (result := condition()):
        assert time.monotonic() < deadline, "timed out"
        time.sleep(0.02)
    return result
