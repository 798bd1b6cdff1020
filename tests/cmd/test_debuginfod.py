"""Servers that do not answer. The tests count the attempts, of which each costs the timeout."""
import contextlib
import http.server
import os
import re
import socket
import threading
from pathlib import Path

import pytest

import synthetic
from harness import run
from places import code_segment
from reports import addresses, report_json

PROGRAMS = ("a", "b", "c")


@pytest.fixture(autouse=True)
def stripped_programs():
    file = synthetic.File()
    for number, name in enumerate(PROGRAMS, 1):
        run("gcc", "-x", "c", "-", f"-Wl,--build-id=0x{name * 40}", "-o", name,
            input=f"int in_{name}(void) {{ return 0; }} int main(void) {{ return in_{name}(); }}")
        offset, start, size = code_segment(name)
        file.mmap(Path(name).resolve(), (number << 28) + start, size, offset)
        file.sample((number << 28) + addresses(name)[f"in_{name}"])
        run("objcopy", "--only-keep-debug", name, f"{name}.debug")
        run("strip", name)
    file.write()


@pytest.fixture
def silent():
    with socket.create_server(("127.0.0.1", 0), backlog=64) as server:
        yield server


@pytest.fixture
def helpful():
    """It has the debug files of all but the first program."""
    class Handler(http.server.BaseHTTPRequestHandler):
        def do_GET(self):
            name = re.search(r"/buildid/(.)", self.path)[1]
            if name == PROGRAMS[0]:
                return self.send_error(404)
            self.send_response(200)
            self.end_headers()
            self.wfile.write(Path(f"{name}.debug").read_bytes())

    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield server.socket
        server.shutdown()


def ask(*servers):
    """The names that were found, and why the others were not."""
    urls = " ".join(f"http://127.0.0.1:{server.getsockname()[1]}" for server in servers)
    report = report_json("--sort", "sym", f"--debuginfod={urls}", env={"HOME": os.getcwd(), "DEBUGINFOD_TIMEOUT": "1"})
    return ({row["symbol"] for row in report["events"][0]["rows"] if row["resolved"]},
            [entry["reason"] for entry in report["missing_symbols"]])


def attempts(server):
    server.setblocking(False)
    count = 0
    with contextlib.suppress(BlockingIOError):
        while True:
            server.accept()[0].close()
            count += 1
    return count


def test_a_silent_server_is_waited_for_once(silent, helpful):
    names, reasons = ask(silent)
    assert not names and len(reasons) == 3 and all("did not answer" in reason for reason in reasons)
    assert attempts(silent) == 1
    assert ask(helpful)[0] == {"in_b", "in_c"}  # the silence was not remembered as a miss
    assert ask(silent)[0] == {"in_b", "in_c"}  # and what was downloaded still serves


@pytest.mark.parametrize("order", [1, -1])
def test_a_silent_server_does_not_silence_another(silent, helpful, order):
    assert ask(*[silent, helpful][::order])[0] == {"in_b", "in_c"}
    assert attempts(silent) == 1


def test_a_server_that_takes_no_connection_is_given_up():
    with socket.create_server(("127.0.0.1", 0), backlog=0) as full, socket.create_connection(full.getsockname()):
        assert all("did not answer" in reason for reason in ask(full)[1])
