"""From an original graph to a release: change the edges, then remove every trace of ids and order."""

from collections.abc import Collection, Hashable, Mapping, Sequence

import numpy as np
from numpy.typing import NDArray

from pytest_leakage.attacks.defences.methods import METHODS, checked_strength
from pytest_leakage.attacks.defences.pairs import encode
from pytest_leakage.attacks.defences.release import Release
from pytest_leakage.attacks.graph import Graph
from pytest_leakage.attacks.matching.shuffled import check_seed
from pytest_leakage.attacks.reading import GraphSource, load_graph
from pytest_leakage.errors import LeakageError

STREAM = 0xA707
"""Keeps these draws apart from those of an audit that is given the same seed."""


def anonymize(
    graph: GraphSource,
    method: str,
    *,
    seed: int | None = None,
    attributes: Collection[str] = (),
    **strength: float,
) -> Release:
    """Make a simple undirected release of `graph`, under fresh ids and in a random order.

    `method` is "relabel", "hay" (`noise=`), "switch" (`noise=`), "k-degree" (`k=`), "random-walk" (`steps=`)
    or "edge-dp" (`epsilon=`). `attributes` names those to publish. Whoever knows or guesses `seed` can undo
    the release, so leave it out for a real one: the draw then comes from the operating system.

    >>> import networkx as nx
    >>> anonymize(nx.karate_club_graph(), "hay", noise=0.2)
    <Release of 34 nodes and 78 edges>

    No method makes a release safe by itself: audit it with `assert_reidentification`.
    """
    value = checked_strength(method, strength)
    check_seed(seed)
    rng = np.random.default_rng(np.random.SeedSequence(seed, spawn_key=[STREAM]))
    original = load_graph(graph)
    rows = _simple_rows(original)
    wanted = [attributes] if isinstance(attributes, str) else attributes
    _check_attributes(wanted, original, method, len(rows))

    nodes = len(original.ids)
    edges = METHODS[method].perturb(original.edges[rows], nodes, value, rng)
    node_order, edge_order = rng.permutation(nodes), rng.permutation(len(edges))
    position = np.argsort(node_order).astype(np.int32)
    ids = _fresh_ids(original.ids)
    published = Graph(
        ids,
        rng.permuted(position[edges[edge_order]], axis=1),
        node_attributes=_picked(original.node_attributes, wanted, node_order),
        edge_attributes=_picked(original.edge_attributes, wanted, rows[edge_order]) if method == "relabel" else {},
    )
    truth = {name: original.ids[row] for name, row in zip(ids, node_order.tolist(), strict=True)}
    return Release(published, truth, _left_out(original, wanted, len(rows)), original.source)


def _simple_rows(graph: Graph) -> NDArray[np.intp]:
    """One row of `graph.edges` for each linked pair. Loops and repeats would single people out."""
    proper = np.flatnonzero(graph.edges[:, 0] != graph.edges[:, 1])
    return proper[np.unique(encode(graph.edges[proper]), return_index=True)[1]]


def _fresh_ids(old: Sequence[Hashable]) -> list[Hashable]:
    """Ids that the original does not use, so that an audit that lacks the truth stops instead of passing."""
    used, prefix = set(old), "n"
    while True:
        ids: list[Hashable] = [f"{prefix}{number}" for number in range(len(old))]
        if used.isdisjoint(ids):
            return ids
        prefix += "n"


def _check_attributes(wanted: Collection[str], graph: Graph, method: str, pairs: int) -> None:
    present = ", ".join(map(repr, _attribute_names(graph))) or "none"
    if not isinstance(wanted, Collection):
        raise LeakageError(f"attributes takes a list of the names to publish. This graph has: {present}.")
    for name in wanted:
        if name not in _attribute_names(graph):
            raise LeakageError(f"the graph has no attribute {name!r}. It has: {present}.")
        if name in graph.edge_attributes and method != "relabel":
            raise LeakageError(
                f"the edge attribute {name!r} would tell the true edges from those that {method} adds. "
                'Leave it out, or use "relabel".'
            )
        if name in graph.edge_attributes and pairs < np.sum(graph.edges[:, 0] != graph.edges[:, 1]):
            raise LeakageError(
                f"some pairs of nodes have several edges, and so several values of {name!r}. "
                "Merge those edges first, or leave the attribute out."
            )


def _attribute_names(graph: Graph) -> list[str]:
    return list({**graph.node_attributes, **graph.edge_attributes})


def _picked(
    attributes: Mapping[str, Sequence[object]], wanted: Collection[str], rows: NDArray[np.intp]
) -> dict[str, list[object]]:
    return {name: [values[row] for row in rows.tolist()] for name, values in attributes.items() if name in wanted}


def _left_out(graph: Graph, wanted: Collection[str], pairs: int) -> tuple[str, ...]:
    notes = [f"the attribute {name!r} is left out" for name in _attribute_names(graph) if name not in wanted]
    if graph.directed:
        notes.append("the directions of edges are left out")
    if pairs < len(graph.edges):
        notes.append(f"{len(graph.edges) - pairs:,} loops and repeated edges are left out")
    return tuple(notes)
