"""Cookies and credentials appear in no report."""

import base64

import pytest

from pytest_leakage import Http, LeakageError, measure_leakage
from pytest_leakage.harness.targets.credentials import Credentials, hidden_in

TESTS = """
import secrets, socket, sys
import httpx, pytest, web_server
from pytest_leakage import *
from pytest_leakage.harness.sampling import rehearsal

rehearsal.PAUSE_SECONDS = 0  # This server sends no date.

@pytest.fixture(scope="module")
def app():
    with Service([sys.executable, web_server.__file__, "{port}"]) as running:
        yield running

def mirror(app, status):
    return Http(
        "POST",
        app.url.replace("//", "//ann:Cred0url@") + f"/mirror?is={status}&api_key=Cred1query&s={{secret}}",
        data={"password": "Cred2form"},
        headers={"X-Api-Key": "Cred3header", "Proxy-Authorization": "Bearer Cred4bearer"},
        cookies={"id": "Cred5cookie"},
    )

@pytest.mark.parametrize("observe", [None, "mask"])
@pytest.mark.parametrize("status", [200, 500])
def test_leak_or_error(app, status, observe):
    assert_leakage(mirror(app, status), ["a", "b"], bound=0.3, observe=observe, save_traces=f"{status}.traces")

def test_expectation(app):
    assert_leakage(mirror(app, 200), ["a", "b"], bound=0.3, expect="never")

def test_returned(app, tmp_path):
    with httpx.Client(trust_env=False, verify=False) as client:
        def fetch(secret):
            client.cookies.clear()
            return client.get(f"{app.url}/mirror?is=200&s={secret}")
        measure_leakage(fetch, ["a", "b"], bound=0.3, save_traces="returned.traces")

def test_saved():
    assert_traces("returned.traces", bound=0.3)

def test_saved_with_what_was_sent():
    assert_traces("200.traces", bound=0.3)

def test_wire(app):
    def client(secret, port):
        with socket.create_connection(("127.0.0.1", port)) as connection:
            connection.sendall(f"GET /mirror?is=200&s={secret}&token=Cred6wire HTTP/1.0\\r\\n\\r\\n".encode())
            connection.makefile("rb").read()
    assert_leakage(Wire(client, to=app, contents=True), ["a", "b"], bound=0.3)
"""


def test_no_report_shows_a_cookie_or_a_credential(pytester, monkeypatch, request):
    monkeypatch.setenv("PYTHONPATH", str(request.config.rootpath / "tests" / "support"))
    pytester.makepyfile(TESTS)
    reports = [
        "--leakage-json=out.json",
        "--leakage-report=out.html",
        "--leakage-markdown=out.md",
        "--junitxml=out.xml",
    ]
    run = pytester.runpytest_subprocess("-p", "no:xdist", *reports)
    run.assert_outcomes(failed=8, passed=1)
    texts = {path.name: path.read_text() for path in pytester.path.glob("out.*")} | {"terminal": run.stdout.str()}
    assert len(texts) == 5
    for name, text in texts.items():
        shown = [line for line in text.splitlines() if any(word in line for word in ("Cred", "c00k1e"))]
        assert (name, shown) == (name, [])
        assert base64.b64encode(b"ann:Cred0url").decode() not in text
    assert "<hidden>" in texts["terminal"]


@pytest.mark.parametrize(
    "content",
    [
        '{"user": "{secret}", "password": "Cred7body"}',
        "user={secret}&password=Cred7body",
        "<login><user>{secret}</user><password>Cred7body</password></login>",
        '--x\r\nContent-Disposition: form-data; name="password"\r\n\r\nCred7body\r\n--x\r\n{secret}',
    ],
    ids=["json", "form", "xml", "multipart"],
)
def test_a_credential_in_the_path_or_in_any_body_is_hidden(content):
    def app(environ, start_response):
        start_response("200 OK", [])
        return [b"refused Cred7body at ", environ["PATH_INFO"].encode()]

    target = Http("POST", "/hooks/Cred9a1b2c3d4e5f6g7", content=content, app=app)
    with pytest.raises(LeakageError, match="refused <hidden> at /hooks/<hidden>"):
        measure_leakage(target, ["a", "b"], bound=0.3, expect="never")
    assert target.subject().name == "POST /hooks/<hidden> on the application"


def test_a_long_token_is_hidden_where_it_was_cut_short():
    token = bytes(range(65, 91)).hex().encode() + b".and.its.signature"
    assert Credentials([token]).hide(b"a " + token[:32] + b" b " + token) == b"a <hidden> b <hidden>"


def test_a_short_cookie_is_hidden_where_it_stands_and_a_plain_password_spoils_no_word():
    text = b"Set-Cookie: a=1; Path=/\nword, not password\nSet-Cookie: b=***"
    hidden = b"Set-Cookie: a=<hidden>; Path=/\n<hidden>, not password\nSet-Cookie: b=***"
    assert Credentials([b"word"]).hide(text) == hidden


@pytest.mark.parametrize(
    ("given", "shown"),
    [
        ("user={secret}&password=two words&x=1", "user={secret}&password=<hidden>&x=1"),
        ("user=ann&password={secret}", "user=ann&password={secret}"),
        ('{"pin": 1234, "token": "a\\"b", "user": "ann"}', '{"pin": <hidden>, "token": "<hidden>", "user": "ann"}'),
        ("http://ann:pw@localhost:1/a?api_key=k&b=c", "http://<hidden>@localhost:1/a?api_key=<hidden>&b=c"),
        ("Authorization: Bearer abc", "Authorization: <hidden>"),
        ("/hooks/T0a1b2c3d4e5f6g7h8/{secret}", "/hooks/<hidden>/{secret}"),
        ("http://localhost:1/api/v2/oauth2-authorization", "http://localhost:1/api/v2/oauth2-authorization"),
        (
            "<user>ann</user><a:Password t='x'>pw</a:Password>",
            "<user>ann</user><a:Password t='x'><hidden></a:Password>",
        ),
        ("Accept: text/html", "Accept: text/html"),
        ("Accept:a/b,X-Api-Key:k,l,X-User:{secret}", "Accept:a/b,X-Api-Key:<hidden>,X-User:{secret}"),
        ("Authorization:Bearer {secret}", "Authorization:Bearer {secret}"),
        ("app --port={port} --token abc --db-password=x", "app --port={port} --token <hidden> --db-password=<hidden>"),
    ],
)
def test_an_argument_without_its_credentials(given, shown):
    assert hidden_in(given) == shown
