"""Edges whose two ends stand in an order of the original's, as they do after `u < v`, however the rows were shuffled.

Each edge then says which of two people comes first, and enough of them give the whole order away.
"""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from pytest_leakage.attacks.inputs import Positions
from pytest_leakage.attacks.risk.giveaways.finding import Named
from pytest_leakage.attacks.risk.giveaways.in_step import MIN_SAME_PLACE

IN_ORDER = 0.99
"""The share of the edges that must follow one order, of those whose ends it tells apart."""
ROUNDS = 30


def placed_by_ends(edges: NDArray[np.integer], orders: Sequence[Positions]) -> Named:
    """Who is put in the very place that one of these orders gives them. A negative place stands for none."""
    named = np.zeros(len(orders[0]))
    for order in orders:
        first, second = order[edges].T
        known = edges[(first >= 0) & (second >= 0) & (first != second)]
        for left, right in (known.T, known.T[::-1]):
            if np.count_nonzero(order[left] < order[right]) > IN_ORDER * len(known):
                nodes, rng = np.flatnonzero(order >= 0), np.random.default_rng(0)
                # Ties must not fall back on the order of the published nodes, which is a giveaway of its own.
                guessed, actual = (
                    nodes[np.lexsort((rng.random(len(nodes)), keys[nodes]))]
                    for keys in (_places(left, right, len(order)), order)
                )
                if np.count_nonzero(same := guessed == actual) >= MIN_SAME_PLACE:
                    named[actual[same]] = 1
    return named


def _places(before: NDArray[np.integer], after: NDArray[np.integer], nodes: int) -> Named:
    """From 0 to 1: at first by the share of a node's neighbours that come before it, then between the nearest two."""
    earlier, later = np.bincount(after, minlength=nodes), np.bincount(before, minlength=nodes)
    places = (earlier + 1) / (earlier + later + 2)
    for _ in range(ROUNDS):
        low, high = np.zeros(nodes), np.ones(nodes)
        np.maximum.at(low, after, places[before])
        np.minimum.at(high, before, places[after])
        places = (2 * places + low + high) / 4
    return np.asarray(places)
