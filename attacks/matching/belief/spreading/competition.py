"""From evidence to beliefs: nodes compete for their candidates, one node at a time."""

import numpy as np

from pytest_leakage.attacks.compiled import Doubles, Floats, Ints, kernel, prefetch, subroutine
from pytest_leakage.attacks.matching.belief.spreading.state import Arcs, BeliefState, NeighbourEvidence

LARGEST_LOG, SMALLEST_LOG = 600.0, -50.0
"""Keep odds within what a double holds."""
FAINTEST_BELIEF = 1e-20
FAINTEST_NEWS = 0.01
AHEAD = 4
"""How many nodes ahead memory is asked for."""
BEFORE, LIKELIHOOD, WEIGHT = range(3)
"""The rows of the working table."""


@kernel
def adopt(
    nodes: Ints,
    offsets: Ints,
    arcs: Arcs,
    new: NeighbourEvidence,
    kept: NeighbourEvidence,
    state: BeliefState,
    work: Doubles,
) -> None:
    """Replace what is kept about these nodes by the new findings. A candidate that stays keeps its belief."""
    slots = new.candidate.shape[1]
    for row in range(len(nodes)):
        node = nodes[row]
        _prefetch_demand(nodes[min(row + AHEAD, len(nodes) - 1)], kept.candidate, state.demand, state.price)
        for slot in range(slots):
            work[BEFORE, slot] = work[WEIGHT, slot] = 0
        for old in range(slots):
            option, stays = kept.candidate[node, old], False
            for slot in range(slots):
                if new.candidate[row, slot] == option:
                    work[BEFORE, slot], work[WEIGHT, slot] = state.belief[node, old], state.claim[node, old]
                    stays = True
            if option >= 0 and not stays:
                _withdraw(state.demand, option, state.claim[node, old])
                state.price[option] = np.log(1 + state.demand[option, 0] + state.demand[option, 1])
        for slot in range(slots):
            kept.candidate[node, slot] = new.candidate[row, slot]
            kept.evidence[node, slot] = new.evidence[row, slot]
            state.belief[node, slot], state.claim[node, slot] = work[BEFORE, slot], work[WEIGHT, slot]
        for edge in range(arcs.start_a[node + 1] - arcs.start_a[node]):
            for slot in range(slots):
                kept.cavity[arcs.start_a[node] + edge, slot] = new.cavity[offsets[row] + edge, slot]
        state.movement[node] = 0


@kernel
def compete(
    nodes: Ints, arcs: Arcs, kept: NeighbourEvidence, state: BeliefState, unmatched: float, work: Doubles
) -> None:
    """Share each node's belief among its candidates, and "none of them", whose log weight is `unmatched`."""
    slots = kept.candidate.shape[1]
    for row in range(len(nodes)):
        node = nodes[row]
        _prefetch_demand(nodes[min(row + AHEAD, len(nodes) - 1)], kept.candidate, state.demand, state.price)
        top = unmatched
        for slot in range(slots):
            top = max(top, kept.evidence[node, slot])
        shift = max(top - LARGEST_LOG, 0.0)
        best = 0
        for slot in range(slots):
            option = kept.candidate[node, slot]
            work[WEIGHT, slot] = 0
            if option >= 0:
                _withdraw(state.demand, option, state.claim[node, slot])
                work[LIKELIHOOD, slot] = np.exp(kept.evidence[node, slot] - shift)
                work[WEIGHT, slot] = work[LIKELIHOOD, slot] / (1 + state.demand[option, 0] + state.demand[option, 1])
            if work[WEIGHT, slot] > work[WEIGHT, best]:
                best = slot
        none = np.exp(max(unmatched - shift, SMALLEST_LOG))
        # Summed apart, since `total - best` would be lost to rounding.
        all_but_best = none
        for slot in range(slots):
            all_but_best += work[WEIGHT, slot] if slot != best else 0.0
        total = all_but_best + work[WEIGHT, best]
        change = abs(state.doubt[node] - none / total)
        state.doubt[node] = none / total
        for slot in range(slots):
            option = kept.candidate[node, slot]
            belief = work[WEIGHT, slot] / total
            change += max(belief - state.belief[node, slot], 0.0)
            state.belief[node, slot] = belief if belief > FAINTEST_BELIEF else 0.0
            if option >= 0:
                claim = work[LIKELIHOOD, slot] / (all_but_best if slot == best else total - work[WEIGHT, slot])
                state.claim[node, slot] = claim
                state.demand[option, 1] += min(claim, state.demand[option, 0])
                state.demand[option, 0] = max(claim, state.demand[option, 0])
                state.price[option] = np.log(1 + state.demand[option, 0] + state.demand[option, 1])
        if change > FAINTEST_NEWS:
            state.movement[node] += change
            for arc in range(arcs.start_a[node], arcs.start_a[node + 1]):
                state.movement[arcs.head_a[arc]] += change


@subroutine
def _prefetch_demand(node: int, candidate: Ints, demand: Doubles, price: Floats) -> None:
    for slot in range(candidate.shape[1]):
        prefetch(demand, candidate[node, slot])
        prefetch(price, candidate[node, slot])


@subroutine
def _withdraw(demand: Doubles, option: int, claim: float) -> None:
    if demand[option, 0] == claim:
        demand[option, 0] = 0
    else:
        demand[option, 1] = max(demand[option, 1] - claim, 0.0)
