"""Turning the columns of a table into attributes."""

import re
from collections.abc import Sequence

from pytest_leakage.attacks.reading.declarations import ESCAPED, number_columns, unescape
from pytest_leakage.tables import Column, Table
from pytest_leakage.tables.separators import NUMBER

_MISSING = {"n/a", "na", "#n/a", "nan", "null", "none", "-", "?"}
# A comma and three digits could be thousands or a fraction, unless a full stop follows.
_AMBIGUOUS = re.compile(r"[-+]?[1-9]\d{0,2},\d{3}")
_GROUPED = re.compile(r"[-+]?[1-9]\d{0,2}(?:,\d{3})+\.\d+")
_TRUTH_VALUES = {"True": True, "False": False}
_INTEGER = re.compile(r"-?\d{1,100}")


def column_name(table: Table, position: int, comments: str) -> str:
    name = table.name(position)
    return name.removeprefix("'") if ESCAPED in comments else name


def column_values(table: Table, position: int, comments: str) -> Sequence[object]:
    """A value for each row, None if it is empty. Cells stay text unless their source says that they are numbers."""
    column = unescape(table.columns[position], comments)
    kind = table.types.get(table.name(position))
    if kind is bool:
        return column.spread(list(map(_TRUTH_VALUES.get, column.values)))
    if kind:
        return column.spread([kind(value) if value else None for value in column.values])
    if position in number_columns(comments):
        return column.spread([_TRUTH_VALUES.get(value, number_or_text(value)) for value in column.values])
    return column.spread([value or None for value in column.values])


def number_or_text(cell: str) -> object:
    try:
        return int(cell) if _INTEGER.fullmatch(cell) else float(cell)
    except ValueError:
        return cell or None


def are_weights(column: Column) -> bool:
    """Whether most rows of a column that has no name hold a number."""
    if all(map(str.isdecimal, column.values)):
        return True
    numeric = column.spread([bool(NUMBER.fullmatch(value.strip())) for value in column.values])
    return 2 * sum(numeric) > len(numeric)


def weights(table: Table, position: int, comments: str) -> tuple[Sequence[object], tuple[str, ...]]:
    """The column as numbers if it can be read as such, and a note on any cell that is no plain number."""
    if table.name(position) in table.types or position in number_columns(comments):
        return column_values(table, position, comments), ()
    column = unescape(table.columns[position], comments)
    if all(map(str.isdecimal, column.values)):
        return column.spread(list(map(float, column.values))), ()
    odd = [value for value in column.values if value and (not NUMBER.fullmatch(value) or _AMBIGUOUS.fullmatch(value))]
    unread = [value for value in odd if value.casefold() not in _MISSING and not _GROUPED.fullmatch(value)]

    def line(value: str) -> int:
        return int(table.lines[column.equals(value).argmax()])

    if unread:
        note = f"the weights are kept as text, because the one on line {line(unread[0])} is not plainly a number"
        return column_values(table, position, comments), (note,)
    notes = {}
    for value in reversed(odd):
        reading = "with commas between thousands" if _GROUPED.fullmatch(value) else "as missing"
        notes[reading] = value
    found = tuple(f"read weights such as the one on line {line(value)} {reading}" for reading, value in notes.items())
    return column.spread(list(map(_weight, column.values))), found


def _weight(cell: str) -> float | None:
    if not cell or cell.casefold() in _MISSING:
        return None
    return float(cell.replace(",", "" if "." in cell else "."))
