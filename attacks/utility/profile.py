"""The properties of one graph that a release should keep."""

from dataclasses import dataclass

import numpy as np
import scipy.sparse as sp
from numpy.typing import NDArray
from scipy.sparse.csgraph import dijkstra

from pytest_leakage.attacks.communities import find_communities

Shares = NDArray[np.float64]

BINS_PER_DOUBLING = 2
DEGREE_BINS = 64
EXACT_CLUSTERING_WALKS = 10_000_000
"""With more two-step walks than this, clustering is sampled."""
CLUSTERING_SAMPLE = 500_000
PATH_SOURCES = (32, 200)
PATH_WORK = 30_000_000
"""Edges to visit in all; it sets the number of sources, within `PATH_SOURCES`."""
DAMPING = 0.85
PAGERANK_STEPS = 60


@dataclass(frozen=True)
class Profile:
    degrees: Shares
    """The share of nodes of each degree."""
    joint_degrees: Shares
    """The share of edges between each two bins of degree."""
    clustering: float
    clustering_sampled: bool
    path_lengths: Shares
    """The share of pairs at each distance. Entry 0 holds those that are not connected."""
    pagerank: Shares
    communities: NDArray[np.int64]


def path_sources(graph: sp.csr_array, rng: np.random.Generator) -> NDArray[np.int64]:
    return rng.permutation(graph.shape[0])[: np.clip(PATH_WORK // max(graph.nnz, 1), *PATH_SOURCES)]


def profile(graph: sp.csr_array, sources: NDArray[np.int64], rng: np.random.Generator) -> Profile:
    degree = np.diff(graph.indptr).astype(np.int64)
    sampled = bool(degree @ degree > EXACT_CLUSTERING_WALKS)
    return Profile(
        degrees=_shares(degree),
        joint_degrees=_joint_degrees(graph, degree),
        clustering=_sampled_clustering(graph, degree, rng) if sampled else _clustering(graph, degree),
        clustering_sampled=sampled,
        path_lengths=_path_lengths(graph, sources),
        pagerank=_pagerank(graph, degree),
        communities=find_communities(graph),
    )


def _shares(values: NDArray[np.int64]) -> Shares:
    return np.bincount(values, minlength=1) / max(len(values), 1)


def _joint_degrees(graph: sp.csr_array, degree: NDArray[np.int64]) -> Shares:
    bins = (BINS_PER_DOUBLING * np.log2(np.maximum(degree, 1))).astype(np.int64)
    return _shares(np.repeat(bins, degree) * DEGREE_BINS + bins[graph.indices])


def _clustering(graph: sp.csr_array, degree: NDArray[np.int64]) -> float:
    closed = (graph @ graph).multiply(graph).sum(axis=1)
    return float(np.mean(closed / np.maximum(degree * (degree - 1), 1)))


def _sampled_clustering(graph: sp.csr_array, degree: NDArray[np.int64], rng: np.random.Generator) -> float:
    """The mean clustering is the chance that two random neighbours of a random node are linked."""
    eligible = np.flatnonzero(degree > 1)
    if not len(eligible):
        return 0.0
    nodes = np.sort(rng.choice(eligible, CLUSTERING_SAMPLE))
    first = rng.integers(degree[nodes])
    second = (first + rng.integers(1, degree[nodes])) % degree[nodes]
    left, right = (graph.indices[graph.indptr[nodes] + offset] for offset in (first, second))
    return float(np.count_nonzero(graph[left, right]) / CLUSTERING_SAMPLE * len(eligible) / len(degree))


def _path_lengths(graph: sp.csr_array, sources: NDArray[np.int64]) -> Shares:
    distances = dijkstra(graph, indices=sources, unweighted=True)
    return _shares(np.nan_to_num(distances[distances > 0], copy=False, posinf=0).astype(np.int64))


def _pagerank(graph: sp.csr_array, degree: NDArray[np.int64]) -> Shares:
    weights = graph.astype(np.float64)
    rank = np.ones(len(degree))
    for _ in range(PAGERANK_STEPS):
        rank = 1 - DAMPING + DAMPING * (weights @ (rank / np.maximum(degree, 1)))
    # Rounding error must not break the ties between nodes that are alike.
    return rank.round(9)
