"""The bets against claims of (ε, δ). Every guarantee of a failed audit rests on this file alone."""

import math
from dataclasses import dataclass

import numpy as np

from pytest_leakage.harness.stats.capacity import Floats
from pytest_leakage.harness.stats.dp.outputs import Flags, Integers


@dataclass(frozen=True)
class Bets:
    """Bets that events are too likely under one input. The arrays broadcast, with events along the last axis.

    With X and Y saying whether the runs of that input and of the other are in the event, a round multiplies
    wealth by (1 + stake·(X − centre)) · (1 − stake·(e^ε·Y + δ − centre)). If the claim holds, its mean is at most 1.
    No stake may be negative, or so large that a factor could be.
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


class Claims:
    """One wealth for each claim on a grid.

    The claim under test comes first. Three stretches follow: larger values of ε, larger values of δ, and smaller values
    of ε. Each is refuted from its strictest claim on, and counts only as far as it is unbroken.
    """

    EPSILON_STEP, DELTA_STEP = 1.02, 1.25
    WEAKER_SHARE = 0.04
    """The part of the risk that goes to the values of ε below the claim's."""
    OWN_SHARE = 0.02
    """The part that goes to a wealth of each pair's own, so that losses on many sound pairs cannot hide a bad one."""
    RESERVE = 0.55
    """The part of the capital that is paid in only as the runs grow, so that early losses are forgiven."""
    RELEASE = 0.25
    """What is left of the reserve falls as this power of the runs."""
    EARLY_RUNS = 200

    def __init__(self, epsilon: float, delta: float, risk: float, pairs: int) -> None:
        unit = epsilon or 0.01
        above = unit * self.EPSILON_STEP ** np.arange(1, max(2, math.log(16 / unit, self.EPSILON_STEP)))
        larger = delta + (1 - delta) * self.DELTA_STEP ** np.arange(-55.0, 0)
        below = epsilon * np.arange(50 if epsilon else 0) / 50
        self.epsilon = np.concatenate([[epsilon], above, np.full(len(larger), epsilon), below])
        self.delta = np.concatenate([np.full(1 + len(above), delta), larger, np.full(len(below), delta)])
        self._above, self._larger = np.flatnonzero(self.epsilon > epsilon), np.flatnonzero(self.delta > delta)
        self._below = np.flatnonzero(self.epsilon < epsilon)
        share = np.where(self.epsilon < epsilon, self.WEAKER_SHARE, 1 - self.WEAKER_SHARE - self.OWN_SHARE)
        self.needed, self.needed_alone = -np.log(risk * share), -math.log(risk * self.OWN_SHARE / pairs)
        self.own_wealth = np.zeros(pairs)
        """The logarithm of each pair's own wealth against the claim under test."""
        self.wealth = np.full(len(self.epsilon), math.log(1 - self.RESERVE))
        """The logarithm of each wealth, without the reserve."""
        self.refuted: Flags = np.zeros(len(self.epsilon), bool)
        self._reserve = self.RESERVE

    def pay_in(self, runs: int) -> None:
        """Move to each wealth the part of the reserve that is due by so many runs."""
        left = self.RESERVE * (1 + runs / self.EARLY_RUNS) ** -self.RELEASE
        if left < self._reserve:
            self.wealth, self._reserve = np.logaddexp(self.wealth, math.log(self._reserve - left)), left

    def settle(self, pair: int, claims: Integers, path: Floats) -> None:
        """Take the gains of some claims from the start of a batch to several moments, the last being its end."""
        self.refuted[claims] |= self.wealth[claims] + path.max(axis=0) >= self.needed[claims]
        self.wealth[claims] += path[-1]
        if claims[0] == 0:
            self.refuted[0] |= self.own_wealth[pair] + path[:, 0].max() >= self.needed_alone
            self.own_wealth[pair] += path[-1, 0]

    @property
    def evidence(self) -> float:
        """How far the bets have got toward refuting the claim under test, from 0 to 1."""
        if self.refuted[0]:
            return 1.0
        return float(max(0.0, self.wealth[0] / self.needed[0], self.own_wealth.max() / self.needed_alone))

    @property
    def epsilon_lower(self) -> float:
        """The largest ε that is proved not to hold with the claimed δ, or 0."""
        if self.refuted[0]:
            return float(self.epsilon[self._unbroken(self._above)].max(initial=self.epsilon[0]))
        return float(self.epsilon[self._unbroken(self._below)].max(initial=0.0))

    @property
    def delta_lower(self) -> float:
        """The largest δ that is proved not to hold with the claimed ε, or 0."""
        return float(self.delta[self._unbroken(self._larger)].max(initial=self.delta[0])) if self.refuted[0] else 0.0

    def _unbroken(self, stretch: Integers) -> Integers:
        return stretch[np.logical_and.accumulate(self.refuted[stretch])]
