"""From beliefs to a one-to-one matching."""

from typing import NamedTuple

import numpy as np
import scipy.sparse as sp

from pytest_leakage.attacks.compiled import Floats, Ints, kernel
from pytest_leakage.attacks.matching.belief.network import Network


class Assignment(NamedTuple):
    partner: Ints
    """For each node of `a` its node of `b`, or -1."""
    belief: Floats


def assign(a: Network, b: Network, beliefs: sp.csr_array, by_neighbours: bool = True) -> Assignment:
    """The surest pairs choose first. Nodes left over, mostly twins, may be paired beside matched neighbours."""
    pairs = beliefs.tocoo()
    order = np.argsort(-pairs.data, kind="stable")
    nodes, options = pairs.row[order].astype(np.int32), pairs.col[order].astype(np.int32)
    partner, owner = np.full(a.size, -1, np.int32), np.full(b.size, -1, np.int32)
    _take_in_turn(nodes, options, partner, owner)
    taken = partner[nodes] == options
    belief = np.zeros(a.size, np.float32)
    belief[nodes[taken]] = np.minimum(pairs.data[order[taken]], 1)
    if by_neighbours:
        _pair_leftovers(a.start, a.head, b.start, b.head, belief, partner, owner)
    return Assignment(partner, belief)


@kernel
def _take_in_turn(nodes: Ints, options: Ints, partner: Ints, owner: Ints) -> None:
    for pair in range(len(nodes)):
        node, option = nodes[pair], options[pair]
        if partner[node] < 0 and owner[option] < 0:
            partner[node], owner[option] = option, node


@kernel
def _pair_leftovers(
    start_a: Ints, head_a: Ints, start_b: Ints, head_b: Ints, belief: Floats, partner: Ints, owner: Ints
) -> None:
    """Zip the free neighbours of each likely pair, from the lowest degree up."""
    for anchor in range(len(partner) - 1, -1, -1):
        if belief[anchor] < 0.5:
            continue
        left, right = start_a[anchor + 1] - 1, start_b[partner[anchor] + 1] - 1
        while left >= start_a[anchor] and right >= start_b[partner[anchor]]:
            node, option = head_a[left], head_b[right]
            if partner[node] >= 0:
                left -= 1
            elif owner[option] >= 0:
                right -= 1
            else:
                partner[node], owner[option] = option, node
