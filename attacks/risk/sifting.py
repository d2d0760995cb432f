"""Made-up rows that can be told from the real ones, and so protect nobody.

They may follow the real rows of the file or of each node, lack a value, or lead to dummies whose ids were handed out
last. A small decision tree learns such a rule from half of the rows, and must prove it on the other half. It is too
small to hold anyone's identity.
"""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.stats import rankdata

from pytest_leakage.attacks.columns import ColumnReadings, Keys, read_column
from pytest_leakage.attacks.graph import Graph
from pytest_leakage.attacks.inputs import Positions
from pytest_leakage.attacks.picking import PickedColumns
from pytest_leakage.attacks.risk.fingerprints import group_sizes
from pytest_leakage.attacks.risk.giveaways.finding import original_rows, pair_keys
from pytest_leakage.attacks.risk.giveaways.order import id_ranks
from pytest_leakage.attacks.risk.truth import CHANCE_MARGIN, Pairing

FEWEST_ROWS, MOST_EXAMPLES = 40, 20_000
LEAVES, LEAST_GAIN = 6, 0.03
"""A split must lower the Gini impurity, which starts at 0.5, by this much."""
LEAST_GAP = 0.4
"""The share of the real rows that the rule keeps must exceed that of the made-up ones by this much."""
PERIODS = range(2, 17)
"""A loop may have written one real row in every so many."""

Clue = tuple[str, Callable[[Positions], Keys]]
"""What anyone can see of a row: its name, and its numbers for given rows."""


class Sifted(NamedTuple):
    graph: Graph
    """The same nodes, with the rows that look real."""
    clue: str
    """What most gives the others away."""


def sift(pairing: Pairing) -> Sifted | None:
    """The release less the rows that look made up, or None if nothing tells them apart."""
    graph, real = pairing.published, original_rows(pairing) >= 0
    rows = np.random.default_rng(0).permutation(len(real))[: 2 * MOST_EXAMPLES]
    if min(real[rows].sum(), (~real[rows]).sum()) < FEWEST_ROWS:
        return None
    from sklearn.tree import DecisionTreeClassifier  # It is slow to import.

    clues = list(_clues(graph))

    def table(rows: Positions) -> Keys:
        return np.column_stack([numbers(rows) for _, numbers in clues])

    learned, tested = np.array_split(rows, 2)
    tree = DecisionTreeClassifier(
        max_leaf_nodes=LEAVES, min_impurity_decrease=LEAST_GAIN, class_weight="balanced", random_state=0
    ).fit(table(learned), real[learned])
    looks_real = tree.predict(table(tested))
    hits, slips = looks_real[real[tested]], looks_real[~real[tested]]
    error = (looks_real.var() * (1 / len(hits) + 1 / len(slips))) ** 0.5
    if hits.mean() - slips.mean() < max(LEAST_GAP, CHANCE_MARGIN * error):
        return None
    batches = np.array_split(np.arange(len(real)), 1 + len(real) // MOST_EXAMPLES)
    kept = np.flatnonzero(np.concatenate([tree.predict(table(batch)) for batch in batches]))
    return Sifted(
        replace(graph, edges=graph.edges[kept], edge_attributes=PickedColumns(graph.edge_attributes, kept)),
        clues[tree.feature_importances_.argmax()][0],
    )


def _clues(graph: Graph) -> Iterator[Clue]:
    def of_ends(name: str, keys: Keys) -> Iterator[Clue]:
        yield name, lambda rows: keys[graph.edges[rows]].min(axis=1)
        yield name, lambda rows: keys[graph.edges[rows]].max(axis=1)

    ids = id_ranks(graph)[0]
    yield "their place in the file", lambda rows: rows.astype(float)
    for period in PERIODS:
        yield "their place in the file", partial(_place_in_period, period)
    for ends in graph.edges.T:
        yield "their place among a node's rows", _place_at_node(ends).take
    yield "the order of their ends", (ids[graph.edges[:, 0]] < ids[graph.edges[:, 1]]).astype(float).take
    yield "how often they repeat", group_sizes(pair_keys(graph.edges, len(ids)).view(np.uint64)).astype(float).take
    yield from of_ends("the ids of their ends", ids.astype(float))
    yield from of_ends("the order of the nodes", np.arange(len(ids), dtype=float))
    for name, values in graph.edge_attributes.items():
        for keys in _readings(read_column(values)):
            yield repr(name), keys.take
    for name, values in graph.node_attributes.items():
        for keys in _readings(read_column(values)):
            yield from of_ends(repr(name), keys)


def _place_in_period(period: int, rows: Positions) -> Keys:
    return (rows % period).astype(float)


def _place_at_node(ends: NDArray[np.integer]) -> Keys:
    """Each row's place among those of its node, from 0 to 1. Their number would tell the degree even after a shuffle.

    networkx lists each node's edges in the order in which they were added, whatever the order of the nodes.
    """
    counts = np.bincount(ends)
    before = rankdata(ends, "ordinal") - 1 - (counts.cumsum() - counts)[ends]
    return np.asarray((before + 0.5) / counts[ends])


def _readings(column: ColumnReadings) -> Iterator[Keys]:
    """The value's rank, with the missing ones first, and how common it is: made-up values are seldom as round."""
    yield np.nan_to_num(rankdata((*column.numbers, column.codes)[0], nan_policy="omit"))
    _, places, counts = np.unique(column.codes, return_inverse=True, return_counts=True)
    yield counts[places].astype(float)
