"""A graph renumbered by falling degree, with what every stage needs to know about its edges."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import scipy.sparse as sp
from numpy.typing import NDArray

from pytest_leakage.attacks.compiled import Floats, Ints, kernel, prefetch

AHEAD = 96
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
        reverse = np.empty_like(self.head)
        _reverse_arcs(self.head, self.start.copy(), reverse)
        return reverse

    @cached_property
    def triangles(self) -> Floats:
        """For each arc, the number of triangles it lies in."""
        counts = np.zeros(len(self.head), np.float32)
        _count_triangles(self.start, self.head, self.reverse, np.full(self.size, -1, np.int32), counts)
        return counts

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
            if arc + AHEAD < len(head):
                prefetch(values, head[arc + AHEAD])
            sums[node] += values[head[arc]]


@kernel
def _reverse_arcs(head: Ints, unused: Ints, reverse: Ints) -> None:
    """The arcs into a node come up in the order of the arcs out of it. `unused` has the next of those."""
    for arc in range(len(head)):
        reverse[arc] = unused[head[arc]]
        unused[head[arc]] += 1


@kernel
def _count_triangles(start: Ints, head: Ints, reverse: Ints, arc_to: Ints, counts: Floats) -> None:
    """Find each triangle once, from its last node. Hubs come first, so only the start of their lists is read."""
    for node in range(len(arc_to)):
        if node + 2 < len(arc_to):
            for arc in range(start[node + 2], start[node + 3]):
                prefetch(start, head[arc])
            for arc in range(start[node + 1], start[node + 2]):
                prefetch(head, start[head[arc]])
        for arc in range(start[node], start[node + 1]):
            middle = head[arc]
            if middle > node:
                break
            arc_to[middle] = arc
            for onward in range(start[middle], start[middle + 1]):
                if head[onward] > middle:
                    break
                # Arcs that earlier nodes left behind have lower numbers.
                if arc_to[head[onward]] >= start[node]:
                    counts[arc] += 1
                    counts[onward] += 1
                    counts[arc_to[head[onward]]] += 1
    for arc in range(len(head)):
        if counts[arc]:
            counts[reverse[arc]] = counts[arc]
