"""Seeded mechanisms whose true ε is known, and whose forks draw noise of their own."""

import math
import os

import numpy as np

from pytest_leakage import Batched


class Noise:
    def __init__(self, seed=0):
        self._rng, self._process = np.random.default_rng(seed), os.getpid()

    @property
    def rng(self):
        if self._process != os.getpid():
            self._rng, self._process = np.random.default_rng(), os.getpid()
        return self._rng

    def geometric(self, epsilon=1.0, size=None):
        """Added to a count, it is exactly ε-private."""
        chance = -math.expm1(-epsilon)
        return self.rng.geometric(chance, size) - self.rng.geometric(chance, size)

    def flips(self, epsilon=1.0, size=None):
        """Added to a bit modulo 2, it is exactly ε-private."""
        return self.rng.random(size) < 1 / (1 + math.exp(epsilon))


def noisy_count(epsilon=1.0, seed=0):
    noise = Noise(seed)
    return Batched(lambda count, n: count + noise.geometric(epsilon, n))


def response(epsilon=1.0, seed=0):
    noise = Noise(seed)
    return lambda bit: bit ^ int(noise.flips(epsilon))
