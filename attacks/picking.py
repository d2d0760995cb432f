"""Picking values by their places."""

from collections.abc import Iterator, Mapping, Sequence

import numpy as np
from numpy.typing import NDArray


class PickedColumns(Mapping[str, Sequence[object]]):
    """The values of each column at these places, with None where a place is -1. A column is copied on first use."""

    def __init__(self, columns: Mapping[str, Sequence[object]], places: NDArray[np.integer]) -> None:
        self._columns, self._places = columns, places
        self._picked: dict[str, Sequence[object]] = {}

    def __getitem__(self, name: str) -> Sequence[object]:
        if name not in self._picked:
            values = [*self._columns[name], None]
            self._picked[name] = [values[place] for place in self._places.tolist()]
        return self._picked[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self._columns)

    def __len__(self) -> int:
        return len(self._columns)


def unfold(starts: NDArray[np.int64], sizes: NDArray[np.int64]) -> NDArray[np.int64]:
    """The numbers of all these ranges, one range after another."""
    return np.asarray(np.repeat(starts - np.cumsum(sizes) + sizes, sizes) + np.arange(sizes.sum()))


def search_in_order(keys: NDArray[np.integer], wanted: NDArray[np.integer]) -> NDArray[np.int64]:
    """As `np.searchsorted`, but several times faster on large arrays, because it stays in the cache."""
    order, places = np.argsort(wanted), np.empty(len(wanted), np.int64)
    places[order] = np.searchsorted(keys, wanted[order])
    return places
