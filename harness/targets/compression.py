"""Taking an echo out of the sizes of a compressed response, and leaving in all else that they tell.

Whoever sees the body can compress it too. So each size is counted from the one that zlib gives for the same body, with
flushes at the same places. What is left shows a server that compresses or pads differently for some secrets. No
difference is forgiven, so with a compressor other than zlib some of the echo is left as well, and a note says so.

That count would also take out what an echo saves by repeating something that the page holds, which is how a guess at a
stored value is confirmed in the BREACH attack. So it is noted if an echo has a long piece in common with the page.
"""

import zlib
from collections.abc import Iterable, Sequence
from itertools import accumulate, pairwise, product, starmap
from typing import NamedTuple

from pytest_leakage.harness.targets.body_figures import Figures, HeadAndBody, Span
from pytest_leakage.harness.values.responses import RELATIVE_LENGTH, flushed_in, in_chunks

LEVELS = (6, 1, 9, 2, 3, 4, 5, 7, 8)
"""Those of zlib, the usual ones first."""
LEAST_WINDOW = 9
"""In bits. zlib allows no less."""
SHARED_BYTES = 8
"""Shorter pieces of an ordinary name, such as `admin`, stand in many a page by chance."""
MOST_PIECES = 256
TRAILER_BYTES = 16
"""A last chunk of up to this size holds just the end of the compressed stream."""

NOT_ZLIB = (
    "The compressed length is not the one that zlib gives, so an echo may still show in it. If `transfer` or "
    "Content-Length alone differs, the server either compresses differently for some secrets or has another "
    "compressor. To tell which, send the same input in every run, and put the secret in place with setup=. To leave "
    "compression unchecked, send the header Accept-Encoding: identity."
)
NAMED = (
    "gzip's header holds a file name. If that is random padding, as Django adds, a pass takes very many runs unless "
    'you add Mask("a name of (.*)", stream="transfer", keep_length=False) to observe=.'
)
REPEATS_THE_PAGE = (
    f"An echo has {SHARED_BYTES} bytes or more in common with the rest of its page, so it compresses better, as a "
    "right guess at a stored value does. If that is chance, choose other inputs."
)


class ZlibSettings(NamedTuple):
    """How a server may have set up zlib."""

    level: int
    shrinks: bool
    """Whether it gives a short body a smaller window and less memory, as nginx does."""

    def sizes(self, message: HeadAndBody) -> list[int]:
        """How many bytes zlib has written of this response by each flush, and in all, with the same file name."""
        body, window = message.body, zlib.MAX_WBITS
        if self.shrinks:
            window = min(max(len(body).bit_length(), LEAST_WINDOW), window)
        memory = zlib.DEF_MEM_LEVEL - (zlib.MAX_WBITS - window)
        compressor = zlib.compressobj(self.level, wbits=window + 16 * (message.coding != b"deflate"), memLevel=memory)
        cuts = [0, *accumulate(message.flushes)]
        pieces = [compressor.compress(body[a:b]) + compressor.flush(zlib.Z_SYNC_FLUSH) for a, b in pairwise(cuts)]
        pieces.append(compressor.compress(body[cuts[-1] :]) + compressor.flush())
        return [message.name_length + size for size in accumulate(map(len, pieces))]


def fitting_settings(messages: Iterable[HeadAndBody]) -> ZlibSettings:
    """The settings with which zlib gives the very length of most of these responses, or else the usual ones.

    Settings that merely miss them all by the same amount could cancel a real difference between two secrets.
    """
    coded = [message for message in messages if message.coded_length]
    hits = {}
    for settings in starmap(ZlibSettings, product(LEVELS, (False, True))):
        hits[settings] = sum(settings.sizes(message)[-1] == message.coded_length for message in coded)
        if hits[settings] == len(coded):
            return settings
    best = max(hits, key=hits.__getitem__)
    return best if 2 * hits[best] >= len(coded) else next(iter(hits))


def compressed_figures(message: HeadAndBody, echoes: Sequence[Span], settings: ZlibSettings) -> Figures:
    """What to put in place of the sizes of a response that came compressed."""
    length, flushes = message.coded_length, message.coded_flushes
    sizes = [*accumulate(flushes), length]
    gaps = [size - own for size, own in zip(sizes, settings.sizes(message), strict=True)]
    repeats = _repeats_the_page(message.body, echoes)
    remark = b", with an echo that repeats the page" * repeats
    texts = {b" in %d bytes" % length: b" in %+d%s%s" % (gaps[-1], RELATIVE_LENGTH, remark)}
    if flushes:
        texts[flushed_in(flushes)] = flushed_in(gaps[:-1]) + b" beside zlib"
    if chunks := message.chunks:
        texts[in_chunks(chunks)] = b"cut at " + b", ".join(_place(cut, sizes) for cut in accumulate(chunks))
    notes = [NOT_ZLIB] * any(gaps) + [NAMED] * bool(message.name_length) + [REPEATS_THE_PAGE] * repeats
    return Figures({length: gaps[-1]}, texts, notes)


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
