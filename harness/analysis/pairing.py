"""Which runs the paired bet compares: neighbours, whose order was left to chance.

Pairing the i-th rows of two classes would be wrong: one class runs ahead of the other for long stretches, and drift
then looks like a leak.

No bet is placed on rows whose secret changes far more seldom than chance would have it. There are two exceptions,
which are shuffled first and so rest on the runs being independent: rows whose gap is far beyond the drift, and rows
that were sorted by their values.
"""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from pytest_leakage.harness.stats.capacity import Floats
from pytest_leakage.harness.stats.counts import Ints

BLOCK_ROWS = 16
"""Rows that are not in rounds are paired within blocks of so many. Four rows in five then find a partner."""
LEAST_GROUP_ROWS = 3
STANDARD_ERRORS = 5
STRETCHES = 8
LEAST_STRETCH_ROWS = 2
FAR_BEYOND = 3


def pairs_in_rounds(secrets: int, start: int, end: int) -> Ints:
    """The rows of these pairs, where each round is cut into neighbours. An odd run at its end is left over."""
    round_, place = np.divmod(np.arange(start, end), secrets // 2)
    first = round_ * secrets + 2 * place
    return np.column_stack([first, first + 1])


def pairs_in_blocks(secret: Ints, rng: np.random.Generator) -> Ints:
    """The rows of each pair, for secrets that come in any random order.

    A block is sorted by secret, and its first half meets its second. Ties, and the order of the secrets, are drawn
    afresh, so that a row's place in the block has no say in which partner it gets.
    """
    blocks = secret[: len(secret) - len(secret) % BLOCK_ROWS].reshape(-1, BLOCK_ROWS)
    ranks = (blocks + 1.0) * rng.random((len(blocks), 1)) * 2**16 % 1
    order = np.lexsort((rng.random(blocks.shape), blocks, ranks), axis=1)
    rows = order + BLOCK_ROWS * np.arange(len(blocks))[:, None]
    return rows.reshape(-1, 2, BLOCK_ROWS // 2).transpose(0, 2, 1).reshape(-1, 2)


def by_secret(secret: Ints, values: NDArray[Any]) -> list[NDArray[Any]]:
    """The values of each secret, in the order taken."""
    return np.split(values[np.argsort(secret, kind="stable")], np.cumsum(np.bincount(secret))[:-1])


def is_grouped(secret: Ints) -> bool:
    """Whether the rows come one secret after the other, or in longer bursts than a random order would give."""
    counts, changes = np.bincount(secret), np.count_nonzero(np.diff(secret))
    if changes < len(counts):
        return bool(counts.min() >= LEAST_GROUP_ROWS)
    expected = len(secret) - float(counts @ (counts / len(secret)))
    return bool(changes < expected - STANDARD_ERRORS * math.sqrt(min(expected, len(secret) - expected)))


def is_sorted(secret: Ints, values: Floats) -> bool:
    """Whether each secret's values only rise, or only fall, so that their order is not that of the runs."""
    steps = (np.diff(group[np.isfinite(group)]) for group in by_secret(secret, values))
    return all((step >= 0).all() or (step <= 0).all() for step in steps)


def is_beyond_drift(secret: Ints, values: Floats) -> bool:
    """Whether two secrets' medians lie far further apart than the median of any one secret moves over its rows."""
    groups = [group[np.isfinite(group)] for group in by_secret(secret, values)]
    if min(map(len, groups)) < STRETCHES * LEAST_STRETCH_ROWS:
        return False
    medians = np.array([list(map(np.median, np.array_split(group, STRETCHES))) for group in groups])
    return bool(np.ptp(np.median(medians, axis=1)) > FAR_BEYOND * np.ptp(medians, axis=1).max())
