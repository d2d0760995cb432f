"""The stages of the default attack, in order."""

import numpy as np

from pytest_leakage.attacks.matching.base import Matching, Problem
from pytest_leakage.attacks.matching.belief.assignment import assign
from pytest_leakage.attacks.matching.belief.hubs import match_hubs
from pytest_leakage.attacks.matching.belief.network import by_falling_degree
from pytest_leakage.attacks.matching.belief.propagation import propagate
from pytest_leakage.attacks.matching.belief.seeds import Seeds


def match(problem: Problem) -> Matching:
    (a, ids_a), (b, ids_b) = by_falling_degree(problem.published), by_falling_degree(problem.auxiliary)
    result = Matching(np.full(a.size, -1, np.int64), np.zeros(a.size))
    if len(a.head) and len(b.head):
        nodes, partners = np.argsort(ids_a)[problem.known[:, 0]], np.argsort(ids_b)[problem.known[:, 1]]
        known = np.full(a.size, -1, np.int32)
        known[nodes] = partners
        seeds = Seeds(nodes, partners, np.ones(len(nodes))) if len(nodes) else match_hubs(a, b, problem.rng)
        partner, belief = assign(propagate(a, b, seeds, known))
        result.partner[ids_a] = np.where(partner >= 0, ids_b[partner], -1)
        result.confidence[ids_a] = np.minimum(belief, 1)
    problem.progress(1.0)
    return result
