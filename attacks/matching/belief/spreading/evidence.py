"""What a node's neighbours say about who it is. These kernels only read the shared state, so threads can.

A neighbour that believes it is the *place* l in `b` sends a *message*: "you are probably next to l".
"""

from typing import NamedTuple

import numpy as np

from pytest_leakage.attacks.compiled import Floats, Ints, kernel, prefetch, subroutine
from pytest_leakage.attacks.matching.belief.network import Network
from pytest_leakage.attacks.matching.belief.spreading.noise import Weights
from pytest_leakage.attacks.matching.belief.spreading.state import CANDIDATES, Arcs, BeliefState, NeighbourEvidence

FAINTEST_MESSAGE = 0.01
FAINTEST_VOTE = 0.05
"""Places weaker than this nominate nobody, unless there are at most FEW_PLACES."""
FEW_PLACES = 32
WIDEST_VOTE = 256
"""A hub nominates only this many of its neighbours: those whose rank by degree is nearest the node's."""
KEPT_BELIEF = 0.02
"""A candidate believed this much stays on the shortlist."""
CERTAIN_VOTE = 1e4
NO_SCORE = -1e30
LINE = 16
"""The numbers in one line of the processor's cache."""


class ThreadBuffers(NamedTuple):
    """One thread's working space. Each node leaves it as it found it."""

    latest: Ints
    """For each node of `b`, the latest message that names it as a place, or -1."""
    earlier: Ints
    """For each message, the one before it with the same place, or -1."""
    sender: Ints
    """For each message, which of the node's edges it came along."""
    odds: Floats
    places: Ints
    strength: Floats
    """For each node of `b`, the summed weight of its messages."""
    spans: Ints
    """For each place, the first and the end of the arcs along which it votes."""
    votes: Floats
    nominees: Ints
    scores: Floats
    """For each nominee."""
    support: Floats
    """For each of the node's edges, the odds that it is kept if the candidate in hand is right."""
    backers: Ints

    @classmethod
    def blank(cls, a: Network, b: Network) -> "ThreadBuffers":
        messages = (int(a.degree.max()) + 1) * CANDIDATES
        return cls(
            latest=np.full(b.size, -1, np.int32),
            earlier=np.zeros(messages, np.int32),
            sender=np.zeros(messages, np.int32),
            odds=np.zeros(messages, np.float32),
            places=np.zeros(messages, np.int32),
            strength=np.zeros(b.size, np.float32),
            spans=np.zeros((messages, 2), np.int32),
            votes=np.zeros(b.size, np.float32),
            nominees=np.zeros(b.size + 1, np.int32),
            scores=np.zeros(b.size, np.float32),
            support=np.zeros(messages, np.float32),
            backers=np.zeros(messages, np.int32),
        )


@kernel
def examine(
    nodes: Ints,
    offsets: Ints,
    arcs: Arcs,
    weights: Weights,
    old: NeighbourEvidence,
    state: BeliefState,
    buffers: ThreadBuffers,
    new: NeighbourEvidence,
) -> None:
    """Fill a row of `new` for each node. Its rows of `new.cavity` begin at its offset."""
    for row in range(len(nodes)):
        node = nodes[row]
        if row + 2 < len(nodes):
            _prefetch_messages(nodes[row + 1], nodes[row + 2], arcs, old, state, buffers)
        places = _collect_messages(node, arcs, weights, old, state, buffers)
        nominees = _nominate(node, places, arcs, weights, old, state, buffers)
        _shortlist(node, nominees, arcs, weights, state, buffers, new, row)
        _weigh(node, arcs, weights, state, buffers, new, row, offsets[row])
        for index in range(places):
            buffers.latest[buffers.places[index]] = -1
            buffers.strength[buffers.places[index]] = 0


