"""A real terminal for tests: tmux, on a socket of its own."""
import os
import re
import shlex
from pathlib import Path

from harness import SONDE, run, wait_until


class Terminal:
    """Runs sonde in a shell that then notes its exit status and the terminal's modes, and stays."""

    def __init__(self, *arguments, columns=110, rows=30, before=""):
        self.socket = Path.cwd() / "tmux.socket"
        sonde = shlex.join(["sh", "-c", 'echo $$ >pid; exec "$@"', "sh", str(SONDE), *map(str, arguments)])
        Path("run.sh").write_text(f"ulimit -c 0; echo before sonde; stty -g >modes.before\n{before} {sonde}\n"
                                  "status=$?; stty -g >modes.after; echo $status >s; mv s status; exec sleep 600\n")
        self.tmux("new-session", "-d", "-x", columns, "-y", rows, "exec sh run.sh")

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.tmux("kill-server", status=None)

    def tmux(self, *arguments, **options):
        environment = {**os.environ, "LC_ALL": "C.UTF-8", "SHELL": "/bin/sh"}
        return run("tmux", "-u", "-f", "/dev/null", "-S", self.socket, *arguments, env=environment, **options).stdout

    def screen(self):
        return self.tmux("capture-pane", "-p")

    def is_running(self):
        """Whether sonde has work in hand, such as the rest of a screen, which takes several writes."""
        try:
            return Path(f"/proc/{self.pid()}/stat").read_text().rpartition(") ")[2][0] in "RD"
        except (FileNotFoundError, ProcessLookupError, ValueError):
            return False  # it has not begun, or has ended

    def wait(self, pattern, absent=None):
        """Waits until the screen matches `pattern` and not `absent`, and is drawn to its end. Returns it."""
        def ready():
            text = self.screen()
            matches = re.search(pattern, text, re.M) and not (absent and re.search(absent, text, re.M))
            return matches and not self.is_running() and self.screen() == text and text
        try:
            return wait_until(ready)
        except AssertionError:
            raise AssertionError(f"wanted {pattern!r} without {absent!r} in:\n{self.screen()}") from None

    def press(self, *keys):
        self.tmux("send-keys", *keys)
        return self

    def pid(self):
        return int(Path("pid").read_text())

    def exit_status(self):
        """Waits for sonde to end, and checks that it left the terminal as it found it."""
        wait_until(Path("status").exists)
        assert Path("modes.after").read_text() == Path("modes.before").read_text()
        self.wait("before sonde")
        assert self.tmux("display", "-p", "#{alternate_on}#{cursor_flag}#{keypad_cursor_flag}").strip() == "010"
        return int(Path("status").read_text())
