"""Narayanan and Shmatikov's propagation step, with the weights and groups that Nilizadeh's attack adds."""

from collections.abc import Callable
from typing import NamedTuple, Self

import numpy as np
import scipy.sparse as sp
from numpy.typing import NDArray

from pytest_leakage.attacks.compiled import allocating_kernel, subroutine
from pytest_leakage.attacks.matching.papers.pairing import Nodes, PartialMatching
from pytest_leakage.attacks.matching.papers.two_hops import degrees

THETA = 0.5
"""The least eccentricity: by how many standard deviations the best score must lead the second."""
MAX_SWEEPS = 100
SETTLED = 0.001
"""Sweeps end when the matching has grown by no more than this share."""


class _Side(NamedTuple):
    start: Nodes
    neighbour: Nodes
    root_weight: NDArray[np.float64]
    discount: NDArray[np.float64]
    group: Nodes
    group_size: Nodes
    image: Nodes
    """For each node its match in the other graph, or -1."""

    @classmethod
    def of(cls, graph: sp.csr_array, image: Nodes, group: Nodes, groups: int) -> Self:
        return cls(
            graph.indptr.astype(np.int64),
            graph.indices.astype(np.int64),
            np.sqrt(graph.data.astype(np.float64)),
            1 / np.sqrt(np.maximum(degrees(graph), 1)),
            group,
            np.bincount(group[group >= 0], minlength=groups),
            image,
        )


def propagate(
    graphs: tuple[sp.csr_array, sp.csr_array],
    pairing: PartialMatching,
    fixed: Nodes,
    rng: np.random.Generator,
    *,
    theta: float = THETA,
    groups: tuple[Nodes, Nodes] | None = None,
    progress: Callable[[float], None] = lambda fraction: None,
) -> None:
    """Grow `pairing`, and revise it except at the published nodes `fixed`. Edge weights are from 0 to 1.

    With `groups`, a node is matched only within its group, and those of group -1 are left alone.
    """
    labels = groups or (np.zeros_like(pairing.partner), np.zeros_like(pairing.owner))
    count = 1 + max(int(label.max()) for label in labels)
    here = _Side.of(graphs[0], pairing.partner, labels[0], count)
    there = _Side.of(graphs[1], pairing.owner, labels[1], count)
    movable = np.setdiff1d(np.flatnonzero(here.group >= 0), fixed)
    for _ in range(MAX_SWEEPS):
        before = pairing.share_done()
        _sweep(rng.permutation(movable), here, there, pairing.confidence, float(theta))
        progress(pairing.share_done())
        if pairing.share_done() <= before * (1 + SETTLED):
            break


@allocating_kernel
def _sweep(order: Nodes, here: _Side, there: _Side, confidence: NDArray[np.float64], theta: float) -> None:
    size = max(len(here.image), len(there.image))
    score, touched = np.zeros(size), np.empty(size, np.int64)
    for node in order:
        best, lead = _stand_out(node, here, there, theta, score, touched)
        if best < 0:
            continue
        # The node lets go of its match, so that it is a candidate in the reverse direction.
        earlier, here.image[node] = here.image[node], -1
        if _stand_out(best, there, here, theta, score, touched)[0] != node:
            here.image[node] = earlier
            continue
        if earlier >= 0:
            there.image[earlier] = -1
        here.image[node], there.image[best], confidence[node] = best, node, lead


@subroutine
def _stand_out(
    node: int, here: _Side, there: _Side, theta: float, score: NDArray[np.float64], touched: Nodes
) -> tuple[int, float]:
    """The candidate that is eccentric enough, or -1, and its lead as a share of its score."""
    group, count = here.group[node], 0
    for edge in range(here.start[node], here.start[node + 1]):
        witness = here.image[here.neighbour[edge]]
        if witness < 0:
            continue
        for other in range(there.start[witness], there.start[witness + 1]):
            candidate = there.neighbour[other]
            taken = there.image[candidate] >= 0 and there.image[candidate] != node
            if taken or there.group[candidate] != group:
                continue
            if score[candidate] == 0:
                touched[count] = candidate
                count += 1
            agreement = 1 - abs(here.root_weight[edge] - there.root_weight[other])
            score[candidate] += agreement * there.discount[candidate]

    best, first, second, total, squares = -1, 0.0, 0.0, 0.0, 0.0
    for candidate in touched[:count]:
        value, score[candidate] = score[candidate], 0
        total += value
        squares += value * value
        if value > first:
            best, first, second = candidate, value, first
        elif value > second:
            second = value
    if first <= second:
        return -1, 0.0
    # The deviation is over the whole group: the nodes that were not reached score 0.
    members = there.group_size[group]
    deviation = np.sqrt(max(squares / members - (total / members) ** 2, 0.0))
    return (best, 1 - second / first) if first - second >= theta * deviation else (-1, 0.0)
