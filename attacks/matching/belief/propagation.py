"""Sparse belief propagation: spread a few matched pairs over the whole graph."""

import numpy as np
import scipy.sparse as sp

from pytest_leakage.attacks.matching.belief.messages import *
from pytest_leakage.attacks.matching.belief.network import Network
from pytest_leakage.attacks.matching.belief.noise import NoiseModel
from pytest_leakage.attacks.matching.belief.seeds import Seeds

SWEEPS = 16
AVERAGED = 8
BATCHES = 32
UNMATCHED = -0.5
NEWS = 0.2
NEWS_DEG = 0.05
TRACE = None


def propagate(a: Network, b: Network, seeds: Seeds, known) -> sp.coo_array:
    K = CANDIDATES
    f, i = np.float32, np.int32
    model = NoiseModel(a, b)
    arcs = Arcs(a.start, a.head, a.reverse, b.start, b.head)
    s = Beliefs(
        np.full((a.size, K), -1, i),
        np.full((a.size, K), -1e30, f),
        np.zeros((a.size, K), f),
        np.ones(a.size, f),
        np.ones((len(a.head), K), f),
        np.zeros((a.size, K)),
        np.zeros((b.size, 2)),
        np.zeros(b.size, f),
        np.zeros(a.size, f),
    )
    p = np.minimum(seeds.belief, 0.99)
    s.candidate[seeds.nodes, 0] = seeds.partners
    s.belief[seeds.nodes, 0] = p
    s.doubt[seeds.nodes] = 1 - p
    s.claim[seeds.nodes, 0] = s.demand[seeds.partners, 0] = p / (1 - p)
    s.price[seeds.partners] = -np.log(1 - p)
    D = int(a.degree.max()) + 1
    scratch = Scratch(
        np.full(b.size, -1, i),
        np.zeros(D * K, i),
        np.zeros(b.size, f),
        np.zeros(D * K, i),
        np.zeros(D * K, i),
        np.zeros(D * K, f),
        np.zeros(b.size, f),
        np.zeros(b.size + 1, i),
        np.zeros(D, f),
        np.zeros(D, i),
        np.zeros(K, f),
    )
    cuts = np.unique(np.r_[np.searchsorted(a.start, np.linspace(0, len(a.head), BATCHES + 1)), a.size])
    batches = [np.arange(l, h, dtype=i) for l, h in zip(cuts[:-1], cuts[1:])]
    R = max(map(len, batches))
    found = Findings(
        np.zeros((R, K), i), np.zeros((R, K), f), np.zeros((len(a.head) // BATCHES + D + 1, K), f)
    )
    work, old = np.zeros((3, K)), np.zeros(K, i)
    total = sp.csr_array((a.size, b.size), dtype=f)
    for sweep in range(SWEEPS):
        sure, col = np.nonzero(s.belief > 0.5)
        if sweep < 4 or sweep % 3 == 0:
            weights = model.fit(sure, s.candidate[sure, col])
        unmatched = UNMATCHED + np.log(1 + (1 / (1 + s.demand.sum(1))).sum())
        seen = 0
        for nodes in batches:
            due = (s.news[nodes] > NEWS + NEWS_DEG * a.degree[nodes]) | (sweep < 2)
            chosen = nodes[due]
            offsets = np.r_[0, np.cumsum(a.degree[chosen])].astype(i)
            seen += offsets[-1]
            examine(chosen, offsets, arcs, weights, s, scratch, found, known, 10.0)
            adopt(
                nodes,
                np.where(due, np.cumsum(due) - 1, -1).astype(i),
                offsets,
                arcs,
                s,
                found,
                unmatched,
                work,
                old,
            )
        if TRACE:
            TRACE(sweep, s, seen / len(a.head))
        if sweep >= SWEEPS - AVERAGED:
            r, c = np.nonzero(s.belief > 1e-4)
            total += sp.csr_array((s.belief[r, c] / AVERAGED, (r, s.candidate[r, c])), shape=total.shape)
    return total.tocoo()
