"""From beliefs to a one-to-one matching."""

import numpy as np
import scipy.sparse as sp

from pytest_leakage.attacks.matching.belief.compiled import Floats, Ints, kernel


def assign(beliefs: sp.coo_array) -> tuple[Ints, Floats]:
    """Each node's partner, or -1, and the belief in it. The surest pairs choose first."""
    order = np.argsort(-beliefs.data, kind="stable")
    nodes, options = beliefs.row[order].astype(np.int32), beliefs.col[order].astype(np.int32)
    partner, owner = (np.full(size, -1, np.int32) for size in beliefs.shape)
    _take_in_turn(nodes, options, partner, owner)
    taken = partner[nodes] == options
    belief = np.zeros(len(partner), np.float32)
    belief[nodes[taken]] = beliefs.data[order[taken]]
    return partner, belief


@kernel
def _take_in_turn(nodes: Ints, options: Ints, partner: Ints, owner: Ints) -> None:
    for pair in range(len(nodes)):
        node, option = nodes[pair], options[pair]
        if partner[node] < 0 and owner[option] < 0:
            partner[node], owner[option] = option, node
