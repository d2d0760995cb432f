"""One cheap pass over every column of a sheet: which columns depend on the secret, alone or added up."""

import math
from collections.abc import Iterator
from enum import Enum
from typing import Any

import numpy as np
from numpy.typing import NDArray

from pytest_leakage.attacks.decoders.cells import Cells, Tilt, fit_tilt
from pytest_leakage.attacks.decoders.sheet import Sheet
from pytest_leakage.attacks.decoders.symbols import Ints, tally
from pytest_leakage.attacks.decoders.table import Bytes, Floats, OutputTable

Tallies = NDArray[np.float32]

BLOCK_CELLS = 2**16
BLOCK_BYTES = 2**19
ADDED_SECRETS = 256
"""Among more secrets, columns are only judged one by one."""
SIGN = 3.0
"""The evidence for a tilt from which it is worth following up. Noise shows some sign about 1 time in 15."""
MARGIN = 2.0
"""Log odds that a single column must have on top of the number of things tried."""
TESTS_PER_COLUMN = 10


class Grain(Enum):
    """How finely a byte is counted. A coarse grain shows a smooth bias in far fewer runs."""

    VALUE = 256
    HIGH_HALF = 16
    BIT = 8

    def gather(self, tallies: Tallies) -> Tallies:
        """From counts of the 256 values, on the last axis, to counts of this grain's groups."""
        if self is Grain.VALUE:
            return tallies
        return np.reshape(tallies.reshape(-1, 256) @ _GROUPS[self], (*tallies.shape[:-1], -1))

    def spread(self, weights: Tallies) -> Tallies:
        """From a weight for each group to one for each of the 256 values."""
        return weights if self is Grain.VALUE else weights @ _GROUPS[self].T


