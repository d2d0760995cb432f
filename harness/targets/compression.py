"""Taking an echo out of the sizes of a compressed response, and leaving in all else that they tell.

Whoever sees the body can compress it too. So each size is counted from the one that the coding's own library gives for
the same body, with flushes at the same places. What is left shows a server that compresses or pads differently for some
secrets. No difference is forgiven, so with another compressor some of the echo is left as well, and a note says so.

That count would also take out what an echo saves by repeating something that the page holds, which is how a guess at a
stored value is confirmed in the BREACH attack. So it is noted if an echo has a long piece in common with the page.
"""

import importlib
import sys
import zlib
from collections.abc import Callable, Iterator, Sequence
from functools import lru_cache, partial
from itertools import accumulate, dropwhile, pairwise, product
from types import ModuleType
from typing import NamedTuple

from pytest_leakage.harness.targets.body_figures import Figures, HeadAndBody, Span
from pytest_leakage.harness.values.responses import RELATIVE_LENGTH, flushed_in, in_chunks

SHARED_BYTES = 8
"""Shorter pieces of an ordinary name, such as `admin`, stand in many a page by chance."""
MOST_PIECES = 256
SETTLING_RESPONSES = 256
TRAILER_BYTES = 16
"""A last chunk of up to this size holds just the end of the compressed stream."""

OTHER_COMPRESSOR = (
    "The compressed length is not the one that zlib, Brotli or libzstd gives, so an echo may still show in it. If "
    "`transfer` alone differs, the server either compresses differently for some secrets or has another compressor. "
    "To tell which, send the same input in every run, and put the secret in place with setup=. To leave compression "
    "unchecked, send the header Accept-Encoding: identity."
)
NAMED = (
    "gzip's header holds a file name. If that is random padding, as Django adds, a pass takes very many runs unless "
    'you add Mask("a name of (.*)", stream="transfer", keep_length=False) to observe=.'
)
REPEATS_THE_PAGE = (
    f"An echo has {SHARED_BYTES} bytes or more in common with the rest of its page, so it compresses better, as a "
    "right guess at a stored value does. If that is chance, choose other inputs."
)


def zstd_module() -> ModuleType:
    """The standard library's zstd, or its backport."""
    return importlib.import_module("compression.zstd" if sys.version_info >= (3, 14) else "backports.zstd")


def _zlib(pieces: Sequence[bytes], level: int, fitted: bool, header: int = 16) -> Iterator[bytes]:
    window = min(max(sum(map(len, pieces)).bit_length(), 9), zlib.MAX_WBITS) if fitted else zlib.MAX_WBITS
    compressor = zlib.compressobj(level, wbits=window + header, memLevel=zlib.DEF_MEM_LEVEL - (zlib.MAX_WBITS - window))
    yield from (compressor.compress(piece) + compressor.flush(zlib.Z_SYNC_FLUSH) for piece in pieces[:-1])
    yield compressor.compress(pieces[-1]) + compressor.flush()


def _brotli(pieces: Sequence[bytes], level: int, fitted: bool) -> Iterator[bytes]:
    import brotli

    window = min(max((sum(map(len, pieces)) - 1).bit_length(), 10), 19) if fitted else 22
    compressor = brotli.Compressor(quality=level, lgwin=window)
    yield from (compressor.process(piece) + compressor.flush() for piece in pieces[:-1])
    yield compressor.process(pieces[-1]) + compressor.finish()


def _zstd(pieces: Sequence[bytes], level: int, fitted: bool) -> Iterator[bytes]:
    compressor = zstd_module().ZstdCompressor(level)
    compressor.set_pledged_input_size(sum(map(len, pieces)) if fitted else None)
    yield from (compressor.compress(piece, compressor.FLUSH_BLOCK) for piece in pieces[:-1])
    yield compressor.compress(pieces[-1]) + compressor.flush()


class CompressionLibrary(NamedTuple):
    """The usual compressor of a coding."""

    name: bytes
    levels: Sequence[int]
    """The usual one first."""
    compress: Callable[[Sequence[bytes], int, bool], Iterator[bytes]]
    """Takes the pieces between flushes, a level, and whether to fit its window to the body's length, as nginx does."""


