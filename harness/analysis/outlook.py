"""Whether more runs would settle a check. These are forecasts: no verdict rests on them."""

import math

from pytest_leakage.harness.analysis.limits import Limits
from pytest_leakage.harness.stats.counts import Counts

SMALLEST_SOUGHT = 0.002
"""Nats. A smaller leak in outputs that never repeat is not searched for."""
STILL_LEARNING = 10
"""A decoder that has found something gets so many times the runs to find the rest."""
FARTHEST = 1e4
"""A forecast of more than so many times the runs taken means that the leak is at the bound."""


def never_repeats(limits: Limits, runs: int) -> bool:
    """Whether, after so many runs, outputs that are one of a kind would still keep the upper limit too high."""
    return _singles_after(limits.counts, runs) * math.log(limits.secrets) > max(limits.criteria.nats, 0.01)


def _singles_after(counts: Counts, runs: int) -> float:
    """Their share falls at a rate that the outputs seen twice reveal (Good and Turing)."""
    once, twice = counts.outputs_seen(1), counts.outputs_seen(2)
    if once < 16:
        return 0.0
    return once / counts.runs * math.exp(-2 * (twice + 0.1) / once * max(runs / counts.runs - 1, 0))


def nothing_to_find(limits: Limits) -> bool:
    """Whether decoders have had runs enough to show a leak above the bound, and show none."""
    sought = max(limits.criteria.nats, SMALLEST_SOUGHT)
    patience = max(1000, 50 * limits.secrets, 100 / sought)
    if limits.counts.runs < patience:
        return False
    decoder = limits.decoder()
    score, error = decoder.score(decoder.uniform)
    if score > 2 * error and limits.counts.runs < STILL_LEARNING * patience:
        return False
    return limits.metric.held_out(decoder) + 3 * error < sought


def more_runs(limits: Limits, estimate: float) -> int | None:
    """About how many more would bring a limit past the bound, if the estimate is right."""
    bound, runs = limits.criteria.nats, limits.counts.runs
    if estimate > bound:
        growth = ((estimate - limits.lower) / (estimate - bound)) ** 2
    else:
        growth = 1.05
        bias = max(limits.observed - estimate, 0)
        while growth < FARTHEST and limits.metric.upper(estimate + bias / growth, limits.rounds * growth) > bound:
            growth *= 1.05
    if growth >= FARTHEST:
        return None
    return int(float(f"{max(runs * (growth - 1), runs / 20, limits.secrets):.2g}"))
