"""What is believed of each event's log ratio. It only steers the bets, and no guarantee rests on it."""

from dataclasses import dataclass

import numpy as np
from scipy.special import expit

from pytest_leakage.harness.stats.capacity import Floats

STEPS = np.linspace(-1, 1, 25)
MISFIT = 0.3
"""How wrong the regression may be about an event, as a part of what it predicts."""
SURPRISE = 0.15
"""The same, as a part of the scale that is asked about."""


@dataclass(frozen=True)
class Beliefs:
    """A posterior on a few points for each event.

    Attributes:
        mass: The sum of the event's chances under the two inputs.
        shares: Values that the first input's share of that sum may have, in a row for each event.
        weights: How likely each of those values is.
    """

    mass: Floats
    shares: Floats
    weights: Floats

    def excess(self, epsilon: float, delta: float) -> Floats:
        """By how much each possible share breaks the claim: for the first input, and then for the second."""
        allowed = expit(epsilon) + delta * expit(-epsilon) / self.mass[:, None]
        return np.stack([self.shares - allowed, 1 - self.shares - allowed])


def believe(hits: Floats, runs: Floats, predicted: Floats, doubt: Floats, scale: float) -> Beliefs:
    """Join each event's `hits` in so many `runs` of either input with a heavy-tailed prior around a prediction."""
    # A common event's count varies less than a Poisson count, so it tells more.
    rate = (hits.sum(axis=0) + 0.5) / (runs.sum(axis=0) + 1)
    x, y = hits / np.maximum(1 - rate, 0.3)
    offset = np.log((runs[0] + 1e-9) / (runs[1] + 1e-9))
    width = np.sqrt(doubt**2 + (MISFIT * predicted) ** 2 + (SURPRISE * scale) ** 2)
    seen, error = np.log((x + 0.5) / (y + 0.5)) - offset, np.sqrt(1 / (x + 0.5) + 1 / (y + 0.5))
    # The points crowd where the prior and the counts agree, and reach as far as the counts allow.
    trust = width**2 / (width**2 + error**2)
    centre, near = predicted + trust * (seen - predicted), error * np.sqrt(trust)
    reach = np.arcsinh((np.abs(seen - centre) + 3.5 * error) / near)[:, None] * STEPS
    ratios = centre[:, None] + near[:, None] * np.sinh(reach)
    odds = ratios + offset[:, None]
    log = x[:, None] * odds - (x + y)[:, None] * np.log1p(np.exp(odds))
    prior = np.cosh(reach) / (1 + ((ratios - predicted[:, None]) / width[:, None]) ** 2 / 2) ** 1.5
    weights = prior * np.exp(log - log.max(axis=1, keepdims=True))
    mass = ((hits + 0.25) / (runs + 0.5)).sum(axis=0)
    return Beliefs(mass, expit(ratios), weights / weights.sum(axis=1, keepdims=True))