GZIP = CompressionLibrary(b"zlib", (6, *range(1, 10)), _zlib)
LIBRARIES = {
    b"deflate": GZIP._replace(compress=partial(_zlib, header=0)),
    b"br": CompressionLibrary(b"Brotli", (4, *range(12)), _brotli),
    b"zstd": CompressionLibrary(b"libzstd", (3, *range(1, 20)), _zstd),
}


class Compressor:
    """A server's compressor of one coding, as far as its responses have shown it.

    It changes its settings only to those that give the very sizes of every response so far. It stays with them for good
    when there are no such others, or after many responses. So all sizes are counted from the same settings, and none
    are chosen because they cancel a real difference.
    """

    def __init__(self, coding: bytes) -> None:
        self._library = LIBRARIES.get(coding, GZIP)
        self._settings = list(dict.fromkeys(product(self._library.levels, (False, True), (False, True))))
        """Those in use, and then those that are left to try. Some are slow, so none is tried before it is needed."""
        self._seen: list[tuple[tuple[bytes, ...], tuple[int, ...]]] = []

    def figures(self, message: HeadAndBody, echoes: Sequence[Span]) -> Figures:
        """What to put in place of the sizes of a response that came compressed."""
        length, flushes, library = message.coded_length, message.coded_flushes, self._library
        sizes = [*accumulate(flushes), length]
        gaps = self._gaps(message, sizes)
        repeats = _repeats_the_page(message.body, echoes)
        remark = b", with an echo that repeats the page" * repeats
        texts = {b" in %d bytes" % length: b" in %+d%s%s%s" % (gaps[-1], RELATIVE_LENGTH, library.name, remark)}
        if flushes:
            texts[flushed_in(flushes)] = flushed_in(gaps[:-1]) + b" beside " + library.name
        if chunks := message.chunks:
            texts[in_chunks(chunks)] = b"cut at " + b", ".join(_place(cut, sizes) for cut in accumulate(chunks))
        notes = [OTHER_COMPRESSOR] * (any(gaps) and bool(echoes)) + [REPEATS_THE_PAGE] * repeats
        return Figures({length: b"<the coded length>"}, texts, notes + [NAMED] * bool(message.name_length))

    def _gaps(self, message: HeadAndBody, sizes: Sequence[int]) -> list[int]:
        """How many bytes more than the library the server wrote by each flush, and in all, apart from a file name."""
        cuts = [0, *accumulate(message.flushes), len(message.body)]
        pieces = tuple(message.body[start:end] for start, end in pairwise(cuts))
        sent = tuple(size - message.name_length for size in sizes)
        if self._settings[1:] and len(self._seen) < SETTLING_RESPONSES:
            self._seen.append((pieces, sent))
            if _written(self._library, pieces, *self._settings[0]) != sent:
                self._settings = list(dropwhile(self._misses_one, self._settings)) or self._settings[:1]
        return [size - own for size, own in zip(sent, _written(self._library, pieces, *self._settings[0]), strict=True)]

    def _misses_one(self, settings: tuple[int, bool, bool]) -> bool:
        return any(_written(self._library, pieces, *settings) != sent for pieces, sent in reversed(self._seen))


@lru_cache(128)
def _written(
    library: CompressionLibrary, pieces: tuple[bytes, ...], level: int, fitted: bool, flushes: bool
) -> tuple[int, ...]:
    """`flushes` is whether it flushes once more just before the end, which a stream need not show."""
    sizes = list(accumulate(map(len, library.compress([*pieces, *[b""] * flushes], level, fitted))))
    return *sizes[: len(pieces) - 1], sizes[-1]


def _place(cut: int, sizes: list[int]) -> bytes:
    """Where a chunk ends. An echo moves the flushes and the end of the stream, but not the end of a full buffer."""
    if cut in sizes[:-1]:
        return b"flush %d" % (sizes.index(cut) + 1)
    return b"%d before the end" % left if (left := sizes[-1] - cut) <= TRAILER_BYTES else b"%d" % cut


def _repeats_the_page(body: bytes, echoes: Sequence[Span]) -> bool:
    edges = [0, *(edge for span in echoes for edge in span), len(body)]
    page = b"\0".join(body[start:end] for start, end in zip(edges[::2], edges[1::2], strict=True))
    return any(
        echo[at : at + SHARED_BYTES] in page
        for echo in {body[start:end] for start, end in echoes}
        for at in range(0, len(echo) - SHARED_BYTES + 1, len(echo) // MOST_PIECES + 1)
    )
