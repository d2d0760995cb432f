"""Graphs as JSON: the node-link form of networkx and D3, and those of Cytoscape, graphology and JGF."""

import json
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from pytest_leakage.attacks.graph import Graph
from pytest_leakage.attacks.reading.ends import named_ends
from pytest_leakage.attacks.reading.records import (
    EdgeRecord,
    add_column,
    flattened,
    from_records,
    with_edge_ids,
)
from pytest_leakage.attacks.reading.remarks import with_graph_attributes
from pytest_leakage.tables import TextFile
from pytest_leakage.tables.text import excerpt

_EXPECTED = 'expected JSON with "nodes" and "links" or "edges", or an object that gives each node its neighbours.'
# Cytoscape, graphology and JGF each wrap an element's attributes in one of these.
_WRAPPERS = ("data", "attributes", "metadata")


def read_node_link(file: TextFile) -> Graph:
    document = _parse(file)
    try:
        if isinstance(document, list):
            return _graph(file, {"edges": document})
        for wrapper in ("graph", "elements"):
            inner = document.get(wrapper)
            if isinstance(inner, dict) and "nodes" in inner and "nodes" not in document:
                for name, value in document.pop(wrapper).items():
                    add_column(document, name, value)
        return _graph(file, document) if {"nodes", "links", "edges"} & set(document) else _from_neighbours(document)
    except (AttributeError, TypeError, LookupError, RecursionError) as error:
        raise file.error(_EXPECTED) from error


def _parse(file: TextFile) -> Any:
    def unique(pairs: list[tuple[str, object]]) -> dict[str, object]:
        if len(record := dict(pairs)) < len(pairs):
            raise file.error("a JSON object has the same key twice. Keep one of the two.")
        return record

    try:
        return json.loads(file.text, object_pairs_hook=unique)
    except json.JSONDecodeError as error:
        raise file.error(f"not valid JSON: {error.msg}.", error.lineno) from error
    except RecursionError as error:
        raise file.error("the JSON is nested too deeply to be read.") from error


def _graph(file: TextFile, document: dict[str, Any]) -> Graph:
    listed = document.pop("nodes", None)
    nodes, by_id = _nodes(file, listed or [])
    if "adjacency" in document:
        links = list(_adjacency_links(list(nodes), document.pop("adjacency"), bool(document.get("directed"))))
    else:
        links = [*document.pop("links", []), *document.pop("edges", [])]
    edges = [_edge(file, link) for link in links]
    if listed is None:
        nodes = {str(end): {} for edge in edges for end in edge[:2]}
    ends = [end for edge in edges for end in edge[:2]]
    # D3 lets links count the nodes from 0 in place of naming them.
    by_position = all(type(end) is int and 0 <= end < len(nodes) for end in ends)
    ids = list(nodes)
    if by_position and listed and not (by_id and all(str(end) in nodes for end in ends)):
        named: list[EdgeRecord] = [(ids[source], ids[target], rest) for source, target, rest in edges]
    else:
        named = [(str(source), str(target), rest) for source, target, rest in edges]
    options = document.get("options")
    directed = bool(document.pop("directed", isinstance(options, dict) and options.get("type") == "directed"))
    document.pop("multigraph", None)
    try:
        graph = from_records(nodes, named, directed)
    except KeyError as error:
        raise file.error(f"an edge ends at {excerpt(error.args[0])}, which is no node. Add it.") from None
    attributes = dict(graph.edge_attributes)
    keys = attributes.pop("key", [None] * len(edges))
    graph = with_edge_ids(replace(graph, edge_attributes=attributes), keys, "key")
    if isinstance(document.get("graph"), dict):
        for name, value in document.pop("graph").items():
            add_column(document, name, value)
    return with_graph_attributes(graph, {name: value for name, value in document.items() if value not in ([], {})})


def _nodes(file: TextFile, listed: Any) -> tuple[dict[str, dict[str, object]], bool]:
    """The nodes' attributes, and whether the nodes have ids and not merely names or positions."""
    if isinstance(listed, dict):
        return {node: _unwrapped(record) for node, record in listed.items()}, True
    records = [_unwrapped(record, "id") if isinstance(record, dict) else {"id": record} for record in listed]
    key = next((key for key in ("id", "key", "name") if all(key in record for record in records)), "")
    if not key or (key == "name" and len({str(record[key]) for record in records}) < len(records)):
        return {str(at): record for at, record in enumerate(records)}, False
    nodes = {str(record.pop(key)): record for record in records}
    if len(nodes) < len(records):
        raise file.error("two nodes have the same id. Give each its own.")
    return nodes, key != "name"


def _edge(file: TextFile, link: Any) -> tuple[Any, Any, dict[str, object]]:
    if isinstance(link, list) and len(link) >= 2:
        rest = link[2] if len(link) == 3 and isinstance(link[2], dict) else dict(enumerate(link[2:], 2))
        return link[0], link[1], flattened({f"column {at}" if at != str(at) else at: rest[at] for at in rest})
    record = _unwrapped(link, "source", "target")
    names = ["source", "target"] if "source" in record and "target" in record else list(record)
    if not (ends := (0, 1) if names == ["source", "target"] else named_ends(names)):
        raise file.error('an edge has no "source" and "target". Add them.')
    return record.pop(names[ends[0]]), record.pop(names[ends[1]]), record


def _unwrapped(record: dict[str, Any], *whole: str) -> dict[str, object]:
    """The record as plain values, except for those named `whole`: networkx writes a tuple's id as a list."""
    record = dict(record)
    for wrapper in _WRAPPERS:
        if isinstance(record.get(wrapper), dict):
            for name, value in record.pop(wrapper).items():
                add_column(record, name, value)
    kept = {name: record.pop(name) for name in whole if name in record}
    return kept | flattened(record)


def _adjacency_links(ids: list[str], adjacency: list[Any], directed: bool) -> Iterator[dict[str, object]]:
    """networkx's adjacency form lists an undirected edge at both ends."""
    done: set[str] = set()
    for at, neighbours in enumerate(adjacency):
        node = ids[at]
        for record in neighbours:
            if directed or (str(record["id"])) not in done:
                link = {"source": node, "target": str(record.pop("id"))}
                for name, value in record.items():
                    add_column(link, name, value)
                yield dict(link)
        done.add(node)


def _from_neighbours(document: dict[str, Any]) -> Graph:
    """`{"a": ["b"]}` or `{"a": {"b": {"weight": 2}}}`. Every entry is an edge."""
    nodes: dict[str, dict[str, object]] = {node: {} for node in document}
    edges: list[EdgeRecord] = []
    for node, neighbours in document.items():
        if isinstance(neighbours, list) and not any(isinstance(item, dict | list) for item in neighbours):
            pairs: Any = [(neighbour, {}) for neighbour in neighbours]
        else:
            pairs = neighbours.items()
        for neighbour, value in pairs:
            nodes.setdefault(str(neighbour), {})
            edges.append((node, str(neighbour), flattened(value if isinstance(value, dict) else {"weight": value})))
    return from_records(nodes, edges, directed=False)
