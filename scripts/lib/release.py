"""The last release, which is the reference for behaviour and for memory."""
import os
import shutil
import subprocess
from pathlib import Path

from workloads import ROOT

COMMIT = "61da237"


def program() -> Path:
    """$SONDE_RELEASE, or else the release as built from git under build/, the first time that it is needed."""
    if given := os.environ.get("SONDE_RELEASE"):
        return Path(given).resolve()
    folder = ROOT / "build" / f"release-{COMMIT}"
    built = folder / "build" / "sonde"
    if not built.exists():
        shutil.rmtree(folder, ignore_errors=True)
        folder.mkdir(parents=True)
        archive = subprocess.run(["git", "-C", ROOT, "archive", COMMIT], stdout=subprocess.PIPE, check=True).stdout
        subprocess.run(["tar", "-x", "-C", folder], input=archive, check=True)
        subprocess.run([folder / "scripts" / "build"], env={**os.environ, "BUILD_FOLDER": "build"}, check=True)
    return built
