"""Nodes that the truth leaves out and that anyone can pair, such as films under their own ids or titles."""

from collections.abc import Iterator

import numpy as np

from pytest_leakage.attacks.graph import Graph
from pytest_leakage.attacks.hashing import Hashes
from pytest_leakage.attacks.inputs import Positions
from pytest_leakage.attacks.risk.giveaways.columns import text_column
from pytest_leakage.attacks.risk.giveaways.disguises import spellings
from pytest_leakage.attacks.risk.truth import CHANCE_MARGIN, Pairing, equal_ids

Keys = tuple[Hashes, Positions]
"""Distinct values in rising order, and the one node that has each."""


def public_partners(pairing: Pairing) -> Positions:
    """For each published node that the truth leaves out, the original node that it can be looked up as, or -1."""
    partner = np.full(len(pairing.truth), -1)
    for found in _lookups(pairing):
        taken = np.isin(found, pairing.truth) | np.isin(found, partner)
        found = np.where((pairing.truth < 0) & (partner < 0) & ~taken, found, -1)
        if _lines_up(pairing, found):
            partner = np.maximum(partner, found)
        if np.count_nonzero(partner >= 0) == pairing.unlisted:
            break
    return partner


def _lookups(pairing: Pairing) -> Iterator[Positions]:
    """By equal ids, and then by each id or value that only one of the nodes left out has in each graph."""
    yield equal_ids(pairing.published, pairing.original)
    theirs = list(_keys(pairing.original, np.setdiff1d(np.arange(len(pairing.original.ids)), pairing.truth)))
    for values, nodes in _keys(pairing.published, np.flatnonzero(pairing.truth < 0)):
        for other_values, others in theirs:
            _, left, right = np.intersect1d(values, other_values, assume_unique=True, return_indices=True)
            if len(left):
                found = np.full(len(pairing.truth), -1)
                found[nodes[left]] = others[right]
                yield found


def _keys(graph: Graph, nodes: Positions) -> Iterator[Keys]:
    for values in (graph.plain_ids, *graph.node_attributes.values()):
        for spelt in spellings([values[node] for node in nodes.tolist()]):
            codes, first, counts = np.unique(text_column(spelt).codes, return_index=True, return_counts=True)
            alone = (counts == 1) & (codes != 0)
            yield codes[alone], nodes[first[alone]]


def _lines_up(pairing: Pairing, partner: Positions) -> bool:
    """Whether these pairs keep more edges than a shuffle of them does. Numbers can be equal by accident."""
    nodes = np.flatnonzero(partner >= 0)
    if not len(nodes):
        return False
    paired, shuffled = pairing.truth.copy(), pairing.truth.copy()
    paired[nodes], shuffled[nodes] = partner[nodes], np.random.default_rng(0).permutation(partner[nodes])
    whole = Pairing(pairing.published, pairing.original, paired)
    anyway = whole.shared(pairing.truth)
    by_chance = whole.shared(shuffled) - anyway
    return bool(whole.shared(paired) - anyway > by_chance + CHANCE_MARGIN * (by_chance**0.5 + 1))
