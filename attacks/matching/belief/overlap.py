"""Which edges a matching carries over to the other graph."""

import numpy as np
from numpy.typing import NDArray

from pytest_leakage.attacks.matching.belief.compiled import Ints, kernel
from pytest_leakage.attacks.matching.belief.network import Network

UNTESTED, LOST, KEPT = range(3)


def arc_fates(graph: Network, other: Network, partner: Ints) -> NDArray[np.int8]:
    """For each arc: is it KEPT or LOST in the other graph, or UNTESTED since an end has no partner?"""
    fates = np.full(len(graph.head), UNTESTED, np.int8)
    _test_arcs(graph.start, graph.head, other.start, other.head, partner, np.full(other.size, -1, np.int32), fates)
    return fates


@kernel
def _test_arcs(
    start: Ints,
    head: Ints,
    other_start: Ints,
    other_head: Ints,
    partner: Ints,
    beside: Ints,
    fates: NDArray[np.int8],
) -> None:
    for node in range(len(partner)):
        image = partner[node]
        if image < 0:
            continue
        for arc in range(other_start[image], other_start[image + 1]):
            beside[other_head[arc]] = node
        for arc in range(start[node], start[node + 1]):
            if partner[head[arc]] >= 0:
                fates[arc] = KEPT if beside[partner[head[arc]]] == node else LOST
