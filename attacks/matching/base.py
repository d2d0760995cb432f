"""What a matcher takes and returns."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import scipy.sparse as sp
from numpy.typing import NDArray


@dataclass(frozen=True)
class Problem:
    """Two simple undirected graphs, as `attacks.graph.adjacency` builds them. They may differ in size."""

    published: sp.csr_array
    auxiliary: sp.csr_array
    known: NDArray[np.int64]
    """Shape (k, 2): (published, auxiliary) pairs that the attacker believes. Some may be wrong."""
    rng: np.random.Generator
    progress: Callable[[float], None] = lambda fraction: None


class Matching(NamedTuple):
    partner: NDArray[np.int64]
    """For each published node its auxiliary node, or -1. One to one."""
    confidence: NDArray[np.float64]
    """For each published node, from 0 to 1."""


Attack = Callable[[Problem], Matching]
