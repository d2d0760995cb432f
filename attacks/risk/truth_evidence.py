"""Whether anything speaks for a truth.

Under the truth of another draw, a release seems to have nothing to do with its original. A release that really keeps
nothing looks just the same, so without a seal or the user's word neither may pass. The evidence is whatever agrees
better under the truth than under a shuffle of it. Each side of a two-mode graph is shuffled by itself, since a truth
that is right about the shops says nothing for what it makes of their customers.

Ids can mean the same in every draw: numbered as they first appear, the hubs get the low ones. The truth of another draw
then pairs hubs with hubs. So the shuffle only shifts the truth by a place or two in the order of the ids.
"""

from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray
from scipy.stats import rankdata

from pytest_leakage.attacks.agreement import CLEAR, Agreement, agreement
from pytest_leakage.attacks.graph import Graph
from pytest_leakage.attacks.inputs import Positions
from pytest_leakage.attacks.risk.assessment import Assessment
from pytest_leakage.attacks.risk.giveaways.order import id_ranks
from pytest_leakage.attacks.risk.groups import SMALLEST_GROUP, paired_sides
from pytest_leakage.attacks.risk.target import AttackedRelease
from pytest_leakage.attacks.risk.truth import CHANCE_MARGIN, Pairing

SHIFTS = (-2, -1, 1, 2)
TOO_MANY_FOR_LUCK = 10
"""Under a wrong truth, each attacker names about one node."""


def is_confirmed(target: AttackedRelease, outcome: Assessment) -> bool:
    """Whether the release bears the truth out, for each kind of node that counts."""
    return all(
        np.nansum(outcome.risks[nodes]) >= TOO_MANY_FOR_LUCK or is_borne_out(target.with_public_pairs, outcome, nodes)
        for nodes in kinds_of(target)
    )


def is_borne_out(pairing: Pairing, outcome: Assessment, nodes: Positions) -> bool:
    """Whether the edges, degrees or values of these nodes fit the truth. They come in the order of their ids."""
    return _edges_agree(pairing, nodes) or any(
        fit.deviations > CLEAR for fit in fits_of_numbers(pairing, outcome, nodes)
    )


def kinds_of(target: AttackedRelease) -> list[Positions]:
    """The nodes of each kind, in the order of their ids."""
    counted, sides = target.groups.counted & (target.pairing.truth >= 0), paired_sides(target.pairing)
    kinds = [] if sides is None else [np.flatnonzero(counted & (sides == side)) for side in (0, 1)]
    kinds = [nodes for nodes in kinds if len(nodes) >= SMALLEST_GROUP] or [np.flatnonzero(counted)]
    ranks = id_ranks(target.pairing.published)[0]
    return [nodes[np.argsort(ranks[nodes])] for nodes in kinds]


def _edges_agree(pairing: Pairing, nodes: Positions) -> bool:
    """Each node's gain over a shuffle is weighed as one piece of evidence, as a hub can meet a hub by luck."""

    def shared_by_node(partners: Positions) -> Positions:
        partner = pairing.truth.copy()
        partner[nodes] = partners
        return np.bincount(pairing.shared_edges(partner).ravel(), minlength=len(partner))[nodes]

    stated = pairing.truth[nodes]
    gains = shared_by_node(stated) - np.mean([shared_by_node(np.roll(stated, shift)) for shift in SHIFTS], axis=0)
    return bool(gains.sum() > CHANCE_MARGIN * np.linalg.norm(gains))


def fits_of_numbers(pairing: Pairing, outcome: Assessment, nodes: Positions) -> Iterator[Agreement]:
    """How well each degree and value of these nodes fits the truth.

    Values on the rows are no evidence, as they can be found through either end.
    """
    for ours, theirs in zip(*map(_neighbours_and_rows, (pairing.published, pairing.original)), strict=True):
        yield _fit_beyond_shifted(ours[nodes], theirs[pairing.truth[nodes]])
    held = outcome.held_out.truth[nodes]
    for link in (link for model in outcome.held_out.models for link in model.node_links):
        yield _fit_beyond_shifted(link.published[nodes[held >= 0]], link.original[held[held >= 0]])


def _neighbours_and_rows(graph: Graph) -> tuple[Positions, Positions]:
    return np.diff(graph.adjacency.indptr), np.bincount(graph.edges.ravel(), minlength=len(graph.ids))


def _fit_beyond_shifted(ours: NDArray[np.number], theirs: NDArray[np.number]) -> Agreement:
    both = ~np.isnan(ours + theirs)
    ranks = rankdata(theirs[both])
    beside = np.mean([np.roll(ranks, shift) for shift in SHIFTS], axis=0)
    return agreement(rankdata(ours[both]), ranks - beside)
