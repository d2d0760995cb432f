"""What a response says of its own body: its lengths, its digest and its chunks. An echo in the body changes them all.

Whoever sees the whole body can work them out, so each is put in a form that holds only what the body does not tell. A
digest of the body is replaced by a mark, and an echo counts as one byte of a chunk. `compression` does the rest.
"""

import base64
import hashlib
import re
from collections.abc import Sequence
from itertools import accumulate, pairwise
from typing import NamedTuple

from pytest_leakage.harness.targets.run import HEADERS, TRANSFER, Run
from pytest_leakage.harness.values import as_text
from pytest_leakage.harness.values.responses import (
    CHUNKS,
    CODED_LENGTH,
    CODING,
    EARLIER,
    FLUSHED_AFTER,
    FLUSHED_IN,
    GZIP_NAME,
    flushed_after,
    in_chunks,
)

HAS_DIGEST = re.compile(rb"^(?:etag|[\w-]*digest|content-md5):", re.I | re.MULTILINE)
BUFFER_BYTES = 512
"""The size of a server's buffer is a multiple of this."""

Span = tuple[int, int]


class Figures(NamedTuple):
    """What to put in place of a Content-Length and of some other texts, and what the result must say of that."""

    lengths: dict[int, bytes]
    texts: dict[bytes, bytes]
    notes: list[str]


class HeadAndBody(NamedTuple):
    """One response of a run. Its head has the lines of its headers, and those about its transfer."""

    head: bytes
    body: bytes

    @property
    def coded_length(self) -> int:
        """The length of the compressed body, or 0."""
        return next(map(int, CODED_LENGTH.findall(self.head)), 0)

    @property
    def coding(self) -> bytes:
        """How the body was compressed, such as "gzip", or nothing."""
        return next(map(bytes.lower, CODING.findall(self.head)), b"")

    @property
    def name_length(self) -> int:
        """How much of the compressed body is the file name in gzip's header."""
        return next(map(int, GZIP_NAME.findall(self.head)), 0)

    @property
    def chunks(self) -> tuple[int, ...]:
        """The sizes of all chunks but the last, as they were sent."""
        return self._sizes(CHUNKS)

    @property
    def flushes(self) -> tuple[int, ...]:
        """The size of each piece of the body after which the compressor was flushed."""
        return self._sizes(FLUSHED_AFTER)

    @property
    def coded_flushes(self) -> tuple[int, ...]:
        """The compressed sizes of those pieces."""
        return self._sizes(FLUSHED_IN)

    @property
    def pieces(self) -> tuple[int, ...]:
        """The sizes of all but the last of the pieces in which a reader got the body."""
        return self.flushes if self.coding else self.chunks

    def line_of_pieces(self, sizes: Sequence[int]) -> bytes:
        """The line of its head that would give those sizes."""
        return flushed_after(sizes) if self.coding else in_chunks(sizes)

    def _sizes(self, line: re.Pattern[bytes]) -> tuple[int, ...]:
        listed = line.search(self.head)
        return tuple(map(int, listed[1].split(b", "))) if listed else ()


def messages_of(run: Run) -> list[HeadAndBody]:
    """The responses in a run: those that came before the last, such as redirects, and then the last."""
    if not run.is_response:
        return []
    transfer = as_text(run.channel(TRANSFER))
    last = HeadAndBody(b"\n".join([EARLIER.sub(b"", transfer), as_text(run.channel(HEADERS))]), run.stdout)
    return [*map(HeadAndBody._make, EARLIER.findall(transfer)), last]


def digest_marks(message: HeadAndBody) -> dict[bytes, bytes]:
    """A mark for each way in which a header may give a digest of the body."""
    body = message.body
    texts: dict[bytes, bytes] = {}
    for name in ("md5", "sha1", "sha256") if HAS_DIGEST.search(message.head) else ():
        digest = hashlib.new(name, body, usedforsecurity=False).digest()
        in_hex, in_base64 = digest.hex().encode(), base64.b64encode(digest).rstrip(b"=")
        # Express puts the length first, and Rails keeps 32 digits.
        forms = b"%x-%s" % (len(body), in_base64), in_base64, in_hex, in_hex[:32]
        texts |= {form: b"<%s of the body, form %d>" % (name.encode(), at) for at, form in enumerate(forms, 1)}
    return texts


def pieces_without(message: HeadAndBody, echoes: Sequence[Span]) -> bytes:
    """The line about its pieces, with each echo in the body counted as one byte. A cut within one says where."""
    cuts, within = [0], []
    for cut in accumulate(message.pieces):
        cuts.append(cut - sum(min(end, cut) - start - 1 for start, end in echoes if start < cut))
        within += [b", cut %d bytes into an echo" % (cut - start) for start, end in echoes if start < cut < end]
    return message.line_of_pieces([end - start for start, end in pairwise(cuts)]) + b"".join(within)


def cuts_follow_text(samples: Sequence[tuple[HeadAndBody, Sequence[Span]]]) -> bool:
    """Whether a server ends its chunks at places in the text, which an echo moves, or where a buffer is full.

    Either way of counting keeps all that an observer who knows the input sees, so a wrong guess hides no leak.
    """
    sent, moved = {one.pieces for one, _ in samples}, {pieces_without(*sample) for sample in samples}
    if len(sent) == len(moved):
        return all(size % BUFFER_BYTES for sizes in sent for size in sizes)
    return len(moved) < len(sent)
