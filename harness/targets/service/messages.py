"""A request as it is sent, and a response as it arrives."""

import time
from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import accumulate
from typing import NamedTuple, Protocol

from pytest_leakage.errors import LeakageError
from pytest_leakage.harness.targets.credentials import announce_cookies
from pytest_leakage.harness.targets.service.codings import decoded
from pytest_leakage.harness.values.responses import SET_COOKIE, Header, ResponseParts, coded_length, in_chunks, parts_of


class HttpRequest(NamedTuple):
    """A request with its placeholders filled."""

    method: bytes
    target: bytes
    """The path and the query."""
    headers: tuple[Header, ...]
    body: bytes


@dataclass
class Arrival:
    """What has come of one request so far."""

    status: int = 0
    headers: Sequence[Header] = ()
    pieces: list[bytes] = field(default_factory=list)
    transfer: list[bytes] = field(default_factory=list)
    nanoseconds: int = 1
    """From the first byte of the request to the last of the response."""
    pause: int = 0
    """The nanoseconds from the first byte of the response to the last."""
    complete: bool = False
    timed_out: bool = False
    heads: int = 0
    """How many status lines were read from a socket. All but the last are those of interim responses."""
    chunks: Sequence[int] = ()
    asked_at: float = field(default_factory=time.time)

    def note_chunks(self, sizes: Sequence[int]) -> None:
        """Say how the body was cut. The size of the last chunk follows from the others and the body."""
        self.chunks = sizes
        if sizes[1:]:
            self.transfer.append(in_chunks(sizes[:-1]))

    def header(self, name: bytes) -> list[bytes]:
        """The values of the headers with this name, which is given in lower case."""
        return [value for key, value in self.headers if key.lower() == name]

    def parts(self, max_bytes: int) -> ResponseParts:
        """Its parts, with the body decoded."""
        body, transfer = b"".join(self.pieces), [*self.transfer]
        if (codings := b", ".join(self.header(b"content-encoding"))) and 0 < len(body) <= max_bytes:
            transfer.append(coded_length(codings, len(body)))
            cuts = list(accumulate(self.chunks))
            for coding in reversed(codings.lower().split(b",")):
                body, lines = decoded(body, coding.strip(), cuts, max_bytes, self.asked_at)
                transfer, cuts = transfer + lines, []
                if len(body) > max_bytes:
                    break
        if len(body) > max_bytes:
            raise too_large(max_bytes)
        if cookies := self.header(SET_COOKIE):  # As they were sent, which is how a server's log shows them.
            announce_cookies(b"".join(b"set-cookie: %s\n" % cookie for cookie in cookies))
        return parts_of(self.status, self.headers, body, transfer)


class Client(Protocol):
    """Sends requests one at a time."""

    def exchange(self, request: HttpRequest) -> Arrival:
        """Send a request, and wait for all of its response."""

    def rest(self) -> None:
        """Let go of the server until the next request."""

    def error(self, problem: str) -> LeakageError:
        """An error that states a problem, with what the server has said of it."""


def too_large(max_bytes: int) -> LeakageError:
    """The error for a run that is past the limit."""
    return LeakageError(f"one run brought more than {max_bytes:,} bytes. If that is meant, raise max_output=.")
