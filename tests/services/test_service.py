"""Starting and ending a server, and the guards that it gets."""

import functools
import os
import signal
import socket
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack

import httpx
import pytest
import web_server

from pytest_leakage import LeakageError, measure_leakage
from pytest_leakage.harness.targets.service import Http, Service, Wire

check = functools.partial(measure_leakage, secrets=["a", "b"], bound=0.3, seed=0, ignore="time")


def accepts(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


def stops_accepting(port):
    deadline = time.monotonic() + 10
    while accepts(port) and time.monotonic() < deadline:
        time.sleep(0.01)
    return not accepts(port)


def replay(result):
    return next(guard for guard in result.guards if guard.name == "replay")


def get(app, path):
    return httpx.get(app.url + path, trust_env=False, verify=False)


def test_it_ends_with_all_that_it_started_even_after_an_error_and_if_it_ignores_the_request(monkeypatch):
    monkeypatch.setattr("pytest_leakage.harness.targets.service.server.STOP_SECONDS", 0.1)
    script = 'trap "" TERM; "$0" -I "$1" "$PORT" & wait'
    app = Service(["sh", "-c", script, sys.executable, web_server.__file__], env={"PORT": "{port}"})
    before = len(os.listdir("/dev/fd"))  # noqa: PTH208
    with pytest.raises(KeyError), app:
        raise KeyError(port := app.port, get(app, "/same").text)
    assert stops_accepting(port)
    assert len(os.listdir("/dev/fd")) == before  # noqa: PTH208
    with pytest.raises(LeakageError, match="not running"):
        app.url  # noqa: B018


def test_it_ends_if_the_tests_are_killed():
    script = (
        "import sys, time\nfrom pytest_leakage.harness.targets.service import Service\n"
        "with Service([sys.executable, sys.argv[1], '{port}']) as app: print(app.port, flush=True); time.sleep(60)"
    )
    with subprocess.Popen([sys.executable, "-c", script, web_server.__file__], stdout=subprocess.PIPE) as tests:
        port = int(tests.stdout.readline())
        tests.send_signal(signal.SIGKILL)
    assert stops_accepting(port)


@pytest.mark.parametrize(
    ("script", "timeout", "message"),
    [
        ("echo no module named app $KEY >&2; exit 2", 30, r"exit status 2 before it listened.*\n +no module named app"),
        ("echo waiting for the database $KEY; sleep 60", 0.5, r"did not listen.*\n +waiting for the database"),
    ],
)
def test_a_server_that_never_listens_shows_its_log(script, timeout, message):
    app = Service(["sh", "-c", script, "{port}"], timeout=timeout, env={"KEY": "hunter2"})
    with pytest.raises(LeakageError, match=message) as raised, app:
        pass
    assert "hunter2" not in str(raised.value)


def test_a_port_that_another_program_holds(server):
    with pytest.raises(LeakageError, match="another program listens"), Service(["true"], port=server.server_port):
        pass
    with pytest.raises(LeakageError, match="never told its port"):
        Service(["true"])


def test_servers_that_start_together_never_share_a_port(service, monkeypatch):
    with socket.socket() as one, socket.socket() as other:
        for free in (one, other):
            free.bind(("127.0.0.1", 0))
        ports = [free.getsockname()[1] for free in (one, other)]
    monkeypatch.setattr("random.SystemRandom.sample", lambda *_: ports)
    with ExitStack() as stack, ThreadPoolExecutor(2) as threads:
        assert {app.port for app in threads.map(stack.enter_context, [service(), service()])} == set(ports)


def test_a_server_that_dies_or_fails_shows_its_log(service):
    with service() as app, pytest.raises(LeakageError, match=r"(?s)status 500.*the handler gave up"):
        check(Http("GET", app.url + "/status?is=500&s={secret}"))
    with service() as app:
        target = Http("GET", app.url + "/die?s={secret}")
        with pytest.raises(LeakageError, match=r"(?s)exit status 3.*out of memory"):
            check(target)
    with pytest.raises(LeakageError, match="not running"):
        check(target)


def test_an_error_shows_nothing_that_an_earlier_check_sent(service):
    with service() as app:
        check(Http("GET", app.url + "/mirror?is=200&s={secret}"), secrets={"one": "earlier1", "other": "earlier2"})
        with pytest.raises(LeakageError, match="closed early") as raised:
            check(Http("GET", app.url + "/differ?in=closed&s=b&u={secret}"))
    assert "earlier" not in str(raised.value)


@pytest.mark.parametrize(("seed", "verdict"), [("system", "pass"), ("fixed", "inconclusive")])
def test_the_replay_guard_compares_fresh_copies_and_leaves_the_server_as_it_was(service, seed, verdict):
    with service(seed) as app, ThreadPoolExecutor(1) as threads:
        get(app, "/join?s=a")
        for executor in (None, threads):
            result = check(Http("GET", app.url + "/coin?s={secret}"), executor=executor)
            assert (result.verdict, replay(result).applies) == (verdict, True)
        assert check(Http("GET", app.url + "/member?s={secret}")).verdict == "fail"


def test_copies_start_together_so_that_a_seed_from_the_clock_shows(service):
    """The clock may tick between the two, but hardly ten times running."""
    with service("clock") as app:
        assert any(replay(check(Http("GET", app.url + "/coin?s={secret}"))).alarm for _ in range(10))


def test_a_wire_has_the_replay_guard_too(service):
    def client(secret, port):
        with socket.create_connection(("127.0.0.1", port)) as connection:
            connection.sendall(b"GET /coin HTTP/1.0\r\n\r\n")
            connection.makefile("rb").read()

    with service("fixed") as app:
        assert replay(check(Wire(client, to=("localhost", app.port), contents=True))).alarm


def test_on_start_prepares_each_copy_and_a_server_may_refuse_copies(service):
    started = []
    with service(on_start=lambda one: started.append(one.port)) as app:
        assert check(Http("GET", app.url + "/coin?s={secret}")).passed
    assert len(set(started)) >= 3
    assert all(map(stops_accepting, started))
    with service(copies=False) as app:
        assert not replay(check(Http("GET", app.url + "/coin?s={secret}"))).applies


def test_a_server_that_cannot_run_twice_says_so(tmp_path):
    script = 'mkdir lock && exec "$0" -I "$@"'
    app = Service(["sh", "-c", script, sys.executable, web_server.__file__, "{port}"], cwd=tmp_path)
    with app, pytest.raises(LeakageError, match=r"(?s)copies=False.*lock"):
        check(Http("GET", app.url + "/coin?s={secret}"))
