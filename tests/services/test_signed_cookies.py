"""A signed cookie can be read by whoever gets it, so masks and `ignore="echo"` must work on what it holds."""

import base64
import random
import zlib

import flask
import httpx
import itsdangerous
import pytest
from django.core import signing

from pytest_leakage import AnyOf, Http, Mask, measure_leakage
from pytest_leakage.harness.values.signed_cookies import opened

KNOWN = ["ann", "beatrice@example.org"]
USERS = {"known": AnyOf(KNOWN), "unknown": AnyOf(["nobody", "zoë o'neil"])}
NOW = 1_800_000_000


@pytest.fixture(autouse=True)
def _stopped_clock(monkeypatch):
    monkeypatch.setattr(itsdangerous.TimestampSigner, "get_timestamp", lambda _: NOW)


def site(*, token=False, tells=False):
    app, rng = flask.Flask(__name__), random.Random(0)
    app.secret_key = "not the real one"

    @app.route("/login", methods=["GET", "POST"])
    def login():
        if token:
            flask.session.setdefault("csrf_token", rng.randbytes(20).hex())
        if user := flask.request.form.get("user"):
            flask.flash(f"Wrong user or password for {user}. Try again, or try again later.")
            flask.session["step"] = 1 + (tells and user in KNOWN)
            return flask.redirect("/login")
        return '<form method="post"><input name="user"></form>' + "".join(flask.get_flashed_messages())

    return Http("POST", "/login", data={"user": "{secret}"}, form=True, app=app)


def check(target, **options):
    return measure_leakage(target, USERS, ignore="echo,time", expect="Wrong user", bound=0.3, seed=0, **options)


def test_a_session_with_a_token_and_an_echo_passes():
    result = check(site(token=True), observe=Mask())
    assert result.passed
    assert any("To pin it" in note and "csrf_token" in note for note in result.notes)


def test_what_only_the_session_tells_fails_and_is_not_shown():
    masks = [Mask(r":(\d+:[\w-]+)", stream=stream) for stream in ("cookies", "transfer")]
    result = check(site(tells=True), observe=masks)
    assert (result.verdict, result.leaks_through) == ("fail", "")
    assert "_flashes" not in repr(result)


def test_the_session_of_a_redirect_that_a_function_followed_is_not_shown():
    def app(environ, start_response):
        user = environ["QUERY_STRING"]
        cookie = itsdangerous.URLSafeTimedSerializer("key").dumps({"roles": [], "zip": 482139, "known": user == "ann"})
        start_response(*("302 Found", [("Location", "/"), ("Set-Cookie", f"s={cookie}")]) if user else ("200 OK", []))
        return [b"Wrong user"]

    def log_in(user):
        with httpx.Client(transport=httpx.WSGITransport(app), follow_redirects=True) as client:
            return client.get(f"http://localhost/?{user}")

    result = measure_leakage(log_in, ["ann", "zoe"], ignore="time", bound=0.3, seed=0)
    assert (result.verdict, "482139" in repr(result)) == ("fail", False)


@pytest.mark.parametrize(("echoes", "verdict"), [(False, "fail"), (True, "pass")])
def test_a_signature_is_taken_out_only_with_an_echo(echoes, verdict):
    def app(environ, start_response):
        user = environ["PATH_INFO"][1:].encode("latin-1").decode()
        cookie = itsdangerous.URLSafeTimedSerializer(f"the key of {user}").dumps({"user": user * echoes})
        start_response("200 OK", [("Set-Cookie", f"session={cookie}")])
        return [b"Wrong user"]

    assert check(Http("GET", "/{secret}", app=app)).verdict == verdict


@pytest.mark.parametrize("text", ["a;b", "a;b" * 40])
def test_the_cookies_of_each_framework_are_opened(text, monkeypatch):
    monkeypatch.setattr(signing.TimestampSigner, "timestamp", lambda _: signing.b62_encode(NOW))
    for cookie, signature_length in [
        (itsdangerous.URLSafeTimedSerializer("key").dumps([text]), 27),
        (itsdangerous.TimestampSigner("key").sign(base64.b64encode(f'["{text}"]'.encode())).decode(), 27),
        (signing.TimestampSigner(key="key", fallback_keys=[]).sign_object([text], compress=True), 43),
    ]:
        expected = f's=signed:["{text.replace(";", "%3B")}"]:{NOW}:{cookie[-signature_length:]}; Path=/'
        assert opened(f"s={cookie}; Path=/".encode()) == expected.encode()


@pytest.mark.parametrize("payload", [b"\xff\0", zlib.compress(b"[]") + b"more", zlib.compress(b"[" * 10**6)], ids=len)
def test_what_is_not_all_json_stays_closed(payload):
    for dot in (b"", b"."):
        cookie = b"s=%s%s.a0nSAA.%s" % (dot, base64.urlsafe_b64encode(payload), b"x" * 27)
        assert opened(cookie) == cookie
