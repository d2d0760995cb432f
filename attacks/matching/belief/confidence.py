"""From beliefs to confidences. Belief propagation is too sure of itself, in two known ways."""

import numpy as np
from scipy.special import expit, logit

from pytest_leakage.attacks.matching.belief.assignment import Guess
from pytest_leakage.attacks.matching.belief.compiled import Ints
from pytest_leakage.attacks.matching.belief.network import Network, scramble
from pytest_leakage.attacks.matching.belief.overlap import KEPT, arc_fates

OVERCOUNT = 5
"""Evidence goes round short cycles and is counted again, so favourable log odds are divided by this."""


def calibrate(a: Network, b: Network, guess: Guess, known: Ints) -> Guess:
    tempered = np.minimum(guess.belief, expit(logit(guess.belief) / OVERCOUNT))
    return Guess(guess.partner, np.minimum(tempered, 1 / _twins(a, b, guess.partner, known)))


def _twins(a: Network, b: Network, partner: Ints, known: Ints) -> Ints:
    """For each node, how many have the same neighbours along kept edges, linked to each other or not.

    They could swap partners at no loss, however firmly the matcher has settled. A known node has no twin.
    """
    kept = a.weighted(arc_fates(a, b, partner) == KEPT).copy()
    kept.eliminate_zeros()
    labels = np.arange(a.size, dtype=np.uint64)
    neighbours = Network(kept).neighbour_hash(labels)
    unknown = np.delete(np.arange(a.size), known)
    twins = np.ones(a.size, np.int32)
    for key in (neighbours, neighbours + scramble(labels)):
        _, group, sizes = np.unique(key[unknown], return_inverse=True, return_counts=True)
        twins[unknown] = np.maximum(twins[unknown], sizes[group])
    return twins
