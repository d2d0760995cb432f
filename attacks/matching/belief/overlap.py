"""Which edges a matching carries over to the other graph."""

import numpy as np
from numpy.typing import NDArray

from pytest_leakage.attacks.compiled import Ints, kernel, prefetch
from pytest_leakage.attacks.matching.belief.network import Network

UNTESTED, LOST, KEPT = range(3)
AHEAD = 8
"""How many nodes ahead memory is asked for."""


def arc_fates(graph: Network, other: Network, partner: Ints) -> NDArray[np.int8]:
    """For each arc: is it KEPT or LOST in the other graph, or UNTESTED since an end has no partner?"""
    fates = np.full(len(graph.head), UNTESTED, np.int8)
    _test_arcs(graph.start, graph.head, other.start, other.head, partner, np.zeros(other.size, np.bool_), fates)
    return fates


@kernel
def _test_arcs(
    start: Ints,
    head: Ints,
    other_start: Ints,
    other_head: Ints,
    partner: Ints,
    beside: NDArray[np.bool_],
    fates: NDArray[np.int8],
) -> None:
    for node in range(len(partner)):
        if node + 2 * AHEAD < len(partner):
            prefetch(other_start, partner[node + 2 * AHEAD])
            prefetch(other_head, other_start[partner[node + AHEAD]])
            prefetch(other_head, other_start[partner[node + AHEAD] + 1] - 1)
            for arc in range(start[node + AHEAD], start[node + AHEAD + 1]):
                prefetch(partner, head[arc])
        image = partner[node]
        if image < 0:
            continue
        for arc in range(other_start[image], other_start[image + 1]):
            beside[other_head[arc]] = True
        for arc in range(start[node], start[node + 1]):
            if partner[head[arc]] >= 0:
                fates[arc] = KEPT if beside[partner[head[arc]]] else LOST
        for arc in range(other_start[image], other_start[image + 1]):
            beside[other_head[arc]] = False
