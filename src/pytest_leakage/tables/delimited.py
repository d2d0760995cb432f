"""Reading a delimited file into a table."""

import re
from array import array
from dataclasses import replace
from itertools import islice

import numpy as np

from pytest_leakage.tables.columns import MAX_COLUMNS, Coder, Table, check_size
from pytest_leakage.tables.layout import KnownHeader, find_layout
from pytest_leakage.tables.rows import (
    COMMENT_MARKS,
    MAX_LINE_LENGTH,
    PLAIN_COMMENT,
    SPACE,
    Row,
    Splitter,
    long_cells,
)
from pytest_leakage.tables.separators import NAMES, choose_separator, fit
from pytest_leakage.tables.text import TextFile, excerpt, plural

_SAMPLE_ROWS = 500
_SEPARATOR_LINE = re.compile(r'"?sep=([^\r\n"])"?[,;\t ]*\r*\n', re.I)
_LEADING_COMMENT = re.compile(r"[ \t\r]*\n|[ \t]*(?:[#%]|//).*\n?")


def read_table(
    file: TextFile, known: KnownHeader, *, header: bool | None = None, exact: bool = False
) -> Table:
    """Read rows of two or more cells, which keep any spaces around them.

    `known` recognises a header by its names, and `header` says outright whether there is one.
    With `exact`, each row matters: a line that may or may not be data is an error, and so is
    a row that stops short of the header.
    """
    with long_cells():
        splitter, width, comment = _open(file, exact)
        top = _top_rows(replace(splitter, skipped=splitter.skipped.copy()), width)
        layout = find_layout(file, top, width, known, header, exact)
        notes = [f"skipped line {row.line} as a title" for row in top[: layout.titles]]
        first, names = top[layout.titles], None
        if layout.titles:
            splitter.offset, splitter.line = first.offset, first.line
        if layout.header:
            names = [cell.strip() for cell in first.cells]
            while len(names) > width and not names[-1]:
                names.pop()
            next(row for row in splitter.rows(len(file.text), width) if row.line == first.line)
            notes.append(f"line {first.line} is the header")
        elif header is not False and (names := _commented_header(comment, splitter, width, known)):
            notes.append("the comment above the first row names the columns")
        table = _read_rows(splitter, names, len(names) if names else width)
    notes += [f"skipped {plural(count, kind)}" for kind, count in splitter.skipped.items()]
    table = _without_filler(replace(table, notes=tuple(notes)), first.cells if layout.header else None)
    if not len(table.lines):
        raise file.error("there is a header but no rows. Check that the file was written to its end.")
    return table


def _open(file: TextFile, exact: bool) -> tuple[Splitter, int, str]:
    """A splitter placed after the opening comments, the usual width of a row, and the last comment."""
    declared = _SEPARATOR_LINE.match(file.text)
    splitter = Splitter(file, SPACE, padded=False, exact=exact)
    if declared:
        splitter.offset, splitter.line = declared.end(), 2
    lines = _sample_lines(splitter)
    splitter.separator = separator = declared[1] if declared else choose_separator(file, lines, exact)
    splitter.padded = separator + SPACE in lines[0] and any(separator + ' "' in line for line in lines)
    width = max(fit(lines, separator).width, 2)
    check_size(file, width)
    comment = ""
    while found := _LEADING_COMMENT.match(file.text, splitter.offset):
        line = found[0].strip()
        could_be_data = line.count(separator) >= width - 1 and (exact or separator != SPACE)
        if could_be_data and not PLAIN_COMMENT.match(line):
            break
        splitter.skipped["comment" if line else "empty line"] += 1
        splitter.offset, splitter.line, comment = found.end(), splitter.line + 1, line or comment
    return splitter, width, comment


def _sample_lines(splitter: Splitter) -> list[str]:
    """The first lines with content, without those that may be comments if that leaves any."""
    file = splitter.file
    lines, length = [], 0
    for line in file.lines(splitter.offset):
        if line.strip(" \t\r\n,;") and not PLAIN_COMMENT.match(line):
            lines.append(line)
            length += len(line)
            if len(lines) == _SAMPLE_ROWS or length > 2**20:
                break
    if not lines:
        raise file.error("there are no rows. Check that it is the right file and was written to its end.")
    if length > 2**20 + MAX_LINE_LENGTH:
        raise file.error(f"a line is longer than {MAX_LINE_LENGTH:,} characters, which is the limit.")
    return [line for line in lines if not line.lstrip().startswith(COMMENT_MARKS)] or lines


