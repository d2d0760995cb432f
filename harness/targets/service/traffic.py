"""What an eavesdropper makes of the bytes that went by, in a form that does not show how the kernel cut them."""

import re
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import accumulate, groupby, pairwise
from operator import attrgetter
from typing import NamedTuple

from pytest_leakage.harness.targets.run import CONTENTS, ORDER, PAUSES, TICK_NANOSECONDS, TRAFFIC
from pytest_leakage.harness.values import Frozen

CLOSED, RESET, LEFT_OPEN = b"closed", b"reset", b"open"
ARROWS = {True: b">", False: b"<"}
"""From the client, and from the server."""
CLIENT_HELLO = re.compile(rb"\x16\x03[\0-\x04]..\x01", re.DOTALL)
RECORD_HEAD = re.compile(rb"[\x14-\x18]\x03[\0-\x04](..)", re.DOTALL)
ENCRYPTED_DATA = b"\x17\x03"
HEAD_BYTES = 5


class Passage(NamedTuple):
    """What one read gave. With no data, it is the start of a connection, or its `ending`."""

    nanoseconds: int
    connection: int
    from_client: bool
    data: bytes
    ending: bytes = b""


class _Piece(NamedTuple):
    """A burst or a TLS record."""

    reads: Sequence[Passage]
    size: int
    readable: bytes


def channels_of(passed: Sequence[Passage], phase: int) -> dict[str, Frozen]:
    """The channels of a run. `phase` shifts the eavesdropper's clock, and must be drawn afresh for each."""
    connections: dict[int, list[Passage]] = defaultdict(list)
    for passage in passed:
        connections[passage.connection] += [passage] * bool(passage.data)
    pieces = [list(_pieces(reads)) for reads in connections.values()]
    ticks = [(passage.nanoseconds + phase) // TICK_NANOSECONDS for passage in passed]
    pauses = {id(passage): now - before for passage, (before, now) in zip(passed[1:], pairwise(ticks), strict=True)}

    def timing(reads: Sequence[Passage]) -> bytes:
        # Records that came in one read had no pause between them, so only the first of them takes it.
        first, *later = (pauses.pop(id(read), 0) for read in reads)
        return b"%d+%d/%d" % (first, sum(later), max(later, default=0)) if any(later) else b"%d" % first

    flat = [piece for one in pieces for piece in one]
    marks = [[passage] for passage in passed if not passage.data]
    events = sorted([piece.reads[0] for piece in flat] + [mark for (mark,) in marks], key=attrgetter("nanoseconds"))
    return {
        TRAFFIC: b"; ".join(b" ".join(_arrow(p.reads[0]) + b"%d" % p.size for p in one) or b"-" for one in pieces),
        CONTENTS: b"\n".join(piece.readable for piece in flat),
        ORDER: b" ".join(b"%d%s%s" % (event.connection + 1, _arrow(event), event.ending) for event in events),
        PAUSES: b" ".join(map(timing, [*(piece.reads for piece in flat), *marks[1:]])),
    }


def _arrow(passage: Passage) -> bytes:
    return ARROWS[passage.from_client]


def _pieces(reads: list[Passage]) -> Iterator[_Piece]:
    """The bursts of one connection, or its records.

    In TLS both sides send at once, as when session tickets cross the first request. So the client's records come
    first and then the server's, and how they were interleaved is left to `ORDER`.
    """
    sent, received = ([read for read in reads if read.from_client is side] for side in (True, False))
    if CLIENT_HELLO.match(b"".join(read.data[:6] for read in sent[:6])):
        yield from _records(sent)
        yield from _records(received)
        return
    for _, group in groupby(reads, attrgetter("from_client")):
        burst = list(group)
        data = b"".join(read.data for read in burst)
        yield _Piece(burst, len(data), data)


def _records(reads: list[Passage]) -> Iterator[_Piece]:
    """The records of one direction. Whatever is left over and is no record is one more piece."""
    stream, ends = b"".join(read.data for read in reads), list(accumulate(len(read.data) for read in reads))
    start = 0
    while start < len(stream):
        head = RECORD_HEAD.match(stream, start)
        end = min(head.end() + int.from_bytes(head[1]), len(stream)) if head else len(stream)
        readable = HEAD_BYTES if head and head[0].startswith(ENCRYPTED_DATA) else end - start
        within = reads[bisect_right(ends, start) : bisect_right(ends, end - 1) + 1]
        yield _Piece(within, end - start, stream[start : start + readable])
        start = end
