"""Rewiring by random walks: Mittal, Papamanthou and Song, "Preserving Link Privacy in Social Network Based
Systems", 2013.

A walk that makes a loop or a repeat gets ten tries, and is then dropped.
"""

import numpy as np

from pytest_leakage.attacks.defences.pairs import Edges, decode, encode, is_new
from pytest_leakage.attacks.graph import adjacency

ATTEMPTS = 10
"""Walks tried for an edge before it is given up, because each made a loop or a repeat."""


def rewire_by_walks(edges: Edges, nodes: int, steps: int, rng: np.random.Generator) -> Edges:
    """Replace u-v by u-z, where a random walk of `steps` steps that starts along u-v ends in z."""
    graph = adjacency(edges, nodes)
    degree = np.diff(graph.indptr)
    start = np.repeat(np.arange(nodes, dtype=np.int32), degree)
    via = graph.indices[np.lexsort((rng.random(len(start)), start))]
    # Each edge is seen from both ends, so a node walks along half of its edges, but always along one.
    walks = rng.random(len(start)) * (degree[start] - 1) < degree[start] / 2 - 1
    walks[graph.indptr[:-1][degree > 0]] = True
    start, via = start[walks], via[walks]

    taken = np.empty(0, np.int64)
    for _ in range(ATTEMPTS):
        end = via
        for _ in range(steps - 1):
            end = graph.indices[graph.indptr[end] + rng.integers(degree[end])]
        proposed = np.column_stack([start, end])
        new = is_new(proposed, taken)
        taken = np.sort(np.concatenate([taken, encode(proposed[new])]))
        start, via = start[~new], via[~new]
    return decode(taken)
