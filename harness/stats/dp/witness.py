"""An event that a person can check, chosen to show as plainly as possible that a claim is false."""

from dataclasses import dataclass

import numpy as np

from pytest_leakage.harness.stats.dp.conditions import Condition, Describe, evaluate
from pytest_leakage.harness.stats.dp.learning import Learner
from pytest_leakage.harness.stats.dp.outputs import Flags, Outputs, joined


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
        return ("" if self.points[0] > 0 else "it is false that ") + self.conditions[0].words(describe)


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
    """The plainest event that breaks the claim in the stored runs of a pair, if any does."""
    sides = [joined(store.batches) for store in learner.stores]
    best, found = 0.0, None
    for condition in learner.conditions:
        for event in (Event((condition,), (1,), 1), Event((condition,), (-1,), 0)):
            hits = [int(event.holds(side).sum()) for side in sides]
            for side in (0, 1):
                p, q = hits[side] / len(sides[side]), hits[1 - side] / len(sides[1 - side])
                z = (p - np.exp(epsilon) * q - delta) / np.sqrt(p + q + 1e-9)
                if z > best:
                    best, found = z, Witness(pair, side, event, (hits[0], hits[1]), (len(sides[0]), len(sides[1])))
    return found
