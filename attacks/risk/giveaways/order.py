"""Ids, nodes or edges that come in an order which the original also has."""

from collections.abc import Iterator, Sequence

import numpy as np

from pytest_leakage.attacks.agreement import rank_agreement
from pytest_leakage.attacks.columns import Keys, read_column
from pytest_leakage.attacks.graph import Graph
from pytest_leakage.attacks.inputs import Positions
from pytest_leakage.attacks.risk.giveaways.columns import as_numbers
from pytest_leakage.attacks.risk.giveaways.ends import placed_by_ends
from pytest_leakage.attacks.risk.giveaways.finding import FoundGiveaway, Named, at_ends, by_any, pair_keys
from pytest_leakage.attacks.risk.giveaways.in_step import in_step
from pytest_leakage.attacks.risk.truth import Pairing

MOST = 0.5
"""The share that must follow the order of a column. Sorting by a coarse form of it puts fewer in order."""
CLOSE = 0.8
"""A rank correlation with the degree that listing the nodes as they first appear in shuffled rows does not reach."""


def order_findings(pairing: Pairing, rows: Positions) -> Iterator[FoundGiveaway]:
    """`rows` holds each published edge's row in the original."""
    published, original = pairing.published, pairing.original

    def carried_over(order: Positions) -> Positions:
        return np.where(pairing.truth >= 0, order[pairing.truth], -1)

    node_orders = _distinct([carried_over(order) for order in (*id_ranks(original), np.arange(len(original.ids)))])
    known_orders = [*node_orders, carried_over(_first_as_source(original))]
    edge_values = [keys for values in original.edge_attributes.values() for keys in read_column(values).numbers]
    column_orders = [carried_over(_ranks(keys)) for keys in _node_values(original, edge_values)]

    degrees = [carried_over(counts) for counts in _distinct(_degrees(original))]

    def following(*orders: Positions) -> Named:
        return by_any(
            in_step(order, other, least)
            for order in orders
            for others, least in (
                (known_orders, 0.0),
                (column_orders, MOST),
                (_by_degree(order, degrees, node_orders), MOST),
            )
            for other in others
        )

    yield FoundGiveaway(
        "id rank",
        "sorting the published ids puts people in the original's order, or that of its degrees or one of its columns",
        "Hand out the ids in a random order.",
        following(*_distinct(id_ranks(published))),
    )
    yield FoundGiveaway(
        "node order",
        "the nodes are listed in the original's order, or that of one of its columns",
        "Shuffle the nodes and the edges before writing them.",
        following(np.arange(len(published.ids))),
    )
    listed, nodes = np.arange(len(published.edges)), len(original.ids)
    edges_named = in_step(listed, rows)
    # Edges that were sorted before the ids were replaced, by either end, are in order even if they are new.
    for order in node_orders:
        for ranks in (order, np.where(order >= 0, nodes - 1 - order, -1)):
            edges_named = np.maximum(edges_named, in_step(listed, pair_keys(ranks[published.edges], nodes)))
    for ranks in _pair_ranks(original, edge_values):
        edges_named = np.maximum(edges_named, in_step(listed, np.where(rows >= 0, ranks[rows], -1), MOST))
    yield FoundGiveaway(
        "edge order",
        "the edges or their two ends are listed in the original's order, or that of one of its columns",
        "Shuffle the edges, and the two ends of each, before writing them.",
        by_any(
            [
                at_ends(pairing, edges_named),
                following(_first_as_source(published)),
                placed_by_ends(published.edges, [*node_orders, *column_orders]),
            ]
        ),
    )


def _degrees(graph: Graph) -> list[Positions]:
    """Each node's number of neighbours, of rows, and of rows at each end."""
    rows = [np.bincount(ends, minlength=len(graph.ids)) for ends in graph.edges.T]
    return [np.diff(graph.adjacency.indptr).astype(np.int64), rows[0] + rows[1], *rows]


def _by_degree(order: Positions, degrees: Sequence[Positions], ties: Sequence[Positions]) -> Iterator[Positions]:
    """The orders by degree, as `value_counts` gives, with each way to break ties. Only likely ones are worth a sort."""
    for degree in degrees:
        if abs(rank_agreement(order[degree >= 0], degree[degree >= 0]).correlation) > CLOSE:
            yield degree
            for tie in ties:
                for within in (tie, tie.max() - tie):
                    yield np.where(degree >= 0, degree * (tie.max() + 1) + within, -1)


def _node_values(graph: Graph, edge_values: Sequence[Keys]) -> Iterator[Keys]:
    """What nodes may have been sorted by: each of their columns, and the lowest value of their rows in each column."""
    for values in graph.node_attributes.values():
        column = read_column(values)
        yield from column.numbers
        if as_numbers(values) is None:
            texts = [str(value).casefold() for value in values]
            places = {text: place for place, text in enumerate(sorted(set(texts)))}
            yield np.where(np.isnan(column.codes), np.nan, [places[text] for text in texts])
    for keys in edge_values:
        lowest = np.full((2, len(graph.ids)), np.nan)
        for at_end, ends in zip(lowest, graph.edges.T, strict=True):
            np.fmin.at(at_end, ends, keys)
        yield from (*lowest, np.fmin(*lowest))


def _pair_ranks(graph: Graph, edge_values: Sequence[Keys]) -> Iterator[Positions]:
    """For each column and row, the rank of the lowest value among the rows that join the same two nodes."""
    if edge_values:
        pairs = np.unique(pair_keys(graph.edges, len(graph.ids)), return_inverse=True)[1]
        for keys in edge_values:
            lowest = np.full(pairs.max() + 1, np.nan)
            np.fmin.at(lowest, pairs, keys)
            yield _ranks(lowest)[pairs]


def _ranks(keys: Keys) -> Positions:
    """Equal for equal keys, and -1 for missing ones."""
    return np.where(np.isnan(keys), -1, np.unique(keys, return_inverse=True)[1])


def id_ranks(graph: Graph) -> list[Positions]:
    """Each node's place when ids are sorted by value, with "n9" before "n10", and when sorted as text."""
    texts = list(map(str, graph.ids))
    as_text = np.argsort(sorted(range(len(texts)), key=texts.__getitem__))
    numbers = as_numbers(texts)
    by_value = np.lexsort((as_text, np.array(list(map(len, texts)), np.float64) if numbers is None else numbers))
    return [np.argsort(by_value), as_text]


def _first_as_source(graph: Graph) -> Positions:
    """The row in which each node first stands on the left. Rewiring the right-hand ends keeps this order."""
    rows = np.full(len(graph.ids), len(graph.edges))
    np.minimum.at(rows, graph.edges[:, 0], np.arange(len(graph.edges)))
    return np.where(rows < len(graph.edges), rows, -1)


def _distinct(orders: Sequence[Positions]) -> list[Positions]:
    return list({order.tobytes(): order for order in orders}.values())
