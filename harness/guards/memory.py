"""The sign that a target remembers its answers, so that the runs which count time a look-up and not the work.

Any target's very first run is slow. So one secret warms it up, and then others are run for the first time. Each has
only one such run, so this can rule out a pass but can never prove a leak.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from pytest_leakage.harness.analysis.stopwatch import Ticker
from pytest_leakage.harness.guards.lockout import Wording
from pytest_leakage.harness.stats.capacity import Floats
from pytest_leakage.reports.results.leakage import Guard
from pytest_leakage.reports.text.numbers import amount

MEMORY = "memory"
FAR_SLOWER = 2
"""A first run stands out if it takes so many times as long as those just after it, and as 99% of those that count."""
FAR_SLOWER_ALONE = 10
"""That must be so for most secrets, since any one run may be interrupted. With this factor, one secret is enough."""


class FirstAndLaterTimes(NamedTuple):
    """The time of a secret's first run, and those of the same request just after it. With them, its reply."""

    secret: int
    first: float
    later: Floats
    reply: Wording


def memory_guard(
    sessions: Sequence[Sequence[FirstAndLaterTimes]], caches: Sequence[str], ticker: Ticker, within: float
) -> Guard:
    """The first secret of each session warmed it up. `ticker` has the runs that count.

    `caches` names those that are known to hold a secret.
    """
    for opening, *others in sessions:
        slowest = max(times.first for times in (opening, *others))
        first, usual = ticker.in_units(np.array([slowest, np.median(ticker.readings)])).tolist()
        most = 2 * sum(_stands_out(times, ticker, FAR_SLOWER) for times in others) > len(others)
        alone = [times.first for times in others if _stands_out(times, ticker, FAR_SLOWER_ALONE)]
        if (most and first - usual > within) or (ticker.in_units(np.array(alone)) - usual > within).any():
            took = f"up to {amount(first, ticker.unit)}, and later ones {amount(usual, ticker.unit)}"
            fix = "draw new secrets with AnyOf, clear its cache in setup=, or time the code behind the cache"
            return Guard(MEMORY, True, f"the target seems to remember its answers (first runs took {took}): {fix}")
    if caches:
        fix = f"call {caches[0]}.cache_clear() in setup=, or time the code behind the cache"
        return Guard(MEMORY, True, f"the cache of {caches[0]} holds a secret, so the runs only looked it up: {fix}")
    return Guard(MEMORY, False, "the target was not seen to be slow only at the first sight of a secret")


def _stands_out(times: FirstAndLaterTimes, ticker: Ticker, factor: float) -> bool:
    usual = max(np.median(times.later), np.quantile(ticker.readings[ticker.secret == times.secret], 0.99))
    return bool(times.first > factor * usual > 0)
