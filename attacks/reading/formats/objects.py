"""The graphs of networkx and igraph."""

from dataclasses import replace
from typing import Any

import numpy as np

from pytest_leakage.attacks.graph import Graph
from pytest_leakage.attacks.reading.records import from_records, with_edge_ids
from pytest_leakage.attacks.reading.remarks import with_graph_attributes


def from_networkx(source: Any) -> Graph:
    graph = from_records(source.nodes, source.edges(data=True), source.is_directed())
    if source.is_multigraph():
        graph = with_edge_ids(graph, [key for _, _, key in source.edges(keys=True)], "key")
    return with_graph_attributes(graph, source.graph)


def from_igraph(source: Any) -> Graph:
    """Nodes are named by `name` if each has its own, and otherwise by their numbers, from 0."""
    nodes = {name: source.vs[name] for name in source.vs.attributes()}
    graph = Graph(
        range(source.vcount()),
        np.array(source.get_edgelist(), np.int32).reshape(-1, 2),
        source.is_directed(),
        edge_attributes={name: source.es[name] for name in source.es.attributes()},
    )
    if len(set(map(str, nodes.get("name", ()))) - {"None"}) == source.vcount() > 0:
        graph = replace(graph, ids=nodes.pop("name"))
    # igraph marks the sides of a two-mode graph with truth values under this name.
    if all(isinstance(value, bool) for value in nodes.get("type", [None])):
        sides = np.array(nodes["type"], np.int8)
        if (sides[graph.edges].sum(axis=1) == 1).all():
            graph = replace(graph, sides=sides)
            del nodes["type"]
    about = {name: source[name] for name in source.attributes()}
    return with_graph_attributes(replace(graph, node_attributes=nodes), about)
