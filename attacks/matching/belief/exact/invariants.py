"""What colour refinement cannot see: short cycles, and how large a node's component is."""

import numpy as np
import scipy.sparse as sp
from numpy.typing import NDArray
from scipy.sparse.csgraph import connected_components

from pytest_leakage.attacks.matching.belief.network import Network, scramble

WALKS_PER_NODE, WALKS_PER_GRAPH = 2000, 100_000_000
"""A node with more walks of three steps than either allows it is labelled by its component alone."""
WALKS_AT_ONCE = 5_000_000
PAUSE_WEIGHT = 64
"""A walk may pause. A large weight for that keeps the counts of short and long walks apart."""


def invariants(graph: Network) -> NDArray[np.uint64]:
    """A label for each node that any isomorphism keeps."""
    component = connected_components(graph.matrix)[1]
    labels = np.bincount(component)[component].astype(np.uint64)
    edges = graph.matrix.astype(np.int64)
    step = edges + PAUSE_WEIGHT * sp.eye_array(graph.size, dtype=np.int64, format="csr")
    most = max(WALKS_PER_NODE, WALKS_PER_GRAPH // graph.size)
    affordable = np.flatnonzero(edges @ (edges @ graph.degree) <= most)
    chunk = WALKS_AT_ONCE // min(most, graph.size)
    for first in range(0, len(affordable), chunk):
        nodes = affordable[first : first + chunk]
        walks = edges[nodes] @ step @ step
        labels[nodes] += np.add.reduceat(scramble(walks.data.astype(np.uint64)), walks.indptr[:-1])
    return np.asarray(labels)
