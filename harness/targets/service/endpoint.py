"""Where requests go: whether that is allowed, how fast, and whether the server there is one of ours."""

import math
import socket
import threading
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager
from ipaddress import ip_address

from pytest_leakage.errors import LeakageError
from pytest_leakage.harness.option_kinds import is_number
from pytest_leakage.harness.targets.base import CodeSigns
from pytest_leakage.harness.targets.service.framing import Framing
from pytest_leakage.harness.targets.service.server import LOOPBACK, checked_port, service_at

REMOTE_RATE = 5.0
"""Requests a second to a host that is not loopback."""
DYING_SECONDS = 0.25
"""A server's sockets close a moment before it can be seen to have ended."""

_turns = threading.Lock()


def loopback_addresses(host: str) -> tuple[str, ...]:
    """The addresses of a host that is this machine by its very name. No name is looked up."""
    if host.lower().rstrip(".").rpartition(".")[2] == "localhost":
        return LOOPBACK
    try:
        return (host,) if ip_address(host).is_loopback else ()
    except ValueError:
        return ()


class Endpoint:
    """A host and port that the user may send runs to.

    Attributes:
        rate: the most requests a second.
        service: the `Service` that listened there when this was made, if any.
        has_kept_open: whether it answered twice on one connection, before it ever closed one unannounced.
        closes_unannounced: whether it has closed a connection soon after a response that did not say so.
        framing: reads what the parser drops from its responses.
    """

    def __init__(self, host: str, port: int, *, allow_remote: bool = False, rate: float | None = None) -> None:
        self.host, self.port = host, checked_port(port)
        self._loopback = loopback_addresses(host)
        if not self._loopback and allow_remote is not True:
            raise LeakageError(
                f"{host} is not a loopback address, and a check sends hundreds of requests. For this machine, write "
                "127.0.0.1 or localhost. If the host is yours to test, pass allow_remote=True."
            )
        if rate is not None and not (is_number(rate) and rate > 0):
            raise LeakageError(f"rate must be a number of requests a second above 0, not {rate!r}.")
        self.rate = rate or (math.inf if self._loopback else REMOTE_RATE)
        self.service = service_at(port) if self._loopback else None
        self._next_turn = 0.0
        self.has_kept_open = self.closes_unannounced = False
        self.framing = Framing()

    @property
    def name(self) -> str:
        """For reports. A port that was picked at random would make every report differ."""
        return "the service" if self.service else f"{self.host}:{self.port}"

    @property
    def is_local(self) -> bool:
        """Whether it is on this machine."""
        return bool(self._loopback)

    @property
    def restartable(self) -> bool:
        """Whether a session can have a fresh process."""
        return bool(self.service and self.service.copies)

    def set_up(self) -> None:
        """Raise if the server is one of ours, and is gone."""
        if self.service:
            self.service.begin_check()

    def code_signs(self) -> CodeSigns:
        """What is known of the server."""
        return self.service.code_signs() if self.service else CodeSigns()

    def require_copyable(self) -> None:
        """Raise if other processes cannot send the runs."""
        if self.service or self.rate < math.inf:
            raise LeakageError("an executor's processes cannot share a Service or a rate. Use workers= instead.")

    @contextmanager
    def used(self, *, fresh: bool) -> Iterator["Endpoint"]:
        """Where one session goes: here or, if it must have a fresh process, to a copy of the service."""
        if not (fresh and self.service and self.restartable):
            yield self
            return
        with closing(self.service.fresh_copy()) as copy:
            yield Endpoint(copy.host, copy.port, rate=self.rate)

    def wait_for_turn(self) -> None:
        """Keep to the rate, over all threads and sessions."""
        if self.rate < math.inf:
            with _turns:
                turn = max(self._next_turn, time.monotonic())
                self._next_turn = turn + 1 / self.rate
            time.sleep(max(turn - time.monotonic(), 0))

    def connect(self, timeout: float) -> socket.socket:
        """A new connection. No proxy is ever used."""
        for host in self._loopback or (self.host,):
            try:
                connection = socket.create_connection((host, self.port), timeout)
                connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
                return connection
            except OSError as error:
                reason = error.strerror or str(error)
        self.require_alive(after_trouble=True)
        raise self.error(f"cannot connect to {self.host}:{self.port} ({reason}). See that the server listens there.")

    def require_alive(self, *, after_trouble: bool = False) -> None:
        """Raise if the server is one of ours, and has ended."""
        if self.service:
            self.service.require_alive(DYING_SECONDS * after_trouble)

    def error(self, problem: str) -> LeakageError:
        """An error that shows the server's log, if there is one."""
        return self.service.error(problem) if self.service else LeakageError(problem)


def acknowledge_at_once(connection: socket.socket) -> None:
    """A peer that writes twice waits for the first write's acknowledgement, which Linux may put off by 40 ms."""
    if hasattr(socket, "TCP_QUICKACK"):
        connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_QUICKACK, 1)
