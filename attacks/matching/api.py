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
        pairs: The auxiliary node of each published node, one to one. Nodes that were not matched are left out.
        confidence: For each key of `pairs`, an estimate from 0 to 1 of its chance of being right. It is no bound.

    Examples:
        >>> import networkx as nx
        >>> match = match_graphs(nx.path_graph("abc"), nx.path_graph("xyz"), seed=0)
        >>> match.pairs["b"], match.confidence["b"], match.confidence["a"]
        ('y', 1.0, 0.5)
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

    The graphs may differ in size and overlap only in part. Every node of the smaller one gets a partner, even if the
    graphs are unrelated, so read the confidence to tell a match from a guess. Ids, order, direction, weights and
    attributes play no part, because how to weigh them is learned from a truth. To score a match, and to attack all that
    a release holds, use `measure_reidentification`.

    A call uses up to four threads, and no more than `OMP_NUM_THREADS`, `NUMBA_NUM_THREADS` or the cores that it may run
    on. The first call compiles the inner loops, which takes a few seconds, and keeps them on disk. `NUMBA_CACHE_DIR`
    chooses where.

    Args:
        published: The graph whose nodes are to be named, in any form that `load_graph` takes.
        auxiliary: The graph that has the names.
        attack: The matching method, as in `measure_reidentification`.
        known: A dict or two-column file of (published, auxiliary) pairs to start from.
        seed: Gives the same match with any number of threads.

    Returns:
        The guessed `pairs`, and the `confidence` of each.

    Examples:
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