@subroutine
def _prefetch_messages(
    following: int, later: int, arcs: Arcs, old: NeighbourEvidence, state: BeliefState, buffers: ThreadBuffers
) -> None:
    """Ask for the beliefs around a later node, and for the likeliest places around the one before it."""
    for arc in range(arcs.start_a[later], arcs.start_a[later + 1]):
        other = arcs.head_a[arc]
        prefetch(state.belief, other)
        prefetch(state.doubt, other)
        prefetch(old.candidate, other)
        prefetch(old.cavity, arcs.reverse_a[arc])
    for arc in range(arcs.start_a[following], arcs.start_a[following + 1]):
        place = old.candidate[arcs.head_a[arc], 0]
        prefetch(buffers.latest, place)
        prefetch(buffers.strength, place)
        prefetch(arcs.start_b, place)


@subroutine
def _collect_messages(
    node: int, arcs: Arcs, weights: Weights, old: NeighbourEvidence, state: BeliefState, buffers: ThreadBuffers
) -> int:
    """File each neighbour's beliefs by place, with this node's own influence on them taken out."""
    messages = places = 0
    for arc in range(arcs.start_a[node], arcs.start_a[node + 1]):
        other, back = arcs.head_a[arc], arcs.reverse_a[arc]
        matched = np.float32(1e-30)
        for slot in range(old.candidate.shape[1]):
            matched += state.belief[other, slot] * old.cavity[back, slot]
        total = matched + state.doubt[other]
        gain = weights.survival[arc] / (1 - weights.survival[arc] * matched / total)
        for slot in range(old.candidate.shape[1]):
            share = state.belief[other, slot] * old.cavity[back, slot] / total
            if share > FAINTEST_MESSAGE:
                place = old.candidate[other, slot]
                if buffers.latest[place] < 0:
                    buffers.places[places] = place
                    places += 1
                    prefetch(arcs.start_b, place)
                buffers.earlier[messages], buffers.latest[place] = buffers.latest[place], messages
                buffers.sender[messages], buffers.odds[messages] = arc - arcs.start_a[node], gain * share
                buffers.strength[place] += share * weights.trust[arc] * np.sqrt(gain)
                messages += 1
    return places


