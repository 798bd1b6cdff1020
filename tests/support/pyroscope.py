"""A stand-in for Pyroscope's POST /ingest, on loopback.

It enforces what the server's API reference and its source require, with its default limits: the handler
(pkg/ingester/pyroscope), the syntax of `name` (api/model/labelset) and the checks of labels and profiles
(pkg/validation). As there, a request's service is its name, and each set of its samples' labels is a series.
"""
import gzip
import re
import ssl
import threading
import time
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qs, urlsplit

from agents import SECOND, Profile

LABEL_NAME = re.compile(r"[a-zA-Z_][a-zA-Z0-9_]*")
MOST_LABELS, LONGEST_VALUE, MOST_BYTES, MOST_SAMPLES = 30, 2048, 4 << 20, 16000
OLDEST, NEWEST = 3600, 600  # seconds from now


class Refusal(Exception):
    """Its arguments are the status, the text and any headers."""


def require(condition, reason, status=400):
    if not condition:
        raise Refusal(status, reason)


@dataclass
class Push:
    service: str
    labels: dict
    query: dict
    profile: Profile

    @property
    def key(self):
        return self.profile.start, self.service


def parse_push(query, body):
    require(all(key in query for key in ("name", "from", "until")), "name, from and until are required")
    name = re.fullmatch(r"([\w./-]+)(?:\{([^{}]*)\})?", query["name"], re.ASCII)
    require(name, "name: invalid service name")
    pairs = [pair.split("=", 1) for pair in (name[2] or "").split(",") if pair]
    require(all(len(pair) == 2 for pair in pairs), "name: a label has no value")
    require(query.get("format") == "pprof", "failed to parse folded stacks", 422)
    require(query["from"].isdigit() and query["until"].isdigit(), "times are UNIX times")
    require(query.get("sampleRate", "100").isdigit(), "invalid sample rate")
    try:
        profile = Profile(body)
    except (OSError, LookupError, ValueError, StopIteration) as error:
        raise Refusal(422, f"malformed profile: {error!r}")
    return Push(name[1], dict(pairs), query, profile)


def check_profile(push, body):
    profile = push.profile
    require(len(gzip.decompress(body)) <= MOST_BYTES and len(profile.samples) <= MOST_SAMPLES, "exceeds the size limit")
    require(profile.strings[0] == "" and profile.samples, "malformed or empty profile")
    require(0 not in profile.locations and 0 not in profile.functions, "location or function id is 0")
    require(not any("-" in name for name, _ in profile.types), "sample type contains -")
    # Without these it is not filed as process_cpu:cpu:nanoseconds:cpu:nanoseconds, which Grafana shows as CPU time.
    require(("cpu", "nanoseconds") in profile.types and profile.period_type == ("cpu", "nanoseconds"), "not CPU time")
    lead = profile.start / SECOND - time.time()
    require(-OLDEST <= lead <= NEWEST, f"{profile.start} is outside of ingestion window")
    for sample in profile.samples:
        series = {**{key: value for key, value in sample.labels.items() if isinstance(value, str)}, **push.labels}
        require(len(series) + len(["__name__", "__delta__", "service_name", "pyroscope_spy"]) <= MOST_LABELS,
                "too many label names")
        require(all(LABEL_NAME.fullmatch(key) for key in series), "invalid label name")
        require(all(len(value.encode()) <= LONGEST_VALUE for value in series.values()), "label value too long")


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_POST(self):
        store, url = self.server, urlsplit(self.path)
        body = self.rfile.read(int(self.headers["Content-Length"]))
        store.attempts.append(time.monotonic())
        try:
            require(url.path == "/ingest", "404 page not found", 404)
            require(self.headers["Authorization"] == store.authorization, "authentication error: invalid token", 401)
            require(self.headers["X-Scope-OrgID"] == store.tenant, "no org id", 401)
            push = parse_push({key: values[0] for key, values in parse_qs(url.query).items()}, body)
            check_profile(push, body)
            store.before_accepting(push)
            store.accepted.append(push)
            self.answer(200, "")
        except Refusal as refusal:
            store.refusals.append(refusal.args[:2])
            self.answer(*refusal.args)

    def answer(self, status, text, headers=None):
        self.send_response(status)
        for name, value in {"Content-Length": len(text), **(headers or {})}.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(text.encode())

    def log_message(self, *arguments):
        pass


class Store(ThreadingHTTPServer):
    """It has its port from the start, but refuses connections until open(). `before_accepting` may wait, or refuse."""

    def __init__(self, authorization=None, tenant=None, certificate=None):
        super().__init__(("127.0.0.1", 0), Handler, bind_and_activate=False)
        self.server_bind()
        self.authorization, self.tenant, self.certificate = authorization, tenant, certificate
        self.accepted, self.refusals, self.attempts = [], [], []
        self.before_accepting = lambda push: None
        self.url = f"{'https' if certificate else 'http'}://127.0.0.1:{self.server_address[1]}"
        self.thread = threading.Thread(target=self.serve_forever, args=(0.02,))

    def open(self):
        self.server_activate()
        if self.certificate:
            context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
            context.load_cert_chain(*self.certificate)
            self.socket = context.wrap_socket(self.socket, server_side=True)
        self.thread.start()

    def __exit__(self, *exception):
        if self.thread.is_alive():
            self.shutdown()
        self.server_close()
