"""What `Http` sends, what it sees, and the mistakes that must not pass."""

import functools
import json
import socket
import ssl
import time
from contextlib import closing
from urllib.parse import parse_qsl, unquote

import pytest
import trustme
import web_server

from pytest_leakage import AnyOf, JsonField, LeakageError, Length, Mask, measure_leakage
from pytest_leakage.harness.targets.base import Mode
from pytest_leakage.harness.targets.service import Http

check = functools.partial(measure_leakage, secrets=["a", "b"], bound=0.3, seed=0, ignore="time")
AWKWARD = 'a&b=c d/é?#%41+"{public}'


def once(target, secret="a"):
    target.set_up()
    with closing(target.open(Mode())) as session:
        (run,) = session.run([target.prepare((secret,))])
    return run


@pytest.mark.parametrize("difference", web_server.DIFFERENCES)
def test_whatever_a_client_can_see_fails_the_check(server, difference):
    timeout = 0.05 if difference == "stalled" else 10
    target = Http("GET", f"{server.url}/differ", params={"in": difference, "s": "{secret}"}, timeout=timeout)
    assert check(target).verdict == "fail"


def test_the_time_from_the_first_byte_to_the_last_is_watched(server):
    result = check(Http("GET", f"{server.url}/early_head?s={{secret}}"), ignore=[])
    assert (result.verdict, result.leaks_through) == ("fail", "pauses")


def test_the_channels_of_a_run(server):
    run = once(Http("GET", f"{server.url}/differ?in=cookie place&s={{secret}}"))
    assert run.channels == {
        "status": 200,
        "headers": b"Set-Cookie:\nB: 2\nContent-Length: 4\n",
        "cookies": b"Set-Cookie: a=1\n",
        "body": b"same",
        "transfer": b"HTTP/1.1 OK",
    }
    reply = run.outcome()
    assert (reply.status, reply.headers["b"], reply.cookies, reply.text) == (200, "2", {"a": "1"}, "same")


def test_observers_of_stdout_see_the_decoded_body_and_length_sees_the_compressed_one_too(server):
    zipped = Http("GET", f"{server.url}/differ?in=compressed length&s={{secret}}")
    assert once(zipped).stdout == b"same" * 100
    assert check(zipped, observe=Length()).verdict == "fail"
    echo = Http("GET", f"{server.url}/echo", params={"s": '{"same": 1, "user": "{secret}"}'})
    assert check(echo, observe=JsonField("user")).verdict == "fail"
    assert check(echo, observe=[JsonField("same"), Length()], expect=lambda reply: reply.json()["same"]).passed


def test_time_runs_to_the_last_byte(server):
    result = check(Http("GET", f"{server.url}/slow?s={{secret}}"), ignore="pauses")
    assert (result.verdict, result.leaks_through) == ("fail", "time")


def test_a_secret_arrives_as_given_wherever_it_goes(server):
    for data in ({"s": "{secret}"}, "s={secret}", lambda secret: {"s": secret}):
        once(Http("POST", f"{server.url}/same/{{secret}}?q={{secret}}", params={"p": "{secret}"}, data=data), AWKWARD)
        _, target, _, body = server.requests.pop()
        path, query = target.split("?")
        assert [unquote(part) for part in path.split("/")] == ["", "same", AWKWARD]
        assert parse_qsl(query) + parse_qsl(body.decode()) == [(name, AWKWARD) for name in "qps"]


@pytest.mark.parametrize("secret", [AWKWARD, 7])
def test_json_keeps_the_type_of_a_secret(server, secret):
    document = {"whole": ["{secret}"], "inside": "<{secret}>"}
    for given in (document, json.dumps(document)):
        once(Http("POST", f"{server.url}/same", json=given), secret)
        assert json.loads(server.requests.pop()[3]) == {"whole": [secret], "inside": f"<{secret}>"}


def test_a_secret_cannot_add_a_header(server):
    with pytest.raises(LeakageError, match="line break"):
        check(Http("GET", f"{server.url}/same", headers={"X-User": "{secret}"}), secrets=["a", "b\r\nX-Admin: 1"])
    assert server.requests == []


def test_each_run_has_fresh_cookies(server):
    assert check(Http("GET", f"{server.url}/differ?in=cookie value&s=a&u={{secret}}", cookies={"mine": "1"})).passed
    assert {headers["Cookie"] for _, _, headers, _ in server.requests} == {"mine=1"}


