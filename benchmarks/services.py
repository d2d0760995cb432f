"""Real services: verdicts on Django and on TLS, the speed of `Http`, and the time that the relay of `Wire` adds.

    python benchmarks/services.py django --python old/bin/python new/bin/python
    python benchmarks/services.py tls speed relay

Each interpreter after --python has a release of Django installed, such as 5.0.6, which has CVE-2024-39329.
"""

import argparse
import socket
import ssl
import statistics
import subprocess
import sys
import tempfile
import time
from contextlib import closing, contextmanager
from pathlib import Path

import httpx
import trustme

from pytest_leakage import AnyOf, Mask, measure_leakage
from pytest_leakage.harness.targets.base import Mode
from pytest_leakage.harness.targets.service import Http, Service, Wire

EXAMPLES = Path(__file__).parents[1] / "examples" / "services"
STRANGERS = AnyOf(["nobody", "zoe"])
BARE_SERVER = """
import socket, sys
listener = socket.create_server(("127.0.0.1", int(sys.argv[1])))
while True:
    with listener.accept()[0] as connection:
        while data := connection.recv(65536):
            if data.endswith(b"}"):
                connection.sendall(b"HTTP/1.1 401 No\\r\\nContent-Length: 2\\r\\n\\r\\nno")
"""
"""It answers whatever ends as JSON does. It costs almost nothing, and so shows what the client costs."""


def bare_server():
    return Service([sys.executable, "-c", BARE_SERVER, "{port}"])


def row(*cells):
    print("| " + " | ".join(map(str, cells)) + " |", flush=True)


def verdicts(results):
    """The verdicts, the range of the runs and the median of the seconds."""
    kinds = [" through ".join(filter(None, [result.verdict.value, result.leaks_through])) for result in results]
    runs = [result.runs for result in results]
    counted = ", ".join(f"{kinds.count(kind)} {kind}" for kind in dict.fromkeys(kinds))
    return counted, f"{min(runs)} to {max(runs)}", f"{statistics.median(result.seconds for result in results):.1f}"


def django(options):
    row("Django", "accounts compared with strangers", "verdicts", "runs", "seconds")
    cases = [
        ("with no password", ["carl", "dominic"], {}),
        ("with a password, one character of the error changed", ["ann", "beatrice"], {"TYPO": "1"}),
    ]
    for python in options.python:
        version = subprocess.run([python, "-m", "django", "--version"], capture_output=True, text=True, check=True)
        for name, accounts, env in cases:
            with Service([python, EXAMPLES / "django_site.py", "{port}"], env=env, timeout=120) as site:
                data = {"username": "{secret}", "password": "guess"}
                login = Http("POST", f"{site.url}/admin/login/", data=data, form=True)
                secrets = {"known": AnyOf(accounts), "unknown": STRANGERS}
                results = [
                    measure_leakage(login, secrets, observe=Mask(), ignore="echo", bound=0.1, seed=seed)
                    for seed in range(options.checks)
                ]
            row(version.stdout.strip(), name, *verdicts(results))


@contextmanager
def tls_server():
    """A server, and a function that sends it a message by way of a port."""
    authority, context = trustme.CA(), ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    authority.configure_trust(context)

    def send(message, port):
        with context.wrap_socket(socket.create_connection(("127.0.0.1", port)), server_hostname="localhost") as tls:
            tls.sendall(message.encode())
            tls.recv(2)

    with tempfile.TemporaryDirectory() as folder:
        authority.issue_cert("localhost").private_key_and_cert_chain_pem.write_to_path(f"{folder}/server.pem")
        with Service([sys.executable, EXAMPLES / "tls_server.py", "{port}", f"{folder}/server.pem"]) as server:
            yield server, send


def tls(options):
    row("messages", "verdicts", "runs", "seconds")
    with tls_server() as (server, send):
        for name, size in (("yes and no", 0), ("both padded to 16 bytes", 16)):
            wire = Wire(lambda secret, port, size=size: send(secret.ljust(size), port), to=server)
            results = [measure_leakage(wire, ["yes", "no"], bound=0.1, seed=seed) for seed in range(options.checks)]
            row(name, *verdicts(results))


def timed(work):
    """The seconds of the clock, and those of this process's CPU."""
    wall, cpu = time.perf_counter(), time.process_time()
    work()
    return time.perf_counter() - wall, time.process_time() - cpu


def speed(options):
    row("server", "client", "requests a second", "times the loop", "CPU µs a request")
    uvicorn = ["-m", "uvicorn", "fastapi_app:app", "--app-dir", EXAMPLES, "--no-access-log", "--port", "{port}"]
    names, count = [f"user{number}" for number in range(10_000)], options.requests
    drawn = {"one half": AnyOf(names[::2]), "the other": AnyOf(names[1::2])}
    date = Mask(r"date: (.*)", stream="headers")
    for server_name, server in (("bare socket", bare_server()), ("FastAPI", Service([sys.executable, *uvicorn]))):
        with server:
            url = f"{server.url}/login"
            login = Http("POST", url, json={"user": "{secret}", "password": "guess"})

            def loop(url=url):
                with httpx.Client(trust_env=False) as client:
                    for number in range(count):
                        client.post(url, json={"user": names[number % 2], "password": "guess"})

            def check(secrets, login=login):
                return lambda: measure_leakage(login, secrets, observe=date, bound=0.1, runs=count)

            clients = {"httpx loop": loop, "Http, two secrets": check(names[:2]), "Http, drawn secrets": check(drawn)}
            rounds = [[timed(work) for work in clients.values()] for _ in range(options.checks)]
        medians = [list(map(statistics.median, zip(*times, strict=True))) for times in zip(*rounds, strict=True)]
        for name, (wall, cpu) in zip(clients, medians, strict=True):
            row(server_name, name, f"{count / wall:,.0f}", f"{medians[0][0] / wall:.1f}", f"{cpu / count * 1e6:.0f}")


def ask(message, port):
    with socket.create_connection(("127.0.0.1", port)) as connection:
        connection.sendall(message.encode())
        connection.recv(100)


def relay(options):
    """Runs with and without the relay take turns. One through it includes making its channels."""
    row("exchange", "direct, ms", "through the relay, ms", "added, ms")
    with bare_server() as plain, tls_server() as secure:
        for name, server, send in (("one request and reply", plain, ask), ("TLS handshake and message", *secure)):
            wire, times = Wire(send, to=server), []
            with closing(wire.open(Mode())) as session:
                for _ in range(2000):
                    started = time.perf_counter()
                    send("{}", server.port)
                    between = time.perf_counter()
                    list(session.run([wire.prepare(("{}",))]))
                    times.append((between - started, time.perf_counter() - between))
            direct, relayed = (1000 * statistics.median(column) for column in zip(*times, strict=True))
            row(name, f"{direct:.2f}", f"{relayed:.2f}", f"{relayed - direct:.2f}")


if __name__ == "__main__":
    tables = {table.__name__: table for table in (django, tls, speed, relay)}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("tables", nargs="+", choices=tables)
    parser.add_argument("--python", nargs="+", default=[sys.executable], help="interpreters that have Django")
    parser.add_argument("--checks", type=int, default=3, help="how often each check is made")
    parser.add_argument("--requests", type=int, default=20_000, help="for each measurement of speed")
    chosen = parser.parse_args()
    for table in chosen.tables:
        tables[table](chosen)
        print()
