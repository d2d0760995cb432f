"""Confidence limits on how far apart several classes' deciles lie. docs/methods/constant-time.md has the proof."""

from bisect import bisect_left
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from pytest_leakage.harness.stats.capacity import Floats
from pytest_leakage.harness.stats.counts import Ints

DECILES = tuple(at / 10 for at in range(1, 10))
LOOKS = tuple(round(128 * 1.25**at) for at in range(60))
"""The numbers of rounds at which a check that may stop early works out its limits. They share its risk equally."""


class Shifts(NamedTuple):
    """For each decile, the highest class's less the lowest's."""

    estimates: Floats
    limits: Floats
    """The largest of these is an upper confidence limit on the largest true shift. It is infinite on too few runs."""


def shifts(classes: Sequence[Floats], risk: float) -> Shifts:
    """From the times of each class, whose number was fixed beforehand."""
    ranks = {size: _ranks(size, risk / 2) for size in set(map(len, classes))}
    low, middle, high = np.stack(
        [np.concatenate([[-np.inf], np.sort(times), [np.inf]])[ranks[len(times)]] for times in classes], axis=1
    )
    return Shifts(np.ptp(middle, axis=0), high.max(axis=0) - low.min(axis=0))


def _ranks(size: int, risk: float) -> Ints:
    """For each decile, three ranks from 1: one below it but for this risk, its own, and one above it."""
    lows = np.array([_rank_below(size, decile, risk) for decile in DECILES])
    return np.array([lows, np.ceil(size * np.array(DECILES)).astype(int), size + 1 - lows[::-1]])


def _rank_below(size: int, quantile: float, risk: float) -> int:
    """The highest rank that lies above the quantile with at most this chance; 0 if there is none."""
    from scipy.special import bdtr

    # The binomial bounds sums of unequal coins only from one below their mean.
    return bisect_left(range(int(size * quantile)), True, key=lambda count: bdtr(count, size, quantile) > risk)
