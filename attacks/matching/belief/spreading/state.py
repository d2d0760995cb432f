"""The arrays that belief propagation works on. Tables have a column for each of a node's candidates."""

from typing import NamedTuple

import numpy as np

from pytest_leakage.attacks.compiled import Doubles, Floats, Ints
from pytest_leakage.attacks.matching.belief.network import Network
from pytest_leakage.attacks.matching.belief.starts.seeds import Seeds

CANDIDATES = 8
SUREST_SEED = 0.99


class Arcs(NamedTuple):
    start_a: Ints
    head_a: Ints
    reverse_a: Ints
    start_b: Ints
    head_b: Ints


class NeighbourEvidence(NamedTuple):
    """What their neighbours say about some nodes of `a`."""

    candidate: Ints
    """Nodes of `b`, or -1."""
    evidence: Floats
    """The log-likelihood ratio of each."""
    cavity: Floats
    """A row for each arc: the factor that takes that neighbour's part out of the evidence again."""

    @classmethod
    def blank(cls, nodes: int, arcs: int) -> "NeighbourEvidence":
        return cls(
            np.full((nodes, CANDIDATES), -1, np.int32),
            np.zeros((nodes, CANDIDATES), np.float32),
            np.ones((arcs, CANDIDATES), np.float32),
        )


class BeliefState(NamedTuple):
    belief: Floats
    """The chance of each candidate, given the evidence and the claims of other nodes."""
    doubt: Floats
    """For each node of `a`, the chance that none of its candidates is right."""
    claim: Doubles
    """The odds on each candidate if no other node wanted it."""
    demand: Doubles
    """For each node of `b`, its largest claim and the sum of the rest, which it would round away."""
    price: Floats
    """For each node of `b`, log(1 + all claims)."""
    movement: Floats
    """For each node of `a`, how far the beliefs around it have moved since it was last examined."""
    pin: Ints
    """For each node of `a`, a partner that is backed by evidence from outside, or -1."""
    pin_evidence: Floats


def seeded(a: Network, b: Network, seeds: Seeds, pins: Seeds) -> tuple[NeighbourEvidence, BeliefState]:
    """Seeds are only the first beliefs, and last if their neighbours bear them out. Pins count throughout."""
    findings = NeighbourEvidence.blank(a.size, len(a.head))
    state = BeliefState(
        belief=np.zeros((a.size, CANDIDATES), np.float32),
        doubt=np.ones(a.size, np.float32),
        claim=np.zeros((a.size, CANDIDATES)),
        demand=np.zeros((b.size, 2)),
        price=np.zeros(b.size, np.float32),
        movement=np.zeros(a.size, np.float32),
        pin=np.full(a.size, -1, np.int32),
        pin_evidence=np.zeros(a.size, np.float32),
    )
    state.pin[pins.nodes] = pins.partners
    state.pin_evidence[pins.nodes] = np.log(b.size * _odds(pins))
    odds = _odds(seeds)
    findings.candidate[seeds.nodes, 0] = seeds.partners
    state.belief[seeds.nodes, 0] = odds / (1 + odds)
    state.doubt[seeds.nodes] = 1 / (1 + odds)
    state.claim[seeds.nodes, 0] = state.demand[seeds.partners, 0] = odds
    state.price[seeds.partners] = np.log1p(odds)
    return findings, state


def _odds(seeds: Seeds) -> Floats:
    belief = np.minimum(seeds.belief, SUREST_SEED)
    return np.asarray(belief / (1 - belief))
