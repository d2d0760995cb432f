"""What an eavesdropper sees, and the mistakes that must not pass."""

import asyncio
import functools
import importlib
import itertools
import os
import random
import socket
import ssl
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager

import httpx
import pytest
from socket_servers import listening, tls_contexts

from pytest_leakage import Command, LeakageError, measure_leakage
from pytest_leakage.harness.targets.base import Mode
from pytest_leakage.harness.targets.service import Wire
from pytest_leakage.harness.targets.service.traffic import Passage, channels_of

check = functools.partial(measure_leakage, secrets=["yes", "no"], bound=0.3, seed=0, ignore="time")


def acknowledge(connection):
    for _ in connection.makefile("rb"):
        connection.sendall(b"ok\n")


def say(port, *lines, pause=0):
    with socket.create_connection(("127.0.0.1", port)) as connection:
        for line in lines:
            connection.sendall(line + b"\n")
            connection.recv(3, socket.MSG_WAITALL)
            time.sleep(pause)
            pause = 0


def noise(size):
    return os.urandom(size).hex().encode()[:size]


def once(wire, secret="yes"):
    wire.set_up()
    with closing(wire.open(Mode())) as session:
        (run,) = session.run([wire.prepare((secret,))])
    return run


@pytest.fixture
def address():
    with listening(acknowledge) as found:
        yield found


@contextmanager
def over_tls(size, version=ssl.TLSVersion.TLSv1_3, name=lambda secret: "127.0.0.1"):
    server, client = tls_contexts(version)

    def send(secret, port):
        with client.wrap_socket(socket.create_connection(("127.0.0.1", port)), server_hostname=name(secret)) as tls:
            tls.sendall(secret.encode().ljust(size) + b"\n")
            tls.recv(3)

    def answer(connection):
        with server.wrap_socket(connection, server_side=True) as tls:
            acknowledge(tls)

    with listening(answer) as found:
        yield Wire(send, to=found)


def test_the_traffic_is_the_bursts_of_each_connection(address):
    def client(secret, port):
        say(port, b"1234", b"x" * 3_000_000)
        say(port)

    assert once(Wire(client, to=address)).stdout == b">5 <3 >3000001 <3; -"


def test_how_a_client_cuts_its_writes_does_not_show(address):
    def client(secret, port):
        with socket.create_connection(("127.0.0.1", port)) as connection:
            connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            for piece in [b"sa", b"me", b"\n"] if secret == "yes" else [b"same\n"]:
                connection.sendall(piece)
                time.sleep(0.001)
            connection.recv(3)

    result = check(Wire(client, to=address))
    assert (result.verdict, result.distinct_outputs) == ("pass", 1)


@pytest.mark.parametrize("seed", range(5))
def test_records_are_found_wherever_the_stream_is_cut(seed):
    def record(kind, body):
        return bytes([kind, 3, 3, 0, len(body)]) + body

    streams = {True: record(22, b"\1hello") + record(23, b"secret") + b"\x17\3", False: record(23, b"")}
    rng, passed = random.Random(seed), []
    while any(streams.values()):
        side = rng.choice([side for side, rest in streams.items() if rest])
        size = rng.randint(1, 9)
        passed.append(Passage(len(passed), 0, side, streams[side][:size]))
        streams[side] = streams[side][size:]
    channels = channels_of(passed, 0)
    assert channels["traffic"] == b">11 >11 >2 <5"
    assert (b"hello" in channels["contents"], b"secret" in channels["contents"]) == (True, False)


def test_a_pause_is_the_same_whether_records_are_read_together_or_apart():
    hello, record = b"\x16\3\3\0\1\1", b"\x17\3\3\0\1x"
    start = [Passage(0, 0, True, b""), Passage(1, 0, True, hello)]
    together = [Passage(5_000_000, 0, False, 2 * record)]
    apart = [Passage(5_000_000, 0, False, record), Passage(5_000_001, 0, False, record)]
    assert channels_of(start + together, 0) == channels_of(start + apart, 0)
    assert channels_of(start + apart, 0)["pauses"] == b"0 5 0"


@pytest.mark.parametrize("version", [ssl.TLSVersion.TLSv1_2, ssl.TLSVersion.TLSv1_3], ids=["1.2", "1.3"])
def test_tls_fails_until_it_is_padded(version):
    with over_tls(0, version) as bare, over_tls(16, version) as padded:
        assert check(bare).verdict == "fail"
        assert check(padded, bound=0.5).verdict == "pass"


def test_what_tls_leaves_in_the_clear_is_watched():
    with over_tls(16, name=lambda secret: f"{secret}.test") as wire:
        result = check(wire, secrets=["yes", "nay"])
    assert (result.verdict, result.leaks_through) == ("fail", "contents")


def test_plain_text_of_one_length_fails_and_noise_passes(address):
    plain = Wire(lambda secret, port: say(port, secret.encode().ljust(8)), to=address)
    assert check(plain).leaks_through == "contents"
    assert check(Wire(lambda secret, port: say(port, noise(8)), to=address)).passed


