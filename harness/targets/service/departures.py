"""Noticing what a client function sends to other places than the relay, from Python's audit events.

Python reports each `connect`, `sendto` and `sendmsg` of its sockets. It does not report those of compiled libraries and
other processes, or what is sent on a connection that was opened earlier.
"""

import socket
import threading
from contextlib import AbstractContextManager, suppress
from functools import cached_property
from typing import Any

from pytest_leakage.errors import LeakageError
from pytest_leakage.harness.targets.audit import listening
from pytest_leakage.harness.targets.heap import live_objects
from pytest_leakage.harness.targets.service.endpoint import Endpoint, loopback_addresses
from pytest_leakage.harness.targets.service.relay import Relay

SENDING = frozenset({"socket.connect", "socket.sendto", "socket.sendmsg"})
INTERNET = (socket.AF_INET, socket.AF_INET6)
BY_A_THREAD = (
    "Another thread sent traffic past the Wire, and was taken for the server's, which runs in this process. To find "
    "out whether it is the client's, start the server as a Service."
)


class DepartureWatch:
    """Watches all threads but the relay's. It adds to `notes` what it cannot credit to the client."""

    def __init__(self, relay: Relay, server: Endpoint, notes: list[str]) -> None:
        self._relay, self._server, self._notes = relay, server, notes
        self._departures: dict[threading.Thread, str] = {}

    def watching(self) -> AbstractContextManager[None]:
        """Note what is sent elsewhere during one run."""
        return listening(SENDING, lambda _, arguments: self._note(*arguments))

    def _note(self, sender: socket.socket, address: Any) -> None:
        """Take an audit event, on the thread that caused it."""
        thread, is_tcp = threading.current_thread(), sender.type == socket.SOCK_STREAM
        if thread is self._relay.thread or sender.family not in INTERNET or not address:
            return
        if not (is_tcp and address[1] == self._relay.port and loopback_addresses(str(address[0]))):
            self._departures[thread] = f"{'connected' if is_tcp else 'sent UDP'} to port {address[1]}"

    def require_none(self) -> None:
        """Raise if the client has sent anything elsewhere, or say what may have been its doing."""
        departures, self._departures = self._departures, {}
        for thread, departure in departures.items():
            if thread is threading.current_thread() or not self._shares_process:
                raise LeakageError(
                    f"the client {departure}, straight to the server or to another one, so the Wire did not see all "
                    "traffic. It must send through the port that it is given, and follow no link to another. If the "
                    "eavesdropper cannot see that traffic, pass allow_direct=True."
                )
        self._notes += [BY_A_THREAD] * bool(departures and BY_A_THREAD not in self._notes)

    @cached_property
    def _shares_process(self) -> bool:
        """Whether the server listens in this process, so that another thread may be one of its own."""
        for part in live_objects() if self._server.is_local and not self._server.service else ():
            if issubclass(type(part), socket.socket) and part.family in INTERNET:
                with suppress(OSError):
                    if part.type == socket.SOCK_STREAM and part.getsockname()[1] == self._server.port:
                        return True
        return False
