"""What the simple undirected graph hides from the matcher: direction, loops and repeated edges."""

from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

from pytest_leakage.attacks.graph import edge_list
from pytest_leakage.attacks.risk.fingerprints import Hashes, group_sizes, mix
from pytest_leakage.attacks.risk.giveaways.columns import Column, singled_out
from pytest_leakage.attacks.risk.giveaways.finding import Finding, by_any
from pytest_leakage.attacks.risk.inputs import Positions
from pytest_leakage.attacks.risk.truth import Pairing

KEPT_DIRECTION = 0.9
"""Few edge lists say that they are directed. One counts as such if this share of its edges kept their way."""


def row_findings(pairing: Pairing, rows: Positions) -> Iterator[Finding]:
    """`rows` holds each published edge's row in the original."""
    published, original = pairing.published, pairing.original
    directed = published.directed if published is original else _kept_direction(pairing, rows)
    if not (directed or published.loops or published.repeats):
        return
    nodes = len(published.ids)
    levels = zip(
        _surroundings(published.edges, nodes, directed),
        _surroundings(original.edges, len(original.ids), directed),
        _surroundings(edge_list(published.adjacency), nodes, directed=False),
        strict=True,
    )
    yield Finding(
        "direction and repeats",
        "the direction of edges, loops or repeated edges single people out",
        "List each pair once, with its ends in a random order, and leave loops out.",
        by_any(
            singled_out(Column(ours), Column(theirs), pairing.truth) * (group_sizes(ours) < group_sizes(plain))
            for ours, theirs, plain in levels
        ),
    )


def _kept_direction(pairing: Pairing, rows: Positions) -> bool:
    key = np.array([len(pairing.original.ids), 1], np.int64)
    kept = np.isin(pairing.truth[pairing.published.edges[rows >= 0]] @ key, pairing.original.edges @ key)
    return bool(len(kept) and kept.mean() >= KEPT_DIRECTION)


def _surroundings(edges: NDArray[np.int32], nodes: int, directed: bool) -> Iterator[Hashes]:
    """Hashes of each node's edges, then of its neighbours' too, and so on to three hops."""
    ends = np.concatenate([edges, edges[:, ::-1]]).astype(np.int64)
    ways = mix(np.repeat([0, int(directed)], len(edges)) + 2 * (ends[:, 0] == ends[:, 1]))
    pairs, pair_of = np.unique(ends[:, 0] * nodes + ends[:, 1], return_inverse=True)
    links, hashes = np.zeros(len(pairs), np.uint64), np.zeros(nodes, np.uint64)
    np.add.at(links, pair_of, ways)
    for _ in range(3):
        around, hashes = mix(links + hashes[pairs % nodes]), np.zeros(nodes, np.uint64)
        np.add.at(hashes, pairs // nodes, around)
        yield hashes