def test_form_brings_the_token_of_the_right_form(server):
    def login(query="", **data):
        return Http("POST", f"{server.url}/login{query}", data=data, form=f"{server.url}/login")

    tokens = Mask(r"\b[0-9a-f]{32}\b", stream="transfer")
    assert check(login(user="{secret}", password="guess"), observe=tokens, ignore="time,masked").passed
    assert [name for name, _ in parse_qsl(server.requests[-1][3].decode())] == ["csrf", "user", "password"]
    assert check(login("?tells=1", user="{secret}", password="guess"), observe=tokens).verdict == "fail"
    with pytest.raises(LeakageError, match=r"no field named name.*csrf, password, user"):
        check(login(name="{secret}", password="guess"))
    with pytest.raises(LeakageError, match="sent to /login"):
        check(login("/mistyped", user="{secret}", password="guess"))
    with pytest.raises(LeakageError, match="requires password"):
        check(login(user="{secret}"))


@pytest.mark.parametrize("observe", [None, "length", "time=1ms", lambda reply: reply.status], ids=range(4))
@pytest.mark.parametrize(
    ("path", "message"),
    [
        ("/logni", r"404; body: Not today.*Correct the URL"),
        ("/login", r"403.*form="),
        ("/status?is=301", r"301 to /elsewhere/"),
        ("/status?is=422", r"ok_statuses=\[422\]"),
        ("/status?is=429", r"429; body: Not today"),
        ("/status?is=500", r"500; body: Not today"),
        ("/busy", r"503"),
        ("/differ?in=reset&s=b", "was reset"),
    ],
)
def test_a_server_that_never_did_the_work_is_an_error(server, path, message, observe):
    with pytest.raises(LeakageError, match=message):
        check(Http("POST", server.url + path, data={"user": "{secret}"}), observe=observe, max_runs=400)


def test_an_observer_of_a_stream_that_a_response_lacks_is_an_error(server):
    with pytest.raises(LeakageError, match="has no stderr"):
        check(Http("GET", f"{server.url}/echo?s={{secret}}"), observe="stderr")


def test_an_odd_status_passes_once_it_is_called_normal(server):
    assert check(Http("GET", f"{server.url}/status?is=404&s={{secret}}", ok_statuses=404)).passed


def test_a_401_for_everyone_passes_only_once_it_is_known_to_come_from_the_endpoint(server):
    refused = Http("GET", f"{server.url}/status?is=401&s={{secret}}")
    with pytest.raises(LeakageError, match=r"401; body: Not today.*expect="):
        check(refused)
    assert check(refused, expect="Not today").passed


@pytest.mark.parametrize("url", ["/same", "/same?user={secrte}", "/same#{secret}"])
def test_a_secret_that_is_never_sent_is_an_error(server, url):
    with pytest.raises(LeakageError, match="never reaches"):
        check(Http("GET", server.url + url), secrets={"one": AnyOf(["a"]), "other": AnyOf(["b"])})


@pytest.mark.parametrize(
    ("method", "url", "options", "message"),
    [
        ("/login", "GET", {}, "first argument"),
        ("GET", "localhost:80/a", {}, "starts with http"),
        ("GET", "/a", {}, "names no server"),
        ("GET", "http://localhost:port/", {}, "host and port"),
        ("GET", "http://{secret}.localhost/", {}, "must be fixed"),
        ("GET", "http://localhost/", {"data": {"a": 1}}, "params="),
        ("POST", "http://localhost/", {"data": '{"a": "b=c"}'}, "json="),
        ("POST", "http://localhost/", {"data": {}, "json": {}}, "one body"),
        ("POST", "http://localhost/", {"form": "http://localhost:1/"}, "same server"),
        ("GET", "http://localhost/", {"ok_statuses": [503]}, "below 500"),
        ("GET", "http://localhost/", {"form": "login"}, "form= takes"),
        ("GET", "http://localhost/", {"rate": 0}, "above 0"),
    ],
)
def test_bad_arguments(method, url, options, message):
    with pytest.raises(LeakageError, match=message):
        Http(method, url, **options)


