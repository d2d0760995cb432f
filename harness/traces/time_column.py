"""The column of a table that a `Clock` reads."""

import re
from collections.abc import Iterable

import numpy as np

from pytest_leakage.errors import LeakageError
from pytest_leakage.harness.observers.base import Observer
from pytest_leakage.harness.observers.clock import READING, Clock, reading_of
from pytest_leakage.harness.targets.run import Run
from pytest_leakage.harness.traces.foreign import Column, TraceTable
from pytest_leakage.harness.values import Frozen

GROUPED = re.compile(r"[1-9]\d{0,2}(?:[.,]\d{3})+")


class TimeColumn:
    """Its times, and what else it holds.

    Attributes:
        name: the column's.
        readings: for each row, its time, or NaN.
        unread: the same column, with one and the same value in every cell that is a time.
    """

    def __init__(self, table: TraceTable, clock: Clock) -> None:
        self.name = _name(table, clock)
        column = table.observed[self.name]
        cells: Iterable[Frozen]
        if isinstance(clock.of, Observer):
            cells = map(clock.see, map(Run.returning, column.values))
        else:
            cells = _with_points(column.values, self.name, semicolons=table.semicolons)
        readings = list(map(reading_of, cells))
        self.readings = np.array(readings, np.float64)[column.codes]
        rest = Column.of([cell if one is None else READING for cell, one in zip(column.values, readings, strict=True)])
        self.unread = rest.codes[column.codes], rest.values


def _name(table: TraceTable, clock: Clock) -> str:
    names = list(table.observed)
    if isinstance(clock.of, str):
        names = [name for name in names if name.casefold() == clock.of.strip().casefold()]
    if len(names) != 1:
        raise LeakageError(
            'name the column that holds the times, as in Clock("cycles") or --leakage-observe=clock=cycles. The '
            f"observed columns are {', '.join(map(repr, list(table.observed)[:12]))}."
        )
    return names[0]


def _with_points(cells: list[str], name: str, *, semicolons: bool) -> list[str]:
    """Decimal commas become points. A mark that may as well part thousands would change the unit, so it is refused."""
    for mark in ",." if semicolons else ",":
        marked = [cell.strip() for cell in cells if mark in cell]
        if marked and all(map(GROUPED.fullmatch, marked)):
            raise LeakageError(
                f"in {name}, {mark!r} may mark decimals or thousands, as in {marked[0]}. Save the file with commas "
                "between cells, a point for decimals and no mark for thousands."
            )
    return [cell.replace(",", ".") for cell in cells]
