from collections import Counter
from itertools import combinations

import numpy as np
import pytest
from scipy.stats import chisquare

from pytest_leakage.attacks.defences.hay import hay_noise
from pytest_leakage.attacks.defences.pairs import decode, encode
from pytest_leakage.errors import LeakageError


def as_set(edges):
    return frozenset(map(frozenset, edges.tolist()))


@pytest.mark.parametrize("nodes", [0, 1, 2, 3, 40])
@pytest.mark.parametrize("noise", [0, 0.3, 1])
def test_a_complete_graph_stays_complete(nodes, noise):
    edges = np.array(list(combinations(range(nodes), 2)), np.int32).reshape(-1, 2)
    noisy = hay_noise(edges, nodes, noise, np.random.default_rng(0))
    assert noisy.shape == edges.shape
    assert as_set(noisy) == as_set(edges)


def test_the_stated_share_of_a_sparse_graph_is_replaced():
    edges = np.arange(2000).reshape(-1, 2)
    noisy = as_set(hay_noise(edges, np.int32(10**6), 0.25, np.random.default_rng(0)))
    assert (len(noisy), len(noisy & as_set(edges))) == (1000, 750)


def test_outcomes_follow_the_definition():
    edges = np.array([[1, 0], [1, 2], [3, 2]])
    everything = {frozenset(pair) for pair in combinations(range(4), 2)}
    ways = Counter(
        frozenset({kept, *inserted}) for kept in as_set(edges) for inserted in combinations(everything - {kept}, 2)
    )
    rng = np.random.default_rng(0)
    seen = Counter(as_set(hay_noise(edges, 4, 2 / 3, rng)) for _ in range(100 * ways.total()))
    assert seen.keys() == ways.keys()
    assert chisquare([seen[graph] for graph in ways], [100 * ways[graph] for graph in ways]).pvalue > 0.001


def test_pair_numbers_survive_the_largest_graphs():
    top = 2**31 - 1
    edges = np.array([[0, 1], [0, top], [top - 1, top], [top - 2, top - 1], [0, top - 1]])
    assert decode(encode(edges)).tolist() == edges.tolist()


@pytest.mark.parametrize("noise", [-0.1, 5, float("nan")])
def test_noise_must_be_a_share(noise):
    with pytest.raises(LeakageError, match="from 0 to 1"):
        hay_noise(np.array([[0, 1]]), 3, noise, np.random.default_rng(0))
