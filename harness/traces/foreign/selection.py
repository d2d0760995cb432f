"""Choosing the secret and the observed columns of a table."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from pytest_leakage.tables import Column, Table, words

_COLUMN_WORDS = {"secret", "input", "output", "observation", "observed", "observable", "stdout", "label"}
_TOTAL = re.compile(r"(?:(?:grand )?totals?|sum|mean|average):?", re.I)
_STRAY_EMPTY_ROWS = 10
_NUMBER = re.compile(r"\W{0,3}\d")
_SAMPLED_VALUES = 1000


@dataclass(frozen=True, eq=False)
class TraceTable:
    secret: Column
    observed: dict[str, Column]
    notes: tuple[str, ...] = ()
    """What was skipped, and how the file was understood."""
    secret_in_doubt: bool = False
    """Whether nothing but its place says that the first column is the secret, in a table of numbers alone."""


def is_header(names: list[str]) -> bool:
    return any(_is_secret(name) or " ".join(words(name)) in _COLUMN_WORDS for name in names)


def select(
    table: Table, secret: str | int | None, columns: Sequence[str | int] | None, typed: bool = False
) -> TraceTable:
    """In a `typed` table, spaces around a value and whole rows may be a person's and not the program's."""
    hidden = _find_secret(table) if secret is None else table.find(secret, "secret")
    notes = [*table.notes, f"the secret is {_describe(table, hidden)}"]
    if columns is None:
        seen = [at for at in range(len(table.columns)) if at != hidden]
        if len(seen) > 1 and seen[0] == 0 and _is_row_index(table):
            notes.append("column 0 has no name and numbers the rows, so it is not observed")
            del seen[0]
    else:
        seen = [table.find(column, "columns") for column in columns]
    if not seen or hidden in seen:
        raise table.error(f"choose at least one observed column, and not the secret's. {table.listing()}")
    chosen = {at: table.columns[at] for at in (hidden, *seen)}
    if typed:
        _refuse_doubtful_rows(table, chosen[hidden])
        for at, column in chosen.items():
            trimmed = column.map(str.strip)
            if len(trimmed.values) == len(column.values):
                chosen[at] = trimmed
            else:
                notes.append(f"values in {_describe(table, at)} that differ only by spaces are kept apart")
    notes += chosen[hidden].lookalikes("secret")
    in_doubt = secret is None and table.names is None and _could_be_classes(table.columns)
    return TraceTable(chosen.pop(hidden), {table.name(at): chosen[at] for at in chosen}, tuple(notes), in_doubt)


def _could_be_classes(columns: Sequence[Column]) -> bool:
    """Whether the first and some other column hold numbers, and any that does not is the same in every row."""
    numbers = list(map(_holds_numbers, columns))
    rest = all(held or len(column.values) == 1 for held, column in zip(numbers, columns, strict=True))
    return rest and numbers[0] and any(numbers[1:])


def _holds_numbers(column: Column) -> bool:
    """Whether most of its values are numbers, perhaps with a unit. The rest may be gaps, such as NA."""
    values = column.values[:_SAMPLED_VALUES]
    return 2 * sum(bool(_NUMBER.match(value)) for value in values) >= len(values)


def _refuse_doubtful_rows(table: Table, secret: Column) -> None:
    """Runs with an empty secret can look like a sheet's filler, and its units and totals like runs."""
    blank, empty = secret.blank(), table.empty_lines
    # A sheet may have an empty row after each secret's group, and any number at the end.
    between = empty[empty < table.lines[-1]]
    if len(between) > len(secret.values) + _STRAY_EMPTY_ROWS or (len(empty) and blank.any()):
        raise table.error(
            f"rows of empty cells, as on line {empty[0]}, could be filler or runs with an empty secret. "
            "Remove them, or give the empty secret a name."
        )
    if blank[0] and blank.sum() == 1 and table.names:
        raise table.error("only this row has no secret. If it gives units, remove it.", blank)
    last = secret.codes == secret.codes[-1]
    if last.sum() == 1 and _TOTAL.fullmatch(secret.values[-1].strip()):
        raise table.error("this row looks like a total and not a run. Remove it.", last)


def _is_secret(name: str) -> bool:
    return words(name) in (["secret"], ["secrets"], ["secret", "value"], ["secret", "input"])


def _find_secret(table: Table) -> int:
    if table.names is None:
        return 0
    found = [at for at, name in enumerate(table.names) if _is_secret(name)]
    names = [name.casefold() for name in table.names]
    if not found and sorted(names) == ["input", "output"]:
        found = [names.index("input")]
    if len(found) != 1:
        raise table.error(
            "the header does not say which column is the secret. Name that column secret, or choose it "
            f"with secret= (header=False if the first row is data). {table.listing()}"
        )
    return found[0]


def _is_row_index(table: Table) -> bool:
    """Whether the first column is the index that pandas and R write."""
    index = table.columns[0]
    if not table.names or table.names[0] or len(index.values) < len(index.codes):
        return False
    return all(map(str.isdecimal, index.values)) and bool((np.diff(np.array(index.values, float)) == 1).all())


def _describe(table: Table, position: int) -> str:
    name = table.name(position)
    return name if name == f"column {position}" else f"column {name!r}"
