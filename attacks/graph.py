"""A graph as it was published: everything in the file, in the file's order."""

from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
import scipy.sparse as sp
from numpy.typing import NDArray


@dataclass(frozen=True, eq=False)
class Graph:
    ids: Sequence[Hashable]
    """Node ids in order of first appearance. Those from a file are strings."""
    edges: NDArray[np.int32]
    """Shape (m, 2): positions in `ids`, in the order given, with loops and repeats kept."""
    directed: bool = False
    node_attributes: Mapping[str, Sequence[object]] = field(default_factory=dict)
    """For each name a value per node, None where it is missing."""
    edge_attributes: Mapping[str, Sequence[object]] = field(default_factory=dict)
    """For each name, such as "weight", a value per row of `edges`."""
    source: str = ""
    """The file it was read from, if any."""
    notes: tuple[str, ...] = ()
    """How the file was understood, such as a header that was skipped."""

    @cached_property
    def adjacency(self) -> sp.csr_array:
        return adjacency(self.edges, len(self.ids))


def adjacency(edges: NDArray[np.integer], nodes: int) -> sp.csr_array:
    """The simple undirected graph on these edges: symmetric, ones only, no loops, sorted indices."""
    left, right = edges[edges[:, 0] != edges[:, 1]].astype(np.int32).T
    ends = np.concatenate([left, right]), np.concatenate([right, left])
    matrix = sp.csr_array((np.ones(len(ends[0]), np.float32), ends), shape=(nodes, nodes))
    matrix.sum_duplicates()
    matrix.data[:] = 1
    return matrix


def edge_list(matrix: sp.csr_array) -> NDArray[np.int32]:
    """Each edge of a simple undirected graph once, lower end first."""
    upper = sp.triu(matrix, k=1, format="coo")
    return np.column_stack([upper.row, upper.col]).astype(np.int32)
