from collections import Counter
from unittest.mock import Mock

import networkx as nx
import numpy as np
import pytest
from releases import shuffled, social

from pytest_leakage.attacks.matching.api import match_graphs
from pytest_leakage.attacks.matching.belief import attack
from pytest_leakage.attacks.reading import load_graph
from pytest_leakage.attacks.risk import trials
from pytest_leakage.attacks.risk.attacker import Knowledge
from pytest_leakage.attacks.risk.fingerprints import twin_classes, unique_by_level
from pytest_leakage.attacks.risk.truth import pair_with_itself
from pytest_leakage.errors import LeakageError
from pytest_leakage.harness.checks.graph import measure_reidentification

GRAPH = social()
PAIRING = pair_with_itself(load_graph(GRAPH))


def draw(**knowledge):
    holding = Knowledge(**knowledge).draw_graph(PAIRING, np.random.default_rng(0))
    people = {int(place): node for node, place in enumerate(holding.truth) if place >= 0}
    held = nx.from_scipy_sparse_array(holding.graph)
    return holding, held, nx.relabel_nodes(held.subgraph(people), people)


def edges(graph):
    return set(map(frozenset, graph.edges))


def test_a_node_sample_is_an_induced_subgraph():
    _, held, real = draw(node_sample=0.6)
    assert len(held) == len(real) == 180
    assert edges(real) == edges(GRAPH.subgraph(real))


def test_an_edge_sample_holds_only_true_edges():
    _, _, real = draw(edge_sample=0.5)
    assert edges(real) < edges(GRAPH)
    assert real.number_of_edges() == round(GRAPH.number_of_edges() / 2)


def test_partial_overlap_brings_strangers():
    _, held, real = draw(overlap=0.7)
    assert (len(held), len(real)) == (300, 210)
    assert edges(real) == edges(GRAPH.subgraph(real))
    assert len((edges(held) - edges(real)) & edges(GRAPH)) < 0.2 * len(edges(held) - edges(real))


@pytest.mark.parametrize(("known", "share", "wrong"), [(0.1, 0.2, 6), (1, 1.0, 1), (290, 1.0, 290), (30, 0.0, 0)])
def test_the_stated_number_of_known_pairs_are_wrong(known, share, wrong):
    holding = draw()[0]
    pairs = Knowledge(known=known, known_wrong=share).draw_known(holding, np.random.default_rng(0))
    assert np.count_nonzero(holding.truth[pairs[:, 0]] != pairs[:, 1]) == wrong
    assert len(set(pairs[:, 0])) == len(set(pairs[:, 1])) == len(pairs)


@pytest.mark.parametrize(
    ("model", "scored"),
    [
        ({"node_sample": 0.8}, 216),
        ({"edge_sample": 0.8}, 270),
        ({"overlap": 0.8}, 216),
        ({"known_wrong": 0.2}, 270),
    ],
)
def test_weaker_attackers_still_name_most(model, scored):
    result = measure_reidentification(GRAPH, attacker="seeded", trials=1, seed=0, **model)
    assert result.reidentified > 0.6
    assert result.attackers[0].scored == scored


@pytest.mark.parametrize("seed", range(5))
def test_uniqueness_and_twins_agree_with_their_definitions(seed):
    graph = nx.disjoint_union(nx.gnm_random_graph(60, 60, seed=seed), nx.barbell_graph(4, 1))
    matrix = load_graph(graph).adjacency
    level = dict(graph.degree)
    for unique in unique_by_level(matrix):
        counts = Counter(level.values())
        assert unique.tolist() == [counts[level[node]] == 1 for node in graph]
        level = {node: tuple(sorted(level[other] for other in graph[node])) for node in graph}
    classes = twin_classes(matrix)
    for left in graph:
        for right in graph:
            twins = set(graph[left]) - {right} == set(graph[right]) - {left}
            assert (classes[left] == classes[right]) == twins


def test_match_graphs_answers_in_the_users_ids():
    auxiliary = nx.relabel_nodes(GRAPH, lambda node: ("person", node))
    published, truth = shuffled(auxiliary)
    match = match_graphs(published, auxiliary, seed=0)
    assert sum(truth[node] == guess for node, guess in match.pairs.items()) > 290
    assert match.confidence.keys() == match.pairs.keys()
    assert match == match_graphs(published, auxiliary, seed=0)
    assert "person" not in repr(match)


def test_match_graphs_starts_from_known_pairs():
    ring = nx.cycle_graph(30)
    published, truth = shuffled(ring)
    known = {node: truth[node] for node in published if truth[node] % 3 == 0}
    assert match_graphs(published, ring, known=known, seed=0).pairs == truth
    with pytest.raises(LeakageError, match="not in the auxiliary graph"):
        match_graphs(published, ring, known={0: "nobody"})


@pytest.mark.parametrize(
    ("shape", "needs_the_model"), [(nx.powerlaw_cluster_graph(120, 4, 0.3, 1), False), (nx.cycle_graph(120), True)]
)
def test_a_huge_release_is_spared_the_model_only_if_the_edges_name_everyone(shape, needs_the_model, monkeypatch):
    graph, informed = shape.copy(), Mock(wraps=attack.match_informed)
    nx.set_node_attributes(graph, {node: node * 37 % 120 for node in graph}, "age")
    monkeypatch.setattr(trials, "HUGE_EDGES", 100)
    monkeypatch.setattr(attack, "match_informed", informed)
    result = measure_reidentification(graph, max_fraction=0.05, seed=0)
    assert (result.reidentified, result.columns[0].state, informed.called) == (1, "linked", needs_the_model)
