"""Reading a delimited file into a table."""

from array import array
from collections.abc import Iterable
from dataclasses import replace
from itertools import islice

import numpy as np

from pytest_leakage.tables.coding import Coder
from pytest_leakage.tables.columns import MAX_COLUMNS, Column, Table
from pytest_leakage.tables.filler import without_empty_columns, without_empty_rows, without_repeated_header
from pytest_leakage.tables.layout import KnownHeader, find_layout
from pytest_leakage.tables.opening import SAMPLE_ROWS, Opening, read_opening
from pytest_leakage.tables.rows import SPACE, Row, RowSplitter, long_cells
from pytest_leakage.tables.separators import NAMES
from pytest_leakage.tables.text import NO_ROWS, Remark, TextFile, plural


def read_table(
    file: TextFile,
    known: KnownHeader,
    *,
    chosen: Iterable[str | int | None] = (),
    header: bool | None = None,
    exact: bool = False,
    separator: str | None = None,
) -> Table:
    """Read rows of two or more cells, which keep any spaces around them.

    A header is recognised by `known`, or by holding a column that the user has `chosen` by name;
    `header` says outright whether there is one. With `exact`, each row matters: a line that may
    or may not be data is an error, and so is a row that stops short of the header.
    """
    named = {name.strip().casefold() for name in chosen if isinstance(name, str) and not name.isdecimal()}

    def recognised(cells: list[str]) -> bool | None:
        return not named.isdisjoint(map(str.casefold, cells)) or known(cells)

    with long_cells():
        opening = read_opening(file, exact, separator)
        splitter, width = opening.splitter, opening.width
        top = _top_rows(replace(splitter, skipped=splitter.skipped.copy(), remarks=[]), width)
        if header is not False and _header_is_commented(opening, top, recognised):
            splitter.remarks.pop()
            table = _read_rows(splitter, opening.commented, width).noting("the header is in a comment")
        else:
            titles, has_header = find_layout(file, top, width, recognised, header, exact)
            table = _read_below_titles(splitter, top[:titles], top[titles], has_header, width)
    for kind, count in splitter.skipped.items():
        table = table.noting(f"skipped {plural(count, kind)}")
    table = without_empty_columns(without_empty_rows(replace(table, remarks=splitter.remarks)))
    if not len(table.lines):
        raise file.error("there is a header but no rows. Check that the file was written to its end.")
    return table


def _top_rows(splitter: RowSplitter, width: int) -> list[Row]:
    file, rows, cells = splitter.file, [], 0
    filled = (row for row in splitter.rows(len(file.text), width) if "".join(row.cells).strip())
    for row in islice(filled, SAMPLE_ROWS):
        rows.append(row)
        cells += len(row.cells)
        if cells > MAX_COLUMNS and len(rows) > 3:
            break
    if not rows:
        raise file.error(NO_ROWS)
    return rows


def _header_is_commented(opening: Opening, top: list[Row], known: KnownHeader) -> bool:
    splitter, width, names = opening
    first = [cell.strip() for cell in top[0].cells]
    if len(names) != width or not set(names).isdisjoint(first):
        return False
    if splitter.separator == SPACE:  # Any comment of so many words would fit.
        return bool(known(names)) and not known(first)
    return bool(known(names)) or (splitter.exact and all(map(str.isidentifier, names)) and not known(first))


def _read_below_titles(splitter: RowSplitter, titles: list[Row], first: Row, header: bool, width: int) -> Table:
    notes = [f"skipped line {row.line} as a title" for row in titles]
    if titles:
        above = replace(splitter, skipped=splitter.skipped.copy())
        for row in above.rows(first.offset, width):
            splitter.remarks.append(Remark(row.line, " ".join(row.cells).strip()))
        splitter.offset, splitter.line = first.offset, first.line
    if not header:
        return _read_rows(splitter, None, width).noting(*notes)
    names = [cell.strip() for cell in first.cells]
    while len(names) > width and not names[-1]:
        names.pop()
    next(row for row in splitter.rows(len(splitter.file.text), width) if row.line == first.line)
    table = _read_rows(splitter, names, len(names)).noting(*notes, f"line {first.line} is the header")
    return without_repeated_header(table, first.cells)


def _read_rows(splitter: RowSplitter, names: list[str] | None, width: int) -> Table:
    file = splitter.file
    coders, lines = [Coder() for _ in range(width)], array("i")
    least = 2 if names and not splitter.exact and splitter.separator != SPACE else width
    while splitter.offset < len(file.text):
        first_line, end = splitter.line, splitter.block_end(width)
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
    return Table(file.name, names, [Column(*coder.finish()) for coder in coders], np.frombuffer(lines, np.int32))


def _refitted(splitter: RowSplitter, row: Row, least: int, width: int) -> list[str]:
    """A row that differs from `width` by empty cells only."""
    cells = row.cells
    too_short = len(cells) < least and "".join(cells).strip()
    if too_short or "".join(cells[width:]).strip():
        separator = splitter.separator
        raise splitter.file.error(
            f"expected {width} cells separated by {NAMES.get(separator, repr(separator))}, "
            f"found {len(cells)}: {splitter.file.quote(separator.join(cells))}. "
            "Correct the line, or remove it.",
            row.line,
        )
    return (cells + [""] * width)[:width]
