"""The sign of a rare path: one secret has nearly all of the slowest runs, or of the quickest.

The bet needs about 25 runs down such a path. This shows after eight, and only says whether to go on, or not to pass.
"""

import numpy as np
from scipy.special import bdtrc

from pytest_leakage.harness.stats.capacity import Floats
from pytest_leakage.harness.stats.counts import Ints

TAIL_RUNS = 48
WORTH_MORE_RUNS, RULES_OUT_A_PASS = 0.02, 2e-4
"""Of two secrets, one then has the 8 or the 15 most extreme runs."""


def chance_of_the_tails(secret: Ints, times: Floats) -> float:
    """For the most lopsided number of extreme runs, about the chance that some secret has so many of one tail's."""
    shares, order, least = np.bincount(secret) / len(secret), np.argsort(times), 1.0
    for tail in (order[: TAIL_RUNS + 1], order[::-1][: TAIL_RUNS + 1]):
        owners, sizes = secret[tail[:-1]], np.arange(1, len(tail))
        owned = np.cumsum(owners[:, None] == np.unique(owners), axis=0)
        chances = bdtrc(owned - 1, sizes[:, None], shares[np.unique(owners)])
        # A tail cannot end among equal times, as their order is not left to chance.
        least = min(least, chances[np.diff(times[tail]) != 0].min(initial=1.0))
    return float(least * 2 * len(shares))