@subroutine
def _nominate(
    node: int,
    places: int,
    arcs: Arcs,
    weights: Weights,
    old: NeighbourEvidence,
    state: BeliefState,
    buffers: ThreadBuffers,
) -> int:
    """Each place votes for its neighbours: a rough, cheap stand-in for the evidence."""
    for index in range(places):
        place = buffers.places[index]
        low, high = arcs.start_b[place], arcs.start_b[place + 1]
        if buffers.strength[place] < FAINTEST_VOTE and places > FEW_PLACES:
            high = low
        elif high - low > WIDEST_VOTE:
            arc = arcs.start_a[node] + buffers.sender[buffers.latest[place]]
            first, end = arcs.start_a[arcs.head_a[arc]], arcs.start_a[arcs.head_a[arc] + 1]
            centre = low + (high - low) * (arcs.reverse_a[arc] - first) // (end - first)
            low = min(max(centre - WIDEST_VOTE // 2, low), high - WIDEST_VOTE)
            high = low + WIDEST_VOTE
        buffers.spans[index, 0], buffers.spans[index, 1] = low, high
        for arc in range(low, high, LINE):
            prefetch(arcs.head_b, arc)
        prefetch(arcs.head_b, high - 1)
        prefetch(weights.rarity, (low + high) // 2)
    count = 0
    for index in range(-1, places):
        if index + 1 < places:
            for option in arcs.head_b[buffers.spans[index + 1, 0] : buffers.spans[index + 1, 1]]:
                prefetch(buffers.votes, option)
        if index < 0 or buffers.spans[index, 0] == buffers.spans[index, 1]:
            continue
        low, high, strength = (
            buffers.spans[index, 0],
            buffers.spans[index, 1],
            buffers.strength[buffers.places[index]],
        )
        vote = np.sqrt(strength) * np.log1p(strength * weights.rarity[(low + high) // 2])
        for option in arcs.head_b[low:high]:
            buffers.nominees[np.uint32(count)] = option
            count += buffers.votes[np.uint32(option)] == 0
            buffers.votes[np.uint32(option)] += vote
    for slot in range(-1, old.candidate.shape[1]):
        option = state.pin[node] if slot < 0 else old.candidate[node, slot]
        if option >= 0 and (slot < 0 or state.belief[node, slot] > KEPT_BELIEF):
            buffers.nominees[count] = option
            count += buffers.votes[option] == 0
            buffers.votes[option] += CERTAIN_VOTE
    return count


@subroutine
def _shortlist(
    node: int,
    nominees: int,
    arcs: Arcs,
    weights: Weights,
    state: BeliefState,
    buffers: ThreadBuffers,
    new: NeighbourEvidence,
    row: int,
) -> None:
    """Keep the best nominees, in order, with their rough scores in place of evidence."""
    last = new.candidate.shape[1] - 1
    for slot in range(last + 1):
        new.candidate[row, slot], new.evidence[row, slot] = -1, NO_SCORE
    fit = weights.degree_fit[weights.level_a[node]]
    # Scoring has a loop of its own, since a branch on each score would wait for each read.
    for index in range(nominees):
        option = np.uint32(buffers.nominees[index])
        buffers.scores[index] = buffers.votes[option] + fit[np.uint32(weights.level_b[option])] - state.price[option]
        buffers.votes[option] = 0
    # Deal the nominees into a pile for each slot. One that is below the best of every pile cannot be kept.
    floor = np.float32(-NO_SCORE)
    for slot in range(last + 1):
        best = np.float32(NO_SCORE)
        for index in range(slot, nominees, last + 1):
            best = max(best, buffers.scores[np.uint32(index)])
        floor = min(floor, best)
    for index in range(nominees):
        score = buffers.scores[index]
        if score >= floor and score > new.evidence[row, last]:
            option = buffers.nominees[index]
            prefetch(arcs.start_b, option)
            slot = last
            while slot > 0 and new.evidence[row, slot - 1] < score:
                new.candidate[row, slot] = new.candidate[row, slot - 1]
                new.evidence[row, slot] = new.evidence[row, slot - 1]
                slot -= 1
            new.candidate[row, slot], new.evidence[row, slot] = option, score


@subroutine
def _weigh(
    node: int,
    arcs: Arcs,
    weights: Weights,
    state: BeliefState,
    buffers: ThreadBuffers,
    new: NeighbourEvidence,
    row: int,
    offset: int,
) -> None:
    """The evidence for each candidate: its degree, and a term for each edge that it would keep."""
    first = arcs.start_a[node]
    degree = arcs.start_a[node + 1] - first
    for slot in range(new.candidate.shape[1]):
        prefetch(arcs.head_b, arcs.start_b[new.candidate[row, slot]])
        prefetch(weights.rarity, arcs.start_b[new.candidate[row, slot]])
    for edge in range(degree):
        for slot in range(new.cavity.shape[1]):
            new.cavity[offset + edge, slot] = 1
    for candidate in new.candidate[row]:
        # The span of -1, for an empty slot, runs backwards and so is empty.
        for place in arcs.head_b[arcs.start_b[candidate] : arcs.start_b[candidate + 1]][:WIDEST_VOTE]:
            prefetch(buffers.latest, place)
    for slot in range(new.candidate.shape[1]):
        option = new.candidate[row, slot]
        if option < 0:
            break
        backers = 0
        # Reading a hub's whole list for each of its leaves would take quadratic time.
        for arc in range(
            arcs.start_b[option], min(arcs.start_b[option + 1], arcs.start_b[option] + WIDEST_VOTE * degree)
        ):
            message = buffers.latest[arcs.head_b[arc]]
            while message >= 0:
                edge = buffers.sender[message]
                buffers.backers[backers] = edge
                backers += buffers.support[edge] == 0
                buffers.support[edge] += buffers.odds[message] * weights.rarity[arc]
                message = buffers.earlier[message]
        evidence = weights.degree_fit[weights.level_a[node], weights.level_b[option]]
        for index in range(backers):
            edge = buffers.backers[index]
            term = weights.trust[first + edge] * np.log(np.float32(1) + buffers.support[edge])
            buffers.support[edge] = 0
            new.cavity[offset + edge, slot] = np.exp(-term)
            evidence += term
        new.evidence[row, slot] = evidence + (state.pin_evidence[node] if option == state.pin[node] else 0)
