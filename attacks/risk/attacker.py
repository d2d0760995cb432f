"""What the attacker holds and knows."""

import math
from dataclasses import dataclass
from numbers import Integral, Real
from typing import NamedTuple

import numpy as np
import scipy.sparse as sp

from pytest_leakage.attacks.defences.hay import hay_noise
from pytest_leakage.attacks.defences.pairs import Edges
from pytest_leakage.attacks.graph import Graph, adjacency, edge_list
from pytest_leakage.attacks.inputs import Positions
from pytest_leakage.attacks.picking import PickedColumns
from pytest_leakage.attacks.risk.giveaways.finding import pair_keys
from pytest_leakage.attacks.risk.truth import Pairing
from pytest_leakage.errors import LeakageError


def check_share(name: str, value: object) -> None:
    if isinstance(value, bool) or not isinstance(value, Real) or not 0 <= float(value) <= 1:
        raise LeakageError(f"{name} is a share from 0 to 1, such as 0.05 for 5%, not {value!r}.")


class AttackerGraph(NamedTuple):
    """One draw of the attacker's graph."""

    whole: Graph
    truth: Positions
    """For each published node its node in `whole`, or -1."""
    place: Positions
    """For each original node its node in `whole`, or -1."""

    @property
    def graph(self) -> sp.csr_array:
        return self.whole.adjacency

    def held(self, pairs: Positions) -> Positions:
        """These (published, original) pairs as (published, held) ones, less those that the attacker lacks."""
        held = np.column_stack([pairs[:, 0], self.place[pairs[:, 1]]])
        return held[held[:, 1] >= 0]


