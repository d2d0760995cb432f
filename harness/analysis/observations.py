"""The distinct observations of a check. Everything else refers to them by number."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import overload

import numpy as np

from pytest_leakage.attacks.decoders.table import OutputTable
from pytest_leakage.harness.analysis.row_numbering import RowList
from pytest_leakage.harness.observers.fields import Splitter
from pytest_leakage.harness.stats.counts import Counts, Ints
from pytest_leakage.harness.values import Frozen

SAMPLE = 200
PUBLIC = "public input"
RAW_TIME, RAW_READING = "time in ns", "time in the clock's units"
WINDOW = "time window"


@dataclass(frozen=True)
class Observations:
    """The names of what is seen of a run, and the distinct values that were."""

    names: tuple[str, ...]
    values: Sequence[tuple[Frozen, ...]]
    """For each observation, a value for each name."""
    public: bool = False
    """Whether the last value is a public input that we drew, independently of the secret."""

    @property
    def raw_times(self) -> bool:
        """Whether the last value is a time as it was measured."""
        return bool(self.names) and self.names[-1] in (RAW_TIME, RAW_READING)

    @property
    def timed(self) -> bool:
        """Whether the last values are a time: a raw one, or its ticks and its window."""
        return self.raw_times or self.names[-1:] == (WINDOW,)

    def splitter(self, output: Ints) -> Splitter:
        return Splitter(self._columns(output[:: 1 + len(output) // SAMPLE]))

    def table(self, splitter: Splitter, output: Ints) -> OutputTable:
        distinct, rows = np.unique(output, return_inverse=True)
        return OutputTable(splitter.split(self._columns(distinct)), rows)

    def _columns(self, numbers: Ints) -> dict[str, Sequence[Frozen]]:
        if isinstance(self.values, Combinations):
            return dict(zip(self.names, self.values.columns(numbers), strict=True))
        if isinstance(self.values, RowList) and (column := self.values.number_column(numbers)):
            return {self.names[0]: column}
        rows = map(self.values.__getitem__, numbers.tolist())
        return dict(zip(self.names, zip(*rows, strict=True), strict=True))


class Numbering(dict[tuple[Frozen, ...], int]):
    """Gives each new observation the next number."""

    def __init__(self) -> None:
        self.listed: list[tuple[Frozen, ...]] = []

    def __missing__(self, observation: tuple[Frozen, ...]) -> int:
        number = self[observation] = len(self.listed)
        self.listed.append(observation)
        return number


class Combinations(Sequence[tuple[Frozen, ...]]):
    """The distinct rows of some columns, which are put together only when asked for."""

    def __init__(self, columns: Sequence[tuple[Ints, Sequence[Frozen]]]) -> None:
        self._columns = columns
        self.output, values = columns[0]
        self._size = len(values)
        for codes, values in columns[1:]:
            joint = Counts.of(len(values), codes, self.output)
            keys = self.output.astype(np.int64) * len(values) + codes
            self.output, self._size = np.searchsorted(joint.keys, keys).astype(np.int32), len(joint.keys)
        self._example = np.zeros(self._size, np.int32)
        self._example[self.output] = np.arange(len(self.output), dtype=np.int32)

    def __len__(self) -> int:
        return self._size

    @overload
    def __getitem__(self, index: int) -> tuple[Frozen, ...]: ...
    @overload
    def __getitem__(self, index: slice) -> Sequence[tuple[Frozen, ...]]: ...
    def __getitem__(self, index: int | slice) -> tuple[Frozen, ...] | Sequence[tuple[Frozen, ...]]:
        if isinstance(index, slice):
            return [self[at] for at in range(self._size)[index]]
        row = self._example[index]
        return tuple([values[codes[row]] for codes, values in self._columns])

    def columns(self, numbers: Ints) -> list[Sequence[Frozen]]:
        return [self.column(position, numbers) for position in range(len(self._columns))]

    def column(self, position: int, numbers: Ints) -> Sequence[Frozen]:
        codes, values = self._columns[position]
        return list(map(values.__getitem__, codes[self._example[numbers]].tolist()))
