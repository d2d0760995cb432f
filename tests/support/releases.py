"""Releases made by hand, so that the gate is not tested only on what `anonymize` writes."""

import random

import networkx as nx
import numpy as np

from pytest_leakage.attacks.matching.base import Matching


def shuffled(graph, seed=0, names=None):
    """A copy, with its attributes, under random ids and in a random order; and its truth."""
    rng = random.Random(seed)
    nodes, edges = list(graph), list(graph.edges(data=True))
    names = names or dict(zip(nodes, rng.sample(range(len(nodes)), len(nodes)), strict=True))
    rng.shuffle(nodes)
    rng.shuffle(edges)
    copy = nx.Graph()
    copy.add_nodes_from((names[node], graph.nodes[node]) for node in nodes)
    copy.add_edges_from((names[left], names[right], data) for left, right, data in edges)
    return copy, {new: old for old, new in names.items()}


def social(nodes=300, seed=1):
    return nx.powerlaw_cluster_graph(nodes, 4, 0.4, seed=seed)


def give_up(problem):
    """An attack that matches nobody."""
    nodes = problem.published.shape[0]
    return Matching(np.full(nodes, -1), np.zeros(nodes))
