"""From an original graph to a release: change the edges, then remove every trace of ids and order."""

from collections.abc import Collection, Hashable, Mapping, Sequence
from numbers import Integral

import numpy as np
from numpy.typing import NDArray

from pytest_leakage.attacks.defences.coarsening import coarsened
from pytest_leakage.attacks.defences.methods import METHODS, checked_strength
from pytest_leakage.attacks.defences.pairs import encode
from pytest_leakage.attacks.defences.release import Release
from pytest_leakage.attacks.defences.rows import carry_rows
from pytest_leakage.attacks.graph import Graph
from pytest_leakage.attacks.inputs import has_direction
from pytest_leakage.attacks.picking import PickedColumns
from pytest_leakage.attacks.reading import GraphSource, load_graph
from pytest_leakage.attacks.seal import sealed_order
from pytest_leakage.attacks.seeding import check_seed
from pytest_leakage.errors import LeakageError

STREAM = 0xA707
"""Keeps these draws apart from those of an audit that is given the same seed."""


def anonymize(
    graph: GraphSource,
    method: str,
    *,
    seed: int | None = None,
    attributes: Collection[str] = (),
    coarsen: Mapping[str, int] | None = None,
    **strength: float,
) -> Release:
    """Make a release of `graph`, under fresh ids and in a random order.

    No method makes a release safe by itself: audit it with `assert_reidentification`. A strength must be given, because
    none is safe for every graph.

    - `"relabel"` changes the ids and the order only.
    - `"hay"` deletes the share `noise` of the edges, then inserts as many among all unlinked pairs.
    - `"switch"` turns a–b and c–d into a–d and c–b until the share `noise` of the edges is gone. Every degree is kept.
        It warns if it falls more than 5% short, as a star or a complete graph allows no switch.
    - `"k-degree"` adds and removes edges until each degree occurs at least `k` times. It hides degrees only, so an
        attacker who looks at neighbours is hardly slowed.
    - `"random-walk"` replaces u–v by u–z, where a walk of `steps` steps, from 2 to 200, starts along u–v and ends in z.
        Degrees are roughly kept.
    - `"edge-dp"` flips every pair with probability 1 / (1 + e^ε), which gives ε-differential privacy for each edge. A
        lower `epsilon` is stronger. The set of nodes is published as it is, and at a high ε people can still be named.
        The output grows with n², so a setting that would flip more than 20 million pairs is refused.

    The ids are `n0`, `n1` and so on, and never occur in the original, so a check that lacks the truth stops with an
    error. Nodes, edges and the two ends of each edge are in random order. Isolated nodes are kept.

    With no edge column, the release is a simple undirected graph. With one, each pair keeps all its rows, and their
    direction if the original is directed, has repeats or has two modes. A pair that the method adds takes over the rows
    of one that it removed. Only `"relabel"` keeps loops, and `"edge-dp"` refuses edge columns, which would void its
    promise.

    Args:
        graph: The original, in any form that `load_graph` takes.
        method: One of the six names above.
        seed: Makes the release repeatable, for tests. Whoever knows or guesses it can undo the release. By default the
            draw is seeded with 128 bits from the operating system, whatever `--leakage-seed` says.
        attributes: The columns to publish as they are. A column that is not named here or in `coarsen` is left out.
        coarsen: Columns to publish with fewer values, each with the most that it may have, as in `{"age": 5}`. Numbers
            and dates fall into bands of equal size, each shown as its median. Of other values the commonest stay, if
            five or more have them, and the rest become `other`.
        **strength: The method's `noise`, `k`, `steps` or `epsilon`.

    Returns:
        The graph to publish, and the truth, which must stay private.

    Examples:
        >>> import networkx as nx
        >>> anonymize(nx.karate_club_graph(), "hay", noise=0.2)
        <Release of 34 nodes and 78 edges>
    """
    value = checked_strength(method, strength)
    check_seed(seed)
    rng = np.random.default_rng(np.random.SeedSequence(seed, spawn_key=[STREAM]))
    original = load_graph(graph)
    wanted = _wanted(attributes, coarsen, original, method)
    with_rows = not wanted.keys().isdisjoint(original.edge_attributes)

    nodes, rows = len(original.ids), _simple_rows(original)
    edges = METHODS[method].perturb(original.edges[rows], nodes, value, rng)
    if with_rows and method == "relabel":
        edges, rows = original.edges, np.arange(len(original.edges))
    elif with_rows:
        edges, rows = carry_rows(original.edges, edges, rng)
    node_order, edge_order = rng.permutation(nodes), rng.permutation(len(edges))
    edges = np.argsort(node_order).astype(np.int32)[edges[edge_order]]
    ids = _fresh_ids(original.ids)
    keeps_direction = with_rows and has_direction(original)
    published = Graph(
        ids,
        edges if keeps_direction else rng.permuted(edges, axis=1),
        directed=with_rows and original.directed,
        node_attributes=_picked(original.node_attributes, wanted, node_order),
        edge_attributes=_picked(original.edge_attributes, wanted, rows[edge_order]) if with_rows else {},
    )
    listed = sealed_order(published, original, node_order)
    truth = {ids[node]: original.ids[row] for node, row in np.column_stack([listed, node_order[listed]]).tolist()}
    return Release(
        published, truth, _left_out(original, wanted, with_rows, method), original.source, original.node_sources
    )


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


