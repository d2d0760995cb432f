"""Coarse readings of an observation, and how strongly the data say that one depends on the secret."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

from pytest_leakage.attacks.decoders.table import FEW_VALUES, UNORDERED, Feature, Field, Floats, OutputTable

Ints = NDArray[np.integer]

CONCENTRATIONS = (0.05, 0.5, 4.0, 32.0)
MAX_CATEGORIES = 256
QUANTILES = (2, 4, 16, 64)


@dataclass(frozen=True)
class SymbolReading:
    """A map from observations to the symbols 0 to size − 1. It can be applied to runs it has never seen."""

    fields: tuple[Field, ...]
    size: int
    read: Callable[[OutputTable], Ints]


def readings(feature: Feature, values: Floats) -> list[tuple[SymbolReading, Ints]]:
    """Ways to turn a feature into symbols, each with the symbols of these values."""
    distinct, counts = np.unique(values, return_counts=True)
    few = len(distinct) <= FEW_VALUES
    common = np.argsort(-counts, kind="stable")[:MAX_CATEGORIES]
    categories = distinct if few else distinct[np.sort(common[counts[common] > 1])]
    coders: list[tuple[int, Callable[[Floats], Ints]]] = [(len(categories) + 1, lambda x: _category(categories, x))]
    if not few and feature.kind not in UNORDERED:
        ordered = np.repeat(distinct, counts)
        for bins in QUANTILES:
            edges = np.unique(ordered[np.arange(1, bins) * len(ordered) // bins])
            coders.append((len(edges) + 1, edges.searchsorted))

    def reading(size: int, code: Callable[[Floats], Ints]) -> tuple[SymbolReading, Ints]:
        return SymbolReading(feature.fields, size, lambda table: code(table.values(feature))), code(values)

    return [reading(*coder) for coder in coders]


def _category(categories: Floats, values: Floats) -> Ints:
    place = categories.searchsorted(values)
    return np.where(np.append(categories, np.nan)[place] == values, place, len(categories))


def together(parts: Sequence[SymbolReading]) -> SymbolReading:
    sizes = [part.size for part in parts]
    fields = tuple(dict.fromkeys(field for part in parts for field in part.fields))
    return SymbolReading(
        fields, int(np.prod(sizes)), lambda table: combine([part.read(table) for part in parts], sizes)
    )


def combine(symbols: Sequence[Ints], sizes: Sequence[int]) -> Ints:
    joint = symbols[0].astype(np.int64)
    for more, size in zip(symbols[1:], sizes[1:], strict=True):
        joint = joint * size + more
    return joint


class Evidence:
    """Log Bayes factors for "`child` depends on these symbols" against "it does not", by Dirichlet priors."""

    def __init__(self, child: Ints) -> None:
        self._child = child
        self._classes = int(child.max()) + 1
        self._cells = _log_rising(1, len(child))
        self._rows = _log_rising(self._classes, len(child))
        self._alone = 0.0
        self._alone = self(np.zeros(len(child), np.int64))

    def __call__(self, symbols: Ints) -> float:
        cells, rows = sizes(symbols.astype(np.int64) * self._classes + self._child), sizes(symbols)
        return float((self._cells[cells].sum(axis=0) - self._rows[rows].sum(axis=0)).max()) - self._alone

    def of_each(self, symbols: Ints) -> Floats:
        """The same for each row of a matrix, which is quicker than one by one on few runs."""
        keys = np.sort(symbols * self._classes + self._child, axis=1)
        both = _sum_over_repeats(keys, self._cells) - _sum_over_repeats(keys // self._classes, self._rows)
        return both.max(axis=1) - self._alone  # type: ignore[no-any-return]


def _sum_over_repeats(keys: Ints, terms: Floats) -> Floats:
    """For each sorted row, the sum of `terms[n]` over its distinct keys, where a key occurs n times."""
    first = np.ones(keys.shape, bool)
    first[:, 1:] = keys[:, 1:] != keys[:, :-1]
    starts = np.flatnonzero(first)
    lengths = np.diff(starts, append=keys.size)
    width = int(lengths.max()) + 1
    tally = np.bincount(starts // keys.shape[1] * width + lengths, minlength=len(keys) * width)
    return tally.reshape(-1, width) @ terms[:width]


def tally(keys: Ints) -> tuple[Ints, Ints]:
    """The keys that occur, in order, and how often each does."""
    if keys.max() > 8 * len(keys):
        return np.unique(keys, return_counts=True)
    counts = np.bincount(keys)
    seen = np.flatnonzero(counts)
    return seen, counts[seen]


def sizes(keys: Ints) -> Ints:
    return tally(keys)[1]


@lru_cache(maxsize=8)
def _log_rising(classes: int, runs: int) -> Floats:
    """Row n holds ln Γ(a + n) − ln Γ(a), for a = classes times each concentration."""
    steps = np.log(np.arange(runs)[:, None] + classes * np.array(CONCENTRATIONS))
    return np.vstack([np.zeros(len(CONCENTRATIONS)), steps.cumsum(axis=0)])
