"""Columns held as integer codes and distinct strings, which is what keeps large files small."""

import unicodedata
from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import filterfalse, islice
from typing import TypeVar

import numpy as np
from numpy.typing import NDArray

from pytest_leakage.errors import LeakageError
from pytest_leakage.tables.coding import Coder, renumber
from pytest_leakage.tables.text import Remark, TextFile, excerpt, plural

MAX_COLUMNS = 100_000
MAX_CELLS = 250_000_000

T = TypeVar("T")
_BATCH_CELLS = 2**14
_COMPARED_VALUES = 100_000


@dataclass(frozen=True, eq=False)
class Column:
    codes: NDArray[np.int32]
    """For each row, in file order, a position in `values`."""
    values: list[str]
    """The distinct strings, in order of first appearance."""

    @classmethod
    def of(cls, cells: Sequence[str]) -> "Column":
        coder = Coder()
        coder.extend(cells)
        return cls(*coder.finish())

    def cells(self) -> list[str]:
        return self.spread(self.values)

    def spread(self, per_value: Sequence[T]) -> list[T]:
        """For each row, the item of `per_value` that stands for its value."""
        cells: list[T] = np.fromiter(per_value, object, len(per_value))[self.codes].tolist()
        return cells

    def map(self, change: Callable[[str], str]) -> "Column":
        """The column with each value changed. Values that become equal are merged."""
        changed = list(map(change, self.values))
        if changed == self.values:
            return self
        merged = Column.of(changed)
        return Column(merged.codes[self.codes], merged.values)

    def take(self, rows: NDArray[np.bool_]) -> "Column":
        return _in_order_of_appearance(self.codes[rows], self.values)

    def blank(self) -> NDArray[np.bool_]:
        """Which rows hold nothing, or only spaces."""
        blank: NDArray[np.bool_] = ~np.fromiter(map(bool, map(str.strip, self.values)), bool)[self.codes]
        return blank

    def lookalikes(self, noun: str) -> tuple[str, ...]:
        """A note if values may be one thing typed two ways. It quotes none, because reports travel."""
        values = list(filterfalse(str.isdecimal, self.values[:_COMPARED_VALUES]))
        plain = set(map(loose_spelling, values))
        if len(plain) == len(values):
            return ()
        alike = plural(len(values) - len(plain), noun)
        return (f"kept apart {alike} that only letter case, spaces, a full stop or an encoding tell from another",)

    def equals(self, value: str) -> NDArray[np.bool_]:
        """Which rows hold `value`."""
        rows: NDArray[np.bool_] = self.codes == (self.values.index(value) if value in self.values else -1)
        return rows


def loose_spelling(value: str) -> str:
    """What is left without letter case, padding, a closing full stop and the encoding of accents."""
    return unicodedata.normalize("NFKC", value).casefold().strip().rstrip(".")


def interleave(left: Column, right: Column) -> Column:
    """One column that alternates between the two, with the values they share merged."""
    both = Column.of(left.values + right.values)
    codes = np.column_stack([both.codes[left.codes], both.codes[len(left.values) :][right.codes]])
    return _in_order_of_appearance(codes.ravel(), both.values)


def _in_order_of_appearance(codes: NDArray[np.int32], values: list[str]) -> Column:
    codes, order = renumber(codes, len(values))
    return Column(codes, np.array(values, object)[order].tolist())


def check_size(file: TextFile, width: int) -> None:
    if width > MAX_COLUMNS or width * file.line_count > MAX_CELLS:
        raise file.error(
            f"more than {MAX_COLUMNS:,} columns or {MAX_CELLS:,} cells, which is the limit. Use a part of it."
        )


def code_rows(rows: Iterable[Sequence[str]], width: int) -> list[Column]:
    """The columns of rows that each have `width` cells."""
    coders = [Coder() for _ in range(width)]
    remaining = iter(rows)
    while batch := list(islice(remaining, _BATCH_CELLS // width + 16)):
        for coder, cells in zip(coders, zip(*batch, strict=True), strict=True):
            coder.extend(cells)
    return [Column(*coder.finish()) for coder in coders]


@dataclass(frozen=True, eq=False)
class Table:
    source: str
    names: list[str] | None
    """The header, if there is one."""
    columns: list[Column]
    lines: NDArray[np.int32]
    """For each row, the number of the line on which it starts."""
    notes: tuple[str, ...] = ()
    """What was skipped, and how the file was understood."""
    empty_lines: NDArray[np.int32] = field(default_factory=lambda: np.empty(0, np.int32))
    """Where rows of separators only were skipped."""
    remarks: Sequence[Remark] = ()
    """The comments and titles that were skipped."""
    types: Mapping[str, type] = field(default_factory=dict)
    """For the columns that a data frame held as numbers or truth values, by name, which of these."""

    @cached_property
    def _name_counts(self) -> Counter[str]:
        return Counter(self.names)

    def name(self, position: int) -> str:
        """A name that no other column has."""
        name = self.names[position] if self.names else ""
        if name and self._name_counts[name] > 1:
            return f"{name} (column {position})"
        return name or f"column {position}"

    def find(self, column: str | int, option: str) -> int:
        """The position of a column given by name, in any letter case, or by position from 0."""
        width, names = len(self.columns), self.names or []
        if isinstance(column, str):
            found = [at for at, name in enumerate(names) if name == column] or [
                at for at, name in enumerate(names) if name.casefold() == column.strip().casefold()
            ]
            if len(found) == 1:
                return found[0]
            if found:
                raise self.error(f"several columns are named {excerpt(column)}. Give {option} a position.")
            if not column.removeprefix("-").isdecimal():
                raise self.error(f"{option} names no column: {excerpt(column)}. {self.listing()}")
        if not -width <= int(column) < width:
            raise self.error(f"{option} names column {column}, which does not exist. {self.listing()}")
        return int(column) % width

    def listing(self) -> str:
        """A sentence that tells the user what there is to choose from."""
        if self.names is None:
            return f"There is no header, and the columns are numbered 0 to {len(self.columns) - 1}."
        shown = ", ".join(map(excerpt, self.names[:12])) + (", …" if len(self.names) > 12 else "")
        return f"The columns, numbered from 0, are {shown}."

    def take(self, rows: NDArray[np.bool_]) -> "Table":
        return replace(self, columns=[column.take(rows) for column in self.columns], lines=self.lines[rows])

    def noting(self, *notes: str) -> "Table":
        return replace(self, notes=(*self.notes, *notes))

    def error(self, message: str, rows: NDArray[np.bool_] | None = None) -> LeakageError:
        """An error that points at the first of `rows`."""
        line = None if rows is None else int(self.lines[rows.argmax()])
        return TextFile(self.source, "").error(message, line)
