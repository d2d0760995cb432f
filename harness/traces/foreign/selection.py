"""Choosing the secret and the observed columns of a table."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from pytest_leakage.harness.traces.foreign.measurements import (
    LABEL_WORDS,
    NUMBER,
    TIME_WORDS,
    Arrangement,
    guess,
    holds_numbers,
    stacked,
)
from pytest_leakage.tables import Column, Table, words
from pytest_leakage.tables.columns import loose_spelling
from pytest_leakage.tables.text import excerpt

_COLUMN_WORDS = {"secret", "input", "output", "observation", "observed", "observable", "stdout", "label"}
_TOTAL = re.compile(r"(?:(?:grand )?totals?|sum|mean|average):?", re.I)
_STRAY_EMPTY_ROWS = 10
_MANY_NUMBERS = 1000
HEADER = "header"
"""As `secret=`, it says that each column is named after a secret and holds what that secret gave."""
UNCONFIRMED = (
    "The table holds only numbers and has no header, so its first column may not be the secret; each column could "
    "hold one secret's outputs. If it is the secret, confirm that with secret=0 or --leakage-secret-column=0."
)
GUESSED = (
    "The table does not say which column is the secret, so it was guessed that {how}. If that is right, confirm it "
    "with secret={secret!r} or --leakage-secret-column={secret}."
)
CLASS_COLUMNS = "each column holds one secret's runs, with a round on each row"


@dataclass(frozen=True, eq=False)
class TraceTable:
    secret: Column
    observed: dict[str, Column]
    notes: tuple[str, ...] = ()
    """What was skipped, and how the file was understood."""
    doubt: str = ""
    """Why the secret may be another than the one taken. Such a table can fail, but not pass."""
    holds_times: bool = False
    """Whether it has the look of a timing tool's file: a header that names no secret, and very many numbers."""
    semicolons: bool = False
    """Whether they part its cells, as they do where a point marks thousands."""


def is_header(names: list[str]) -> bool:
    said = {word for name in names for word in words(name)}
    if said & LABEL_WORDS and said & TIME_WORDS and not any(map(NUMBER.match, names)):
        return True
    return any(_is_secret(name) or " ".join(words(name)) in _COLUMN_WORDS for name in names)


def select(
    table: Table,
    secret: str | int | None,
    columns: Sequence[str | int] | None,
    *,
    typed: bool = False,
    timed: bool = False,
) -> TraceTable:
    """In a `typed` table, spaces around a value and whole rows may be a person's and not the program's.

    A `timed` table is one that the user has said to hold times.
    """
    indexed = len(table.columns) > 2 and _is_row_index(table)
    positions = [at for at in range(indexed, len(table.columns)) if not _is_filler(table, at)]
    hidden, doubt = _find_secret(table, secret, positions, timed=timed)
    guessed = secret is None and table.names is not None and not _named_secrets(table.names)
    notes = [*table.notes, CLASS_COLUMNS if hidden is None else f"the secret is {_describe(table, hidden)}"]
    if indexed and columns is None and hidden != 0:
        notes.append("column 0 has no name and numbers the rows, so it is not observed")
    in_columns = hidden is None
    if hidden is None:
        classes = positions if columns is None else [table.find(column, "columns") for column in columns]
        table, hidden, seen = stacked(table, classes), 0, [1]
    elif columns is None:
        seen = [at for at in positions if at != hidden]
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
    if typed and secret is None and (timed or guessed):
        _refuse_doubtful_labels(table, chosen[hidden], confirm=HEADER if in_columns else hidden)
    notes += chosen[hidden].lookalikes("secret")
    times = guessed and len(seen) == 1 and len(chosen[seen[0]].values) >= _MANY_NUMBERS
    return TraceTable(chosen.pop(hidden), {table.name(at): chosen[at] for at in chosen}, tuple(notes), doubt, times)


def _could_be_classes(columns: Sequence[Column]) -> bool:
    """Whether the first and some other column hold numbers, and any that does not is the same in every row."""
    numbers = list(map(holds_numbers, columns))
    rest = all(held or len(column.values) == 1 for held, column in zip(numbers, columns, strict=True))
    return rest and numbers[0] and any(numbers[1:])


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


def _refuse_doubtful_labels(table: Table, labels: Column, confirm: str | int) -> None:
    """Merging two labels could hide a leak, and keeping a slip of the hand would make a class of it."""
    fix = f"Correct it or, if it is a class of its own, confirm that with secret={confirm!r}."
    if (blank := labels.blank()).any():
        raise table.error(f"this row has no label. {fix}", blank)
    first: dict[str, str] = {}
    for label in labels.values:
        if (earlier := first.setdefault(loose_spelling(label), label)) != label:
            problem = f"the label {excerpt(label)} is nearly the same as {excerpt(earlier)}."
            raise table.error(f"{problem} {fix}", labels.equals(label))


def _named_secrets(names: list[str]) -> list[int]:
    folded = [name.casefold() for name in names]
    if sorted(folded) == ["input", "output"]:
        return [folded.index("input")]
    return [at for at, name in enumerate(names) if _is_secret(name)]


def _is_secret(name: str) -> bool:
    return words(name) in (["secret"], ["secrets"], ["secret", "value"], ["secret", "input"])


def _find_secret(
    table: Table, secret: str | int | None, positions: Sequence[int], *, timed: bool
) -> tuple[int | None, str]:
    """Its column, or None if each column is one secret's; and any doubt about that."""
    names = [name.casefold() for name in table.names or ()]
    if isinstance(secret, str) and secret.casefold() == HEADER and HEADER not in names:
        return None, ""
    if secret is not None:
        return table.find(secret, "secret"), ""
    found = _named_secrets(table.names or [])
    if len(found) == 1:
        return found[0], ""
    likely = None if found else guess(table, positions)
    if likely and (likely.sure or timed):
        return likely.secret, ""
    if table.names is None and not (likely and likely.secret):
        return 0, UNCONFIRMED * _could_be_classes(table.columns)
    if likely:
        return likely.secret, _doubt(table, likely)
    raise table.error(
        "the header does not say which column is the secret. Name that column secret, or choose it with secret= "
        f'(secret="{HEADER}" if each column holds one secret\'s runs; header=False if the first row is data). '
        f"{table.listing()}"
    )


def _doubt(table: Table, likely: Arrangement) -> str:
    if likely.secret is None:
        return GUESSED.format(how=CLASS_COLUMNS, secret=HEADER)
    return GUESSED.format(how=f"it is {_describe(table, likely.secret)}", secret=likely.secret)


def _is_row_index(table: Table) -> bool:
    """Whether the first column is the index that pandas and R write."""
    index = table.columns[0]
    if not table.names or table.names[0] or len(index.values) < len(index.codes):
        return False
    return all(map(str.isdecimal, index.values)) and bool((np.diff(np.array(index.values, float)) == 1).all())


def _is_filler(table: Table, position: int) -> bool:
    """Whether a column has neither a name nor a value, as a separator at the end of each line gives."""
    unnamed = table.names is not None and not table.names[position].strip()
    return unnamed and len(table.columns) > 2 and not any(map(str.strip, table.columns[position].values))


def _describe(table: Table, position: int) -> str:
    name = table.name(position)
    return name if name == f"column {position}" else f"column {name!r}"
