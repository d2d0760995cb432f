"""Running an attack so that it can learn nothing from ids or order."""

from collections.abc import Callable
from numbers import Integral

import numpy as np
import scipy.sparse as sp
from numpy.typing import NDArray

from pytest_leakage.attacks.matching.base import Attack, Matching, Problem
from pytest_leakage.errors import LeakageError

STREAM = 0x6A7E
"""Keeps these draws apart from those that a user made the release with, under the same seed."""

NO_PAIRS = np.zeros((0, 2), np.int64)


def check_seed(seed: int | None) -> None:
    if seed is not None and (not isinstance(seed, Integral) or seed < 0):
        raise LeakageError(f"seed must be a whole number from 0 up, not {seed!r}.")


def generator(seed: int | None, *purpose: int) -> np.random.Generator:
    return np.random.default_rng(np.random.SeedSequence(seed, spawn_key=[STREAM, *purpose]))


def match_shuffled(
    attack: Attack,
    published: sp.csr_array,
    auxiliary: sp.csr_array,
    known: NDArray[np.int64],
    rng: np.random.Generator,
    progress: Callable[[float], None] = lambda fraction: None,
) -> Matching:
    """Attack renumbered copies of the graphs, and give the answer in their own numbering."""
    left_order, right_order = rng.permutation(published.shape[0]), rng.permutation(auxiliary.shape[0])
    left_place, right_place = np.argsort(left_order), np.argsort(right_order)
    seeds = rng.permutation(np.column_stack([left_place[known[:, 0]], right_place[known[:, 1]]]))
    problem = Problem(_reordered(published, left_order), _reordered(auxiliary, right_order), seeds, rng, progress)
    partner, confidence = attack(problem)
    return Matching(np.where(partner >= 0, right_order[partner], -1)[left_place], confidence[left_place])


def _reordered(matrix: sp.csr_array, order: NDArray[np.int64]) -> sp.csr_array:
    # The matrix is symmetric, so transposing between two row picks reorders the columns, and sorts them.
    return matrix[order].T.tocsr()[order]
