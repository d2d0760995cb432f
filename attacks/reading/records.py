"""Building a graph from a record for each node and edge, as networkx and the structured formats give them."""

from collections.abc import Hashable, Iterable, Mapping, MutableMapping, Sequence
from dataclasses import replace
from itertools import count
from typing import Any, TypeVar

import numpy as np

from pytest_leakage.attacks.graph import Graph
from pytest_leakage.errors import LeakageError

MAX_NODES = 10_000_000
MAX_VALUES = 250_000_000

Attributes = Mapping[str, object]
EdgeRecord = tuple[Hashable, Hashable, Attributes]

T = TypeVar("T")
_MAX_SPREAD_LIST = 64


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
        node_attributes=by_name(list(nodes.values())),
        edge_attributes=by_name(edge_records),
    )


def by_name(records: Sequence[Attributes]) -> dict[str, Sequence[object]]:
    """A column for each name that any record has."""
    names = dict.fromkeys(name for record in records for name in record)
    if len(names) * len(records) > MAX_VALUES:
        raise LeakageError(
            f"{len(records):,} nodes or edges have {len(names):,} attributes between them, "
            f"and the limit is {MAX_VALUES:,} values. Use a part of the graph."
        )
    columns: dict[str, Sequence[object]] = {}
    for name in names:
        add_column(columns, str(name), [record.get(name) for record in records])
    return columns


def add_column(columns: MutableMapping[str, T], name: str, values: T) -> None:
    """Add under `name`, or under `name (2)` and so on if that is taken, so that nothing is overwritten."""
    if name in columns:
        name = next(other for number in count(2) if (other := f"{name} ({number})") not in columns)
    columns[name] = values


def flattened(record: Mapping[Any, object]) -> dict[str, object]:
    """A name for each plain value: `graphics x` for a nested one, `pos 0` for one in a short list."""
    flat: dict[str, object] = {}
    for name, value in record.items():
        if isinstance(value, list | tuple):
            value = dict(enumerate(value)) if len(value) <= _MAX_SPREAD_LIST else str(value)
        if isinstance(value, Mapping):
            for part, inner in flattened(value).items():
                add_column(flat, f"{name} {part}", inner)
        else:
            add_column(flat, str(name), value)
    return flat


def with_directions(graph: Graph, directed: Sequence[bool]) -> Graph:
    """Directed if any edge is. Where only some are, an attribute says which."""
    attributes = dict(graph.edge_attributes)
    if any(directed) and not all(directed):
        add_column(attributes, "directed", list(directed))
    return replace(graph, directed=any(directed), edge_attributes=attributes)


def with_edge_ids(graph: Graph, ids: Sequence[object], name: str = "id") -> Graph:
    """Keep edge ids unless they only count the edges, or the repeats of one, as networkx's do."""
    numbers = [str(0 if edge_id is None else edge_id).removeprefix("e") for edge_id in ids]
    if set(numbers) <= {"0"} or any(numbers == list(map(str, range(start, start + len(ids)))) for start in (0, 1)):
        return graph
    repeats: dict[tuple[int, ...], int] = {}
    for edge, number in zip(map(tuple, graph.edges.tolist()), numbers, strict=True):
        repeats[edge] = repeats.get(edge, -1) + 1
        if number != str(repeats[edge]):
            attributes = dict(graph.edge_attributes)
            add_column(attributes, name, ids)
            return replace(graph, edge_attributes=attributes)
    return graph


def named_by_label(graph: Graph) -> Graph:
    """For GML and Pajek, whose node numbers only tie edges to nodes while labels hold the names."""
    numbers = [str(node) for node in graph.ids]
    attributes = dict(graph.node_attributes)
    if "label" not in attributes:
        return replace(graph, ids=numbers)
    names = [str(name) for name in attributes.pop("label") if name not in (None, "")]
    if len(set(names)) < len(numbers):
        note = "nodes are named by number, because some labels are missing or shared"
        return replace(graph, ids=numbers, notes=(*graph.notes, note))
    # Numbers that merely count the nodes say nothing that their order does not.
    if all(numbers != numbered(len(numbers), start) for start in (0, 1)) and numbers != names:
        add_column(attributes, "id", numbers)
    notes = (*graph.notes, "nodes are named by their labels")
    return replace(graph, ids=names, node_attributes=attributes, notes=notes)


def numbered(nodes: int, start: int) -> list[str]:
    """Ids for a format that only says how many nodes there are."""
    check_size(nodes)
    return list(map(str, range(start, start + nodes)))


def check_size(nodes: int) -> None:
    if nodes > MAX_NODES:
        raise LeakageError(f"the graph declares {nodes:,} nodes, and the limit is {MAX_NODES:,}.")
