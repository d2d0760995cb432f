"""Tables of measurements whose header names no secret: labels beside numbers, or a column for each class."""

import re
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from pytest_leakage.tables import Column, Table, words

MOST_LABELS = 16
SAMPLED_VALUES = 1000
NEAR_MEDIANS = 4
LABEL_WORDS = frozenset({"class", "label", "type", "group", "case", "probe", "kind", "category"})
TIME_WORDS = frozenset(
    {"time", "times", "timing", "cycles", "ticks", "duration", "elapsed", "latency", "seconds", "ns", "us", "ms"}
)
OTHER_WORDS = frozenset(
    {"input", "output", "observation", "observed", "id", "index", "run", "round", "size", "length", "count", "key"}
)
"""Columns that differ by one of these words, or of those above, hold different things and not different classes."""
CLASS_STEMS = frozenset({("series",), ("class",), ("group",), ("probe",)})
UNTELLING_STEMS = ((), ("v",), ("x",), ("c",), ("col",), ("column",), ("var",), ("field",), ("unnamed",))
NUMBER = re.compile(r"\W{0,3}\d")
THOUSANDS_MARK = re.compile(r"\s|[.,](?=.*[.,])")
"""A space, or a point or comma that is not the last."""


class Arrangement(NamedTuple):
    """How a table may be meant."""

    secret: int | None
    """The column of labels, or None for a column for each class."""
    sure: bool
    """Whether no other reading makes sense. If one does, it still does not for a table that is said to hold times."""


def guess(table: Table, positions: Sequence[int]) -> Arrangement | None:
    """The plain reading of these columns, if there is one."""
    if len(positions) == 2:
        for labels, numbers in (positions, positions[::-1]):
            if found := _labels_beside_numbers(table, labels, numbers):
                return found
    if not table.names or len(positions) < 2:
        return None
    return _labels_among_others(table, positions) or _class_columns(table, positions)


def holds_numbers(column: Column) -> bool:
    """Whether most of its values are numbers, perhaps with a unit. The rest may be gaps, such as NA."""
    values = column.values[:SAMPLED_VALUES]
    return 2 * sum(bool(NUMBER.match(value)) for value in values) >= len(values)


def _labels_beside_numbers(table: Table, first: int, second: int) -> Arrangement | None:
    labels, numbers = table.columns[first].map(str.strip), table.columns[second]
    count = len(labels.values)
    if not 2 <= count <= min(MOST_LABELS, len(labels.codes) / 2) or not holds_numbers(numbers):
        return None
    label_name, number_name = ({*words(table.names[at])} if table.names else set() for at in (first, second))
    if label_name & (TIME_WORDS | {"output", "observation", "observed"}) or number_name & OTHER_WORDS - {"count"}:
        return None
    if label_name & LABEL_WORDS or (number_name & TIME_WORDS and not holds_numbers(labels)):
        return Arrangement(first, sure=True)
    if len(numbers.values) <= 2 * count:
        return None
    if not holds_numbers(labels):
        # Without a header the secret comes first, as it may well be a number. But no secret is tried only once.
        if table.names is None and first:
            return Arrangement(first, sure=False) if (np.bincount(numbers.codes) == 1).mean() > 0.25 else None
        return Arrangement(first, sure=True)
    counted = set(labels.values) in ({str(at + start) for at in range(count)} for start in (0, 1))
    if counted and np.nanmin(_numbers(numbers), initial=np.inf) > count and (table.names or not first):
        return Arrangement(first, sure=bool(number_name & TIME_WORDS))
    return None


def _labels_among_others(table: Table, positions: Sequence[int]) -> Arrangement | None:
    """One column is named as a class is, and another as a time is."""
    labelled = [at for at in positions if LABEL_WORDS.intersection(words(table.name(at)))]
    timed = [at for at in positions if TIME_WORDS.intersection(words(table.name(at))) and at not in labelled]
    if len(labelled) == 1 and any(_labels_beside_numbers(table, labelled[0], at) for at in timed):
        return Arrangement(labelled[0], sure=False)
    return None


def _class_columns(table: Table, positions: Sequence[int]) -> Arrangement | None:
    names, columns = [words(table.name(at)) for at in positions], [table.columns[at] for at in positions]
    differing = set().union(*names) - set(names[0]).intersection(*names)
    if differing & (LABEL_WORDS | TIME_WORDS | OTHER_WORDS) or not all(map(holds_numbers, columns)):
        return None
    stems = {tuple(name[:-1]) for name in names}
    if len(stems) == 1 and stems <= CLASS_STEMS:
        return Arrangement(None, sure=True)
    numbers = [values[np.isfinite(values)] for values in map(_numbers, columns)]
    if any(len(np.unique(values)) <= min(MOST_LABELS, len(values) / 2) or _counts_rows(values) for values in numbers):
        return None
    medians = [float(np.median(values)) for values in numbers]
    near = 0 < max(medians) <= NEAR_MEDIANS * min(medians)
    return Arrangement(None, sure=False) if near or (len(stems) == 1 and stems.isdisjoint(UNTELLING_STEMS)) else None


def _counts_rows(values: np.ndarray) -> bool:
    return len(values) > MOST_LABELS and bool((np.diff(values) > 0).all())


def _numbers(column: Column) -> np.ndarray:
    """Roughly, as only their size matters here."""

    def number(text: str) -> float:
        try:
            return float(THOUSANDS_MARK.sub("", text).replace(",", "."))
        except ValueError:
            return np.nan

    return np.array(list(map(number, column.values)))[column.codes]


def stacked(table: Table, positions: Sequence[int]) -> Table:
    """The columns of secrets and of values, for a table with a column for each class. Each row gives one round."""
    columns = [table.columns[at] for at in positions]
    merged = Column.of([value for column in columns for value in column.values])
    starts = np.cumsum([0, *(len(column.values) for column in columns)])
    codes = np.column_stack([merged.codes[start + one.codes] for start, one in zip(starts, columns, strict=False)])
    # A column may end before the others. An empty cell further up is a run like any other.
    filled = np.column_stack([np.logical_or.accumulate(~column.blank()[::-1])[::-1] for column in columns]).ravel()
    secret = Column(np.tile(np.arange(len(columns), dtype=np.int32), len(codes)), list(map(table.name, positions)))
    long = [secret, Column(codes.ravel(), merged.values)]
    return replace(table, names=["secret", "value"], columns=long, lines=table.lines.repeat(len(columns))).take(filled)
