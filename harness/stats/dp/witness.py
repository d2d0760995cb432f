"""An event that a person can check, chosen to show as plainly as possible that a claim is false.

It is chosen after the bets, from each condition alone and from short lists that imitate the score with whole points.
The proof does not rest on it.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from pytest_leakage.harness.stats.capacity import Floats
from pytest_leakage.harness.stats.dp.conditions import Condition, Describe, evaluate
from pytest_leakage.harness.stats.dp.learning import Learner
from pytest_leakage.harness.stats.dp.outputs import Flags, Integers, Outputs

MOST_CLAUSES = 20
LENGTH_PENALTY = 1.12
"""An event of twice as many conditions must be so many times clearer to be preferred."""


@dataclass(frozen=True)
class Event:
    """The outputs that earn at least `needed` points, where each condition that is met adds its own."""

    conditions: tuple[Condition, ...]
    points: tuple[int, ...]
    needed: int

    def holds(self, outputs: Outputs) -> Flags:
        """Whether each run is in the event."""
        return np.asarray(np.array(self.points) @ evaluate(self.conditions, outputs) >= self.needed)

    def words(self, describe: Describe = str) -> str:
        """The event as a clause. `describe` spells the whole output that has a code."""
        clauses = [condition.words(describe) for condition in self.conditions]
        if self.needed > sum(self.points) - min(self.points):
            return " and ".join(clauses)
        if self.needed <= min(self.points):
            return " or ".join(clauses)
        if len(set(self.points)) == 1:
            return f"at least {math.ceil(self.needed / self.points[0])} of these hold: {'; '.join(clauses)}"
        scored = "; ".join(f"{points} if {clause}" for points, clause in zip(self.points, clauses, strict=True))
        return f"these points add up to at least {self.needed}: {scored}"


@dataclass(frozen=True)
class Witness:
    """An event that is too likely under one input of a pair.

    Attributes:
        pair: The pair's place in the list of pairs.
        likelier: The side of the pair, 0 or 1, under which the event is too likely.
        event: The event. It was chosen on the runs that are counted here, so the rates flatter it a little.
        hits: How many runs of either input were in the event.
        runs: How many runs of either input were counted.
    """

    pair: int
    likelier: int
    event: Event
    hits: tuple[int, int]
    runs: tuple[int, int]

    @property
    def rates(self) -> tuple[float, float]:
        """The share of either input's runs that were in the event."""
        return self.hits[0] / self.runs[0], self.hits[1] / self.runs[1]


def find_witness(pair: int, learner: Learner, epsilon: float, delta: float) -> Witness | None:
    """The shortest event that breaks the claim nearly as clearly as any, in the stored runs of a pair."""
    sides = [store.first(store.runs) for store in learner.stores]
    met = [evaluate(learner.conditions, side) for side in sides]
    runs = np.array([[len(side)] for side in sides])
    best, found = 0.0, None
    for chosen, points in _weightings(learner):
        totals = [(points.astype(np.int16)[:, None] * flags[chosen]).sum(axis=0) for flags in met]
        least, size = int(points[points < 0].sum()), int(np.abs(points).sum())
        tallies = np.array([np.bincount(total - least, minlength=size + 1) for total in totals])
        for sign in (1, -1):
            # The hits of "at least 1 point", "at least 2 points" and so on, once all points are made positive.
            hits = np.cumsum(tallies[:, ::-sign], axis=1)[:, -2::-1]
            clarity = _clarity(hits, runs, epsilon, delta) * LENGTH_PENALTY ** -math.log2(len(chosen))
            if clarity.max() > best:
                side, cut = np.unravel_index(clarity.argmax(), clarity.shape)
                best, found = clarity.max(), (int(side), chosen, sign * points, int(cut) + 1)
    if found is None:
        return None
    likelier, chosen, points, needed = found
    conditions = [_facing(learner.conditions[i], value, sides) for i, value in zip(chosen, points, strict=True)]
    event = Event(tuple(conditions), tuple(np.abs(points).tolist()), needed)
    first, second = (int(event.holds(side).sum()) for side in sides)
    return Witness(pair, likelier, event, (first, second), (len(sides[0]), len(sides[1])))


def _clarity(hits: Integers, runs: Integers, epsilon: float, delta: float) -> Floats:
    """By how many standard errors each event is too likely under either input."""
    rates, factor = hits / runs, math.exp(epsilon)
    limit = np.minimum((hits.sum(axis=0) + 1) / (runs + runs[::-1] / factor + 2), 1 - 1 / (runs + 2))
    variance = limit * (1 - limit) / runs + limit * (factor - limit) / runs[::-1]
    return np.asarray((rates - factor * rates[::-1] - delta) / np.sqrt(variance))


def _facing(condition: Condition, points: int, sides: list[Outputs]) -> Condition:
    """The condition, or its opposite if it has negative points."""
    if points > 0:
        return condition
    return condition.opposite(may_be_absent=any(np.isnan(condition.quantity.of(side)).any() for side in sides))


def _weightings(learner: Learner) -> Iterator[tuple[Integers, Integers]]:
    """Each condition alone, and then ever longer lists of conditions with whole points that imitate the score."""
    for number in range(len(learner.conditions)):
        yield np.array([number]), np.array([1])
    covariance = learner.covariance + 1e-6 * np.eye(len(learner.conditions))
    target = unexplained = covariance @ learner.weights
    chosen: list[int] = []
    while len(chosen) < min(MOST_CLAUSES, len(covariance)) and np.any(target):
        merit = unexplained**2 / np.diag(covariance)
        merit[chosen] = -1
        chosen = sorted([*chosen, int(merit.argmax())])
        weights = np.linalg.solve(covariance[np.ix_(chosen, chosen)], target[chosen])
        unexplained = target - covariance[:, chosen] @ weights
        for most_points in (1, 3, 9):
            points = np.rint(weights / np.abs(weights).max() * most_points).astype(np.int64)
            yield np.array(chosen)[points != 0], points[points != 0] // np.gcd.reduce(points)
