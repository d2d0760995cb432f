"""What a matcher takes and returns."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import scipy.sparse as sp
from numpy.typing import NDArray

from pytest_leakage.attacks.graph import Graph
from pytest_leakage.attacks.matching.learning.model import ReleaseModel

COLUMNS, DIRECTION, REPEATS, IDS = "columns", "direction", "repeats", "ids"
PARTS = frozenset({COLUMNS, DIRECTION, REPEATS, IDS})
"""What a release can hold beyond a simple graph. An attack lists those that it reads in its attribute `uses`."""


class Matching(NamedTuple):
    """An attack's answer."""

    partner: NDArray[np.int64]
    """For each published node its auxiliary node, or -1. One to one."""
    confidence: NDArray[np.float64]
    """For each published node, from 0 to 1."""


@dataclass(frozen=True)
class Problem:
    """Two graphs to match, which may differ in size. Their nodes are numbered from 0 in a random order."""

    published: sp.csr_array
    """The release as a simple undirected graph, as `attacks.graph.adjacency` builds it."""
    auxiliary: sp.csr_array
    """The attacker's graph, in the same form."""
    known: NDArray[np.int64]
    """Shape (k, 2): (published, auxiliary) pairs that the attacker believes. Some may be wrong.

    For an attack that uses "ids", it includes the nodes that ids or order give away, such as public items.
    """
    rng: np.random.Generator
    progress: Callable[[float], None] = lambda fraction: None
    """To be called with the share of the work that is done."""
    published_graph: Graph | None = None
    """The whole release, with its direction, repeats and columns. Its ids are the nodes' numbers."""
    auxiliary_graph: Graph | None = None
    """The attacker's whole graph, in the same form."""
    model: ReleaseModel | None = None
    """For the default attack: how the release was made, as learned from people who will not be scored."""
    start: Matching | None = None
    """With a model: an earlier answer to go on from."""
    shared_edges: float = 1.0
    """The most that the attacker expects of the smaller graph's edges to be in the other. It spares hopeless work."""
    cut_short: Callable[[], None] = lambda: None
    """To be called if the graphs were too large to use their columns in full. The check then cannot pass."""


Attack = Callable[[Problem], Matching]
