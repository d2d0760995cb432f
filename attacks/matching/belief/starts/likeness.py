"""How alike two hubs look from their surroundings alone, before anything is matched."""

import numpy as np
from scipy.spatial.distance import cdist

from pytest_leakage.attacks.compiled import Doubles, Floats
from pytest_leakage.attacks.defences.hay import hay_noise
from pytest_leakage.attacks.graph import adjacency, edge_list
from pytest_leakage.attacks.matching.belief.network import Network

RANK_BINS = 8
TRIAL_NOISE = 0.25
"""The noise added to a graph to learn which features survive noise."""
TAIL_FREEDOM = 8
"""Degrees of freedom of the Student t that turns a distance into a log-likelihood."""
RIDGE = 1e-3


def likeness(a: Network, b: Network, hubs: tuple[int, int], rng: np.random.Generator) -> Floats:
    """Log-likelihoods, up to a constant, for the first `hubs[0]` nodes of `a` and `hubs[1]` of `b`."""
    profiles, errors = [], []
    for graph, count in zip((a, b), hubs, strict=True):
        noisy = adjacency(hay_noise(edge_list(graph.matrix), graph.size, TRIAL_NOISE, rng), graph.size)
        profiles.append(_profile(graph, count))
        errors.append(profiles[-1] - _profile(Network(noisy), count))
    axes = _telling_axes(np.vstack(profiles), np.vstack(errors))
    distance = cdist(profiles[0] @ axes, profiles[1] @ axes, "sqeuclidean").astype(np.float32)
    freedom = TAIL_FREEDOM + len(axes)
    return np.asarray(-freedom / 2 * np.log1p(distance / freedom))


def _profile(graph: Network, count: int) -> Doubles:
    """Standardised features of the first nodes: degree, triangles, and degree ranks one and two hops out."""
    degree = np.maximum(graph.degree, 1).astype(np.float32)
    rows = graph.matrix[:count]
    closed = graph.weighted((graph.triangles > 0).astype(np.float32))
    closed_degree = closed.sum(axis=1)
    triangles = graph.weighted(graph.triangles).sum(axis=1)
    one_hop = graph.matrix @ _rank_bins(graph)
    counts = np.column_stack(
        [
            degree[:count],
            closed_degree[:count],
            triangles[:count] ** (2 / 3),
            one_hop[:count],
            rows @ (one_hop / degree[:, None]),
            rows @ (triangles / np.maximum(degree * (degree - 1), 1)),
            closed[:count] @ (closed_degree / degree),
        ]
    )
    features = np.sqrt(counts.astype(np.float64) + 3 / 8)  # Anscombe: counts get an even variance.
    return np.asarray((features - features.mean(axis=0)) / (features.std(axis=0) + RIDGE))


def _rank_bins(graph: Network) -> Floats:
    """Each node's degree rank, shared between two bins. Ranks compare across graphs of unequal density."""
    arcs = np.bincount(graph.degree, graph.degree)
    share_above = 1 - (np.cumsum(arcs) - arcs / 2) / arcs.sum()
    position = np.sqrt(share_above) * (RANK_BINS - 1)
    bins = np.maximum(1 - np.abs(position[:, None] - np.arange(RANK_BINS)), 0)
    return np.asarray(bins.astype(np.float32)[graph.degree])


def _telling_axes(profiles: Doubles, errors: Doubles) -> Doubles:
    """Axes on which the noise is white, each scaled by how far nodes differ on it beyond the noise."""
    variance, directions = np.linalg.eigh(errors.T @ errors / len(errors))
    white = directions / np.sqrt(np.maximum(variance, 0) + RIDGE * variance.mean() + RIDGE**2)
    spread, axes = np.linalg.eigh(np.cov((profiles @ white).T))
    correlation = 1 - 0.5 / np.maximum(spread, 0.5)
    return np.asarray(white @ axes * np.sqrt(2 * correlation / (1 + correlation)))