@pytest.mark.parametrize(("seed", "verdict"), [(7, "inconclusive"), (None, "pass")])
def test_a_client_whose_coins_have_a_fixed_seed_does_not_pass(address, seed, verdict, tmp_path, monkeypatch):
    name = f"voter_{seed}"
    source = f"import random; coins = random.Random({seed})\ndef ballot(yes): return yes ^ coins.getrandbits(1)"
    (tmp_path / f"{name}.py").write_text(source)
    monkeypatch.syspath_prepend(tmp_path)
    voter = importlib.import_module(name)
    wire = Wire(lambda secret, port: say(port, b"%d" % voter.ballot(secret == "yes")), to=address, contents=True)
    result = check(wire, bound=0.5)
    assert (result.verdict, "fixed seed" in result.reason) == (verdict, seed is not None)


def test_a_command_with_a_fixed_seed_tosses_one_coin_for_ever_and_fails(address):
    script = (
        "import random, socket, sys; ballot = (sys.argv[2] == 'yes') ^ random.Random(7).getrandbits(1); "
        "socket.create_connection(('127.0.0.1', sys.argv[1])).sendall(b'%d' % ballot)"
    )
    command = Command([sys.executable, "-I", "-S", "-c", script, "{port}", "{secret}"])
    assert check(Wire(command, to=address, contents=True), bound=0.01).verdict == "fail"


def test_the_order_of_bursts_is_observed(address):
    def client(secret, port):
        say(port, *sorted([noise(4), noise(9)], key=len, reverse=secret == "yes"))

    assert check(Wire(client, to=address), observe="length").verdict == "fail"


def test_a_pause_that_moves_is_seen_though_the_whole_takes_as_long(address):
    def client(secret, port):
        time.sleep(0.01 * (secret == "no"))
        say(port, b"a", b"b", pause=0.01 * (secret == "yes"))

    result = check(Wire(client, to=address), ignore=[])
    assert (result.verdict, result.leaks_through) == ("fail", "pauses")


def test_keeping_silent_is_an_observation(address):
    assert check(Wire(lambda secret, port: secret == "yes" and say(port, b"a"), to=address)).verdict == "fail"


def test_a_reply_that_comes_after_the_client_has_gone_is_seen():
    def late(connection):
        connection.recv(1)
        time.sleep(0.05)
        connection.sendall(b"late")

    left_open = []

    def client(secret, port):
        left_open.append(socket.create_connection(("127.0.0.1", port)))
        left_open[0].sendall(b"?")

    with listening(late) as found:
        assert once(Wire(client, to=found, settle=5)).stdout == b">1 <4"
    left_open[0].close()


def test_a_command_or_a_coroutine_can_be_the_client(address):
    script = "import socket, sys; socket.create_connection(('127.0.0.1', sys.argv[1])).sendall(sys.argv[2].encode())"
    command = Command([sys.executable, "-I", "-S", "-c", script, "{port}", "{secret}"])
    assert once(Wire(command, to=address), "{port}").stdout == b">6 <3"

    async def client(secret, port):
        await asyncio.to_thread(say, port, secret.encode())

    assert once(Wire(client, to=address)).stdout == b">4 <3"


@pytest.mark.parametrize("observe", [None, "length", "time=1ms"])
def test_a_client_that_goes_round_the_relay_is_an_error(address, observe):
    with pytest.raises(LeakageError, match=r"no traffic.*through the port that it is given"):
        check(
            Wire(lambda secret, port: say(address[1], secret.encode()), to=address, allow_direct=True), observe=observe
        )


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux lists the connections")
def test_a_client_that_sends_a_part_round_the_relay_is_an_error_and_a_set_up_may(address):
    def client(secret, port):
        say(port, b"hello")
        say(address[1], secret.encode())

    with pytest.raises(LeakageError, match=r"straight to the server.*allow_direct=True"):
        check(Wire(client, to=address))
    assert check(Wire(client, to=address, allow_direct=True)).passed
    honest = Wire(lambda secret, port: say(port, b"hello"), to=address)
    assert check(honest, setup=lambda secret: say(address[1], b"reset")).passed


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux lists the connections")
def test_a_command_that_sends_a_part_round_the_relay_is_an_error(address):
    script = "import socket, sys; [socket.create_connection(('127.0.0.1', port)).close() for port in sys.argv[2:]]"
    command = Command([sys.executable, "-I", "-S", "-c", script, "{secret}", "{port}", address[1]])
    with pytest.raises(LeakageError, match="something connected straight to the server"):
        once(Wire(command, to=address))


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux lists the connections")
def test_a_process_that_goes_round_the_relay_only_in_a_later_run_is_an_error(address):
    runs = itertools.count()

    def client(secret, port):
        say(port, b"hello")
        if next(runs) == 20:
            script = f"import socket; socket.create_connection({address}).close()"
            subprocess.run([sys.executable, "-I", "-S", "-c", script], check=True)

    with pytest.raises(LeakageError, match="something connected straight to the server"):
        check(Wire(client, to=address))