def test_a_port_where_nothing_listens():
    with socket.socket() as reserved:
        reserved.bind(("127.0.0.1", 0))
        with pytest.raises(LeakageError, match="cannot connect"):
            check(Http("GET", f"http://127.0.0.1:{reserved.getsockname()[1]}/{{secret}}", timeout=1))


@pytest.mark.parametrize(
    "host", ["example.invalid", "192.0.2.1", "[2001:db8::1]", "localhost.example.invalid", "localhost@example.invalid"]
)
def test_a_remote_host_is_refused_with_no_look_up_and_is_slow_once_allowed(host, monkeypatch):
    for name in ("socket", "getaddrinfo", "gethostbyname", "create_connection"):
        monkeypatch.setattr(socket, name, lambda *_, **__: pytest.fail("the network was touched"))
    with pytest.raises(LeakageError, match=r"not a loopback address.*allow_remote=True"):
        Http("GET", f"http://{host}/{{secret}}")
    assert Http("GET", f"http://{host}/{{secret}}", allow_remote=True).endpoint.rate == 5


def test_the_rate_holds_over_all_workers(server):
    started = time.monotonic()
    check(Http("GET", f"{server.url}/same?{{secret}}", rate=200), workers=3, runs=40)
    assert time.monotonic() - started >= (len(server.requests) - 1) / 200


def test_no_proxy_is_used(server, monkeypatch):
    with web_server.serving() as proxy:
        for name in ("HTTP_PROXY", "http_proxy", "ALL_PROXY"):
            monkeypatch.setenv(name, proxy.url)
        assert once(Http("GET", f"http://localhost:{server.server_port}/same?{{secret}}")).stdout == b"same"
    assert proxy.requests == []


def test_a_server_that_hangs_up_unannounced_is_not_taken_for_a_leak(server):
    result = check(Http("GET", f"{server.url}/same?hang_up=1&s={{secret}}"))
    assert (result.verdict, result.distinct_outputs) == ("pass", 1)


def test_bytes_that_come_between_two_runs_are_an_error(server):
    with pytest.raises(LeakageError, match="went on sending"):
        check(Http("GET", f"{server.url}/overrun?s={{secret}}", rate=5))


def test_a_response_past_the_limit_is_refused_even_if_it_comes_compressed(server):
    with pytest.raises(LeakageError, match="max_output"):
        once(Http("GET", f"{server.url}/differ?in=compressed length&s={{secret}}", max_output=100), "b")


def test_https(tmp_path):
    authority, context = trustme.CA(), ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    authority.issue_cert("127.0.0.1").configure_cert(context)
    authority.cert_pem.write_to_path(tmp_path / "ca.pem")
    with web_server.serving(context) as server:
        url = server.url.replace("http", "https") + "/echo?s={secret}"
        assert check(Http("GET", url, verify=tmp_path / "ca.pem")).verdict == "fail"
        with pytest.raises(LeakageError, match=r"handshake failed.*verify="):
            once(Http("GET", url))


@pytest.mark.parametrize("setup", [None, id], ids=["in batches", "one by one"])
def test_a_server_that_hangs_up_unannounced_for_one_secret_fails(server, setup):
    target = Http("GET", f"{server.url}/same", params=lambda secret: {"hang_up" if secret == "b" else "stay": 1})
    assert check(target, setup=setup).verdict == "fail"


def test_a_form_page_that_is_given_the_secret_is_observed(server):
    target = Http("GET", f"{server.url}/same?s={{secret}}", form="/differ?in=body&s={secret}")
    assert check(target).verdict == "fail"
    assert check(Http("GET", f"{server.url}/same?s={{secret}}", form="/echo?s=to+{secret}"), ignore="time,echo").passed


def test_a_form_page_that_only_the_set_up_changes_is_observed():
    def app(environ, start_response):
        start_response("200 OK", [])
        return [stored[-1].encode() if environ["PATH_INFO"] == "/form" else b"same"]

    stored = []
    assert check(Http("POST", "/send", form="/form", app=app), setup=stored.append).verdict == "fail"


def test_a_redirect_is_followed_over_a_socket_and_its_time_is_watched(server):
    def moved(to):
        return Http("GET", f"{server.url}/moved", params={"to": to}, follow_redirects=True)

    assert once(moved("/echo?s={secret}")).stdout == b"a"
    result = check(moved("/slow?s={secret}"), ignore="echo")
    assert (result.verdict, result.leaks_through) == ("fail", "pauses")
