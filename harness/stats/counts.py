"""How often each secret gave each output. Only the cells that occurred are stored."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from pytest_leakage.harness.stats.capacity import Floats

Ints = NDArray[np.integer]

DENSE_CELLS = 2_000_000


@dataclass(frozen=True)
class Counts:
    secrets: int
    keys: Ints
    """output * secrets + secret, ascending."""
    count: Ints

    @classmethod
    def of(cls, secrets: int, secret: Ints, output: Ints) -> Self:
        keys = output.astype(np.int64) * secrets + secret
        if len(keys) and keys.max() < 4 * len(keys):
            table = np.bincount(keys)
            seen = np.flatnonzero(table)
            return cls(secrets, seen, table[seen])
        return cls(secrets, *np.unique(keys, return_counts=True))

    @classmethod
    def empty(cls, secrets: int) -> Self:
        return cls(secrets, np.zeros(0, np.int64), np.zeros(0, np.int64))

    def __add__(self, other: "Counts") -> "Counts":
        place, known = self.locate(other.keys)
        count = self.count.copy()
        count[place[known]] += other.count[known]
        if known.all():
            return Counts(self.secrets, self.keys, count)
        new = ~known
        keys = np.insert(self.keys, place[new], other.keys[new])
        return Counts(self.secrets, keys, np.insert(count, place[new], other.count[new]))

    def locate(self, keys: Ints) -> tuple[Ints, NDArray[np.bool_]]:
        """Where each key stands or would stand, and whether it is there."""
        place = np.searchsorted(self.keys, keys)
        if not len(self.keys):
            return place, np.zeros(len(keys), dtype=bool)
        return place, self.keys.take(place, mode="clip") == keys

    @cached_property
    def secret(self) -> Ints:
        return (self.keys % self.secrets).astype(np.int32)

    @cached_property
    def output(self) -> Ints:
        return (self.keys // self.secrets).astype(np.int32)

    @cached_property
    def per_secret(self) -> Floats:
        return self.by_secret(self.count)

    @cached_property
    def per_output(self) -> Floats:
        return self.by_output(self.count)

    @cached_property
    def runs(self) -> int:
        return int(self.count.sum())

    @property
    def frequency(self) -> Floats:
        """For each cell, its share of its secret's runs."""
        return self.count / self.per_secret[self.secret]

    @property
    def sparse(self) -> bool:
        """Whether so many cells hold a single run that frequencies say little."""
        return bool(np.count_nonzero(self.count == 1) > self.runs / 10)

    def by_secret(self, values: Ints | Floats) -> Floats:
        return np.bincount(self.secret, values, self.secrets).astype(np.float64, copy=False)

    def by_output(self, values: Ints | Floats) -> Floats:
        return np.bincount(self.output, values).astype(np.float64, copy=False)

    def most_by_output(self, values: Ints | Floats) -> Floats:
        most = np.zeros(len(self.per_output))
        np.maximum.at(most, self.output, values)
        return most

    def outputs_seen(self, times: int) -> int:
        return int(np.count_nonzero(self.per_output == times))

    def channel(self) -> Any:
        """The observed frequencies as a matrix, dense if small.

        Outputs that only one secret gave share a column for that secret. They all name it with
        certainty, so the capacity is the same, and a million nonces take no room.
        """
        shared = np.bincount(self.output) > 1
        columns = int(shared.sum())
        column = (np.cumsum(shared, dtype=np.int32) - 1)[self.output]
        private = ~shared[self.output]
        column[private] = columns + self.secret[private]
        shape = self.secrets, max(int(column.max()) + 1, columns)
        if shape[0] * shape[1] <= DENSE_CELLS:
            cell = self.secret * shape[1] + column
            return np.bincount(cell, self.frequency, shape[0] * shape[1]).reshape(shape)
        from scipy.sparse import csr_array

        return csr_array((self.frequency, (self.secret, column)), shape=shape)