def _top_rows(splitter: Splitter, width: int) -> list[Row]:
    file, rows, cells = splitter.file, [], 0
    filled = (row for row in splitter.rows(len(file.text), width) if "".join(row.cells).strip())
    for row in islice(filled, _SAMPLE_ROWS):
        rows.append(row)
        cells += len(row.cells)
        if cells > MAX_COLUMNS and len(rows) > 3:
            break
    if not rows:
        raise file.error("there are no rows. Check that it is the right file and was written to its end.")
    return rows


def _commented_header(comment: str, splitter: Splitter, width: int, known: KnownHeader) -> list[str] | None:
    """The names in a comment such as SNAP and numpy.savetxt put above the rows."""
    spaced = splitter.separator == SPACE
    names = [name.strip() for name in comment.lstrip("#%/").split(None if spaced else splitter.separator)]
    plain = splitter.exact and not spaced and all(name.isidentifier() for name in names)
    return names if len(names) == width and (plain or known(names)) else None


def _read_rows(splitter: Splitter, names: list[str] | None, width: int) -> Table:
    file = splitter.file
    coders, lines = [Coder() for _ in range(width)], array("i")
    least = 2 if names and not splitter.exact and splitter.separator != SPACE else width
    while splitter.offset < len(file.text):
        first_line, end = splitter.line, splitter.block_end()
        if block := splitter.regular_block(end, width):
            lines.frombytes(np.arange(first_line, splitter.line, dtype=np.int32).tobytes())
        else:
            cells: list[str] = []
            for row in splitter.rows(end, width):
                cells += row.cells if len(row.cells) == width else _refitted(splitter, row, least, width)
                lines.append(row.line)
            block = [cells[position::width] for position in range(width)]
        for coder, column in zip(coders, block, strict=True):
            coder.extend(column)
    return Table(file.name, names, [coder.column() for coder in coders], np.frombuffer(lines, np.int32))


def _refitted(splitter: Splitter, row: Row, least: int, width: int) -> list[str]:
    """A row that differs from `width` by empty cells only."""
    cells = row.cells
    too_short = len(cells) < least and "".join(cells).strip()
    if too_short or "".join(cells[width:]).strip():
        separator = splitter.separator
        raise splitter.file.error(
            f"expected {width} cells separated by {NAMES.get(separator, repr(separator))}, "
            f"found {len(cells)}: {excerpt(separator.join(cells))}. Correct the line, or remove it.",
            row.line,
        )
    return (cells + [""] * width)[:width]


def _without_filler(table: Table, header: list[str] | None) -> Table:
    """Leave out what spreadsheets and `cat` add: empty rows and columns, and the header again."""
    empty = np.ones(len(table.lines), bool)
    for column in table.columns:
        empty &= np.array([not value.strip() for value in column.values], bool)[column.codes]
        if not empty.any():
            break
    if count := int(empty.sum()):
        table = replace(table.take(~empty), empty_rows=count).noting(f"skipped {plural(count, 'empty row')}")
    if header and header[0] in table.columns[0].values:
        again = np.all([column.equals(name) for column, name in zip(table.columns, header, strict=False)], 0)
        if again.any():
            table = table.take(~again).noting(f"skipped {plural(again.sum(), 'repeated header')}")
    kept = [at for at in range(len(table.columns)) if not _is_unused(table, at)]
    if 2 <= len(kept) < len(table.columns) and (table.names or kept[-1] == len(kept) - 1):
        table = replace(
            table.noting(f"skipped {plural(len(table.columns) - len(kept), 'empty column')}"),
            names=table.names and [table.names[at] for at in kept],
            columns=[table.columns[at] for at in kept],
        )
    return table


def _is_unused(table: Table, position: int) -> bool:
    named = table.names and table.names[position]
    return not named and table.columns[position].values == [""]
