"""Seeds where there is little noise and no telling hub: nodes whose surroundings are unique and untouched."""

import numpy as np
from numpy.typing import NDArray

from pytest_leakage.attacks.matching.belief.network import Network
from pytest_leakage.attacks.matching.belief.starts.seeds import Seeds, one_to_one

DEEPEST = 12
BELIEF = 0.5


def match_colours(a: Network, b: Network) -> Seeds:
    """Pairs that are alone in their colour at some depth and still agree one hop deeper."""
    left, right = a.degree.astype(np.uint64), b.degree.astype(np.uint64)
    found = []
    for _ in range(DEEPEST):
        (colours_a, alone_a), (colours_b, alone_b) = _unique_colours(left), _unique_colours(right)
        _, in_a, in_b = np.intersect1d(colours_a, colours_b, assume_unique=True, return_indices=True)
        pairs = np.array([alone_a[in_a], alone_b[in_b]], np.int32)
        left, right = a.deeper(left), b.deeper(right)
        found.append(pairs[:, left[pairs[0]] == right[pairs[1]]])
        if len(in_a) == 0 and len(alone_a) > a.size / 2:
            break
    nodes, partners = np.hstack(found[::-1])
    return one_to_one(nodes, partners, np.full(len(nodes), BELIEF, np.float32))


def _unique_colours(colours: NDArray[np.uint64]) -> tuple[NDArray[np.uint64], NDArray[np.intp]]:
    values, nodes, counts = np.unique(colours, return_index=True, return_counts=True)
    return values[counts == 1], nodes[counts == 1]
