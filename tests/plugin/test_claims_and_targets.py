"""Services, constant time and differential privacy, with no Python: as flags and in spec files."""

import json
import socket
import sys

import pytest

SERVER = """
import http.server, sys, urllib.parse, uuid

class Login(http.server.BaseHTTPRequestHandler):
    def do_POST(self):
        user = urllib.parse.parse_qs(self.rfile.read(int(self.headers["Content-Length"])).decode())["user"][0]
        page = f"{user} is denied{'.' * (self.path == '/leaky' and user == 'ann')} ref={uuid.uuid4()}".encode()
        self.send_response_only(200)
        self.send_header("Content-Length", len(page))
        self.end_headers()
        self.wfile.write(page)

http.server.HTTPServer(("127.0.0.1", int(sys.argv[1])), Login).serve_forever()
"""
SERVE = f"{sys.executable} app.py {{port}}"
RESPONSE = f"{sys.executable} -m pytest_leakage.protocols.randomized_response --truth 0.75"


def run(pytester, *arguments):
    pytester.makepyfile(app=SERVER)
    outcome = pytester.runpytest(*arguments, "--leakage-json=results.json")
    written = pytester.path / "results.json"
    checks = json.loads(written.read_text())["checks"] if written.exists() else []
    return outcome, [(check["kind"], check["verdict"]) for check in checks]


@pytest.mark.parametrize(("path", "verdict"), [("/login", "pass"), ("/leaky", "fail")])
def test_one_command_checks_a_login_and_shows_no_credential(pytester, path, verdict):
    outcome, checks = run(
        pytester,
        *["--leakage-bound=0.1", f"--leakage-serve={SERVE}", f"--leakage-url={path}", "--leakage-ignore=echo,time"],
        *["--leakage-data=user={secret}&password=hunter22", "--leakage-secrets=ann,nobody"],
        *["--leakage-headers=Authorization: Bearer sesame77", "--leakage-cookies=visit=biscuit99"],
        *["--leakage-report=audit.html", "--junitxml=junit.xml"],
    )
    assert checks == [("leakage", verdict)]
    shown = [
        str(outcome.stdout),
        *((pytester.path / n).read_text() for n in ("results.json", "audit.html", "junit.xml")),
    ]
    assert [word for word in ("hunter22", "sesame77", "biscuit99") if any(word in text for text in shown)] == []


def test_a_spec_file_checks_a_request_and_a_client_on_the_wire(pytester):
    client = (
        "import sys, urllib.request as r; r.urlopen('http://127.0.0.1:' + sys.argv[1], b'user=' + sys.argv[2].encode())"
    )
    pytester.makepyfile(client=client)
    pytester.makefile(
        ".leakage.toml",
        services=f"""
        [[check]]
        name = "request"
        serve = "{SERVE}"
        url = "/leaky"
        data = {{ user = "{{secret}}" }}
        secrets = ["ann", "nobody"]
        ignore = "echo"
        bound = 0.1

        [[check]]
        name = "wire"
        serve = "{SERVE}"
        wire = true
        command = "{sys.executable} client.py {{port}} {{secret}}"
        secrets = ["bo", "nobody"]
        bound = 0.1
        """,
    )
    assert run(pytester)[1] == [("leakage", "fail")] * 2


def test_a_remote_host_is_refused_before_anything_connects(pytester, monkeypatch):
    for name in ("getaddrinfo", "create_connection"):
        monkeypatch.setattr(socket, name, lambda *arguments, **named: pytest.fail("it reached for the network"))
    monkeypatch.setattr(socket.socket, "connect", lambda *arguments: pytest.fail("it reached for the network"))
    outcome, _ = run(
        pytester, "--leakage-bound=0.1", "--leakage-url=http://app.invalid/{secret}", "--leakage-secrets=a,b"
    )
    assert outcome.ret == 1
    outcome.stdout.fnmatch_lines(["*loopback*"])


PROGRAM = [f"--leakage-cmd={RESPONSE}", "--leakage-persistent", "--leakage-secrets=0,1", "--leakage-ignore=time"]


@pytest.mark.parametrize(
    ("configured", "typed", "expected"),
    [
        ("", ["--leakage-epsilon=0.5"], [("dp", "fail")]),
        ("leakage_bound = 0.01", ["--leakage-epsilon=2", "--leakage-tolerance=0.05"], [("dp", "pass")]),
        ("leakage_epsilon = 0.5", ["--leakage-bound=0.5"], [("leakage", "pass")]),
        ("", ["--leakage-bound=0.5", "--leakage-epsilon=0.5"], [("leakage", "pass"), ("dp", "fail")]),
        ("leakage_bound = 0.5\nleakage_epsilon = 0.5", [], [("leakage", "pass"), ("dp", "fail")]),
    ],
    ids=["epsilon", "epsilon beside it", "bound beside it", "both typed", "both configured"],
)
def test_every_claim_beside_a_program_is_checked(pytester, configured, typed, expected):
    pytester.makeini(f"[pytest]\n{configured}")
    assert run(pytester, *PROGRAM, *typed)[1] == expected


def test_constant_time_of_a_program_and_of_a_file(pytester):
    rows = [
        f"{label},{100 + 50 * (label == 'b') + row % 7}" for row in range(300) for label in "ab"[:: 1 - row % 3 % 2 * 2]
    ]
    pytester.makefile(".csv", times="\n".join(["class,cycles", *rows]))
    assert run(pytester, "--leakage-traces=times.csv", "--leakage-constant-time")[1] == [("constant_time", "fail")]
    sleeping = ["--leakage-cmd=sleep {secret}", "--leakage-secrets=0,0.03", "--leakage-within=1ms"]
    assert run(pytester, *sleeping)[1] == [("constant_time", "fail")]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--leakage-url=/login", "--leakage-secrets=a,b"], "*names no server*--leakage-serve*"),
        (["--leakage-cmd=echo {secret}", "--leakage-secrets=a,b", "--leakage-rate=2"], "*--leakage-rate is not for*"),
        (["--leakage-cmd=echo {secret} {port}", "--leakage-secrets=a,b", "--leakage-wire"], "*needs one server*"),
        ([*PROGRAM, "--leakage-epsilon=1", "--leakage-public=a,b"], "*--leakage-public does nothing*"),
    ],
    ids=["no server", "rate", "wire", "public"],
)
def test_options_that_do_not_fit_are_refused(pytester, arguments, message):
    pytester.makeini("[pytest]\nleakage_bound = 0.1")
    outcome, _ = run(pytester, *arguments)
    assert outcome.ret == 1
    outcome.stdout.fnmatch_lines([message])
