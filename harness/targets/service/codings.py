"""Decoding a compressed body as a browser does, within a limit, and noting what the decoded body does not show.

httpx's decoders have no limit, and drop whatever follows the first stream of gzip.
"""

import re
import time
import zlib
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from itertools import pairwise

from pytest_leakage.harness.targets.compression import zstd_module
from pytest_leakage.harness.values.responses import flushed_after, flushed_in, gzip_name

ACCEPTED = b"gzip, deflate, br, zstd"
GZIP_HEADER = re.compile(rb"\x1f\x8b\x08(.)(....)(..)([^\0]*)", re.DOTALL)
HAS_NAME = 8
CLOCK_SLACK_SECONDS = 0.05
"""C's `time` may lag behind the exact clock by a tick."""
ZLIB_FLUSH = re.compile(b"\0\0\xff\xff")
"""The empty block with which zlib ends what it has so far."""
BROTLI_END = b"\3"
"""An empty last block, which ends a stream that has just been flushed."""
ZSTD_MAGIC = b"\x28\xb5\x2f\xfd"

Flush = tuple[int, int]
"""How many bytes of the coded body and of the decoded one came before it."""


class Undecodable(Exception):
    """It is not a whole stream of the coding that it claims."""


def decoded(coded: bytes, coding: bytes, cuts: Sequence[int], limit: int, asked_at: float) -> tuple[bytes, list[bytes]]:
    """The body, and lines for `transfer`. What cannot be decoded is given back whole.

    Args:
        coded: The body as it came.
        coding: One name from Content-Encoding, in lower case.
        cuts: Where its chunks ended.
        limit: Decoding stops soon after the body has become longer than this.
        asked_at: The time of the request, in seconds since 1970.
    """
    if coding not in DECODERS:
        return coded, []
    try:
        body, rest = DECODERS[coding](coded, limit)
    except Undecodable:
        return coded, [b"the body could not be decoded"]
    if len(body) > limit:
        return body, []
    lines = _gzip_header(coded, asked_at)
    first = coded[: len(coded) - len(rest)]
    if flushes := list(
        FLUSHES.get(coding, _zlib_flushes)(first, sorted({cut for cut in cuts if 0 < cut < len(first)}), limit)
    ):
        sent, read = ([b - a for a, b in pairwise((0, *ends))] for ends in zip(*flushes, strict=True))
        lines += [flushed_after(read), flushed_in(sent)]
    # Further streams continue the body. Anything else is skipped by a browser, but not by someone who looks.
    while rest and len(body) <= limit:
        try:
            more, after = DECODERS[coding](rest, limit - len(body))
        except Undecodable:
            more, after = b"", b""
        lines += [b"a further coded stream"] if more else [b"beside the body: %a" % rest[: len(rest) - len(after)]]
        body, rest = body + more, after
    return body, lines


def _zlib(coded: bytes, limit: int) -> tuple[bytes, bytes]:
    for window in (zlib.MAX_WBITS + 32, -zlib.MAX_WBITS):  # With a header of gzip or zlib, or with none.
        with suppress(zlib.error):
            decoder = zlib.decompressobj(window)
            body = decoder.decompress(coded, limit + 1)
            if decoder.eof or len(body) > limit:
                return body, decoder.unused_data
    raise Undecodable


def _brotli(coded: bytes, limit: int) -> tuple[bytes, bytes]:
    import brotli

    with suppress(brotli.error):
        decoder = brotli.Decompressor()
        body = decoder.process(coded, output_buffer_limit=limit + 1)
        if decoder.is_finished() or len(body) > limit:
            return body, b""
    raise Undecodable


def _zstd(coded: bytes, limit: int) -> tuple[bytes, bytes]:
    zstd = zstd_module()
    with suppress(zstd.ZstdError):
        decoder = zstd.ZstdDecompressor()
        body = decoder.decompress(coded, limit + 1)
        if coded.startswith(ZSTD_MAGIC) and (decoder.eof or len(body) > limit):
            return body, decoder.unused_data
    raise Undecodable


def _gzip_header(coded: bytes, asked_at: float) -> list[bytes]:
    """A line for its flags, date and file name. Many servers date it by their clock, which is written as "now".

    A date from before the request shows that the body was stored.
    """
    if not (header := GZIP_HEADER.match(coded)):
        return []
    flags, stamp, origin, rest = header.groups()
    seconds = int.from_bytes(stamp, "little")
    date = b"now" if int(asked_at - CLOCK_SLACK_SECONDS) <= seconds <= time.time() else b"%d" % seconds
    name = gzip_name(rest) if flags[0] & HAS_NAME else b""
    return [b"gzip flags %s, dated %s%s" % ((flags + origin).hex().encode(), date, name)]


def _zlib_flushes(coded: bytes, _: Sequence[int], limit: int) -> Iterator[Flush]:
    decoder, done, size = zlib.decompressobj(zlib.MAX_WBITS + 32), 0, 0
    with suppress(zlib.error):  # It has no header.
        for flush in ZLIB_FLUSH.finditer(coded):
            size += len(decoder.decompress(coded[done : flush.end()], limit))
            yield (done := flush.end()), size


def _brotli_flushes(coded: bytes, cuts: Sequence[int], limit: int) -> Iterator[Flush]:
    """Brotli does not mark them. But a server sends what it has flushed, and the stream could end there."""
    import brotli

    decoder, done, size = brotli.Decompressor(), 0, 0
    for cut in cuts:
        piece, done = coded[done:cut], cut
        while more := len(decoder.process(piece)):  # It may hold some output back until it is asked again.
            size, piece = size + more, b""
        with suppress(Undecodable):
            if len(_brotli(coded[:cut] + BROTLI_END, limit)[0]) == size:
                yield cut, size


def _zstd_flushes(coded: bytes, cuts: Sequence[int], limit: int) -> Iterator[Flush]:
    """Where a block and a chunk end together. A block is decoded only once its last byte has come."""
    decoder, done, size = zstd_module().ZstdDecompressor(), 0, 0
    for cut in cuts:
        size += len(decoder.decompress(coded[done : cut - 1]))
        last, done = len(decoder.decompress(coded[cut - 1 : cut])), cut
        size += last
        if last:
            yield cut, size


DECODERS: dict[bytes, Callable[[bytes, int], tuple[bytes, bytes]]] = {
    b"gzip": _zlib,
    b"x-gzip": _zlib,
    b"deflate": _zlib,
    b"br": _brotli,
    b"zstd": _zstd,
}
"""Each takes a coded body and a limit, and gives what its first stream holds and the bytes after that stream."""
FLUSHES: dict[bytes, Callable[[bytes, Sequence[int], int], Iterator[Flush]]] = {
    b"br": _brotli_flushes,
    b"zstd": _zstd_flushes,
}
