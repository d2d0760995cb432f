"""Finding a rare value of a watched thing, such as a slow run or a log line, that comes more under one input.

The bets choose their events from the first few thousand runs, so they miss one that was not among those. What is
observed has its upper limit to make up for that, and what is watched has this.
"""

import math

import numpy as np

from pytest_leakage.harness.analysis.observations import Numbering
from pytest_leakage.harness.analysis.sample import Series
from pytest_leakage.harness.stats.counts import Ints
from pytest_leakage.harness.stats.dp.outputs import Flags


def likeliest_tail(series: Series, runs: Ints, epsilon: float, delta: float) -> tuple[Ints, Flags]:
    """The tail of the watched values whose rates are furthest beyond a claim.

    `runs` has a row with the places of each input's runs. They come back with the likelier input first, and with
    whether each is in the tail.
    """
    ranks, factor = _ranks(series, runs), math.exp(epsilon)
    hits = np.array([np.bincount(side, minlength=ranks.max() + 1)[::-1].cumsum()[::-1] for side in ranks])
    errors = (hits - factor * hits[::-1] - delta * runs.shape[1]) / np.sqrt(hits + factor**2 * hits[::-1])
    likelier, least = np.unravel_index(errors.argmax(), errors.shape)
    order = [likelier, 1 - likelier]
    return runs[order], ranks[order] >= least


def _ranks(series: Series, runs: Ints) -> Ints:
    """Times go from short to long, and other values from common to rare."""
    codes, at = np.unique(series.output[runs.ravel()], return_inverse=True)
    values = [series.observations.values[code][0] for code in codes.tolist()]
    if all(type(value) is int for value in values):
        keys = np.array(values)[at]
    else:
        numbers = np.fromiter(map(Numbering().__getitem__, values), np.int64)[at]
        keys = -np.bincount(numbers)[numbers]
    return np.unique(keys, return_inverse=True)[1].reshape(runs.shape)
