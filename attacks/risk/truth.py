"""Which original node each published node is, and whether that can be believed.

Scored against a wrong truth, a perfect attack gets almost nothing right. So a wrong truth is a wrong pass.

With no truth, equal ids are the same person. If they are whole numbers that line up no more edges than chance, the
release was probably renumbered, which is an error. The exception is a control: two graphs that look uniformly random,
number their nodes alike from 0 or 1, have no attributes and cannot be aligned are scored as unrelated. A noisy
release of a random graph looks the same, so they pass only on the user's word.
"""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from pytest_leakage.attacks.graph import Graph, edge_list
from pytest_leakage.attacks.inputs import (
    IdIndex,
    Positions,
    checked_pairs,
    has_direction,
    locate_pairs,
    sides_of,
)
from pytest_leakage.attacks.matching.registry import resolve_attack
from pytest_leakage.attacks.matching.shuffled import NO_PAIRS, match_shuffled
from pytest_leakage.attacks.reading import TruthSource, load_truth
from pytest_leakage.errors import LeakageError

CHANCE_MARGIN = 5
"""Standard deviations by which shared edges must exceed chance to show that two graphs are lined up."""

RIVAL_GAIN = 0.5
"""A matching refutes the truth if it lines up this share of the edges more than the truth does."""
RIVAL_MIN_EDGES = 20
RIVAL_CYCLES = 0.35
"""Any two graphs share most of a spanning tree, so the matching must also line up this share of the rest."""
RIVAL_CERTAIN = 0.9
"""Or else this share of all edges, as a tree has no rest."""

GIVE_TRUTH = "Pass truth= or --leakage-truth, with each published id and its original id."


@dataclass(frozen=True, eq=False, repr=False)
class Pairing:
    published: Graph
    original: Graph
    truth: Positions
    """For each published node its original node, or -1."""
    coincidence: bool = False
    """Whether these are unrelated graphs, whose ids are equal only because both count their nodes."""

    @cached_property
    def common(self) -> Positions:
        """The published nodes that are in the original."""
        return np.flatnonzero(self.truth >= 0)

    @property
    def unlisted(self) -> int:
        """How many more people the graphs would share at most, if the truth left some out."""
        return min(len(self.published.ids), len(self.original.ids)) - len(self.common)

    @cached_property
    def _edges(self) -> NDArray[np.int32]:
        edges = edge_list(self.published.adjacency)
        return edges[(self.truth[edges] >= 0).all(axis=1)]

    @cached_property
    def _original_edges(self) -> int:
        people = self.truth[self.common]
        return int(self.original.adjacency[people][:, people].nnz) // 2

    @property
    def most_shared(self) -> int:
        """The most edges among the common people that the graphs could share."""
        return min(len(self._edges), self._original_edges)

    @property
    def chance_shared(self) -> float:
        """More shared edges than this are no accident."""
        people = len(self.common)
        mean = len(self._edges) * self._original_edges / max(people * (people - 1) / 2, 1)
        return float(mean + CHANCE_MARGIN * (mean**0.5 + 1))

    @property
    def edges_kept(self) -> float:
        """The share of the original's edges among the common people that the release has too."""
        return self.shared(self.truth) / max(self._original_edges, 1)

    def shared(self, partner: Positions) -> int:
        """How many published edges among the common people `partner` maps to edges of the original."""
        return len(self.shared_edges(partner))

    def shared_edges(self, partner: Positions) -> NDArray[np.int32]:
        edges = self._edges[(partner[self._edges] >= 0).all(axis=1)]
        left, right = partner[edges].T
        return edges[np.flatnonzero(self.original.adjacency[left, right])] if len(edges) else edges


def pair_with_itself(graph: Graph) -> Pairing:
    """The attacker holds the release. Which end of an edge comes first is kept only where it may mean something."""
    held = graph
    if not has_direction(graph):
        held = replace(graph, edges=np.random.default_rng(0).permuted(graph.edges, axis=1))
    return Pairing(graph, held, np.arange(len(graph.ids)))


