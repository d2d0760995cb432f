"""From beliefs about events to bets on them, and to the promise of a pair. No guarantee rests on these choices."""

from dataclasses import dataclass

import numpy as np
from scipy.special import expit

from pytest_leakage.harness.stats.capacity import Floats
from pytest_leakage.harness.stats.dp.beliefs import Beliefs
from pytest_leakage.harness.stats.dp.outputs import Integers
from pytest_leakage.harness.stats.dp.refuting import Bets, best_bets

OPTIMISM = 0.3
"""Bets aim so many standard deviations above the expected share, since they matter only if the claim is false."""
FOCUS = 3
"""Wealth is spread over the events in proportion to this power of their expected growth."""
EVENTS = 12


@dataclass(frozen=True)
class Plan:
    """The bets of a batch, with a row for each claim. Each is that `event` is too likely under the input `side`."""

    side: Integers
    event: Integers
    bets: Bets


def promise(beliefs: Beliefs, epsilon: float, delta: float) -> float:
    """The growth for each round that can be hoped for from a pair's best event, once its rates are known."""
    squares = (np.maximum(beliefs.excess(epsilon, delta), 0) ** 2 * beliefs.weights).sum(axis=2)
    return float((squares * beliefs.mass / np.maximum(1 - beliefs.mass / 2, 0.3)).max())


def plan(beliefs: Beliefs, epsilon: Floats, delta: float) -> Plan:
    """The bets against each of these values of ε."""
    mean = (beliefs.shares * beliefs.weights).sum(axis=1)
    deviation = np.sqrt(((beliefs.shares - mean[:, None]) ** 2 * beliefs.weights).sum(axis=1))
    side = (mean < 0.5).astype(np.int64)
    share = np.maximum(mean, 1 - mean)
    share = np.minimum(share + OPTIMISM * deviation, (1 + share) / 2)
    rate, other_rate = np.minimum(beliefs.mass * share, 1 - 1e-3), beliefs.mass * (1 - share)
    event = np.flatnonzero(share > expit(epsilon.min()))
    column = epsilon[:, None]
    stake, centre, growth = best_bets(rate[event], other_rate[event], column, np.array(delta))
    best = np.argsort(-growth, axis=1, kind="stable")[:, :EVENTS]
    stake, centre, growth = (np.take_along_axis(values, best, axis=1) for values in (stake, centre, growth))
    weight = (growth / np.maximum(growth[:, :1], 1e-300)) ** FOCUS
    weight /= np.maximum(weight.sum(axis=1, keepdims=True), 1)
    return Plan(side[event[best]], event[best], Bets(column, np.array(delta), stake, centre, weight))
