"""Whether a sheet's formatting tells its rows apart, as when they are coloured or hidden by a value."""

from collections import Counter, defaultdict
from typing import NamedTuple

TEXT, NUMBER, EMPTY = "text", "number", ""
TOP_ROWS = 20
"""The header is the first of the widest among so many rows."""
MATRIX_WIDTH = 20
"""From so many columns of nothing but numbers, each column may be a person."""


class Cell(NamedTuple):
    column: int
    kind: str
    """The type of its value, or `EMPTY`."""
    style: str
    """Empty for the default."""


class SheetFormatting:
    """Takes a sheet's rows in order. Titles and the header may look as they like, and so may each whole column."""

    def __init__(self) -> None:
        self._rows_seen = 0
        self._start_below([])

    def _start_below(self, header: list[Cell]) -> None:
        self._header = header
        self._row_looks, self._cells = Counter[object](), Counter[Cell]()

    def add(self, look: object, cells: list[Cell]) -> None:
        """`look` is the formatting of the row itself, such as its height."""
        if filled := [cell for cell in cells if cell.kind != EMPTY]:
            self._rows_seen += 1
            if self._rows_seen <= TOP_ROWS and self._is_wider(filled):
                self._start_below(filled)
            else:
                self._row_looks[look] += 1
                self._cells.update(cells)

    def _is_wider(self, filled: list[Cell]) -> bool:
        """A header may lack its first cell, as above the labels of a matrix."""
        return not self._header or filled[-1].column > self._header[-1].column or len(filled) > len(self._header) + 1

    def varies(self) -> bool:
        """Whether two rows, or two values of one type in a column, look different."""
        filled = [cell for cell in self._cells if cell.kind != EMPTY]
        styles = defaultdict(set)
        for cell in filled:
            styles[cell.column, cell.kind].add(cell.style)
        usual, rows = {(cell.column, cell.style) for cell in filled}, self._row_looks.total()
        marks = (cell for cell, count in self._cells.items() if cell.style and count < rows)
        return (
            len(self._row_looks) > 1
            or any(len(each) > 1 for each in styles.values())
            or any((cell.column, cell.style) not in usual for cell in marks)
            or self._varies_as_a_matrix(filled)
        )

    def _varies_as_a_matrix(self, filled: list[Cell]) -> bool:
        if len(self._header) < MATRIX_WIDTH or not filled:
            return False
        labels = min(cell.column for cell in filled)
        header, body = ([cell for cell in cells if cell.column > labels] for cells in (self._header, filled))
        is_matrix = all(cell.kind == NUMBER for cell in body)
        return is_matrix and any(len({cell.style for cell in cells}) > 1 for cells in (header, body))
