"""What a response says of its own body: its lengths, its digest and its chunks. An echo in the body changes them all.

Whoever sees the whole body can work them out, so each is put in a form that holds only what the body does not tell. A
compressed length is counted from the one that zlib gives, and a digest of the body is replaced by a mark.
"""

import base64
import gzip
import hashlib
import re
from collections.abc import Iterable, Sequence
from itertools import accumulate, pairwise
from typing import NamedTuple

from pytest_leakage.harness.targets.run import HEADERS, TRANSFER, Run
from pytest_leakage.harness.values import as_text
from pytest_leakage.harness.values.responses import CHUNKS, CODED_LENGTH, EARLIER, RELATIVE_LENGTH, in_chunks

LEVELS = (6, 1, 9, 2, 3, 4, 5, 7, 8)
"""Those of zlib, the usual ones first."""
HAS_DIGEST = re.compile(rb"^(?:etag|[\w-]*digest|content-md5):", re.I | re.MULTILINE)
BUFFER_BYTES = 512
"""The size of a server's buffer is a multiple of this."""

Span = tuple[int, int]


class Message(NamedTuple):
    """One response of a run. Its head has the lines of its headers, and those about its transfer."""

    head: bytes
    body: bytes

    @property
    def coded_length(self) -> int:
        """The length of the compressed body, or 0."""
        return next(map(int, CODED_LENGTH.findall(self.head)), 0)

    @property
    def chunks(self) -> tuple[int, ...]:
        """The sizes of all chunks but the last, unless the body came compressed."""
        listed = None if CODED_LENGTH.search(self.head) else CHUNKS.search(self.head)
        return tuple(map(int, listed[1].split(b", "))) if listed else ()


def messages_of(run: Run) -> list[Message]:
    """The responses in a run: those that came before the last, such as redirects, and then the last."""
    if not run.is_response:
        return []
    transfer = as_text(run.channel(TRANSFER))
    last = Message(b"\n".join([EARLIER.sub(b"", transfer), as_text(run.channel(HEADERS))]), run.stdout)
    return [*map(Message._make, EARLIER.findall(transfer)), last]


def compression_level(messages: Iterable[Message]) -> int:
    """The level at which zlib comes closest to the server's own compression of these responses."""
    coded = [(message.body, length) for message in messages if (length := message.coded_length)]

    def misfit(level: int) -> tuple[int, int]:
        gaps = [length - len(gzip.compress(body, level)) for body, length in coded] or [0]
        # Random padding, such as Django adds, hides the level, and then the usual one will do.
        return min(max(gaps) - min(gaps), 1), abs(gaps[0]) * (len(set(gaps)) == 1)

    return min(LEVELS, key=misfit)


def body_figures(message: Message, level: int) -> tuple[dict[int, int], dict[bytes, bytes]]:
    """For one response, what to put in place of a Content-Length, and in place of some other texts."""
    body, lengths, texts = message.body, {}, {}
    if length := message.coded_length:
        lengths[length] = gap = length - len(gzip.compress(body, level))
        texts[b" in %d bytes" % length] = b" in %+d%s" % (gap, RELATIVE_LENGTH)
    for name in ("md5", "sha1", "sha256") if HAS_DIGEST.search(message.head) else ():
        digest = hashlib.new(name, body, usedforsecurity=False).digest()
        in_hex, in_base64 = digest.hex().encode(), base64.b64encode(digest).rstrip(b"=")
        # Express puts the length first, and Rails keeps 32 digits.
        forms = b"%x-%s" % (len(body), in_base64), in_base64, in_hex, in_hex[:32]
        texts |= {form: b"<%s of the body, form %d>" % (name.encode(), at) for at, form in enumerate(forms, 1)}
    return lengths, texts


def chunks_without(message: Message, echoes: Sequence[Span]) -> bytes:
    """The line about its chunks, with each echo in the body counted as one byte. A cut within one says where."""
    cuts, within = [0], []
    for cut in accumulate(message.chunks):
        cuts.append(cut - sum(min(end, cut) - start - 1 for start, end in echoes if start < cut))
        within += [b", cut %d bytes into an echo" % (cut - start) for start, end in echoes if start < cut < end]
    return in_chunks(end - start for start, end in pairwise(cuts)) + b"".join(within)


def cuts_follow_text(samples: Sequence[tuple[Message, Sequence[Span]]]) -> bool:
    """Whether a server ends its chunks at places in the text, which an echo moves, or where a buffer is full.

    Either way of counting keeps all that an observer who knows the input sees, so a wrong guess hides no leak.
    """
    sent, moved = {one.chunks for one, _ in samples}, {chunks_without(*sample) for sample in samples}
    if len(sent) == len(moved):
        return all(size % BUFFER_BYTES for sizes in sent for size in sizes)
    return len(moved) < len(sent)
