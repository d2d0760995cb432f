"""Accuracy and time of the default graph matcher with no known pairs, beside scipy's quadratic assignment."""

import numpy as np
from measuring import timed
from scipy.optimize import quadratic_assignment
from tables import table

from pytest_leakage.attacks.defences.hay import hay_noise
from pytest_leakage.attacks.graph import adjacency
from pytest_leakage.attacks.matching.base import Problem
from pytest_leakage.attacks.matching.registry import DEFAULT_ATTACK, resolve_attack

SEED = 2027
NOISY = [("arenas", 0.05, 5), ("condmat2005", 0.2, 1), ("actor-costar", 0.2, 1)]
"""A graph, the Hay noise of each of its two copies, and the number of draws. scipy's accuracy varies much by draw."""
REAL_PAIRS = [("acm", "dblp"), ("foursquare", "twitter")]
MOST_NODES_FOR_SCIPY = 2000
"""It works on dense matrices, and its time grows with the cube of the nodes."""


def read(data, name):
    return np.loadtxt(data / "graphs" / f"{name}.txt.gz", dtype=np.int64)


def shuffled(copies, sizes, truth, rng):
    """The problem of matching two edge lists under new ids, and the true pairs in those ids."""
    left, right = (rng.permutation(size) for size in sizes)
    graphs = adjacency(left[copies[0]], sizes[0]), adjacency(right[copies[1]], sizes[1])
    return Problem(*graphs, np.empty((0, 2), int), rng), (left[truth[:, 0]], right[truth[:, 1]])


def noisy_copies(edges, noise, draw=0):
    rng, nodes = np.random.default_rng(SEED + draw), int(edges.max()) + 1
    copies = [hay_noise(edges, nodes, noise, rng) for _ in range(2)]
    return shuffled(copies, [nodes] * 2, np.column_stack([np.arange(nodes)] * 2), rng)


def problems(data):
    for name, noise, draws in NOISY:
        yield f"{name}, {noise:.0%} noise", [noisy_copies(read(data, name), noise, draw) for draw in range(draws)]
    for names in REAL_PAIRS:
        copies, truth = [read(data, name) for name in names], read(data, "-".join(names) + ".truth")
        sizes = [int(edges.max()) + 1 for edges in copies]
        yield " and ".join(names), [shuffled(copies, sizes, truth, np.random.default_rng(SEED))]


def ours(problem):
    return resolve_attack(DEFAULT_ATTACK)(problem).partner


def scipy_matcher(problem):
    dense = problem.published.toarray(), problem.auxiliary.toarray()
    return quadratic_assignment(*dense, options={"maximize": True}).col_ind


def score(matcher, draws):
    """The range of the shares that are matched rightly, and the median time."""
    shares, times = [], []
    for problem, (left, right) in draws:
        partner, seconds = timed(matcher, problem)
        shares.append(np.mean(partner[left] == right))
        times.append(seconds)
    ends = dict.fromkeys(f"{share:.0%}" for share in (min(shares), max(shares)))
    return f"{'–'.join(ends)}, {np.median(times):.1f} s"


@table("graphs", "nodes", "ours", "scipy")
def against_scipy(inputs):
    ours(noisy_copies(read(inputs.data, "arenas"), 0.4)[0])  # Loads or compiles the inner loops.
    for name, draws in problems(inputs.data):
        nodes = draws[0][0].published.shape[0]
        yield name, nodes, score(ours, draws), score(scipy_matcher, draws) if nodes <= MOST_NODES_FOR_SCIPY else ""
