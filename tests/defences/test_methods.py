"""Each method is held to its promise."""

import math
from collections import Counter
from itertools import combinations, pairwise

import networkx as nx
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.stats import binomtest

from pytest_leakage.attacks.defences import METHODS, anonymize
from pytest_leakage.attacks.defences.edge_dp import randomized_response
from pytest_leakage.attacks.defences.k_degree.degrees import anonymous_degrees
from pytest_leakage.errors import LeakageError

quick = settings(max_examples=60, deadline=None, derandomize=True, database=None)
seeds = st.integers(0, 2**32)
SOCIAL = nx.powerlaw_cluster_graph(600, 4, 0.5, seed=0)


@st.composite
def graphs(draw):
    """From nearly empty to complete, with isolated nodes and hubs that touch everyone."""
    nodes = draw(st.integers(2, 24))
    graph = nx.gnp_random_graph(nodes, draw(st.sampled_from([0, 0.1, 0.3, 0.6, 0.9, 1])), seed=draw(seeds))
    graph.add_edge(0, 1)
    graph.add_edges_from((hub, other) for hub in range(draw(st.integers(0, 3))) for other in range(hub + 1, nodes))
    return graph


def restored(release):
    """The release under the original ids. It must be a simple graph."""
    assert len(release.arrays.edges) == release.arrays.adjacency.nnz // 2
    return nx.relabel_nodes(release.graph, release.truth)


def kept(graph, original):
    return sum(graph.has_edge(*edge) for edge in original.edges) / original.number_of_edges()


@quick
@given(graphs(), seeds)
def test_relabelling_changes_no_edge(graph, seed):
    assert nx.utils.graphs_equal(restored(anonymize(graph, "relabel", seed=seed)), graph)


@quick
@given(graphs(), st.floats(0, 1), seeds)
def test_hay_keeps_the_number_of_edges(graph, noise, seed):
    after = restored(anonymize(graph, "hay", noise=noise, seed=seed))
    assert after.number_of_edges() == graph.number_of_edges()
    assert nx.difference(graph, after).number_of_edges() <= round(noise * graph.number_of_edges())


@pytest.mark.filterwarnings("ignore:only .* could be switched")
@quick
@given(graphs(), st.floats(0, 1), seeds)
def test_switches_keep_every_degree(graph, noise, seed):
    assert dict(restored(anonymize(graph, "switch", noise=noise, seed=seed)).degree) == dict(graph.degree)


@pytest.mark.parametrize("noise", [0.1, 0.5, 1])
def test_switches_replace_the_stated_share(noise):
    after = restored(anonymize(SOCIAL, "switch", noise=noise, seed=0))
    assert kept(after, SOCIAL) == pytest.approx(1 - noise, abs=0.005)


def test_a_graph_that_allows_no_switch_is_not_passed_off_as_changed():
    with pytest.warns(UserWarning, match="only 0 of the 10 edges"):
        anonymize(nx.star_graph(20), "switch", noise=0.5, seed=0)


@settings(quick, max_examples=250)
@given(graphs(), st.data(), seeds)
def test_k_degree_is_k_anonymous(graph, data, seed):
    k = data.draw(st.integers(1, len(graph)))
    after = restored(anonymize(graph, "k-degree", k=k, seed=seed))
    assert min(Counter(dict(after.degree).values()).values()) >= k


@pytest.mark.parametrize(("k", "least_kept"), [(1, 1), (5, 0.97), (25, 0.85), (250, 0.5)])
def test_k_degree_keeps_most_of_a_social_graph(k, least_kept):
    after = restored(anonymize(SOCIAL, "k-degree", k=k, seed=0))
    assert min(Counter(dict(after.degree).values()).values()) >= k
    assert kept(after, SOCIAL) >= least_kept


@quick
@given(st.lists(st.integers(0, 6), min_size=3, max_size=9), st.integers(1, 3))
def test_no_grouping_of_the_degrees_changes_less(degrees, k):
    ranked, size = sorted(degrees), len(degrees)
    groupings = (
        [ranked[start:end] for start, end in pairwise([0, *cuts, size])]
        for count in range(size // k)
        for cuts in combinations(range(1, size), count)
    )
    least = min(
        sum(abs(degree - group[len(group) // 2]) for group in groups for degree in group)
        for groups in groupings
        if min(map(len, groups)) >= k
    )
    assert np.abs(anonymous_degrees(np.array(degrees), k, np.random.default_rng(0)) - degrees).sum() == least


@quick
@given(graphs(), st.integers(2, 4), seeds)
def test_a_rewired_edge_spans_a_walk_of_the_stated_length(graph, steps, seed):
    walks = np.linalg.matrix_power(nx.to_numpy_array(graph), steps)
    after = restored(anonymize(graph, "random-walk", steps=steps, seed=seed))
    assert all(walks[edge] > 0 for edge in after.edges)


def test_walks_keep_degrees_roughly():
    after = restored(anonymize(SOCIAL, "random-walk", steps=5, seed=0))
    assert after.number_of_edges() == pytest.approx(SOCIAL.number_of_edges(), rel=0.05)
    assert np.corrcoef([[graph.degree[node] for node in SOCIAL] for graph in (SOCIAL, after)])[0, 1] > 0.9
    assert kept(after, SOCIAL) < 0.2


def test_edge_dp_flips_each_pair_independently_at_the_stated_odds():
    rng, edges, draws, flip = np.random.default_rng(0), np.array([[2, 0]]), 4000, 1 / (1 + math.e)
    seen = Counter(frozenset(map(tuple, randomized_response(edges, 3, 1.0, rng).tolist())) for _ in range(draws))
    assert len(seen) == 8
    for outcome, count in seen.items():
        flips = len(outcome ^ {(0, 2)})
        assert binomtest(count, draws, flip**flips * (1 - flip) ** (3 - flips)).pvalue > 0.001


def test_edge_dp_needs_no_step_over_all_pairs():
    nodes, rng = 10**8, np.random.default_rng(0)
    noisy = randomized_response(np.array([[0, 1]]), nodes, 27.0, rng)
    assert len(noisy) == pytest.approx(nodes**2 / 2 * math.exp(-27), rel=0.05)
    with pytest.raises(LeakageError, match=r"false edges.*Use epsilon=19.4 or more"):
        randomized_response(np.array([[0, 1]]), nodes, 1.0, rng)


@pytest.mark.parametrize("method", [name for name in METHODS if METHODS[name].parameter])
def test_default_strengths_run_from_mild_to_strong(method):
    parameter = METHODS[method].parameter
    strengths = parameter.strengths(len(SOCIAL), SOCIAL.number_of_edges())
    assert len(set(strengths)) == 5
    assert list(strengths) == sorted(strengths, reverse=not parameter.higher_is_stronger)
    mild, strong = (restored(anonymize(SOCIAL, method, seed=0, **{parameter.name: value})) for value in strengths[::4])
    assert kept(mild, SOCIAL) > kept(strong, SOCIAL)
