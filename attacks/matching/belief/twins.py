"""Nodes that can swap partners at no loss cannot be told apart, however firmly the matcher has settled.

Belief propagation turns the slightest difference between two such nodes into near certainty. They are the
*twins* of the graph of kept edges: those with the same neighbours in it.
"""

import numpy as np

from pytest_leakage.attacks.matching.belief.assignment import Guess
from pytest_leakage.attacks.matching.belief.compiled import Ints
from pytest_leakage.attacks.matching.belief.network import Network, scramble
from pytest_leakage.attacks.matching.belief.overlap import KEPT, arc_fates


def allow_for_twins(a: Network, b: Network, guess: Guess, known: Ints) -> Guess:
    """Cap each belief at one over the number of twins, linked to each other or not. Known nodes have none."""
    matrix = a.weighted(arc_fates(a, b, guess.partner) == KEPT).copy()
    matrix.eliminate_zeros()
    labels = np.arange(a.size, dtype=np.uint64)
    neighbours = Network(matrix).neighbour_hash(labels)
    unknown = np.delete(np.arange(a.size), known)
    belief = guess.belief.copy()
    for key in (neighbours, neighbours + scramble(labels)):
        _, group, sizes = np.unique(key[unknown], return_inverse=True, return_counts=True)
        belief[unknown] = np.minimum(belief[unknown], 1 / sizes[group])
    return Guess(guess.partner, belief)
