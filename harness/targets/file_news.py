"""Bringing out the latest write to a file such as a database, where no decoder would find it among all the rest.

Of a file that gathers data, that is the bytes that changed, and the secrets that became more frequent. A file that is
changed in place is treated otherwise: to say how a run's output differs from the one before would credit it with that
one's leak. So all the places that ever changed are shown as they stand.

A table that drops its old rows does not grow, and moves the others about. So a write that reaches places which had been
at rest also tells which byte values it made more or less frequent.
"""

import zlib
from collections import Counter

import numpy as np
from numpy.typing import NDArray

KEPT_BYTES = 2048
RESTING_WRITES = 16
BLOCK_BYTES = 32
"""Places are shown in blocks, so that they seldom move when one more byte starts to change."""
PAGE_BYTES, MOST_PAGES = 4096, 256
SIGNS = np.frombuffer(b".+-", np.uint8)
"""For 0, 1 and -1."""


class ChangedPages:
    """Follows a text that is too long to keep, by the checksums of its pages."""

    def __init__(self) -> None:
        self._checksums: list[int] = []
        self._changed: dict[int, None] = {}

    def among(self, text: bytes) -> bytes:
        """The pages that have ever changed, as they stand. Each keeps its place in the answer."""
        pages = [memoryview(text)[start : start + PAGE_BYTES] for start in range(0, len(text), PAGE_BYTES)]
        before, self._checksums = self._checksums, list(map(zlib.crc32, pages))
        for number, (old, new) in enumerate(zip(before, self._checksums, strict=False)):
            if old != new and len(self._changed) < MOST_PAGES:
                self._changed[number] = None
        return b"".join(pages[number] for number in self._changed if number < len(pages))


class FileNews:
    """Follows the writes to one file."""

    def __init__(self) -> None:
        self._fullest = 0, 0
        self._last, self._counts = b"", Counter[bytes]()
        self._seen: set[int] = set()
        self._writes = 0
        self._changed_by = np.zeros(0, np.int32)
        """For each byte, the number of the last write that changed it, or 0."""

    def of(self, size: int, content: bytes, added: bytes, counts: Counter[bytes]) -> bytes:
        """What is new in a write. `added` is the content or what was appended, and `counts` the secrets in that."""
        last, gains, filled = self._last, counts - self._counts, (size, len(content) - content.count(0))
        grew, repeats = filled > self._fullest, hash(content) in self._seen
        self._last, self._counts, self._fullest = added, counts, max(self._fullest, filled)
        self._seen.add(hash(content))
        # A log gets only the run's own lines, but a database's journal gets whole pages.
        if not last or (added != content and 0 not in added):
            return b""
        changed = self._changed(last, added, grew=grew) if min(len(last), len(added)) > 2 * KEPT_BYTES else b""
        more = b"".join(b"more %s\n" % text[:KEPT_BYTES] for text in gains if grew)
        return b"" if repeats else more + changed  # Contents that repeat are simply counted.

    def _changed(self, last: bytes, added: bytes, *, grew: bool) -> bytes:
        size = min(len(last), len(added))
        old, new = np.frombuffer(last, np.uint8, size), np.frombuffer(added, np.uint8, size)
        self._writes += 1
        self._changed_by = np.pad(self._changed_by, (0, max(size - len(self._changed_by), 0)))
        changed_by, differs = self._changed_by[:size], old != new
        rested = (changed_by == 0) | (changed_by < self._writes - RESTING_WRITES)
        changed_by[differs] = self._writes
        gains = np.bincount(new[differs], minlength=256) - np.bincount(old[differs], minlength=256)
        tally = _line(SIGNS[np.sign(gains) * (grew or (differs & rested).any())])
        if grew:
            return tally + _line(new[differs])
        blocks = np.logical_or.reduceat(changed_by > 0, np.arange(0, size, BLOCK_BYTES))
        return tally + _line(new[blocks.repeat(BLOCK_BYTES)[:size]])


def _line(chosen: NDArray[np.uint8]) -> bytes:
    return chosen[:KEPT_BYTES].tobytes() + b"\n"
