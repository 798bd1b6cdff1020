"""Runs many shell cases in one boot of scripts/guest.

    CASES = {"version": "sonde --version", "files": "truth files /mnt/disk && cp /mnt/disk/a.log out/"}
    results = guest.fixture(CASES, inputs=lambda: [workloads.build("truth.c")])

    def test_version(results):  # once for each kernel
        assert results["version"].ok().stdout.startswith("sonde")

Cases run in order, as root, each in a folder of its own that holds an empty out/. The inputs are in /work, on PATH.
"""
import subprocess
from dataclasses import dataclass
from pathlib import Path

import pytest

from workloads import ROOT

KERNELS = ("6.1", "6.12")
SCRIPT = ROOT / "scripts" / "guest"

# Every case can call `await CONDITION...`, which polls until the command succeeds.
PRELUDE = 'await() { until "$@"; do sleep 0.05; done; }\n'

DRIVER = """
for name in {names}; do
  mkdir -m 777 /work/out/$name /work/out/$name/out /tmp/$name
  cd /tmp/$name && ln -s /work/out/$name/out out
  start=$(cut -d' ' -f1 /proc/uptime)
  timeout -s KILL {case_timeout} sh /work/cases/$name >/work/out/$name/stdout 2>/work/out/$name/stderr
  echo $? >/work/out/$name/status
  echo "$name: $start to $(cut -d' ' -f1 /proc/uptime) s"
  cd / && rm -rf /tmp/$name
done
"""


@dataclass
class Case:
    stdout: str
    stderr: str
    status: int
    out: Path  # what the case left in out/

    def ok(self, status=0):
        assert self.status == status, f"exit status {self.status}\n{self.stdout[-2000:]}\n{self.stderr[-4000:]}"
        return self


class Results(dict):
    """Each Case by its name, and the `kernel` that they ran on."""
    kernel = ""


def run_cases(kernel, cases, folder, inputs=(), prelude="", case_timeout=180, timeout=900):
    """`cases` maps names (letters, digits, - and _) to shell scripts. `prelude` is put in front of each."""
    (folder / "cases").mkdir()
    for name, script in cases.items():
        (folder / "cases" / name).write_text(f"{PRELUDE}{prelude}\n{script}\n")
    command = [SCRIPT, "--kernel", kernel, "--out", folder / "out", "--timeout", str(timeout)]
    for path in (folder / "cases", *inputs):
        command += ["--in", path]
    done = subprocess.run([*command, "--", DRIVER.format(names=" ".join(cases), case_timeout=case_timeout)],
                          stdin=subprocess.DEVNULL, capture_output=True, errors="replace")
    print(done.stdout)
    assert done.returncode == 0, f"the {kernel} guest failed:\n{done.stdout}\n{done.stderr}"
    results = Results()
    results.kernel = kernel
    for name in cases:
        case = folder / "out" / name
        stdout, stderr, status = ((case / part).read_text(errors="replace") for part in ("stdout", "stderr", "status"))
        results[name] = Case(stdout, stderr, int(status), case / "out")
    return results


def fixture(cases, inputs=tuple, kernels=KERNELS, **options):
    """A module's fixture that boots once for each kernel. `inputs` is a function, so that collection builds nothing."""
    @pytest.fixture(scope="module", params=kernels)
    def results(request, tmp_path_factory):
        return run_cases(request.param, cases, tmp_path_factory.mktemp("guest"), inputs(), **options)
    return results
