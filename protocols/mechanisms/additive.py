"""Mechanisms that add noise to a number or to a list of numbers."""

import math
from dataclasses import dataclass

import numpy as np

from pytest_leakage.protocols.mechanisms.base import Array, Mechanism, Pairs, all_changed, one_changed
from pytest_leakage.protocols.parameters import faults

COUNTS: Pairs = [(1, 0), (1, 2)]


@dataclass(frozen=True, kw_only=True)
class Laplace(Mechanism):
    """A count plus Laplace noise of scale 1/ε. With `step=0`, the low bits of the sum give the count away."""

    @property
    def pairs(self) -> Pairs:
        return list(COUNTS)

    @property
    def true_epsilon(self) -> float:
        """ε, or infinity if the low bits are kept."""
        return self.epsilon if self.step else math.inf

    def draw(self, data: Array, runs: int, coins: np.random.Generator) -> Array:
        return data + coins.laplace(0, 1 / self.epsilon, runs)


@dataclass(frozen=True, kw_only=True)
class IntegerLaplace(Mechanism):
    """A count plus whole-number noise z, whose chance is in proportion to exp(−ε|z|)."""

    @property
    def pairs(self) -> Pairs:
        return list(COUNTS)

    @property
    def true_epsilon(self) -> float:
        return self.epsilon

    def draw(self, data: Array, runs: int, coins: np.random.Generator) -> Array:
        up, down = coins.geometric(-math.expm1(-self.true_epsilon), (2, runs))
        return np.asarray(int(data) + up - down)


@dataclass(frozen=True, kw_only=True)
class TruncatedGeometric(IntegerLaplace):
    """Whole-number noise of ratio 2^k/(2^k + 1), clamped to 0…5. As k is only ⌈ln(2/ε)⌉, a small ε is overspent."""

    @property
    def true_epsilon(self) -> float:
        return math.log1p(2.0 ** -math.ceil(math.log(2 / self.epsilon)))

    def draw(self, data: Array, runs: int, coins: np.random.Generator) -> Array:
        return np.clip(super().draw(data, runs, coins), 0, 5)


@dataclass(frozen=True, kw_only=True)
class NoisyHistogram(Mechanism):
    """Five counts, each plus Laplace noise of scale 1/ε. The fault inverted-scale uses ε as the scale."""

    fault: str | None = faults("inverted-scale")

    @property
    def pairs(self) -> Pairs:
        return one_changed(5)

    @property
    def true_epsilon(self) -> float:
        return 1 / self.epsilon if self.fault else self.epsilon

    def draw(self, data: Array, runs: int, coins: np.random.Generator) -> Array:
        return data + coins.laplace(0, 1 / self.true_epsilon, (runs, len(data)))


@dataclass(frozen=True, kw_only=True)
class PrefixSum(Mechanism):
    """The running sums of ten noisy counts. It spends ε on each count, and its neighbours change all ten."""

    @property
    def pairs(self) -> Pairs:
        return all_changed(10)

    @property
    def true_epsilon(self) -> float:
        return 10 * self.epsilon

    def draw(self, data: Array, runs: int, coins: np.random.Generator) -> Array:
        return np.cumsum(data + coins.laplace(0, 1 / self.epsilon, (runs, len(data))), axis=1)
