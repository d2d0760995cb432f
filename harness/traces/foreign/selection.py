"""Choosing the secret and the observed columns of a table."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from pytest_leakage.tables import Column, Table, words

_COLUMN_WORDS = {"secret", "input", "output", "observation", "observed", "observable", "stdout", "label"}


@dataclass(frozen=True, eq=False)
class TraceTable:
    secret: Column
    observed: dict[str, Column]
    notes: tuple[str, ...] = ()
    """What was skipped, and how the file was understood."""


def is_header(names: list[str], chosen: Sequence[str | int | None]) -> bool:
    """Whether cells hold the names that the user chose or, failing any, a usual one."""
    named = {name.strip().casefold() for name in chosen if isinstance(name, str) and not name.isdecimal()}
    if named:
        return not named.isdisjoint(name.casefold() for name in names)
    return any(_is_secret(name) or " ".join(words(name)) in _COLUMN_WORDS for name in names)


def select(
    table: Table, secret: str | int | None, columns: Sequence[str | int] | None, padded: bool = True
) -> TraceTable:
    """`padded` says that spaces around a value may be the format's and not the program's."""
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
    if table.empty_rows and "" in table.columns[hidden].values:
        raise table.error(
            "this row's secret is empty, so rows of empty cells may be runs too, or filler. "
            "Give the empty secret a name.",
            table.columns[hidden].equals(""),
        )
    chosen = {at: table.columns[at] for at in (hidden, *seen)}
    for at, column in chosen.items() if padded else ():
        trimmed = column.map(str.strip)
        if len(trimmed.values) == len(column.values):
            chosen[at] = trimmed
        else:
            notes.append(f"values in {_describe(table, at)} that differ only by spaces were kept apart")
    return TraceTable(chosen.pop(hidden), {table.name(at): chosen[at] for at in chosen}, tuple(notes))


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
