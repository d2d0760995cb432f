"""Building a graph from a record for each node and edge, as networkx and the structured formats give them."""

from collections.abc import Hashable, Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from pytest_leakage.attacks.graph import Graph
from pytest_leakage.errors import LeakageError

MAX_NODES = 10_000_000

Attributes = Mapping[str, object]
EdgeRecord = tuple[Hashable, Hashable, Attributes]


def from_records(nodes: Mapping[Any, Attributes], edges: Iterable[EdgeRecord], directed: bool) -> Graph:
    """Raises KeyError for an edge that ends at a node not in `nodes`."""
    position = {node: at for at, node in enumerate(nodes)}
    ends: list[int] = []
    edge_records = []
    for source, target, attributes in edges:
        ends += position[source], position[target]
        edge_records.append(attributes)
    return Graph(
        list(nodes),
        np.array(ends, np.int32).reshape(-1, 2),
        directed,
        node_attributes=_by_name(list(nodes.values())),
        edge_attributes=_by_name(edge_records),
    )


def from_networkx(graph: Any) -> Graph:
    return from_records(graph.nodes, graph.edges(data=True), graph.is_directed())


def named_by_label(graph: Graph) -> Graph:
    """For GML and Pajek, whose node numbers only tie edges to nodes while labels hold the names."""
    numbers = [str(node) for node in graph.ids]
    attributes = dict(graph.node_attributes)
    if "label" not in attributes:
        return replace(graph, ids=numbers)
    labels = attributes.pop("label")
    names = [str(label) for label in labels if label not in (None, "")]
    if len(set(names)) < len(numbers):
        note = "nodes are named by number, because some labels are missing or shared"
        return replace(graph, ids=numbers, notes=(*graph.notes, note))
    # Numbers that merely count the nodes say nothing that their order does not.
    if all(numbers != numbered(len(numbers), start) for start in (0, 1)) and numbers != names:
        attributes["id"] = numbers
    notes = (*graph.notes, "nodes are named by their labels")
    return replace(graph, ids=names, node_attributes=attributes, notes=notes)


def numbered(nodes: int, start: int) -> list[str]:
    """Ids for a format that only says how many nodes there are."""
    check_size(nodes)
    return list(map(str, range(start, start + nodes)))


def check_size(nodes: int) -> None:
    if nodes > MAX_NODES:
        raise LeakageError(f"the graph declares {nodes:,} nodes, and the limit is {MAX_NODES:,}.")


def _by_name(records: Sequence[Attributes]) -> dict[str, list[object]]:
    names = dict.fromkeys(name for record in records for name in record)
    return {str(name): [record.get(name) for record in records] for name in names}
