import os
import shutil
import tempfile
from pathlib import Path

import pytest

pytest.register_assert_rewrite("reports", "calls")


@pytest.fixture(autouse=True)
def scratch(monkeypatch):
    """Every test runs in its own folder, which is also its home and which an ordinary user can write."""
    folder = Path(tempfile.mkdtemp(prefix="sonde-test-"))
    os.chmod(folder, 0o777)
    monkeypatch.chdir(folder)
    monkeypatch.setenv("HOME", str(folder))
    yield folder
    shutil.rmtree(folder, ignore_errors=True)
