"""Applications in this process, and the response objects that a function may return."""

import asyncio
import functools
import time
from contextlib import asynccontextmanager

import django.http
import httpx
import pytest
import requests
import werkzeug
from fastapi import BackgroundTasks, FastAPI, Request

from pytest_leakage import JsonField, LeakageError, Length, Mask, Run, analyze_traces, measure_leakage
from pytest_leakage.harness.targets.service import Http

check = functools.partial(measure_leakage, secrets=["a", "b"], bound=0.3, seed=0, ignore="time")


def wsgi(environ, start_response):
    request = werkzeug.Request(environ)
    secret, part = request.args["s"], request.path[1:]
    if part == "raise":
        raise KeyError("no table named users")
    headers = [("Set-Cookie", f"id={secret if part == 'cookie' else 0}"), ("X-Path", ascii(part))]
    write = start_response(f"200 {secret if part == 'reason' else 'OK'}", headers)
    write(secret.encode() if part == "write" else b"")
    return [request.get_data()]


@pytest.mark.parametrize("part", ["reason", "cookie", "write"])
def test_all_that_a_wsgi_application_gives_is_seen(part):
    assert check(Http("GET", f"/{part}?s={{secret}}", app=wsgi)).verdict == "fail"


def test_a_wsgi_application_gets_the_request():
    def expect(reply):
        return (reply.text, reply.headers["x-path"]) == ("sent", ascii("名"))

    assert check(Http("POST", "/名?s={secret}", content="sent", app=wsgi), expect=expect).passed


def test_an_application_that_raises_shows_why():
    with pytest.raises(LeakageError, match=r"(?s)status 500.*no table named users"):
        check(Http("GET", "/raise?s={secret}", app=wsgi))


def fastapi_app(events):
    @asynccontextmanager
    async def lifespan(app):
        events.append("started")
        yield {"accounts": {"a"}}
        events.append("ended")

    app = FastAPI(lifespan=lifespan)

    @app.get("/member")
    def member(user: str, request: Request):
        return user in request.state.accounts

    @app.get("/reset")
    async def reset(user: str, later: bool, tasks: BackgroundTasks):
        tasks.add_task(asyncio.sleep, 0.02 * (user == "a"))
        time.sleep(0.02 * (user == "a" and not later))

    @app.get("/stall")
    async def stall(user: str):
        await asyncio.sleep(60 * (user == "a"))

    return app


def test_an_asgi_application_is_started_and_ended_even_from_an_async_test():
    async def test():
        return check(Http("GET", "/member?user={secret}", app=fastapi_app(events)))

    events = []
    assert asyncio.run(test()).verdict == "fail"
    assert events == ["started", "ended"]


def test_an_asgi_response_is_timed_to_its_last_byte_and_no_further():
    def timed(later):
        target = Http("GET", f"/reset?later={later}&user={{secret}}", app=fastapi_app([]))
        return check(target, ignore=[]).verdict

    assert (timed(False), timed(True)) == ("fail", "pass")
    assert check(Http("GET", "/stall?user={secret}", app=fastapi_app([]), timeout=0.05)).verdict == "fail"


def test_an_asgi_application_that_does_not_start():
    @asynccontextmanager
    async def lifespan(app):
        raise OSError("no database")
        yield

    with pytest.raises(LeakageError, match=r"(?s)did not start.*no database"):
        check(Http("GET", "/{secret}", app=FastAPI(lifespan=lifespan)))


@pytest.fixture(params=["requests", "httpx"])
def fetch(request, server):
    with requests.Session() if request.param == "requests" else httpx.Client(trust_env=False, verify=False) as client:
        if request.param == "requests":
            client.trust_env = False
        yield lambda path: client.get(server.url + path)


@pytest.mark.parametrize(
    "difference",
    ["status", "reason", "version", "body", "header order", "header case", "cookie value", "cookie place"],
)
def test_a_returned_response_shows_what_its_client_saw(fetch, difference):
    assert check(lambda secret: fetch(f"/differ?in={difference}&s={secret}")).verdict == "fail"


def test_a_returned_response_passes_only_if_the_server_did_the_work(fetch, tmp_path):
    assert check(lambda secret: fetch("/same"), save_traces=tmp_path / "runs").passed
    assert analyze_traces(tmp_path / "runs", bound=0.3, observe=lambda reply: reply.text).passed
    assert check(lambda secret: fetch("/logni"), expect=lambda reply: reply.status_code == 404).passed
    for observe in (None, "time=1ms", lambda reply: reply.status_code):
        with pytest.raises(LeakageError, match="404"):
            check(lambda secret: fetch("/logni"), observe=observe)
    with pytest.raises(LeakageError, match="500"):
        check(lambda secret: fetch("/status?is=500"), expect=lambda reply: True)


def test_the_compressed_length_of_a_returned_response(fetch):
    def target(secret):
        return fetch(f"/differ?in=compressed length&s={secret}")

    if isinstance(target("a"), httpx.Response):
        assert check(target, observe=Length()).verdict == "fail"
    else:
        with pytest.raises(LeakageError, match="did not count"):
            check(target, observe=Length())


def of_django(text, streams):
    kind = django.http.StreamingHttpResponse if streams else django.http.HttpResponse
    return kind(iter([text.encode()]), content_type="text/plain", charset="utf-8")


def of_werkzeug(text, streams):
    return werkzeug.Response(iter([text]) if streams else [text], content_type="text/plain")


@pytest.mark.parametrize("streams", [False, True])
@pytest.mark.parametrize("make", [of_django, of_werkzeug])
def test_the_responses_of_frameworks(make, streams):
    def respond(secret):
        response = make(f'{{"user": "{secret}", "n": 1}}', streams)
        response.set_cookie("id", "7")
        return response

    run = Run.returning(respond("a"))
    assert [run.channel(name) for name in ("status", "headers", "cookies", "body")] == [
        200,
        b"Content-Type: text/plain\nSet-Cookie:\n",
        b"Set-Cookie: id=7; Path=/\n",
        b'{"user": "a", "n": 1}',
    ]
    assert check(respond).verdict == check(lambda secret: [respond(secret)]).verdict == "fail"
    assert check(respond, observe=JsonField("n")).passed
    assert check(respond, observe=Mask(r'"user": "(\w)')).leaks_through == "masked"


def test_the_pieces_in_which_an_application_streams_are_seen_as_chunks():
    def app(environ, start_response):
        start_response("200 OK", [])
        return [b"de", b"nied"] if environ["PATH_INFO"] == "/a" else [b"den", b"ied"]

    assert measure_leakage(Http("GET", "/{secret}", app=app), ["a", "b"], bound=0.3).verdict == "fail"
