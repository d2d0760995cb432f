"""What the parser drops from a response, though a client can see it: white space, and the lines that start chunks."""

import re
from collections.abc import Iterator, Sequence

SECTION_END = re.compile(rb"\n\r?\n")
USUAL_SECTION = re.compile(rb"[^\r\n]*\r\n(?:[^\s:]+: (?:\S(?:[^\r\n]*\S)?)?\r\n)*\r\n")
SPACING = re.compile(rb"[^\s:]*(:?[ \t]*)(?:.*\S)?(\s*)", re.DOTALL)
CHUNK_LINE = re.compile(rb"([0-9A-Fa-f]+)([^\n]*)\n")


class Framing:
    """Reads the raw responses of one server."""

    def __init__(self) -> None:
        self._upper_case: bool | None = None
        """How it first wrote a letter in a chunk's size. Not every size has one, so only a change is noted."""

    def oddities(self, raw: bytes, heads: int, chunks: Sequence[int]) -> Iterator[bytes]:
        """Lines for `transfer`. `heads` counts interim responses too, and `chunks` has the size of each, if any."""
        at = 0
        for _ in range(heads):
            yield from _odd_spacing(raw, at)
            at = _section_end(raw, at)
        for number, size in enumerate(chunks, 1):
            if not (line := CHUNK_LINE.match(raw, at)):
                return
            digits, extension = line[1], line[2].removesuffix(b"\r")
            if extension:
                yield b"chunk %d is marked %s" % (number, extension)
            if digits.startswith(b"0") and digits != b"0":
                yield b"the size of chunk %d has %d digits" % (number, len(digits))
            if not digits.isdigit() and not self._is_in_usual_case(digits):
                yield b"the size of chunk %d is in another letter case" % number
            if not size:  # The last one, which the trailers follow.
                yield from _odd_spacing(raw, line.end(2) - line[2].endswith(b"\r"))
            at = line.end() + size + len(b"\r\n")

    def _is_in_usual_case(self, digits: bytes) -> bool:
        if self._upper_case is None:
            self._upper_case = digits.isupper()
        return digits.isupper() if self._upper_case else digits.islower()


def _section_end(raw: bytes, start: int) -> int:
    end = SECTION_END.search(raw, start)
    return end.end() if end else len(raw)


def _odd_spacing(raw: bytes, start: int) -> Iterator[bytes]:
    """The white space and line ends of the headers or trailers that start here, if they are not the usual ones."""
    if not USUAL_SECTION.match(raw, start):
        lines = raw[start : _section_end(raw, start)].splitlines(keepends=True)
        yield b"spaced as %a" % b"|".join(b"_".join(SPACING.findall(line)[0]) for line in lines).decode()
