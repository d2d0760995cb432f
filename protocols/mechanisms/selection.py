"""Mechanisms that pick among queries: the noisy maximum, and the sparse vector technique."""

import math
from dataclasses import dataclass

import numpy as np

from pytest_leakage.protocols.mechanisms.base import Array, Mechanism, Pairs, all_changed
from pytest_leakage.protocols.parameters import choice, faults, whole


@dataclass(frozen=True, kw_only=True)
class NoisyMax(Mechanism):
    """Which of five counts is largest after noise of scale 2/ε. The fault gives-value releases that noisy count."""

    noise: str = choice("the law of the noise", "laplace", "exponential")
    fault: str | None = faults("gives-value")

    @property
    def pairs(self) -> Pairs:
        return all_changed(5)

    @property
    def true_epsilon(self) -> float | None:
        if not self.fault:
            return None
        return 2.5 * self.epsilon if self.noise == "laplace" else math.inf

    @property
    def sound(self) -> bool:
        return not self.fault

    def draw(self, data: Array, runs: int, coins: np.random.Generator) -> Array:
        noise = coins.laplace if self.noise == "laplace" else coins.exponential
        noisy = data + noise(scale=2 / self.epsilon, size=(runs, len(data)))
        return np.asarray(noisy.max(axis=1) if self.fault else noisy.argmax(axis=1))


@dataclass(frozen=True, kw_only=True)
class SparseVector(Mechanism):
    """Whether each of ten noisy counts reaches a noisy threshold: 1 or 0, and −1 once it has stopped.

    The variants are the six of Lyu, Su and Li (2017). The first two are sound, and stop after one yes. The third
    releases the noisy count for a yes, with −1000 for no and −2000 once stopped. The fourth adds too little noise to
    the counts. The fifth adds none and never stops, and the sixth never stops.
    """

    variant: int = whole(1, "which of the six algorithms", 1, 6)

    @property
    def pairs(self) -> Pairs:
        return all_changed(10)

    @property
    def true_epsilon(self) -> float | None:
        return math.inf if self.variant == 5 else None

    @property
    def sound(self) -> bool:
        return self.variant <= 2

    def draw(self, data: Array, runs: int, coins: np.random.Generator) -> Array:
        scales = {1: (2, 4), 2: (2, 4), 3: (2, 2), 4: (4, 4 / 3), 5: (2, 0), 6: (2, 2)}[self.variant]
        threshold = coins.laplace(0.5 if self.variant == 1 else 1, scales[0] / self.epsilon, (runs, 1))
        noisy = coins.laplace(data, scales[1] / self.epsilon, (runs, len(data)))
        yes = noisy >= threshold
        if self.variant >= 5:
            return yes.astype(int)
        if self.variant == 3:
            return np.where(_stopped(yes, 1), -2000.0, np.where(yes, noisy, -1000.0))
        return np.where(_stopped(yes, 1), -1, yes)


@dataclass(frozen=True, kw_only=True)
class NumericSparseVector(Mechanism):
    """A sound sparse vector that gives a freshly noised count for a yes and 0 for no, and −1000 after two yeses."""

    @property
    def pairs(self) -> Pairs:
        return all_changed(10)

    @property
    def sound(self) -> bool:
        return True

    def draw(self, data: Array, runs: int, coins: np.random.Generator) -> Array:
        shape = (runs, len(data))
        yes = coins.laplace(data, 12 / self.epsilon, shape) >= coins.laplace(1, 3 / self.epsilon, (runs, 1))
        return np.where(_stopped(yes, 2), -1000.0, np.where(yes, coins.laplace(data, 6 / self.epsilon, shape), 0.0))


def _stopped(yes: Array, allowed: int) -> Array:
    """Which queries come after so many yeses."""
    return np.asarray(np.cumsum(yes, axis=1) - yes >= allowed)
