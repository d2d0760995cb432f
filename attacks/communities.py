"""Finding communities, and judging how well they fit a graph."""

import numpy as np
import scipy.sparse as sp
from numpy.typing import NDArray


def find_communities(graph: sp.csr_array, resolution: float = 1.0) -> NDArray[np.int64]:
    """A label from 0 for each node, by the Louvain method. A higher resolution gives smaller communities."""
    from sknetwork.clustering import Louvain

    if not graph.nnz:
        return np.arange(graph.shape[0])
    louvain = Louvain(resolution, modularity="newman", return_probs=False, return_aggregate=False)
    return np.asarray(louvain.fit_predict(sp.csr_matrix(graph)), np.int64)


def modularity(graph: sp.csr_array, labels: NDArray[np.int64]) -> float:
    """The share of edges inside communities, less what the degrees alone would give."""
    at_start = np.repeat(labels, np.diff(graph.indptr))
    inside = np.mean(at_start == labels[graph.indices])
    return float(inside - np.sum((np.bincount(at_start) / graph.nnz) ** 2))
