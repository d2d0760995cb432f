"""Narayanan and Shmatikov, "De-anonymizing Social Networks", 2009: spread out from known pairs."""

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
