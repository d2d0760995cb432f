"""The bets against claims of (ε, δ). Every guarantee of a failed audit rests on this file alone."""

import math
from dataclasses import dataclass

import numpy as np

from pytest_leakage.harness.stats.capacity import Floats
from pytest_leakage.harness.stats.dp.outputs import Flags


@dataclass(frozen=True)
class Bets:
    """Bets that events are too likely under one input. The arrays broadcast, with events along the last axis.

    With X and Y saying whether the runs of that input and of the other are in the event, a round multiplies
    wealth by (1 + stake·(X − centre)) · (1 − stake·(e^ε·Y + δ − centre)). If the claim holds, its mean is at most 1.
    """

    epsilon: Floats
    delta: Floats
    stake: Floats
    centre: Floats
    weight: Floats
    """The part of the wealth that is put on each event. What is left of 1 is held back."""

    def gain(self, hits: Floats, other_hits: Floats, rounds: Floats) -> Floats:
        """The logarithm of what wealth is multiplied by, over rounds in which the events had these hits."""
        miss, other_miss = -self.stake * self.centre, self.stake * (self.centre - self.delta)
        each = (
            hits * np.log1p(miss + self.stake)
            + (rounds - hits) * np.log1p(miss)
            + other_hits * np.log1p(other_miss - self.stake * np.exp(self.epsilon))
            + (rounds - other_hits) * np.log1p(other_miss)
        )
        held = np.maximum(1 - self.weight.sum(axis=-1), 1e-300)
        placed = np.logaddexp.reduce(each + np.log(np.maximum(self.weight, 1e-300)), axis=-1)
        return np.asarray(np.logaddexp(placed, np.log(held)))


def best_bets(rate: Floats, other_rate: Floats, epsilon: Floats, delta: Floats) -> tuple[Floats, Floats, Floats]:
    """The stake, centre and growth for each round of the bet that grows fastest if an event has these two rates."""
    factor = np.exp(epsilon)
    # The centre is the first rate of the nearest law that meets the claim. The equation is exact for δ = 0.
    top = np.maximum(rate - delta, 0)
    linear = factor * (1 + other_rate) + 1 + top
    total = top + other_rate
    other = 2 * total / (linear + np.sqrt(np.maximum(linear**2 - 8 * factor * total, 0)))
    centre = np.clip(factor * other + delta, 1e-12, 1 - 1e-6)
    edge = np.maximum(rate - factor * other_rate - delta, 0)
    variance = centre * (1 - centre) + factor**2 * other * (1 - other)
    # Both factors stay above a twentieth, whatever the runs are.
    stake = np.minimum(edge / variance, 0.95 / np.maximum(centre, factor + delta - centre))
    return stake, centre, stake * edge - stake**2 * variance / 2


class Claims:
    """One wealth for each claim on a grid. The claim under test comes first, and then other values of ε at its δ."""

    SPACING = 1.02
    WEAKER_SHARE = 0.05
    """The part of the risk that goes to the values of ε below the claim's."""

    def __init__(self, epsilon: float, delta: float, risk: float) -> None:
        unit = epsilon or 0.01
        above = unit * self.SPACING ** np.arange(1, max(2, math.log(16 / unit, self.SPACING)))
        below = epsilon * np.linspace(0.99, 0, 100)[: 100 * (epsilon > 0)]
        self.epsilon = np.concatenate([[epsilon], above, below])
        self.delta = delta
        self.needed = -np.log(risk * np.where(self.epsilon < epsilon, self.WEAKER_SHARE, 1 - self.WEAKER_SHARE))
        self.wealth = np.zeros(len(self.epsilon))
        """The logarithm of each wealth."""
        self.refuted: Flags = np.zeros(len(self.epsilon), bool)

    def settle(self, claims: Flags, path: Floats) -> None:
        """Take the gains of some claims from the start of a batch to several moments, the last being its end."""
        self.refuted[claims] |= self.wealth[claims] + path.max(axis=0) >= self.needed[claims]
        self.wealth[claims] += path[-1]

    @property
    def epsilon_lower(self) -> float:
        """The end of the unbroken stretch of refuted values, from the claim if that is refuted, or else from 0."""
        order = np.argsort(self.epsilon)
        if self.refuted[0]:
            order = order[self.epsilon[order] >= self.epsilon[0]]
        return float(self.epsilon[order][np.logical_and.accumulate(self.refuted[order])].max(initial=0.0))
