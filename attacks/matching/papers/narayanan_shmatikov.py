"""Narayanan and Shmatikov, "De-anonymizing Social Networks", 2009: spread out from known pairs.

A free candidate scores 1/√degree for each matched neighbour that it shares with a node. The best is taken if it leads
the second by `theta` standard deviations, and the same test in the other direction returns the node.

- The deviation is over all nodes, with 0 for those not reached.
- Edges are undirected, so the scores for incoming and outgoing edges are one.
- The paper's search for seeds among cliques is left out: the known pairs are the seeds, and are never revised.
- Other nodes are revisited in random order, and may move to a free candidate. Sweeps end when the matching grows by
  0.1% or less, or after 100.
"""

from pytest_leakage.attacks.matching.base import Matching, Problem
from pytest_leakage.attacks.matching.papers.pairing import PartialMatching
from pytest_leakage.attacks.matching.papers.propagation import THETA, propagate
from pytest_leakage.attacks.matching.papers.two_hops import check_walks


def match(problem: Problem, *, theta: float = THETA) -> Matching:
    check_walks(problem)
    pairing = PartialMatching.of_known(problem)
    graphs = problem.published, problem.auxiliary
    propagate(graphs, pairing, problem.known[:, 0], problem.rng, theta=theta, progress=problem.progress)
    return pairing.matching()
