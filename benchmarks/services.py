"""Real services: verdicts on Django and on TLS, and the speed of `Http`."""

import socket
import ssl
import subprocess
import sys
from pathlib import Path

import httpx
import trustme
from measuring import median_seconds
from tables import table

from pytest_leakage import AnyOf, Http, Mask, Service, Wire, measure_leakage

EXAMPLES = Path(__file__).parents[1] / "examples" / "services"
REQUESTS = 10_000


def django_login(python):
    """The stock admin login, on accounts that have no password and on names that have no account."""
    secrets = {"known": AnyOf(["carl", "dominic"]), "unknown": AnyOf(["nobody", "zoe"])}
    with Service([python, EXAMPLES / "django_site.py", "{port}"], timeout=120) as site:
        login = Http("POST", f"{site.url}/admin/login/", data={"username": "{secret}", "password": "guess"}, form=True)
        return measure_leakage(login, secrets, observe=Mask(), ignore="echo", bound=0.1, seed=0)


def tls_message(size):
    """A yes or a no, padded to this size."""
    authority, context = trustme.CA(), ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    authority.configure_trust(context)
    authority.issue_cert("localhost").private_key_and_cert_chain_pem.write_to_path("server.pem")

    def send(message, port):
        with context.wrap_socket(socket.create_connection(("127.0.0.1", port)), server_hostname="localhost") as tls:
            tls.sendall(message.ljust(size).encode())
            tls.recv(2)

    with Service([sys.executable, EXAMPLES / "tls_server.py", "{port}", Path("server.pem").absolute()]) as server:
        return measure_leakage(Wire(send, to=server), ["yes", "no"], bound=0.1, seed=0)


def cells(result):
    return ": ".join(filter(None, [result.verdict, result.leaks_through])), result.runs, f"{result.seconds:.1f}"


@table("service", "verdict", "runs", "seconds")
def whole_checks(inputs):
    for python in inputs.django or [sys.executable]:
        version = subprocess.check_output([python, "-m", "django", "--version"], text=True).strip()
        yield f"Django {version}", *cells(django_login(python))
    yield "TLS", *cells(tls_message(0))
    yield "TLS, padded", *cells(tls_message(16))


@table("client", "requests a second")
def request_rate(_):
    uvicorn = ["-m", "uvicorn", "fastapi_app:app", "--app-dir", EXAMPLES, "--no-access-log", "--port", "{port}"]
    names, date = [f"user{number}" for number in range(10_000)], Mask(r"date: (.*)", stream="headers")
    with Service([sys.executable, *uvicorn]) as server:
        url = f"{server.url}/login"
        login = Http("POST", url, json={"user": "{secret}", "password": "guess"})

        def loop():
            with httpx.Client(trust_env=False) as client:
                for number in range(REQUESTS):
                    client.post(url, json={"user": names[number % 2], "password": "guess"})

        def check(secrets):
            return lambda: measure_leakage(
                login, secrets, observe=date, expect="Wrong user or password", bound=0.1, runs=REQUESTS
            )

        drawn = {"one half": AnyOf(names[::2]), "the other": AnyOf(names[1::2])}
        clients = {"an httpx loop": loop, "`Http`, two names": check(names[:2]), "`Http`, 10,000 names": check(drawn)}
        for name, seconds in median_seconds(clients, 3).items():
            yield name, round(REQUESTS / seconds)
