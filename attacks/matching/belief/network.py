"""A graph renumbered by falling degree, with what every stage needs to know about its edges."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import scipy.sparse as sp
from numpy.typing import NDArray

from pytest_leakage.attacks.matching.belief.compiled import Floats, Ints, kernel, prefetch

AHEAD = 12
"""How many arcs ahead memory is asked for."""


@dataclass(frozen=True, eq=False)
class Network:
    """An *arc* is an edge in one direction. Those of node i are `start[i]:start[i + 1]`, sorted by head."""

    matrix: sp.csr_array

    @property
    def size(self) -> int:
        return int(self.matrix.shape[0])

    @cached_property
    def start(self) -> Ints:
        return np.asarray(self.matrix.indptr, np.int32)

    @cached_property
    def head(self) -> Ints:
        return np.asarray(self.matrix.indices, np.int32)

    @cached_property
    def tail(self) -> Ints:
        return np.repeat(np.arange(self.size, dtype=np.int32), self.degree)

    @cached_property
    def degree(self) -> Ints:
        return np.diff(self.start)

    @cached_property
    def reverse(self) -> Ints:
        """For each arc, the arc that runs the other way."""
        return np.asarray(self.weighted(np.arange(len(self.head), dtype=np.int32)).tocsc().data)

    @cached_property
    def triangles(self) -> Floats:
        """For each arc, the number of triangles it lies in."""
        counts = np.zeros(len(self.head), np.float32)
        _count_triangles(self.start, self.head, self.degree, np.zeros(self.size, np.uint8), counts)
        return np.maximum(counts, counts[self.reverse])

    def weighted(self, weights: np.ndarray) -> sp.csr_array:
        return sp.csr_array((weights, self.head, self.start), shape=self.matrix.shape)

    def neighbour_hash(self, labels: NDArray[np.uint64]) -> NDArray[np.uint64]:
        """For each node a hash of its neighbours' labels, in whatever order they come."""
        sums = np.zeros(self.size, np.uint64)
        _sum_neighbours(self.start, self.head, scramble(labels), sums)
        return sums

    def deeper(self, colours: NDArray[np.uint64]) -> NDArray[np.uint64]:
        """One round of colour refinement: a hash of each node's colour and of its neighbours' colours."""
        return scramble(~colours) + self.neighbour_hash(colours)

    def among(self, nodes: Ints) -> "Network":
        """The subgraph on these nodes, numbered in the order given."""
        return Network(self.matrix[nodes][:, nodes].sorted_indices())


def by_falling_degree(matrix: sp.csr_array) -> tuple[Network, Ints]:
    """The renumbered graph without its isolated nodes, and all the old numbers in the new order."""
    whole = Network(matrix)
    order = np.argsort(-whole.degree, kind="stable").astype(np.int32)
    return whole.among(order[: np.count_nonzero(whole.degree)]), order


def scramble(labels: NDArray[np.uint64]) -> NDArray[np.uint64]:
    """Mix the bits, so that sums of different labels differ."""
    for _ in range(3):
        labels = (labels + np.uint64(1)) * np.uint64(0x9E3779B97F4A7C15)
        labels ^= labels >> np.uint64(32)
    return labels


@kernel
def _sum_neighbours(start: Ints, head: Ints, values: NDArray[np.uint64], sums: NDArray[np.uint64]) -> None:
    for node in range(len(sums)):
        for arc in range(start[node], start[node + 1]):
            if arc + 8 * AHEAD < len(head):
                prefetch(values, head[arc + 8 * AHEAD])
            sums[node] += values[head[arc]]


@kernel
def _count_triangles(start: Ints, head: Ints, degree: Ints, beside: NDArray[np.uint8], counts: Floats) -> None:
    """Fill in the arcs that lead to no higher degree, so that no hub's list is read once per neighbour."""
    for node in range(len(degree)):
        for arc in range(start[node], start[node + 1]):
            beside[head[arc]] = 1
        for arc in range(start[node], start[node + 1]):
            if arc + 2 * AHEAD < len(head):
                prefetch(start, head[arc + 2 * AHEAD])
                prefetch(head, start[head[arc + AHEAD]])
            other = head[arc]
            if start[other + 1] - start[other] <= degree[node]:
                shared = 0
                for onward in range(start[other], start[other + 1]):
                    shared += beside[head[onward]]
                counts[arc] = shared
        for arc in range(start[node], start[node + 1]):
            beside[head[arc]] = 0
