"""Passing TCP connections on to a server, and noting all that goes by."""

import selectors
import socket
import threading
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass, field
from time import perf_counter_ns

from pytest_leakage.errors import LeakageError
from pytest_leakage.harness.targets.service.endpoint import Endpoint, acknowledge_at_once
from pytest_leakage.harness.targets.service.messages import too_large
from pytest_leakage.harness.targets.service.server import LOOPBACK
from pytest_leakage.harness.targets.service.traffic import CLOSED, LEFT_OPEN, RESET, Passage

READ_BYTES = 2**16
CLIENT_SETTLE_SECONDS = 0.02
"""After so much silence, a client that has returned is taken to have sent all, though it left a connection open."""


@dataclass(eq=False)
class _Leg:
    """One of the two sockets of a connection."""

    socket: socket.socket
    connection: int
    is_client: bool
    peer: "_Leg" = field(init=False)
    unsent: bytearray = field(default_factory=bytearray)
    sending: bool = True
    """Whether more may come from it."""
    events: int = 0


class Relay:
    """Listens on a loopback port of its own. It passes traffic on only during `capturing`."""

    def __init__(self, endpoint: Endpoint, timeout: float, settle: float, max_bytes: int) -> None:
        self._endpoint, self._timeout, self._settle, self._max_bytes = endpoint, timeout, settle, max_bytes
        with ExitStack() as stack:
            self._listener = stack.enter_context(socket.create_server((LOOPBACK[0], 0)))
            self._bell, self._ringer = map(stack.enter_context, socket.socketpair())
            self._selector = stack.enter_context(selectors.DefaultSelector())
            self._worker = stack.enter_context(ThreadPoolExecutor(1))
            self._stack = stack.pop_all()
        for one in (self._listener, self._bell):
            self._selector.register(one, selectors.EVENT_READ)
        self.port: int = self._listener.getsockname()[1]
        self.thread = self._worker.submit(threading.current_thread).result()
        """The one that passes traffic on."""
        self.own_ports: set[int] = set()
        """Those from which it has connected to the server."""
        self._sides: list[_Leg] = []
        self._passed: list[Passage] = []
        self._error: LeakageError | None = None
        self._bytes = 0

    @contextmanager
    def capturing(self) -> Iterator[list[Passage]]:
        """Relay while the client runs in this block, and until its connections have ended. The list is full then."""
        self.require_quiet(0)
        self._passed, self._bytes = [], 0
        job = self._worker.submit(self._serve)
        try:
            yield self._passed
        finally:
            self._ringer.send(b".")
            job.result()
        if self._error:
            raise self._error

    def require_quiet(self, seconds: float) -> None:
        """Raise if a connection has come since the last run ended, or does within some seconds."""
        if self._selector.select(seconds):
            raise LeakageError(
                "the client connected after its run had ended, which cannot be credited to a secret. Have it wait "
                "for all that it sends in the background before it returns."
            )

    def _serve(self) -> None:
        deadline, returned = perf_counter_ns() + self._timeout * 1e9, False
        try:
            while True:
                left = None if self._error else (deadline - perf_counter_ns()) / 1e9
                ready = self._selector.select(self._patience() if returned else left)
                if returned and (self._error or not (ready or self._end_clients())):
                    return
                for key, events in ready:
                    if key.fileobj is self._bell:
                        returned = bool(self._bell.recv(1))
                    else:
                        self._handle(key.data, events)
                if not self._error and perf_counter_ns() > deadline:
                    self._fail(self._endpoint.error(f"a run took more than {self._timeout:g} s. Raise timeout=."))
        finally:
            self._drop_all()

    def _patience(self) -> float:
        """How long to wait for more, once the client has returned."""
        if any(side.sending and side.is_client for side in self._sides):
            return CLIENT_SETTLE_SECONDS
        return self._settle if any(side.sending or side.unsent for side in self._sides) else 0

    def _end_clients(self) -> bool:
        """Tell the server that the client has no more to send. False if it has been told."""
        still_open = [side for side in self._sides if side.sending and side.is_client]
        for side in still_open:
            self._ended(side, LEFT_OPEN)
        return bool(still_open)

    def _handle(self, side: _Leg | None, events: int) -> None:
        try:
            if side is None:
                self._accept()
            elif not self._error:
                if events & selectors.EVENT_WRITE:
                    self._write(side)
                if events & selectors.EVENT_READ:
                    self._read(side)
        except LeakageError as error:
            self._fail(error)

    def _fail(self, error: LeakageError) -> None:
        """From now on every connection is dropped, so that the client does not wait for ever."""
        self._error = error
        self._drop_all()

    def _accept(self) -> None:
        with ExitStack() as stack:
            near = stack.enter_context(self._listener.accept()[0])
            if self._error:
                return
            number = len(self._sides) // 2
            self._passed.append(Passage(perf_counter_ns(), number, True, b""))
            client, server = _Leg(near, number, True), _Leg(self._endpoint.connect(self._timeout), number, False)
            stack.pop_all()
        near.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        client.peer, server.peer = server, client
        self.own_ports.add(server.socket.getsockname()[1])
        for side in (client, server):
            side.socket.setblocking(False)
            self._sides.append(side)
            self._listen_to(side)

    def _read(self, side: _Leg) -> None:
        try:
            data = side.socket.recv(READ_BYTES)
        except BlockingIOError:
            return
        except OSError:
            return self._ended(side, RESET)
        if not data:
            return self._ended(side, CLOSED)
        self._passed.append(Passage(perf_counter_ns(), side.connection, side.is_client, data))
        self._bytes += len(data)
        if self._bytes > self._max_bytes:
            raise too_large(self._max_bytes)
        side.peer.unsent += data
        self._write(side.peer)
        acknowledge_at_once(side.socket)

    def _ended(self, side: _Leg, how: bytes) -> None:
        self._passed.append(Passage(perf_counter_ns(), side.connection, side.is_client, b"", how))
        side.sending = False
        self._listen_to(side)
        self._write(side.peer)

    def _write(self, side: _Leg) -> None:
        """An end is passed on gently even after a reset, so that how much the other side sends is not a race."""
        try:
            if side.unsent:
                del side.unsent[: side.socket.send(side.unsent)]
        except BlockingIOError:
            pass
        except OSError:
            side.unsent.clear()
        if not side.unsent and not side.peer.sending:
            with suppress(OSError):
                side.socket.shutdown(socket.SHUT_WR)
        self._listen_to(side)

    def _listen_to(self, side: _Leg) -> None:
        events = selectors.EVENT_READ * side.sending | selectors.EVENT_WRITE * bool(side.unsent)
        if events != side.events:
            if side.events:
                self._selector.unregister(side.socket)
            if events:
                self._selector.register(side.socket, events, side)
            side.events = events

    def _drop_all(self) -> None:
        for side in self._sides:
            if side.events:
                self._selector.unregister(side.socket)
            side.socket.close()
        self._sides = []

    def close(self) -> None:
        """Stop listening."""
        self._stack.close()
