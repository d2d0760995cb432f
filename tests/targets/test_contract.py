"""What every target and every ready observer must do. A new one joins the lists here."""

import ctypes.util
import functools
import json
import os
import pickle
import socket
import sys
from contextlib import closing

import pytest
import web_server
import werkzeug

import pytest_leakage
from pytest_leakage import Batched, Command, LeakageError, Native, Persistent, Run, analyze_traces, measure_leakage
from pytest_leakage.harness.guards.base import REQUIRED
from pytest_leakage.harness.observers import naming
from pytest_leakage.harness.observers.base import Observer
from pytest_leakage.harness.targets.base import Mode, Target
from pytest_leakage.harness.targets.function import as_target
from pytest_leakage.harness.targets.run import HTTP, TRAFFIC, Ending
from pytest_leakage.harness.targets.service import Http, Service, Wire
from pytest_leakage.harness.values import freeze

check = functools.partial(measure_leakage, secrets=["a", "b"], bound=0.3, seed=0)
REPLY = "import sys\nfor line in sys.stdin: print(line.strip() if {} else 'same', flush=True)"


async def awaited(tells, secret):
    return secret if tells else "same"


def yielded(tells, secret):
    yield secret if tells else "same"


def wsgi(environ, start_response):
    start_response("200 OK", [])
    return [environ["QUERY_STRING"].encode() if environ["PATH_INFO"] == "/echo" else b"same"]


async def asgi(scope, receive, send):
    if scope["type"] == "http":
        await send({"type": "http.response.start", "status": 200})
        await send({"type": "http.response.body", "body": scope["query_string"] * (scope["path"] == "/echo")})


def over_the_wire(tells, secret, port):
    with socket.create_connection(("127.0.0.1", port)) as connection:
        connection.sendall(b"GET /same%s HTTP/1.0\r\n\r\n" % (b"/" * (tells and secret == "b")))
        connection.makefile("rb").read()


SERVER = Service([sys.executable, "-I", web_server.__file__, "{port}"])
PATHS = {True: "/echo?s={secret}", False: "/same?s={secret}"}


@pytest.fixture(autouse=True)
def _no_waiting_for_stragglers(monkeypatch):
    """The client here has closed its connection by the time that it returns."""
    monkeypatch.setattr("pytest_leakage.harness.targets.service.wire.STRAGGLER_SECONDS", 0.001)


@pytest.fixture(scope="module", autouse=True)
def _running_server():
    with SERVER:
        yield


TARGETS = {
    "http": lambda tells: Http("GET", SERVER.url + PATHS[tells]),
    "wsgi": lambda tells: Http("GET", PATHS[tells], app=wsgi),
    "asgi": lambda tells: Http("GET", PATHS[tells], app=asgi),
    "wire": lambda tells: Wire(functools.partial(over_the_wire, tells), to=SERVER),
    "response": lambda tells: lambda secret: werkzeug.Response(secret if tells else "same"),
    "command": lambda tells: Command(["sh", "-c", "echo $0" if tells else "echo same", "{secret}"]),
    "persistent": lambda tells: Persistent([sys.executable, "-I", "-S", "-c", REPLY.format(tells)]),
    "function": lambda tells: lambda secret: secret if tells else "same",
    "batched": lambda tells: Batched(lambda secret, n: [secret if tells else "same"] * n),
    "native": lambda tells: Native(ctypes.util.find_library("c"), "strcmp" if tells else "strlen", "secret,text:a"),
    "coroutine": lambda tells: functools.partial(awaited, tells),
    "generator": lambda tells: functools.partial(yielded, tells),
}
OBSERVERS = {
    "stdout": "stdout",
    "stderr": "stderr",
    "exit": "exit",
    "length": "length",
    "files": "files",
    "number": "number=1",
    "json": "json=a",
    "clock": "clock",
    "mask": "mask=id=\\w+",
}
every_target = pytest.mark.parametrize("make", TARGETS.values(), ids=TARGETS)
every_observer = pytest.mark.parametrize("observer", [*map(naming.resolved, OBSERVERS.values())], ids=OBSERVERS)


def test_the_lists_are_complete():
    exported = [getattr(pytest_leakage, name) for name in pytest_leakage.__all__]
    classes = {one for one in exported if isinstance(one, type) and issubclass(one, Target | Observer)}
    covered = [make(True) for make in TARGETS.values()] + list(map(naming.resolved, OBSERVERS.values()))
    assert classes <= set(map(type, covered))
    assert set(naming.NAMED) == {*OBSERVERS, *HTTP, TRAFFIC, "time"}


