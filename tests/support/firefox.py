"""Drives Debian's Firefox through Marionette, as Playwright can drive only its own build. The few methods are named as
Playwright's, so that the helpers for the pages serve both."""
import contextlib
import json
import socket
import subprocess
from pathlib import Path
from types import SimpleNamespace

from harness import wait_until
from recordings import background

KEYS = {"Enter": "\ue007", "Escape": "\ue00c", "ArrowDown": "\ue015"}
PREFERENCES = {"marionette.port": 0, "network.dns.disabled": True}


@contextlib.contextmanager
def firefox(profile):
    (profile / "user.js").write_text("".join(
        f"user_pref({json.dumps(name)}, {json.dumps(value)});\n" for name, value in PREFERENCES.items()))
    port_file = profile / "MarionetteActivePort"
    with background("env", f"HOME={profile}", "firefox-esr", "--headless", "--marionette", "--no-remote", "--profile",
                    profile, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL):
        port = int(wait_until(lambda: port_file.exists() and port_file.read_text(), timeout=180))
        with socket.create_connection(("127.0.0.1", port), timeout=180) as connection:
            yield FirefoxPage(connection)


class FirefoxPage:
    def __init__(self, connection):
        self.connection, self.replies = connection, connection.makefile("rb")
        self.keyboard, self.mouse = SimpleNamespace(press=self.press_key), SimpleNamespace(click=self.click_at)
        self.receive()
        self.call("NewSession")

    def receive(self):
        """A message is its length, a colon and JSON."""
        length = b""
        while (byte := self.replies.read(1)) != b":":
            assert byte, "Firefox has gone"
            length += byte
        return json.loads(self.replies.read(int(length)))

    def call(self, command, **parameters):
        message = json.dumps([0, 1, f"WebDriver:{command}", parameters]).encode()
        self.connection.sendall(b"%d:%s" % (len(message), message))
        _, _, error, result = self.receive()
        assert error is None, error
        return result.get("value")

    def open(self, path, fragment="", **_):
        self.call("Navigate", url="about:blank")
        self.call("Navigate", url=Path(path).resolve().as_uri() + fragment)

    def reload(self):
        self.call("Refresh")

    def evaluate(self, expression):
        return self.call("ExecuteScript", script=f"return ({expression});", args=[])

    def of(self, selector, member):
        return self.evaluate(f"document.querySelector({json.dumps(selector)})?.{member}")

    def waitForSelector(self, selector):
        wait_until(lambda: self.of(selector, "tagName"))

    def innerText(self, selector):
        return self.of(selector, "innerText")

    def inputValue(self, selector):
        return self.of(selector, "value")

    def focus(self, selector):
        self.of(selector, "focus()")

    def act(self, kind, *actions):
        self.call("PerformActions", actions=[{"type": kind, "id": kind, "actions": actions}])

    def press_key(self, key):
        self.act("key", *({"type": half, "value": KEYS.get(key, key)} for half in ("keyDown", "keyUp")))

    def press(self, selector, key):
        self.focus(selector)
        self.press_key(key)

    def fill(self, selector, text):
        self.focus(selector)
        self.of(selector, "select()")
        for key in text:
            self.press_key(key)

    def click_at(self, x, y):
        self.act("pointer", {"type": "pointerMove", "x": round(x), "y": round(y)},
                 {"type": "pointerDown", "button": 0}, {"type": "pointerUp", "button": 0})

    def click(self, selector):
        box = self.of(selector, "getBoundingClientRect().toJSON()")
        self.click_at(box["x"] + box["width"] / 2, box["y"] + box["height"] / 2)
