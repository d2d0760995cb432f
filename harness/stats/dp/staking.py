"""From beliefs about events to bets on them, and to the promise of a pair. No guarantee rests on these choices.

A bet's centre is the rate of its event under the nearest law that meets the claim, and its stake is Kelly's for the
posterior mean. For an event that holds in half of the runs, the centre doubles the growth. A pair's promise comes from
a wider prior, so that a pair which is little known looks promising.
"""

from dataclasses import dataclass

import numpy as np
from scipy.special import expit

from pytest_leakage.harness.stats.capacity import Floats
from pytest_leakage.harness.stats.dp.beliefs import Beliefs
from pytest_leakage.harness.stats.dp.outputs import Integers
from pytest_leakage.harness.stats.dp.refuting import Bets

EVENTS = 12
FOCUS = 2
"""Wealth is spread over the best `EVENTS` events, in proportion to this power of their expected growth."""
MOST_AT_RISK = 0.95


@dataclass(frozen=True)
class BetPlan:
    """The bets of a batch, with a row for each claim. Each is that `event` is too likely under the input `side`."""

    claims: Integers
    side: Integers
    event: Integers
    bets: Bets


def promise(beliefs: Beliefs, epsilon: float, delta: float) -> float:
    """In proportion to the growth that can be hoped for from a pair's best event, once its rates are known."""
    allowed = expit(epsilon) + delta * expit(-epsilon) / beliefs.mass[:, None]
    excess = np.maximum(np.abs(beliefs.shares - 0.5) + 0.5 - allowed, 0)
    squares = (excess**2 * beliefs.hopeful).sum(axis=1)
    return float((squares * beliefs.mass / np.maximum(1 - beliefs.mass / 2, 0.3)).max())


def plan(beliefs: Beliefs, claims: Integers, epsilon: Floats, delta: Floats) -> BetPlan | None:
    """The bets against those of the `claims` that seem false, if any does. They index `epsilon` and `delta`."""
    mean = (beliefs.shares * beliefs.careful).sum(axis=1)
    share = np.maximum(mean, 1 - mean)
    event = np.flatnonzero(share > expit(epsilon[claims].min(initial=np.inf)))
    # An event is of no use if enough others are both commoner and more lopsided.
    beaten = (beliefs.mass[event] > beliefs.mass[event, None]) & (share[event] > share[event, None])
    event = event[np.count_nonzero(beaten, axis=1) < EVENTS]
    rate = np.minimum(beliefs.mass * share, 0.999)[event]
    other_rate = np.minimum(beliefs.mass * (1 - share), 0.999)[event]
    claims = claims[(rate - np.exp(epsilon[claims, None]) * other_rate > delta[claims, None]).any(axis=1)]
    if not len(claims):
        return None
    epsilon, delta = epsilon[claims, None], delta[claims, None]
    stake, centre, growth = best_bets(rate, other_rate, epsilon, delta)
    best = np.argsort(-growth, axis=1, kind="stable")[:, :EVENTS]
    stake, centre, growth = (np.take_along_axis(values, best, axis=1) for values in (stake, centre, growth))
    weight = (growth / np.maximum(growth[:, :1], 1e-300)) ** FOCUS
    weight /= np.maximum(weight.sum(axis=1, keepdims=True), 1)
    side = (mean < 0.5).astype(np.int64)
    return BetPlan(claims, side[event[best]], event[best], Bets(epsilon, delta, stake, centre, weight))


def best_bets(rate: Floats, other_rate: Floats, epsilon: Floats, delta: Floats) -> tuple[Floats, Floats, Floats]:
    """The stake, centre and growth for each round of the bet that grows fastest if an event has these two rates."""
    factor = np.exp(epsilon)
    # The centre is the first rate of the nearest law that meets the claim. The equation is exact for δ = 0.
    top = np.maximum(rate - delta, 0)
    linear, total = factor * (1 + other_rate) + 1 + top, top + other_rate
    other = 2 * total / (linear + np.sqrt(np.maximum(linear**2 - 8 * factor * total, 0)))
    centre = np.clip(factor * other + delta, 1e-12, 1 - 1e-6)
    edge = np.maximum(rate - factor * other_rate - delta, 0)
    variance = centre * (1 - centre) + factor**2 * other * (1 - other)
    stake = np.minimum(edge / variance, MOST_AT_RISK / np.maximum(centre, factor + delta - centre))
    return stake, centre, stake * edge - stake**2 * variance / 2
