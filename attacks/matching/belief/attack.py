"""The default attack from end to end. The published graph is `a` throughout, and the auxiliary one `b`.

1. Set isolated nodes aside and number the rest by falling degree (`network`).
2. If the graphs are the same but for their ids, find the isomorphism (`exact`).
3. Otherwise (`inexact`) find first pairs (`starts`), spread them over the graph (`spreading`), regrow what
   several runs agree on (`consensus`), and make the result one to one (`assignment`).
4. Say how sure each match is (`confidence`), and pair the nodes that are left.

Given a model of the release, it weighs values, direction and repeats too (`informed`).
"""

import numpy as np
import scipy.sparse as sp

from pytest_leakage.attacks.matching.base import Matching, Problem
from pytest_leakage.attacks.matching.belief.exact.search import match_exactly
from pytest_leakage.attacks.matching.belief.inexact import InexactMatcher
from pytest_leakage.attacks.matching.belief.informed.matcher import match_informed
from pytest_leakage.attacks.matching.belief.network import by_falling_degree
from pytest_leakage.attacks.matching.belief.starts.seeds import one_to_one
from pytest_leakage.attacks.matching.belief.threads import spare_threads

KNOWN_BELIEF = 0.95
"""A known pair is strong evidence, but a few edges that disagree overrule it."""


def match(problem: Problem) -> Matching:
    """Match as many nodes as the smaller graph has. A pure guess has a confidence of about zero."""
    if problem.model is not None:
        return match_informed(problem, problem.model)
    forms = _sparse_forms(problem.published, problem.auxiliary)
    shared = problem.shared_edges if forms[0] is problem.published else 1.0
    (a, ids_a), (b, ids_b) = map(by_falling_degree, forms)
    pairs = np.asarray(problem.known, np.int64).reshape(-1, 2)
    known = one_to_one(
        np.argsort(ids_a).astype(np.int32)[pairs[:, 0]],
        np.argsort(ids_b).astype(np.int32)[pairs[:, 1]],
        np.full(len(pairs), KNOWN_BELIEF, np.float32),
    )
    partner, confidence = np.full(len(ids_a), -1, np.int64), np.zeros(len(ids_a))
    same = a.size == b.size == 0
    if a.size and b.size:
        linked = known.where((known.nodes < a.size) & (known.partners < b.size))
        guess = match_exactly(a, b, linked, problem.rng)
        same = guess is not None
        if guess is None:
            with spare_threads() as threads:
                guess = InexactMatcher(a, b, linked, problem.rng, threads, shared).match(problem.progress)
        partner[: a.size], confidence[: a.size] = guess

    unopposed = known.where((partner[known.nodes] < 0) & ~np.isin(known.partners, partner))
    partner[unopposed.nodes], confidence[unopposed.nodes] = unopposed.partners, unopposed.belief
    nodes, options = np.flatnonzero(partner < 0), np.delete(np.arange(len(ids_b)), partner[partner >= 0])
    if count := min(len(nodes), len(options)):
        # From the lowest degree up, so that isolated nodes get each other.
        partner[nodes[-count:]] = options[-count:]
        confidence[nodes[-count:]] = 1 / max(len(nodes), len(options)) if same else 0

    problem.progress(1.0)
    rank = np.argsort(ids_a)
    return Matching(np.append(ids_b, -1).astype(np.int64)[partner[rank]], confidence[rank])


def _sparse_forms(*graphs: sp.csr_array) -> tuple[sp.csr_array, ...]:
    """When most pairs are linked it is the missing edges that tell, so match the complements."""
    if any(2 * graph.nnz <= graph.shape[0] ** 2 for graph in graphs):
        return graphs
    tables = (graph.toarray() + np.eye(graph.shape[0], dtype=np.float32) for graph in graphs)
    return tuple(sp.csr_array(1 - table) for table in tables)