@dataclass(frozen=True, kw_only=True)
class Knowledge:
    noise: float = 0.0
    node_sample: float = 1.0
    edge_sample: float = 1.0
    overlap: float = 1.0
    known: float = 0.1
    """A share of the people in both graphs or, as a whole number, how many."""
    known_wrong: float = 0.0
    known_pairs: tuple[tuple[int, int], ...] = ()
    """The very (published, original) nodes that the seeded attacker believes, in place of a draw."""

    def __post_init__(self) -> None:
        if self.known_pairs and self.known_wrong:
            raise LeakageError("known_wrong= is for identities that are drawn. Put the mistakes in the known pairs.")
        for name, value in vars(self).items():
            if name != "known_pairs" and not (name == "known" and self._counts_known):
                check_share(name, value)
            if value == 0 and name in ("node_sample", "edge_sample", "overlap"):
                raise LeakageError(f"{name}=0 leaves the attacker nothing to match. Give a share above 0.")
        if self.known == 0:
            raise LeakageError('known must be above 0. For an attacker who knows nobody, pass attacker="blind".')

    @property
    def _counts_known(self) -> bool:
        return isinstance(self.known, Integral) and not isinstance(self.known, bool) and self.known > 0

    @property
    def is_exact(self) -> bool:
        """Whether the attacker holds the original as it is, so that nothing need be drawn."""
        return self.noise == 0 and self.node_sample == self.edge_sample == self.overlap == 1

    def describe_graph(self, source: str) -> str:
        changes = {
            f"cut down to {self.node_sample * 100:g}% of its nodes": self.node_sample < 1,
            f"cut down to {self.edge_sample * 100:g}% of its edges": self.edge_sample < 1,
            f"with strangers in place of {(1 - self.overlap) * 100:g}% of its people": self.overlap < 1,
            f"with {self.noise * 100:g}% of its edges replaced at random": self.noise > 0,
        }
        made = ", ".join(change for change, applies in changes.items() if applies)
        return f"The attacker holds {source}, {made or 'exactly'}."

    def describe_known(self) -> str:
        if self.known_pairs:
            return f"knows {len(self.known_pairs):,} given identities"
        amount = f"{self.known:,}" if self._counts_known else f"{self.known * 100:g}%"
        wrong = f", {self.known_wrong * 100:g}% of them wrongly" if self.known_wrong else ""
        return f"knows {amount} of the identities{wrong}"

    def draw_graph(self, pairing: Pairing, rng: np.random.Generator) -> AttackerGraph:
        if self.is_exact:
            return AttackerGraph(pairing.original, pairing.truth, np.arange(len(pairing.original.ids)))
        kept = _sample(len(pairing.original.ids), self.node_sample, rng)
        edges = edge_list(pairing.original.adjacency[kept][:, kept])
        edges = edges[_sample(len(edges), self.edge_sample, rng)]
        place = np.full(len(pairing.original.ids), -1)
        place[kept] = np.arange(len(kept))
        if self.overlap < 1:
            # Dealing out their edges afresh turns people into strangers, and leaves the release whole.
            strangers = _sample(len(kept), 1 - self.overlap, rng)
            theirs = np.isin(edges, strangers)
            edges[theirs] = rng.permutation(edges[theirs])
            edges = edge_list(adjacency(edges, len(kept)))
            place[kept[strangers]] = -1
        truth = np.where(pairing.truth >= 0, place[pairing.truth], -1)
        if not len(edges) or np.count_nonzero(truth >= 0) < 2:
            raise LeakageError(
                "the attacker's graph came out with no edges or nobody to find. "
                "Raise node_sample, edge_sample or overlap."
            )
        edges = hay_noise(edges, len(kept), self.noise, rng)
        return AttackerGraph(_with_edges(pairing.original, place, len(kept), edges, rng), truth, place)

    def draw_known(self, holding: AttackerGraph, rng: np.random.Generator) -> Positions:
        """Shape (k, 2): the pairs that the seeded attacker believes."""
        common = np.flatnonzero(holding.truth >= 0)
        count = int(self.known) if self._counts_known else math.ceil(round(self.known * len(common), 9))
        given = holding.held(np.array(self.known_pairs, np.int64).reshape(-1, 2))
        if self.known_pairs:
            count = int(np.count_nonzero(holding.truth[given[:, 0]] >= 0))
        if count >= len(common):
            raise LeakageError(
                f"an attacker who {self.describe_known()} has nobody left to find among the {len(common):,} "
                "in both graphs. Lower known=, and make sure that the truth is complete."
            )
        if self.known_pairs:
            return given
        nodes = rng.choice(common, count, replace=False)
        partners = holding.truth[nodes]
        if wrong := round(self.known_wrong * count):
            # Each is mistaken for the next in a random ring of themselves and as many other nodes.
            others = rng.permutation(np.setdiff1d(np.arange(holding.graph.shape[0]), partners))[:wrong]
            ring = np.concatenate([partners[:wrong], others])
            partners[:wrong] = np.roll(ring, -len(others))[:wrong]
        return np.column_stack([nodes, partners])


def _with_edges(original: Graph, place: Positions, nodes: int, edges: Edges, rng: np.random.Generator) -> Graph:
    """A graph of these edges, with the original's rows for those that are real. Made-up parts have no values."""
    ends = place[original.edges]
    theirs, ours = pair_keys(ends, nodes), pair_keys(edges, nodes)
    rows = np.flatnonzero(np.isin(theirs, ours) | ((ends[:, 0] == ends[:, 1]) & (ends[:, 0] >= 0)))
    made_up = edges[~np.isin(ours, theirs)]
    made_up = rng.spawn(1)[0].permuted(made_up, axis=1)
    people = np.full(nodes, -1)
    people[place[place >= 0]] = np.flatnonzero(place >= 0)
    return Graph(
        range(nodes),
        np.vstack([ends[rows], made_up]).astype(np.int32),
        original.directed,
        PickedColumns(original.node_attributes, people),
        PickedColumns(original.edge_attributes, np.append(rows, np.full(len(made_up), -1))),
        sides=None if original.sides is None else original.sides[people],
    )


def _sample(size: int, share: float, rng: np.random.Generator) -> Positions:
    return np.sort(rng.choice(size, round(share * size), replace=False))
