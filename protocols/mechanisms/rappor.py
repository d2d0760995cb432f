"""RAPPOR (Erlingsson, Pihur and Korolova, 2014): a Bloom filter whose bits are flipped at random."""

from dataclasses import dataclass

import numpy as np
from scipy.special import expit

from pytest_leakage.errors import LeakageError
from pytest_leakage.protocols.mechanisms.base import Array, Mechanism, Pairs
from pytest_leakage.protocols.parameters import choice

BITS = 20
FILTERS = {0: (0, 11, 18), 1: (3, 10, 13), 2: (7, 10, 11, 19)}


@dataclass(frozen=True, kw_only=True)
class Rappor(Mechanism):
    """Twenty noisy bits for the value 0, 1 or 2. Each bit spends ε/2, or ε if one-time, and up to six bits differ."""

    variant: str = choice("whether the bits are flipped twice or once", "two-step", "one-time")

    @property
    def pairs(self) -> Pairs:
        return [(1, 0), (1, 2)]

    @property
    def true_epsilon(self) -> float:
        return 6 * self._for_each_bit

    @property
    def _for_each_bit(self) -> float:
        return self.epsilon if self.variant == "one-time" else self.epsilon / 2

    def draw(self, data: Array, runs: int, coins: np.random.Generator) -> Array:
        if float(data) not in FILTERS:
            raise LeakageError(f"Rappor takes 0, 1 or 2, not {float(data):g}.")
        flipped = coins.random((runs, BITS)) > expit(self._for_each_bit)
        return np.asarray(np.isin(np.arange(BITS), FILTERS[int(data)]) ^ flipped, dtype=int)