@pytest.mark.parametrize("name", [*HTTP, TRAFFIC])
def test_an_observer_of_a_part_of_a_service_sees_it_whole_or_refuses(name):
    make = TARGETS["wire" if name == TRAFFIC else "http"]
    assert (check(make(True), observe=name).verdict == "fail") == (name in ("body", TRAFFIC))
    with pytest.raises(LeakageError, match=name):
        check(TARGETS["command"](True), observe=name)


@every_target
@pytest.mark.parametrize("workers", [1, 3])
def test_a_session_gives_each_request_its_own_run_and_time_and_leaves_nothing_open(make, workers):
    target, secrets = as_target(make(True)), list("abbabaabba")
    target.set_up()
    before = len(os.listdir("/dev/fd"))  # noqa: PTH208
    with closing(target.open(Mode(frozenset(target.traits.channels), workers=workers))) as session:
        runs = list(session.run([target.prepare((secret,)) for secret in secrets]))
        session.finish()
    observed = [(run.ending, *map(run.channel, target.traits.channels)) for run in runs]
    assert [one == observed[0] for one in observed] == [secret == "a" for secret in secrets]
    assert all(set(target.traits.channels) <= run.channels.keys() for run in runs)
    assert (len(session.nanoseconds), min(session.nanoseconds) > 0) == (len(secrets), True)
    assert pickle.loads(pickle.dumps(runs)) == runs
    assert len(os.listdir("/dev/fd")) == before  # noqa: PTH208


@every_target
@pytest.mark.parametrize("observe", [None, "stdout", "json=a", "number=1", "mask=id", "stdout,time=1s"])
def test_a_leak_fails_and_its_twin_passes_every_guard_live_and_saved(make, observe, tmp_path, monkeypatch):
    # Spare runs are for holding a saved file to another bound, which this does not.
    monkeypatch.setattr("pytest_leakage.harness.sampling.experiment.SPARE_GROWTH", 1)
    for tells, verdict in ((True, "fail"), (False, "pass")):
        live = check(make(tells), observe=observe, save_traces=tmp_path / "runs")
        for result in (live, analyze_traces(tmp_path / "runs", bound=0.3)):
            assert result.verdict == verdict
            assert [guard.name for guard in result.guards if guard.name != "seed"] == list(REQUIRED)
            assert ("time" in result.watched) != ("time" in str(observe))


@every_observer
def test_an_observer_is_a_function_of_the_run_and_has_its_name(observer):
    def run():
        return Run(b'{"a": 1}', b"oops", 3, files={"out": b"id=7"})

    seen = observer.see(run())
    assert hash(seen) == hash(observer.see(run()))
    assert naming.resolved(observer.spelled or observer.name.partition(" ")[0]).see(run()) == seen
    assert pickle.loads(pickle.dumps(observer)).see(run()) == seen


@every_observer
def test_an_observer_merges_nothing_that_it_cannot_read(observer):
    texts = [b"", b"\xff", b"inf ", b"1e99999999", b'{"b": 1}', b"[" * 5000]
    runs = [Run(text, text, len(text), files={"out": text}) for text in texts]
    assert len(set(map(observer.see, runs))) == len(runs)


@every_observer
def test_what_an_observer_takes_out_and_what_it_sees_are_the_whole(observer):
    texts = [b"1.25", b"1.75", b"id=a", b"id=b", json.dumps({"a": 1.5}).encode()]
    splits = [observer.split(Run(text, files={})) for text in texts]
    assert len(set(splits)) == len(texts) if observer.takes_out else all(rest is None for _, rest in splits)


@pytest.mark.parametrize("observe", [name for name in OBSERVERS.values() if name != "files"])
def test_an_exception_is_seen_whatever_the_observer(observe):
    def target(secret):
        raise KeyError(secret)

    assert check(target, observe=observe).verdict == "fail"


def test_a_run_may_have_any_channels():
    run = Run.of(Ending.REPLIED, {"status": 200, "headers": freeze([("Server", "x")])}).plus({"body": b"ok"})
    assert list(run.channels) == ["status", "headers", "body"]
    assert (run.channel("body"), run.channel("cookies")) == (b"ok", None)
