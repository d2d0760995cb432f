"""The matcher's compiled sums and counts, against dense arithmetic and networkx."""

import networkx as nx
import numpy as np
import pytest

from pytest_leakage.attacks.graph import adjacency
from pytest_leakage.attacks.matching.belief.exact.partition import Partition
from pytest_leakage.attacks.matching.belief.network import Network
from pytest_leakage.attacks.matching.belief.starts.sums import LANES, over_columns, over_rows

GRAPHS = {
    "social": nx.powerlaw_cluster_graph(70, 4, 0.6, seed=1),
    "with isolated nodes": nx.gnm_random_graph(64, 50, seed=1),
    "clique": nx.complete_graph(9),
    "lollipop": nx.lollipop_graph(5, 40),
    "tree": nx.random_labeled_tree(150, seed=1),
    "path": nx.path_graph(41),
}


@pytest.fixture(params=GRAPHS)
def graph(request):
    return GRAPHS[request.param]


def shuffled(graph, seed=0):
    place = np.random.default_rng(seed).permutation(len(graph))
    return Network(adjacency(place[np.array(graph.edges)], len(graph)))


def test_triangles_and_reverse_arcs_are_right_in_any_numbering(graph):
    network = shuffled(graph)
    table = network.matrix.toarray()
    assert network.triangles.tolist() == (table @ table)[network.tail, network.head].tolist()
    assert network.tail[network.reverse].tolist() == network.head.tolist()
    assert network.head[network.reverse].tolist() == network.tail.tolist()


def test_sums_over_neighbours_are_matrix_products(graph):
    network = shuffled(graph)
    links = network.matrix.toarray()
    table = np.random.default_rng(0).integers(-99, 99, links.shape).astype(np.float32)
    for first in range(0, len(graph), LANES):
        rows = slice(first, first + LANES)
        assert np.array_equal(over_rows(network, rows, table), links[rows] @ table)
        assert np.array_equal(over_columns(network, table[rows]), table[rows] @ links)


def test_refinement_goes_on_past_the_hashed_rounds_until_no_cell_splits(graph):
    network = shuffled(graph)
    links = network.matrix.toarray()
    colours = np.zeros(len(graph), int)
    for _ in graph:
        counts = links @ np.eye(len(graph))[colours]
        colours = np.unique(np.column_stack([colours, counts]), axis=0, return_inverse=True)[1].ravel()
    partition = Partition(network, shuffled(graph, seed=1))
    assert partition.refine()
    assert partition.cell_sizes().tolist() == np.bincount(colours)[colours].tolist()


@pytest.mark.parametrize("lengths", [(2, 6), (19, 21)])
def test_refinement_tells_apart_graphs_that_differ_near_or_far(lengths):
    uneven, even = (nx.disjoint_union_all(map(nx.path_graph, each)) for each in (lengths, [sum(lengths) // 2] * 2))
    assert not Partition(shuffled(uneven), shuffled(even)).refine()