_VALUES = np.arange(256)[:, None]
_GROUPS = {
    Grain.HIGH_HALF: np.equal(_VALUES // 16, np.arange(16)).astype(np.float32),
    Grain.BIT: np.hstack([_VALUES >> np.arange(8) & 1, ~_VALUES >> np.arange(8) & 1]).astype(np.float32),
}


def tally_values(block: Bytes, secret: Ints, secrets: int) -> Tallies:
    """For a row of some columns for each run, the counts by secret, column and value."""
    cells = block.shape[1] * 256
    kind = np.uint16 if secrets * cells <= 2**16 else np.int64
    keys = block + np.arange(0, cells, 256, dtype=kind)
    keys += (secret * cells).astype(kind)[:, None]
    return np.bincount(keys.ravel(), minlength=secrets * cells).astype(np.float32).reshape(secrets, -1, 256)


class Screen:
    def __init__(self, table: OutputTable, secret: Ints) -> None:
        self.sheet = Sheet(table)
        self.secret = np.unique(secret, return_inverse=True)[1]
        """The secrets of the runs, numbered without gaps."""
        self.runs = len(secret)
        self.per_secret = np.bincount(self.secret)
        self.freedom = 0.0
        """The number of cells that are free to differ between secrets."""
        self.threshold = math.log(TESTS_PER_COLUMN * self.sheet.width + 1) + MARGIN
        self._sizes, self._size_of = np.unique(self.per_secret, return_inverse=True)
        self._seen: dict[Grain, list[tuple[Ints, Ints]]] = {grain: [] for grain in Grain}
        secrets = len(self.per_secret)
        width = max(1, min(BLOCK_CELLS // (256 * secrets), BLOCK_BYTES // self.runs))
        judge = self._judge if secrets <= ADDED_SECRETS else self._judge_sparsely
        found = [judge(block.take(table.rows, axis=0)) for block in self.sheet.blocks(width)]
        self.evidence: Floats = np.concatenate([np.zeros(0), *found])
        """For each column, about minus the log of the chance that noise looks so uneven."""
        self.tilts = dict(self._tilts())
        """For each grain at which the cells together show a sign of the secret, how."""

    @property
    def signs(self) -> bool:
        return bool(self.tilts) or bool(np.any(self.evidence > self.threshold))

    def standing_out(self) -> Ints:
        """The columns that depend on the secret by themselves, strongest first."""
        columns = np.flatnonzero(self.evidence > self.threshold)
        return columns[np.argsort(-self.evidence[columns], kind="stable")]

    def _judge(self, block: Bytes) -> Floats:
        tallies = tally_values(block, self.secret, len(self.per_secret))
        inverse = (self.runs / self.per_secret).astype(np.float32)
        evidence = np.zeros(block.shape[1])
        for grain in Grain:
            counts = grain.gather(tallies)[:, :, : grain.value]  # The clear bits say nothing that the set do not.
            totals = counts.sum(axis=0)
            self._note(grain, counts, totals)
            squares = (inverse @ np.square(counts).reshape(len(counts), -1)).reshape(totals.shape)
            shares = 1 / np.maximum(totals, 1)
            if grain is Grain.BIT:
                statistic = (squares * shares - totals) * self.runs / np.maximum(self.runs - totals, 1)
                found = self._surprise(statistic, 2, 0).max(axis=1)
            else:
                values = np.minimum(totals, 1).sum(axis=1)
                statistic = np.einsum("cv,cv->c", squares, shares) - self.runs
                found = self._surprise(statistic, values, shares.sum(axis=1) - (grain.value - values))
                self.freedom += (grain is Grain.VALUE) * float((values - 1).sum()) * (len(counts) - 1)
            evidence = np.maximum(evidence, found)
        return evidence

    def _judge_sparsely(self, block: Bytes) -> Floats:
        """One column, among so many secrets that most of its cells are empty."""
        evidence = np.zeros(1)
        for column in (block[:, 0], block[:, 0] // 16, block[:, 0] % 16):
            cells, counts = np.unique(self.secret * 256 + column, return_counts=True)
            totals = np.bincount(column)
            statistic = self.runs * (np.sum(counts**2 / self.per_secret[cells // 256] / totals[cells % 256]) - 1)
            found = self._surprise(statistic, np.count_nonzero(totals), np.sum(1 / totals[totals > 0]))
            evidence = np.maximum(evidence, found)
        self.freedom += (len(np.unique(block)) - 1) * (len(self.per_secret) - 1)
        return evidence

    def _surprise(self, statistic: Any, values: Any, inverse_totals: Any) -> Floats:
        """Chernoff's exponent for Pearson's statistic. A rare value adds to its mean, but little to its variance."""
        others = len(self.per_secret) - 1
        mean = others * (values - 1) * self.runs / max(self.runs - 1, 1)
        freedom = np.maximum(others * (values - 1 - inverse_totals), max(others, 1))
        excess = np.maximum(statistic - mean, 0)
        return (excess - freedom * np.log1p(excess / freedom)) / 2  # type: ignore[no-any-return]

    def _note(self, grain: Grain, counts: Tallies, totals: Tallies) -> None:
        """Cells with the same count, total and runs of their secret are alike, so only their number is kept."""
        base = int(totals.max()) + 1
        keys = counts.astype(np.int64)
        keys *= base
        keys += totals.astype(np.int64)
        if len(self._sizes) > 1:
            keys += self._size_of[:, None, None] * base**2
        elif len(counts) == 2:
            keys = keys[0]  # The other secret's cells mirror these.
        seen, times = tally(keys.ravel())
        keys, times = seen.astype(np.int64), times * (counts.size // keys.size)
        full = self.runs + 1
        self._seen[grain].append(((keys // base**2 * full + keys // base % base) * full + keys % base, times))

    def _tilts(self) -> Iterator[tuple[Grain, Tilt]]:
        full = self.runs + 1
        for grain, seen in self._seen.items():
            if not seen or len(self.per_secret) < 2:
                continue
            keys, place = np.unique(np.concatenate([keys for keys, _ in seen]), return_inverse=True)
            times = np.bincount(place, np.concatenate([times for _, times in seen]))
            free = (keys % full > 1) & (keys % full < self.runs)
            keys, times = keys[free], times[free]
            cells = Cells(keys // full % full, keys % full, self._sizes[keys // full**2] / self.runs, self.runs)
            tilt = fit_tilt(cells, times, len(self.per_secret))
            if tilt.evidence > SIGN:
                yield grain, tilt
