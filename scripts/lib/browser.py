"""Drives Chromium through Playwright, for tests and benchmarks.

    with Browser() as page:                  # in tests/browser, the `page` fixture
        page.open(Path("out.html"))
        page.fill("#search", "heavy")        # any method of Playwright's Page whose arguments are JSON
        page.mouse.click(10, 20)
        page.evaluate("document.title")

A call fails if the page threw, logged an error, opened a dialog or asked for the network.
"""
import json
import os
import shutil
import subprocess
from pathlib import Path
from typing import Any


class Method:
    def __init__(self, browser: "Browser", path: list[str]) -> None:
        self._browser, self._path = browser, path

    def __getattr__(self, name: str) -> "Method":
        return Method(self._browser, [*self._path, name])

    def __call__(self, *arguments: Any) -> Any:
        return self._browser.call(self._path, *arguments)


class Browser:
    def __init__(self) -> None:
        chromium = os.environ.get("CHROMIUM") or shutil.which("chromium")
        if not chromium:
            raise RuntimeError("chromium is not on PATH: install it, or set CHROMIUM")
        self._driver = subprocess.Popen(["node", Path(__file__).with_name("browser_driver.mjs"), chromium],
                                        stdin=subprocess.PIPE, stdout=subprocess.PIPE, encoding="utf-8")

    def __enter__(self) -> "Browser":
        return self

    def __exit__(self, *_: object) -> None:
        self._driver.communicate(timeout=60)

    def __getattr__(self, name: str) -> Method:
        return Method(self, [name])

    def open(self, file: Path, fragment: str = "", **options: Any) -> None:
        """Loads a file in a new tab. `options` are those of Playwright's newPage."""
        self.call(["open"], Path(file).resolve().as_uri() + fragment, options)

    def call(self, path: list[str], *arguments: Any) -> Any:
        assert self._driver.stdin and self._driver.stdout
        print(json.dumps([path, arguments], default=str), file=self._driver.stdin, flush=True)
        line = self._driver.stdout.readline()
        if not line:
            raise RuntimeError("the browser's driver ended: has 'npm ci --prefix scripts' been run?")
        reply = json.loads(line)
        if reply["problems"] or "error" in reply:
            raise RuntimeError("\n".join([*reply["problems"], reply.get("error", "")]))
        return reply.get("value")
