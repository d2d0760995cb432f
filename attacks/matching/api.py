"""Matching two graphs, in the user's own ids."""

from collections.abc import Hashable, Mapping
from dataclasses import dataclass

import numpy as np

from pytest_leakage.attacks.inputs import IdIndex, checked_pairs, load
from pytest_leakage.attacks.matching.base import Attack
from pytest_leakage.attacks.matching.registry import resolve_attack
from pytest_leakage.attacks.matching.shuffled import NO_PAIRS, match_shuffled
from pytest_leakage.attacks.reading import GraphSource, TruthSource, load_truth
from pytest_leakage.attacks.seeding import check_seed, generator


@dataclass(frozen=True, repr=False)
class GraphMatch:
    """What `match_graphs` returns.

    Attributes:
        pairs: the auxiliary node of each published node, one to one. Nodes that were not matched are left out.
        confidence: for each key of `pairs`, a number from 0 to 1. It ranks the matches, and is no probability.
    """

    pairs: dict[Hashable, Hashable]
    confidence: dict[Hashable, float]

    def __repr__(self) -> str:
        # pytest prints this in tracebacks, so it must not name anyone.
        return f"<GraphMatch of {len(self.pairs):,} pairs>"


def match_graphs(
    published: GraphSource,
    auxiliary: GraphSource,
    *,
    attack: str | Attack | None = None,
    known: TruthSource | None = None,
    seed: int | None = None,
) -> GraphMatch:
    """Guess which node of `auxiliary` each node of `published` is, from their edges alone.

    The graphs may differ in size and overlap only in part. Ids, order, direction, weights and attributes play no part,
    because how to weigh them is learned from a truth. Unrelated graphs are matched too, wrongly. To score a match, and
    to attack all that a release holds, use `measure_reidentification`.

    Args:
        published: the graph whose nodes are to be named, in any form that `load_graph` takes.
        auxiliary: the graph that has the names.
        attack: the matching method: a name, or a function from a `Problem` to a `Matching`.
        known: a dict or two-column file of (published, auxiliary) pairs to start from.
        seed: makes the match repeatable.

    Returns:
        The guessed `pairs`, and the `confidence` of each.

    >>> import networkx as nx
    >>> families = nx.florentine_families_graph()
    >>> match_graphs(nx.relabel_nodes(families, str.upper), families, seed=0).pairs["MEDICI"]
    'Medici'
    """
    check_seed(seed)
    method = resolve_attack(attack)
    left, right = load(published, "published"), load(auxiliary, "auxiliary")
    seeds = NO_PAIRS
    if known is not None and not (isinstance(known, Mapping) and not known):
        seeds = checked_pairs(load_truth(known), IdIndex(left), IdIndex(right), "known", "auxiliary")
    partner, confidence = match_shuffled(method, left, right, seeds, generator(seed))
    matched = np.flatnonzero(partner >= 0)
    nodes = [left.ids[place] for place in matched.tolist()]
    return GraphMatch(
        {node: right.ids[place] for node, place in zip(nodes, partner[matched].tolist(), strict=True)},
        dict(zip(nodes, confidence[matched].tolist(), strict=True)),
    )
