"""Seeds, and the streams of random numbers that follow from them."""

from numbers import Integral

import numpy as np

from pytest_leakage.errors import LeakageError

STREAM = 0x6A7E
"""Keeps these draws apart from those that a user made the release with, under the same seed."""


def check_seed(seed: int | None) -> None:
    if seed is not None and (not isinstance(seed, Integral) or seed < 0):
        raise LeakageError(f"seed must be a whole number from 0 up, not {seed!r}.")


def generator(seed: int | None, *purpose: int) -> np.random.Generator:
    return np.random.default_rng(np.random.SeedSequence(seed, spawn_key=[STREAM, *purpose]))
