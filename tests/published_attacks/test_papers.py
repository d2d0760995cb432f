from functools import partial

import networkx as nx
import numpy as np
import pytest

from pytest_leakage.attacks.defences.hay import hay_noise
from pytest_leakage.attacks.graph import adjacency
from pytest_leakage.attacks.matching.base import Problem
from pytest_leakage.attacks.matching.papers import nk_series, nk_svm, two_hops
from pytest_leakage.attacks.matching.registry import ATTACKS, DEFAULT_ATTACK, resolve_attack
from pytest_leakage.errors import LeakageError

PAPERS = [name for name in ATTACKS if name != DEFAULT_ATTACK]
SOCIAL = nx.powerlaw_cluster_graph(300, 5, 0.5, seed=0)


def matrix(graph):
    return adjacency(np.array(graph.edges, int).reshape(-1, 2), len(graph))


def posed(graph, *, noise=0.0, known=0):
    """The graph against a shuffled, noisy copy, and the truth."""
    rng, edges = np.random.default_rng(0), np.array(graph.edges)
    truth = rng.permutation(len(graph))
    auxiliary = adjacency(truth[hay_noise(edges, len(graph), noise, rng)], len(graph))
    return Problem(matrix(graph), auxiliary, np.column_stack([np.arange(known), truth[:known]]), rng), truth


@pytest.mark.parametrize(
    ("name", "noise", "least"),
    [
        ("nk-svm", 0, 0.98),
        ("nk-svm", 0.005, 0.9),
        ("ji", 0, 0.98),
        ("ji", 0.05, 0.8),
        ("narayanan-shmatikov", 0.1, 0.85),
        ("nilizadeh", 0.1, 0.85),
    ],
)
def test_each_attack_finds_a_planted_matching(name, noise, least):
    problem, truth = posed(SOCIAL, noise=noise, known=20 * ATTACKS[name].seeded)
    assert np.mean(resolve_attack(name)(problem).partner == truth) >= least


@pytest.mark.parametrize("name", PAPERS)
def test_unrelated_graphs_score_chance_and_known_pairs_stay(name):
    problem, truth = posed(SOCIAL, noise=1, known=20)
    right = resolve_attack(name)(problem).partner == truth
    assert right[:20].all()
    assert right[20:].mean() < 0.03


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("name", PAPERS)
@pytest.mark.parametrize(
    ("published", "auxiliary"),
    [
        (nx.path_graph(2), nx.path_graph(2)),
        (nx.path_graph(5), nx.star_graph(30)),
        (nx.star_graph(30), nx.path_graph(3)),
        (nx.complete_graph(6), nx.complete_graph(6)),
        (nx.cycle_graph(40), nx.cycle_graph(40)),
        (nx.disjoint_union(nx.path_graph(4), nx.empty_graph(3)), nx.empty_graph(5)),
        (nx.empty_graph(1), nx.path_graph(3)),
    ],
)
def test_odd_graphs_give_a_valid_matching(name, published, auxiliary):
    problem = Problem(matrix(published), matrix(auxiliary), np.array([[0, 0]]), np.random.default_rng(0))
    assert resolve_attack(name)(problem).partner[0] == 0


def test_propagation_does_not_guess_between_twins():
    graph = nx.Graph([(0, 1), (0, 2), (1, 2), (2, 3), (2, 4)])
    problem, truth = posed(graph, known=2)
    assert resolve_attack("narayanan-shmatikov")(problem).partner.tolist() == [*truth[:3], -1, -1]


def test_nk_series_agrees_with_breadth_first_search(monkeypatch):
    monkeypatch.setattr(two_hops, "BLOCK_WALKS", 500)
    graph = nx.disjoint_union(nx.karate_club_graph(), nx.empty_graph(1))
    bins = nk_series.degree_bin(np.array([graph.degree[node] for node in graph]))
    size = bins.max() + 1
    for node, row in enumerate(nk_series.nk_series(matrix(graph), size)):
        one, two = (
            np.bincount(bins[list(nx.descendants_at_distance(graph, node, hops))], minlength=size) for hops in (1, 2)
        )
        assert row.tolist() == [graph.degree[node], *one, *two]


def test_diversity_is_highest_for_an_even_spread():
    series = np.array([[3.0, 3, 3, 3], [5, 5, 0, 0], [7, 0, 0, 0], [0, 0, 0, 0]])
    assert nk_series.diversity(series) == pytest.approx([1, 0.5, 0, 0])


def test_popularity_is_the_jaccard_similarity():
    matched = np.array([True, False, True, False])
    assert nk_series.popularity(matrix(nx.path_graph(4)), matched) == pytest.approx([0, 1, 0, 0.5])


def test_the_stretch_follows_equation_two_and_survives_no_variance():
    unit = np.eye(2)
    assert nk_svm.stretched_similarity(unit, unit).tolist() == [[1, -3], [-3, 1]]
    assert nk_svm.stretched_similarity(unit, unit[[0, 0]]).tolist() == [[1, 1], [0, 0]]


def test_the_papers_parameters_can_be_set():
    problem, truth = posed(SOCIAL)
    attack = resolve_attack(partial(nk_svm.match, c=1, group_size=50, train_size=60, alpha=2))
    assert np.mean(attack(problem).partner == truth) > 0.9


@pytest.mark.parametrize("name", ["nk-svm", "narayanan-shmatikov", "nilizadeh"])
def test_a_graph_with_too_many_two_step_walks_is_refused(name):
    star = adjacency(np.column_stack([np.zeros(50_000, int), np.arange(1, 50_001)]), 50_001)
    with pytest.raises(LeakageError, match="Use the default attack"):
        resolve_attack(name)(Problem(star, star, np.array([[0, 0]]), np.random.default_rng(0)))
