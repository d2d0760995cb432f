"""What a search for giveaways returns."""

from collections.abc import Iterable
from functools import reduce
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from pytest_leakage.attacks.inputs import Positions
from pytest_leakage.attacks.picking import search_in_order
from pytest_leakage.attacks.risk.truth import Pairing

Named = NDArray[np.float64]
"""For each item, its chance of being named."""


class FoundGiveaway(NamedTuple):
    name: str
    description: str
    fix: str
    named: Named
    """For each published node."""


def by_any(ways: Iterable[Named]) -> Named:
    """Each item's chance under the way that suits it best."""
    return reduce(np.maximum, ways)


def original_rows(pairing: Pairing) -> Positions:
    """For each published edge, the first row of the original that joins the same two people, or -1."""
    nodes = len(pairing.original.ids)
    keys, rows = np.unique(pair_keys(pairing.original.edges, nodes), return_index=True)
    wanted = pair_keys(pairing.truth[pairing.published.edges], nodes)
    at = search_in_order(keys, wanted).clip(max=len(keys) - 1)
    return np.where(keys[at] == wanted, rows[at], -1)


def pair_keys(edges: NDArray[np.integer], nodes: int) -> NDArray[np.int64]:
    """Numbers that sort edges by their lower end, then their higher. Negative where an end is -1."""
    left, right = edges.T
    keys: NDArray[np.int64] = np.minimum(left, right).astype(np.int64) * nodes + np.maximum(left, right)
    return keys


def at_ends(pairing: Pairing, edges_named: Named) -> Named:
    """To name an edge is to name the people at its ends."""
    named = np.zeros(len(pairing.truth))
    rows = np.flatnonzero(edges_named)
    for ends in pairing.published.edges[rows].T:
        np.maximum.at(named, ends, edges_named[rows])
    return named
