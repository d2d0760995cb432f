"""Unordered pairs of nodes as single numbers, so that no n × n array is ever needed."""

import math

import numpy as np
from numpy.typing import NDArray

Edges = NDArray[np.int32]
"""Shape (m, 2): a simple undirected graph, each edge once."""


def pair_count(nodes: int) -> int:
    return math.comb(nodes, 2)  # A Python integer even for a numpy one, which would overflow.


def encode(edges: NDArray[np.integer]) -> NDArray[np.int64]:
    """Each edge's place in the list (0, 1), (0, 2), (1, 2), (0, 3), ..."""
    left, right = edges.astype(np.int64).T
    high = np.maximum(left, right)
    codes: NDArray[np.int64] = high * (high - 1) // 2 + np.minimum(left, right)
    return codes


def decode(codes: NDArray[np.int64]) -> Edges:
    high = ((1 + np.sqrt(1 + 8.0 * codes)) / 2).astype(np.int64)
    # The square root is rounded, so it can be one off on very large graphs.
    high -= high * (high - 1) // 2 > codes
    high += high * (high + 1) // 2 <= codes
    return np.column_stack([codes - high * (high - 1) // 2, high]).astype(np.int32)


def is_new(proposed: Edges, taken: NDArray[np.int64]) -> NDArray[np.bool_]:
    """Which edges are no loop, no repeat of an earlier one, and not among the sorted codes `taken`."""
    proper = np.flatnonzero(proposed[:, 0] != proposed[:, 1])
    codes, first = np.unique(encode(proposed[proper]), return_index=True)
    free = np.searchsorted(taken, codes) == np.searchsorted(taken, codes, side="right")
    new = np.zeros(len(proposed), bool)
    new[proper[first[free]]] = True
    return new
