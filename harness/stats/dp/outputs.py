"""The outputs of a mechanism as numbers, and a store of the first runs of an input."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from pytest_leakage.harness.stats.capacity import Floats

Flags = NDArray[np.bool_]
Integers = NDArray[np.int64]

MOST_COLUMNS = 256
"""So many columns steer the bets. The codes, and so the upper limit, always cover the whole output."""


@dataclass(frozen=True, eq=False)
class Outputs:
    """Some runs of one input, in the order in which they were made.

    Attributes:
        codes: An integer for each run. Two are equal exactly when the whole outputs are.
        columns: The numbers in the outputs, with a row for each run. NaN marks one that is absent.
        names: What each column is called in a sentence. Batches are matched by these.
    """

    codes: Integers
    columns: Floats
    names: Sequence[str]

    def __len__(self) -> int:
        return len(self.codes)

    def __getitem__(self, runs: slice) -> "Outputs":
        return Outputs(self.codes[runs], self.columns[runs], self.names)

    def column(self, name: str) -> Floats:
        """The column of that name, which is all NaN if these runs have none."""
        if name not in self.names:
            return np.full(len(self), np.nan)
        return np.ascontiguousarray(self.columns[:, self.names.index(name)], dtype=float)


def joined(parts: Sequence[Outputs]) -> Outputs:
    """The runs of all the parts, with the first `MOST_COLUMNS` of their columns."""
    names = tuple(dict.fromkeys(name for part in parts for name in part.names))[:MOST_COLUMNS]
    blocks = [
        part.columns if tuple(part.names) == names else np.array([part.column(name) for name in names]).T
        for part in parts
    ]
    codes = np.concatenate([part.codes for part in parts])
    columns = np.empty((len(codes), len(names)), order="F")  # They are read column by column.
    if names:
        np.concatenate(blocks, out=columns)
    return Outputs(codes, columns, names)


class RunStore:
    """The runs of one input, from whichever pair, until they hold `MOST_NUMBERS` numbers."""

    MOST_NUMBERS = 2_000_000

    def __init__(self) -> None:
        self.batches: list[Outputs] = []
        self.runs = 0
        self._numbers = 0

    def add(self, batch: Outputs) -> bool:
        """Keep the batch if there is room, and say whether there was."""
        if self._numbers >= self.MOST_NUMBERS:
            return False
        self.batches.append(batch)
        self.runs += len(batch)
        self._numbers += len(batch) * max(8, len(self.batches[-1].names))
        return True

    def first(self, runs: int) -> Outputs:
        """The first so many runs, or all if there are fewer."""
        batches = int(np.searchsorted(np.cumsum([len(batch) for batch in self.batches]), runs)) + 1
        return joined(self.batches[:batches])[:runs]
