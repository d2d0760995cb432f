"""Which nodes look alike, by 64-bit hashes of their surroundings.

The levels are the vertex refinement queries of Hay, Miklau, Jensen, Towsley and Weis, VLDB 2008.
"""

import numpy as np
import scipy.sparse as sp
from numpy.typing import NDArray

from pytest_leakage.attacks.hashing import Hashes, mix


def group_sizes(keys: NDArray[np.generic]) -> NDArray[np.int64]:
    """For each item, how many have its key."""
    _, group, sizes = np.unique(keys, return_inverse=True, return_counts=True)
    return sizes[group]


def unique_by_level(graph: sp.csr_array) -> NDArray[np.bool_]:
    """Three rows: the nodes that are like no other by degree, by neighbours' degrees, and at two hops."""
    levels = [mix(np.diff(graph.indptr))]
    for _ in range(2):
        levels.append(mix(_sum_over_neighbours(graph, levels[-1])))
    return np.array([group_sizes(level) == 1 for level in levels])


def twin_classes(graph: sp.csr_array, apart: NDArray[np.int64] | None = None) -> NDArray[np.int64]:
    """A number from 0 for each node, shared by twins: nodes whose neighbours, each other aside, are the same.

    The nodes in `apart` have no twins.
    """
    own = mix(np.arange(graph.shape[0]))
    neighbours = _sum_over_neighbours(graph, own)
    # No node has both a twin that it is linked to and one that it is not.
    keys = np.where(group_sizes(neighbours) > 1, neighbours, mix(neighbours + own))
    if apart is not None:
        keys[apart] = ~own[apart]
    return np.unique(keys, return_inverse=True)[1]


def _sum_over_neighbours(graph: sp.csr_array, hashes: Hashes) -> Hashes:
    running = np.zeros(graph.nnz + 1, np.uint64)
    np.cumsum(hashes[graph.indices], out=running[1:])
    sums: Hashes = np.diff(running[graph.indptr])
    return sums