def _wanted(
    attributes: Collection[str], coarsen: Mapping[str, int] | None, graph: Graph, method: str
) -> dict[str, int | None]:
    """Each column to publish, with the most values that it may have, or None to leave it as it is."""
    present = ", ".join(map(repr, _attribute_names(graph))) or "none"
    if not isinstance(attributes, Collection):
        raise LeakageError(f"attributes takes a list of the names to publish. This graph has: {present}.")
    coarsen = {} if coarsen is None else coarsen
    if not isinstance(coarsen, Mapping) or not all(
        isinstance(bands, Integral) and bands > 1 for bands in coarsen.values()
    ):
        raise LeakageError('coarsen takes a dict of column and number of values from 2 up, such as {"age": 5}.')
    wanted: dict[str, int | None] = dict.fromkeys([attributes] if isinstance(attributes, str) else attributes)
    wanted.update(coarsen)
    for name in wanted:
        if name not in _attribute_names(graph):
            raise LeakageError(f"the graph has no attribute {name!r}. It has: {present}.")
        if name in graph.edge_attributes and not METHODS[method].takes_edge_columns:
            raise LeakageError(
                f"the edge attribute {name!r} would tell the true edges from those that {method} adds, "
                "and void its promise. Leave it out, or use another method."
            )
    return wanted


def _attribute_names(graph: Graph) -> list[str]:
    return list({**graph.node_attributes, **graph.edge_attributes})


def _picked(
    attributes: Mapping[str, Sequence[object]], wanted: Mapping[str, int | None], rows: NDArray[np.intp]
) -> dict[str, Sequence[object]]:
    columns = {
        name: values if (bands := wanted[name]) is None else coarsened(values, bands)
        for name, values in attributes.items()
        if name in wanted
    }
    return dict(PickedColumns(columns, rows))


def _left_out(graph: Graph, wanted: Collection[str], with_rows: bool, method: str) -> tuple[str, ...]:
    notes = [f"the attribute {name!r} is left out" for name in _attribute_names(graph) if name not in wanted]
    if with_rows:
        return (*notes, f"{graph.loops:,} loops are left out") if graph.loops and method != "relabel" else tuple(notes)
    if graph.directed:
        notes.append("the directions of edges are left out")
    if (extra := len(graph.edges) - graph.adjacency.nnz // 2) > 0:
        notes.append(f"{extra:,} loops and repeated edges are left out")
    return tuple(notes)
