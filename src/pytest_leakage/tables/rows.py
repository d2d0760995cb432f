"""Splitting text into cells: whole blocks at once where they are regular, line by line where not."""

import csv
import re
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from itertools import chain
from typing import NamedTuple

from pytest_leakage.tables.text import MAX_BYTES, Remark, TextFile, excerpt

SPACE = " "
"""As a separator it stands for any run of spaces and tabs."""
COMMENT_MARKS = ("#", "%", "//")
PLAIN_COMMENT = re.compile(r"[ \t]*(?:[#%]+|//+)(?: |[-=*]*\r*$)")
"""A mark and a space. `#python,#java` may be data."""
MAX_LINE_LENGTH = 2**24

_MARKED_LINE = re.compile(r"^[ \t]*(?:[#%]|//)| # ", re.M)
_BLOCK_LENGTH = 2**16
_LENGTH_PER_COLUMN = 256
_ROW_END = "\0"


class Row(NamedTuple):
    line: int
    offset: int
    cells: list[str]


@contextmanager
def long_cells() -> Iterator[None]:
    """Lift the csv module's limit on a cell, which belongs to the whole process."""
    before = csv.field_size_limit(MAX_BYTES)
    try:
        yield
    finally:
        csv.field_size_limit(before)


@dataclass
class RowSplitter:
    """Walks through a file once, and counts what it skips."""

    file: TextFile
    separator: str
    padded: bool
    """Whether spaces after a separator are to be skipped, so that a quote may follow them."""
    exact: bool
    offset: int = 0
    line: int = 1
    skipped: Counter[str] = field(default_factory=Counter)
    remarks: list[Remark] = field(default_factory=list)

    def skip_comment(self, line: int, text: str) -> None:
        self.skipped["comment"] += 1
        self.remarks.append(Remark(line, text.strip().lstrip("#%/").strip()))

    def regular_block(self, end: int, width: int) -> list[list[str]] | None:
        """The columns of the text up to `end`, or None unless each of its lines is one full row."""
        block, separator = self.file.text[self.offset : end], self.separator
        if "\r" in block:
            block = block.replace("\r\n", "\n")
        if "\r" in block or _ROW_END in block or not block.endswith("\n"):
            return None
        if any(mark[0] in block for mark in COMMENT_MARKS) and _MARKED_LINE.search(block):
            return None
        rows = block.count("\n")
        # One long row with a marker at each line end spares a list for every line.
        joined = block[:-1].replace("\n", separator + _ROW_END + separator)
        if '"' not in block:
            cells = self._split(joined)
        elif separator == SPACE:
            return None
        else:
            try:
                cells = next(self._reader(iter([joined])))
            except csv.Error:
                return None
        step = width + 1
        if len(cells) != rows * step - 1 or cells[width::step].count(_ROW_END) != rows - 1:
            return None
        self.offset, self.line = end, self.line + rows
        return [cells[position::step] for position in range(width)]

    def block_end(self, width: int) -> int:
        """Blocks are small enough to stay in the cache, yet hold many rows of even a wide table."""
        text, length = self.file.text, min(max(_BLOCK_LENGTH, _LENGTH_PER_COLUMN * width), MAX_LINE_LENGTH)
        return text.find("\n", self.offset + length) + 1 or len(text)

    def rows(self, end: int, width: int) -> Iterator[Row]:
        """The rows that start before `end`. `width` tells a comment from a row that begins with a mark."""
        lines = self._lines()
        while self.offset < end:
            number, offset = self.line, self.offset
            line = next(lines)
            content = line.strip()
            if not content and self.separator not in line.replace(SPACE, ""):
                self.skipped["empty line"] += 1
                continue
            if content.startswith(COMMENT_MARKS) and self._is_comment(line, number, width):
                self.skip_comment(number, content)
                continue
            if self.separator == SPACE and not self.exact and " # " in line and '"' not in line:
                line, _, comment = line.partition(" # ")
                self.skip_comment(number, comment)
            yield Row(number, offset, self._cells(line, lines, number))

    def _is_comment(self, line: str, number: int, width: int) -> bool:
        if len(self._split(line.rstrip("\r\n"))) != width:
            return bool(PLAIN_COMMENT.match(line)) or '"' not in line or self.separator == SPACE
        if not self.exact:
            return self.separator == SPACE or bool(PLAIN_COMMENT.match(line))
        if PLAIN_COMMENT.match(line):
            raise self.file.error(
                f"{excerpt(line.strip())} could be a comment or a row. "
                "Move it to the top, or put its first cell in double quotes.",
                number,
            )
        return False

    def _cells(self, line: str, following: Iterator[str], number: int) -> list[str]:
        if '"' not in line:
            return self._split(line.rstrip("\r\n"))
        if self.separator == SPACE:
            line = _tidy_outside_quotes(line)
        elif line.count('"') % 2 == 0 and line.rstrip(" \r\n").endswith('"'):
            line = line.rstrip(" \r\n")
        try:
            return next(self._reader(chain([line], following)))
        except csv.Error:
            raise self.file.error(
                f"the quotes in {self.file.quote(line.strip())} do not pair up. "
                'Quote the whole cell, and write a quote inside it as "".',
                number,
            ) from None

    def _split(self, line: str) -> list[str]:
        if self.separator == SPACE:
            line = line.replace("\t", SPACE).strip(SPACE)
            cells = line.split(SPACE)
            return list(filter(None, cells)) if 2 * SPACE in line or not line else cells
        cells = line.split(self.separator)
        return [cell.lstrip(SPACE) for cell in cells] if self.padded else cells

    def _reader(self, lines: Iterator[str]) -> Iterator[list[str]]:
        return csv.reader(lines, delimiter=self.separator, skipinitialspace=self.padded, strict=True)

    def _lines(self) -> Iterator[str]:
        for line in self.file.lines(self.offset):
            self.offset += len(line)
            self.line += 1
            yield line


def _tidy_outside_quotes(line: str) -> str:
    """Single spaces between the cells, which is all that the csv module takes."""
    parts = line.lstrip(" \t").split('"')
    parts[::2] = [re.sub(r"[ \t]+", SPACE, part) for part in parts[::2]]
    if len(parts) % 2:
        parts[-1] = parts[-1].rstrip(" \r\n")
    return '"'.join(parts)
