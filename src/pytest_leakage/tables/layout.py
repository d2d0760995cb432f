"""Telling titles and the header from the rows of data."""

import re
from collections.abc import Callable
from typing import NamedTuple

from pytest_leakage.tables.rows import Row
from pytest_leakage.tables.separators import NUMBER
from pytest_leakage.tables.text import TextFile, excerpt

KnownHeader = Callable[[list[str]], bool | None]
"""Whether cells are column names that the caller knows; None if, like `user_a,user_b`, they may be data."""

_MAX_TITLE_ROWS = 20
_DIGITS = re.compile(r"\d+")
_LETTER = re.compile(r"[^\W\d_]")
_WORD = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+|\d+|[^\W\d_]+")


def words(name: str) -> list[str]:
    """The words of a column name: `FromNodeId` and `from_node id` give the same."""
    return [word.casefold() for word in _WORD.findall(name)]


class HeaderLayout(NamedTuple):
    titles: int
    """How many rows come before the header or the data."""
    header: bool


def find_layout(
    file: TextFile, rows: list[Row], width: int, known: KnownHeader, header: bool | None, exact: bool
) -> HeaderLayout:
    """Lay out the first `rows` of a file, most of which have `width` cells."""
    sample = _FirstRows([[cell.strip() for cell in row.cells] for row in rows])
    if header is not False and (titles := sample.known_header(known)) is not None:
        return HeaderLayout(titles, header=True)
    titles = sample.count_titles(width)
    if header is None:
        header = sample.is_header(titles, exact)
    if header is None and exact:
        raise file.error(
            f"{excerpt(', '.join(sample.rows[titles]))} could be a header or a row. Name the columns "
            "to use, or set header=True or header=False.",
            rows[titles].line,
        )
    if titles and not header and not sample.are_titles_without_header(titles):
        titles = 0  # They are then reported as malformed rows.
    return HeaderLayout(titles, bool(header))


class _FirstRows:
    def __init__(self, rows: list[list[str]]) -> None:
        self.rows = rows
        self._top = range(min(len(rows), _MAX_TITLE_ROWS + 1))
        # A header that is repeated where two files were joined is no sign of data.
        first_seen: dict[tuple[str, ...], int] = {}
        for at, cells in enumerate(rows):
            first_seen.setdefault(tuple(cells), at)
        self._last_seen = {_shape(cell): at for cells, at in first_seen.items() for cell in cells}

    def known_header(self, known: KnownHeader) -> int | None:
        """The row that names known columns, with no row of data above it."""
        found, found_width = None, 0
        for at in self._top:
            like_data = self._like_data(at)
            if all(like_data):
                break
            sure = known(self.rows[at])
            fits = len(like_data) > 1 and (sure or (sure is None and not any(like_data)))
            # A title can hold the same words, but then it has another number of cells.
            if fits and len(self.rows[at]) != found_width:
                found, found_width = at, len(self.rows[at])
            elif found is not None:
                break
        return found

    def count_titles(self, width: int) -> int:
        for at in self._top:
            cells, like_data = self.rows[at], self._like_data(at)
            fits = len(like_data) > 1 and (len(cells) == width or len(like_data) == width)
            if fits or like_data[0] or not _LETTER.search("".join(cells)):
                return at
        return 0

    def are_titles_without_header(self, titles: int) -> bool:
        """A lone word above rows of words is more likely a row that was cut short."""
        phrases = all(len(" ".join(cells).split()) > 2 for cells in self.rows[:titles])
        return phrases or not _LETTER.search("".join(self.rows[titles]))

    def is_header(self, at: int, exact: bool) -> bool | None:
        """Whether a row whose words mean nothing to us is a header; None if nothing shows it."""
        like_data = self._like_data(at)
        if any(like_data):
            return False if like_data[0] or not exact else None
        for position, cell in enumerate(self.rows[at]):
            below = [row[position] for row in self.rows[at + 1 :] if len(row) > position and row != self.rows[at]]
            has_kind = NUMBER.fullmatch if _DIGITS.search(cell) else _DIGITS.search
            if cell and any(below) and all(map(has_kind, filter(None, below))):
                return True
        return None

    def _like_data(self, at: int) -> list[bool]:
        """For each filled cell, whether it is a number or recurs further down, digits aside."""
        common = 4 * (self.rows.count(self.rows[at]) - 1) > len(self.rows)
        return [
            common or bool(NUMBER.fullmatch(cell)) or self._last_seen[_shape(cell)] > at
            for cell in filter(None, self.rows[at])
        ]


def _shape(cell: str) -> str:
    return _DIGITS.sub("0", cell)
