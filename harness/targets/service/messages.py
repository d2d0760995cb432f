"""A request as it is sent, and a response as it arrives."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple, Protocol

import httpx

from pytest_leakage.errors import LeakageError
from pytest_leakage.harness.values.responses import Header, ResponseParts, coded_length, in_chunks, parts_of

CODED_PIECE_BYTES = 1024
"""A compressed body is decoded in such pieces, so that a huge one is refused before it fills the memory."""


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

    def note_chunks(self, sizes: Sequence[int]) -> None:
        """Say how the body was cut. The size of the last chunk follows from the others and the body."""
        if sizes[1:]:
            self.transfer.append(in_chunks(sizes[:-1]))

    def parts(self, max_bytes: int) -> ResponseParts:
        """Its parts, with the body decoded."""
        body, transfer = b"".join(self.pieces), self.transfer
        if len(body) > max_bytes:
            raise too_large(max_bytes)
        codings = [value for name, value in self.headers if name.lower() == b"content-encoding"]
        if codings and body:
            transfer = [*transfer, coded_length(b", ".join(codings), len(body))]
            try:
                body = _decoded(body, codings, max_bytes)
            except httpx.DecodingError:
                transfer.append(b"the body could not be decoded")
        return parts_of(self.status, self.headers, body, transfer)


class Client(Protocol):
    """Sends requests one at a time."""

    def exchange(self, request: HttpRequest) -> Arrival:
        """Send a request, and wait for all of its response."""

    def rest(self) -> None:
        """Let go of the server until the next request."""

    def error(self, problem: str) -> LeakageError:
        """An error that states a problem, with what the server has said of it."""


def _decoded(body: bytes, codings: list[bytes], max_bytes: int) -> bytes:
    pieces = (body[start : start + CODED_PIECE_BYTES] for start in range(0, len(body), CODED_PIECE_BYTES))
    decoded = bytearray()
    for piece in httpx.Response(200, headers=[(b"content-encoding", c) for c in codings], content=pieces).iter_bytes():
        decoded += piece
        if len(decoded) > max_bytes:
            raise too_large(max_bytes)
    return bytes(decoded)


def too_large(max_bytes: int) -> LeakageError:
    """The error for a run that is past the limit."""
    return LeakageError(f"one run brought more than {max_bytes:,} bytes. If that is meant, raise max_output=.")
