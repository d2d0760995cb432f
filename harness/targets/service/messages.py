"""A request as it is sent, and a response as it arrives."""

import re
import time
import zlib
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple, Protocol

import httpx

from pytest_leakage.errors import LeakageError
from pytest_leakage.harness.values.responses import (
    Header,
    ResponseParts,
    coded_length,
    flushed_after,
    flushed_in,
    gzip_name,
    in_chunks,
    parts_of,
)

CODED_PIECE_BYTES = 1024
"""A compressed body is decoded in such pieces, so that a huge one is refused before it fills the memory."""
FLUSH = b"\0\0\xff\xff"
"""The empty block with which a compressor ends what it has so far."""
GZIP_HEADER = re.compile(rb"\x1f\x8b\x08(.)(....)(..)([^\0]*)", re.DOTALL)
HAS_NAME = 8
RECENT_SECONDS = 600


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
                coded, body = body, _decoded(body, codings, max_bytes)
                transfer += _gzip_header(coded) + _flushes(coded, max_bytes)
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


def _gzip_header(coded: bytes) -> list[bytes]:
    """A line for its flags, date and file name. Many servers date it by their clock, which is written as "now"."""
    if not (header := GZIP_HEADER.match(coded)):
        return []
    flags, stamp, origin, rest = header.groups()
    seconds = int.from_bytes(stamp, "little")
    date = b"now" if abs(seconds - time.time()) < RECENT_SECONDS else b"%d" % seconds
    name = gzip_name(rest) if flags[0] & HAS_NAME else b""
    return [b"gzip flags %s, dated %s%s" % ((flags + origin).hex().encode(), date, name)]


def _flushes(coded: bytes, max_bytes: int) -> list[bytes]:
    """Lines for the places where a stream of gzip or zlib was flushed, if there are any."""
    pieces = [piece + FLUSH for piece in coded.split(FLUSH)[:-1]]
    decoder = zlib.decompressobj(zlib.MAX_WBITS + 32)
    try:
        sizes = [len(decoder.decompress(piece, max_bytes)) for piece in pieces]
    except zlib.error:  # It is in another coding.
        return []
    return [flushed_after(sizes), flushed_in(map(len, pieces))] if pieces else []


def too_large(max_bytes: int) -> LeakageError:
    """The error for a run that is past the limit."""
    return LeakageError(f"one run brought more than {max_bytes:,} bytes. If that is meant, raise max_output=.")
