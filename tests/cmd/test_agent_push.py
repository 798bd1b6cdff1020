"""sonde agent --push, against a stand-in for Pyroscope."""
import base64
import threading
import time
from collections import Counter
from pathlib import Path

import pytest

import agents
import workloads
from agents import Profile, Sample, intervals
from harness import run, wait_until
from pyroscope import Refusal, Store
from recordings import background

SERVICES = ["api", "db", "web"]


@pytest.fixture(autouse=True)
def no_proxy(monkeypatch):
    monkeypatch.setenv("no_proxy", "*")


@pytest.fixture
def idle():
    with background("sleep", "600") as target:
        yield target.pid


def pushing(store, pid, *arguments):
    return agents.running("--dir", "d", "-p", pid, "--interval", "100ms", "--listen", 0, "--push", store.url,
                          *arguments)


def write_backlog(count, age=600):
    """Returns what the store should get of it, in order."""
    starts = [int(time.time()) - age + 10 * index for index in range(count)]
    for start in starts:
        samples = [Sample({"host": "old", "service": name}, [("main", "/bin/app")], 2) for name in SERVICES]
        agents.write_interval(Path("d"), len(intervals("d")) + 1, start, samples)
    return [(start * agents.SECOND, name) for start in starts for name in SERVICES]


def keys(store):
    return [push.key for push in store.accepted]


def of_backlog(store):
    return [push.key for push in store.accepted if push.labels["host"] == "old"]


def assert_has_each_sample_once(store):
    sent = Counter()
    for push in store.accepted:
        sent[push.profile.start] += push.profile.count
    profiles = [Profile(path.read_bytes()) for path in intervals("d")]
    assert sent == {profile.start: profile.count for profile in profiles if profile.count}
    assert len(set(keys(store))) == len(keys(store))


def drain(store, pid):
    """Another run, on a process that gives no samples, for what the last one had no time to send."""
    with pushing(store, pid) as agent:
        wait_until(lambda: agent.metrics()["push_backlog_intervals"] == 0)
        assert agent.stop() == 0


def test_a_store_that_is_away_for_ten_intervals_gets_them_all(idle):
    with Store() as store, background(workloads.build("truth.c"), "split", "600") as target:
        with pushing(store, target.pid, "-F", 499, "--label", "env=prod", "--label", "odd=a,b}", "--label",
                     "service_name=my app") as agent:
            wait_until(lambda: agent.metrics()["push_backlog_intervals"] >= 10)
            wait_until(lambda: agent.metrics()["pushes_failed_total"] >= 2)
            store.open()
            wait_until(lambda: len(store.accepted) >= 12)
            assert agent.metrics()["push_intervals_dropped_total"] == 0 and agent.stop() == 0
        drain(store, idle)
    assert agent.log().count("cannot push") == 1 and "answers again" in agent.log() and not store.refusals
    assert_has_each_sample_once(store)
    assert keys(store) == sorted(keys(store))
    push = store.accepted[0]
    assert (push.service, push.labels["env"], push.query["sampleRate"]) == ("my_app", "prod", "499")
    assert int(push.query["from"]) <= push.profile.start / agents.SECOND < int(push.query["until"])
    sample = push.profile.samples[0]
    assert sample.labels["odd"] == "a,b}" and sample.labels["process"] == "truth" and "pid" not in sample.labels


def test_sigkill_loses_no_closed_interval_and_repeats_none(idle):
    backlog = write_backlog(2)
    is_held, is_killed = threading.Event(), threading.Event()

    def hold_one(push):
        if push.key == backlog[4] and not is_killed.is_set():
            is_held.set()
            is_killed.wait()
            raise Refusal(503, "too late")

    with Store() as store, background(workloads.build("truth.c"), "split", "600") as target:
        store.before_accepting = hold_one
        store.open()
        with pushing(store, target.pid, "-F", 499) as agent:
            assert is_held.wait(30)
            # The store's silence does not hold up sampling.
            wanted = len(intervals("d")) + 4
            wait_until(lambda: len(intervals("d")) >= wanted)
        is_killed.set()
        assert agent.process.returncode == -9 and keys(store) == backlog[:4]
        before = {path: path.read_bytes() for path in intervals("d")}
        drain(store, idle)
    assert before.items() <= {path: path.read_bytes() for path in intervals("d")}.items()
    assert [int(path.name[:10]) for path in intervals("d")] == list(range(1, len(intervals("d")) + 1))
    assert keys(store)[:6] == backlog
    assert_has_each_sample_once(store)


