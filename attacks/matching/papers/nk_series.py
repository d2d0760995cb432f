"""Steps 1 to 4 of the nK-SVM attack: what describes a node, and which nodes to try first."""

import numpy as np
import scipy.sparse as sp
from numpy.typing import NDArray
from scipy.special import entr

from pytest_leakage.attacks.matching.papers.pairing import Table
from pytest_leakage.attacks.matching.papers.two_hops import degrees, walk_blocks

BINS_PER_DOUBLING = 4


def degree_bin(degree: NDArray[np.int64]) -> NDArray[np.int64]:
    bins: NDArray[np.int64] = (BINS_PER_DOUBLING * np.log2(np.maximum(degree, 1))).astype(np.int64)
    return bins


def nk_series(graph: sp.csr_array, bins: int) -> Table:
    """For each node its degree, then the degree histograms of the nodes one and exactly two hops away."""
    degree = degrees(graph)
    own = np.eye(bins, dtype=np.float32)[degree_bin(degree)]
    one_hop = graph @ own
    within_two = np.empty_like(own)
    for rows, walks in walk_blocks(graph):
        reached = walks + graph[rows]
        reached.data[:] = 1
        within_two[rows] = reached @ own
    itself = own * (degree > 0)[:, None]
    return np.column_stack([degree.astype(np.float32), one_hop, within_two - one_hop - itself])


def diversity(series: Table) -> Table:
    """The entropy of each row, from 0 to 1. As printed it has no minus sign and uses the L2 norm."""
    shares = series / np.maximum(series.sum(axis=1, keepdims=True), 1)
    score: Table = entr(shares).sum(axis=1) / np.log(series.shape[1])
    return score


def popularity(graph: sp.csr_array, matched: NDArray[np.bool_]) -> Table:
    """The Jaccard similarity of each node's neighbours and the nodes matched so far."""
    common = graph @ matched.astype(np.float32)
    score: Table = common / np.maximum(degrees(graph) + matched.sum() - common, 1)
    return score