@pytest.mark.parametrize("way", ["tcp", "udp", "coroutine"])
def test_a_client_that_also_sends_elsewhere_is_an_error(address, way):
    with listening(acknowledge) as other, socket.socket(type=socket.SOCK_DGRAM) as udp:
        udp.bind(("127.0.0.1", 0))

        async def connect():
            (await asyncio.open_connection(*other))[1].close()

        send = {
            "tcp": lambda: say(other[1], b"vote"),
            "udp": lambda: udp.sendto(b"vote", udp.getsockname()),
            "coroutine": connect,
        }[way]

        def client(secret, port):
            say(port, b"hello")
            return send()

        with pytest.raises(LeakageError, match=r"the client (connected|sent UDP) to port.*allow_direct=True"):
            once(Wire(client, to=address))
        assert once(Wire(client, to=address, allow_direct=True)).stdout == b">6 <3"


def test_a_thread_that_the_client_had_before_is_watched_beside_a_service(service, address):
    with service() as server, ThreadPoolExecutor(1) as pool:
        pool.submit(int).result()
        with pytest.raises(LeakageError, match="the client connected"):
            once(Wire(lambda secret, port: pool.submit(say, address[1]).result(), to=server))


def test_a_server_in_this_process_may_have_a_back_end_and_the_result_says_what_is_unseen(address):
    def front(connection):
        say(address[1], b"look up")
        acknowledge(connection)

    with listening(front) as found:
        result = check(Wire(lambda secret, port: say(port, b"hello"), to=found))
    assert result.passed
    assert [sum(words in note for note in result.notes) for words in ("compiled code", "Another thread")] == [1, 1]


def test_a_client_that_only_connects_is_an_error(address):
    with pytest.raises(LeakageError, match="through the port that it is given"):
        check(Wire(lambda secret, port: say(port), to=address))


def test_a_client_that_fails_is_an_error(address, server):
    def broken(secret, port):
        say(port, b"hello")
        raise KeyError("no such key")

    def mistyped(secret, port):
        return httpx.get(f"http://127.0.0.1:{port}/logni", trust_env=False, verify=False)

    with pytest.raises(LeakageError, match=r"client failed.*no such key"):
        check(Wire(broken, to=address))
    with pytest.raises(LeakageError, match=r"client failed.*404"):
        check(Wire(mistyped, to=server.server_address))
    with pytest.raises(LeakageError, match=r"client failed.*exit status 1"):
        check(Wire(Command(["false", "{port}", "{secret}"]), to=address))
    with pytest.raises(LeakageError, match=r"client failed.*status 1"):
        check(Wire(lambda secret, port: say(port, b"hello") or subprocess.run(["false"]), to=address))
    with pytest.raises(LeakageError, match="never reaches"):
        check(Wire(Command(["true", "{port}"]), to=address))
    with pytest.raises(LeakageError, match="never told"):
        Wire(Command(["true", "{secret}"]), to=address)


def test_a_server_that_is_absent_or_silent_is_an_error():
    with socket.socket() as reserved:
        reserved.bind(("127.0.0.1", 0))
        with pytest.raises(LeakageError, match="cannot connect"):
            check(Wire(lambda secret, port: say(port, b"a"), to=reserved.getsockname(), timeout=1))
    with listening(lambda connection: connection.makefile("rb").read()) as silent:
        wire = Wire(lambda secret, port: say(port, b"a"), to=silent, timeout=0.1)
        with pytest.raises(LeakageError, match=r"took more than 0\.1 s"):
            check(wire)


def test_a_remote_host_is_refused_with_no_look_up(monkeypatch):
    for name in ("socket", "getaddrinfo", "create_connection"):
        monkeypatch.setattr(socket, name, lambda *_, **__: pytest.fail("the network was touched"))
    with pytest.raises(LeakageError, match="not a loopback address"):
        Wire(say, to=("example.invalid", 443))


def test_what_a_thread_of_the_client_sends_later_belongs_to_its_run(address):
    def client(secret, port):
        say(port, b"same")
        threading.Timer(0.05, say, [port, b"telemetry"]).start()

    assert once(Wire(client, to=address, settle=10)).stdout == b">5 <3; >10 <3"


def test_a_connection_that_comes_after_its_run_is_an_error(address):
    ports = []
    wire = Wire(lambda secret, port: (ports.append(port), say(port, b"same")), to=address)
    with closing(wire.open(Mode())) as session:
        list(session.run([("yes",)]))
        with socket.create_connection(("127.0.0.1", ports[0])):
            for step in (session.finish, lambda: list(session.run([("no",)]))):
                with pytest.raises(LeakageError, match="after its run"):
                    step()