def equal_ids(published: Graph, original: Graph) -> Positions:
    """For each published node the original node with the same id, or -1."""
    index = IdIndex(original)
    places = index.find(published.ids, sides_of(published))
    if published.plain_ids is not published.ids:
        plain = index.find(published.plain_ids, published.sides)
        sides = index.sides(plain)
        places = np.where((places < 0) & (sides == published.sides), plain, places)
    return places


def pair_by_truth(published: Graph, original: Graph, truth: TruthSource) -> Pairing:
    pairs, left, right = load_truth(truth), IdIndex(published), IdIndex(original)
    pairing = _paired(published, original, checked_pairs(pairs, left, right, "the truth", "original"))
    # When both graphs use the same ids, swapped columns name no unknown node.
    if ((swapped := locate_pairs(pairs, right, left)) >= 0).all():
        other = _paired(published, original, swapped[:, ::-1])
        if other.shared(other.truth) > max(other.chance_shared, 2 * pairing.shared(pairing.truth)):
            raise LeakageError(
                "the truth seems to have its columns swapped: the graphs line up only the other way round. "
                "Put the published id first, and the original id second."
            )
    return pairing


def pair_by_ids(published: Graph, original: Graph) -> Pairing:
    """Take equal ids for the same person, unless they are numbers that seem equal by accident."""
    pairing = Pairing(published, original, equal_ids(published, original))
    if not len(pairing.common):
        raise LeakageError(f"the published and original graphs share no ids. {GIVE_TRUTH}")
    numbers = all(str(published.ids[place]).isdecimal() for place in pairing.common.tolist())
    shared = pairing.shared(pairing.truth)
    if not numbers or not shared <= pairing.chance_shared < pairing.most_shared:
        return pairing
    if len(published.ids) == len(original.ids) == len(pairing.common) and all(
        map(_is_random_graph, (published, original))
    ):
        return Pairing(published, original, pairing.truth, coincidence=True)
    raise LeakageError(
        f"equal ids do not line the graphs up: they share {shared:,} of {pairing.most_shared:,} edges, "
        f"no more than by chance. The release seems to have been renumbered. {GIVE_TRUTH}"
    )


def _paired(published: Graph, original: Graph, pairs: Positions) -> Pairing:
    truth = np.full(len(published.ids), -1, np.int64)
    truth[pairs[:, 0]] = pairs[:, 1]
    return Pairing(published, original, truth)


def _is_random_graph(graph: Graph) -> bool:
    """Whether this looks like a control from a generator: counted nodes, no attributes, Poisson degrees."""
    degrees = np.diff(graph.adjacency.indptr)
    # An edge list lacks the few nodes that have no edges.
    counted = max(int(str(node)) for node in graph.ids) <= 1.05 * len(degrees)
    bare = not graph.node_attributes and not graph.edge_attributes
    return bool(counted and bare and 0.7 < degrees.var() / degrees.mean() < 1.3)


def check_truth_by_edges(pairing: Pairing, rng: np.random.Generator) -> None:
    """Refuse a truth if the default attack lines the graphs up far better without it."""
    by_truth, most = pairing.shared(pairing.truth), pairing.most_shared
    tree = len(pairing.common)
    enough = max(
        by_truth + max(RIVAL_GAIN * most, RIVAL_MIN_EDGES),
        min(tree + RIVAL_CYCLES * (most - tree), RIVAL_CERTAIN * most),
    )
    if enough > most:
        return
    graphs = pairing.published, pairing.original
    by_attack = pairing.shared(match_shuffled(resolve_attack(None), *graphs, NO_PAIRS, rng).partner)
    if by_attack >= enough:
        subject, fix = (
            ("equal ids are not the truth", GIVE_TRUTH)
            if pairing.coincidence
            else ("the truth seems to be wrong", "Make sure that it was written with this very release.")
        )
        raise LeakageError(
            f"{subject}: the graphs share {by_truth:,} of {most:,} edges that way, "
            f"and {by_attack:,} under a matching that the attack found. {fix}"
        )