def test_429_and_5xx_are_tried_again_after_a_pause(idle):
    backlog = write_backlog(1)
    answers = [(429, "slow down", {"Retry-After": 1}), (500, "oops"), (503, "starting"), (503, "still starting")]

    def fail_at_first(push):
        if answers:
            raise Refusal(*answers.pop(0))

    with Store() as store:
        store.before_accepting = fail_at_first
        store.open()
        with pushing(store, idle) as agent:
            wait_until(lambda: of_backlog(store) == backlog)
            assert agent.metrics()["pushes_failed_total"] == 4
    pauses = [later - earlier for earlier, later in zip(store.attempts, store.attempts[1:])]
    assert all(pause >= least for pause, least in zip(pauses, [1, 0.1, 0.2, 0.3]))
    assert "429: slow down" in agent.log() and agent.log().count("starting") == 1


def test_a_refusal_is_told_once_and_holds_nothing_up(idle):
    stale = write_backlog(2, age=7200)
    fresh = write_backlog(1)
    with Store() as store:
        store.open()
        with pushing(store, idle) as agent:
            wait_until(lambda: of_backlog(store) == fresh)
            assert agent.metrics()["pushes_refused_total"] == len(stale) == len(store.refusals)
    assert agent.log().count("is outside of ingestion window") == 1


def test_what_is_gone_before_its_turn_is_counted(idle):
    backlog = write_backlog(6)
    intervals("d")[4].write_bytes(b"damaged")
    with Store() as store, pushing(store, idle, "--keep", "30s") as agent:
        wait_until(lambda: not intervals("d")[0].name.startswith(("0000000001", "0000000002", "0000000003")))
        wait_until(lambda: agent.metrics()["push_intervals_dropped_total"] >= 3)
        store.open()
        wait_until(lambda: backlog[-1] in keys(store))
        assert agent.metrics()["push_intervals_dropped_total"] == 6 - len(of_backlog(store)) // len(SERVICES) >= 4
    assert agent.log().count("will never be pushed") == 1


def test_tls_a_tenant_and_a_token_that_is_replaced(idle):
    run("openssl", "req", "-x509", "-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256", "-nodes", "-subj",
        "/CN=store", "-addext", "subjectAltName=IP:127.0.0.1", "-keyout", "key.pem", "-out", "store.pem")
    backlog = write_backlog(1)
    Path("token").write_text("expired\n")
    options = ("--push-token-file", "token", "--push-tenant", "team-a")
    with Store("Bearer s3cret", "team-a", ("store.pem", "key.pem")) as store:
        store.open()
        with pushing(store, idle, *options) as agent:
            wait_until(lambda: "--push-ca-file" in agent.log())
        assert not store.attempts
        with pushing(store, idle, *options, "--push-ca-file", "store.pem") as agent:
            wait_until(lambda: len(store.refusals) >= 2)
            Path("new").write_bytes(b"\xef\xbb\xbfs3cret\r\n")
            Path("new").rename("token")
            wait_until(lambda: of_backlog(store) == backlog)
    assert agent.log().count("401: authentication error: invalid token") == 1 and "s3cret" not in agent.log()


def test_a_password_goes_as_basic_authentication(idle):
    backlog = write_backlog(1)
    Path("password").write_text("p:w d\n")
    with Store("Basic " + base64.b64encode(b"1234:p:w d").decode()) as store:
        store.open()
        with pushing(store, idle, "--push-user", 1234, "--push-password-file", "password") as agent:
            wait_until(lambda: of_backlog(store) == backlog)
    assert "unencrypted" in agent.log()
