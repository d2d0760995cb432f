"""Numbering the rows of arrays by their bytes, a whole array at a time."""

from bisect import bisect_right
from collections import defaultdict
from collections.abc import Sequence
from itertools import count
from typing import Any, overload

import numpy as np

from pytest_leakage.harness.observers.fields import NumberColumn
from pytest_leakage.harness.stats.counts import Ints
from pytest_leakage.harness.targets.function.array_runs import ArrayRuns, Form, form_of
from pytest_leakage.harness.values import Frozen, thaw

Observation = tuple[Frozen, ...]


class RowList(Sequence[Observation]):
    """A list of observations. Of one that is a row of an array, it keeps only the bytes."""

    def __init__(self) -> None:
        self._items: list[Any] = []
        self._starts: list[int] = []
        self._forms: list[Form | None] = []

    def __len__(self) -> int:
        return len(self._items)

    @overload
    def __getitem__(self, index: int) -> Observation: ...
    @overload
    def __getitem__(self, index: slice) -> Sequence[Observation]: ...
    def __getitem__(self, index: int | slice) -> Observation | Sequence[Observation]:
        if isinstance(index, slice):
            return [self[at] for at in range(len(self))[index]]
        item = self._items[index]
        form = self._forms[bisect_right(self._starts, index % len(self._items)) - 1]
        return item if form is None else ((*form, item),)

    def extend(self, form: Form | None, items: Sequence[Any]) -> None:
        """Add the bytes of rows of this form or, without a form, whole observations."""
        if items and self._forms[-1:] != [form]:
            self._starts.append(len(self._items))
            self._forms.append(form)
        self._items += items

    def joined(self, numbers: Ints) -> tuple[Form, bytes] | None:
        """The form of these observations and all their bytes, if they are rows of one form."""
        stretches = np.searchsorted(self._starts, [numbers.min(), numbers.max()], side="right") - 1
        form = self._forms[stretches[0]]
        if form is None or stretches[0] != stretches[1]:
            return None
        return form, b"".join(map(self._items.__getitem__, numbers.tolist()))

    def number_column(self, numbers: Ints) -> NumberColumn | None:
        """The values of these observations, if they are single real numbers of one type."""
        if not len(numbers) or not (rows := self.joined(numbers)) or rows[0][-1] != "scalar":
            return None
        values = thaw((*rows[0][:-1], str(len(numbers)), rows[1]))
        return NumberColumn(values.tolist()) if values.dtype.kind in "biuf" else None


class RowNumbering:
    """Gives each new observation the next number, whether it comes alone or as a row among many."""

    def __init__(self) -> None:
        self.listed = RowList()
        self._numbers: dict[Form | None, defaultdict[Any, int]] = defaultdict(defaultdict)

    def __len__(self) -> int:
        return len(self.listed)

    def __getitem__(self, observation: Observation) -> int:
        form = form_of(observation[0]) if len(observation) == 1 else None
        key = observation if form is None else observation[0][-1]  # type: ignore[index]
        number = self._numbers[form].setdefault(key, len(self.listed))
        if number == len(self.listed):
            self.listed.extend(form, [key])
        return number

    def of_rows(self, runs: ArrayRuns) -> Ints:
        """The number of each run, for an observer who sees just what was returned."""
        known, numbers = len(self.listed), self._numbers[runs.form]
        numbers.default_factory = count(known).__next__
        keys = runs.rows.tolist()
        found = np.fromiter(map(numbers.__getitem__, keys), np.int64, len(keys))
        # New numbers are handed out in order, so a run has one just where it tops all before it.
        new = np.flatnonzero(np.diff(np.maximum.accumulate(np.append(known - 1, found))))
        self.listed.extend(runs.form, keys if len(new) == len(keys) else list(map(keys.__getitem__, new.tolist())))
        return found
