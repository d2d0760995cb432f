"""What a node's values and rows say about who it is.

A row e of node i adds to the candidate j

    ln(floor + sum over j's rows f of  ratio(e, f) × belief(other end of e is that of f) / (j's rows × chance)),

where `chance` is how often a random row leads to that other end. The sum is found from the other side: each
*place* that the neighbour believes it is lists its rows in the order of the most telling column, and only those
near e's value are read. The neighbour's doubt is one more place, *anyone*, which has all the rows.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from pytest_leakage.attacks.compiled import Doubles, Floats, Ints, allocating_kernel, kernel, subroutine
from pytest_leakage.attacks.matching.belief.spreading.state import Arcs, BeliefState, NeighbourEvidence

FAINTEST_MESSAGE = 0.01
KEPT_BELIEF = 0.02
"""A candidate believed this much stays on the shortlist."""
FEW_ROWS = 16
"""A place with no more rows than this has them all read, in case the telling value is wrong."""
ABSENT = -4.0
"""The log odds that a node is not in the other graph at all."""
CERTAIN, NO_SCORE = 1e12, -1e30
LARGEST_RATIO, LARGEST_LEAD = 1e100, 500.0


class Boxes(NamedTuple):
    """Links between columns, as arrays with an entry for each link."""

    published: Doubles
    """Shape (items, links)."""
    original: Doubles
    radii: Doubles
    """Shape (links, boxes), filled up with -1."""
    ratios: Floats
    """Shape (published items, links, boxes)."""
    stray: Doubles


class NodeEvidence(NamedTuple):
    boxes: Boxes
    count_fit: Floats
    """Log-likelihood ratios, of shape (counts, levels in `a`, levels in `b`)."""
    level_a: Ints
    """Shape (counts, nodes)."""
    level_b: Ints


class RowEvidence(NamedTuple):
    """Each row is listed under both its ends. Its *end* is 0 under the first and 1 under the second."""

    boxes: Boxes
    """The original's values are in the order of `head_b`."""
    start_a: Ints
    head_a: Ints
    row_a: Ints
    end_a: Ints
    arc_a: Ints
    """The arc of the simple graph, or -1 for a loop."""
    trust_a: Floats
    """The power to which the row's evidence is raised."""
    start_b: Ints
    """It has one more node than `b`, for anyone."""
    head_b: Ints
    weight_b: Floats
    """Shape (rows, 2): the chance that `head_b` shows this row, among those that it has at each end."""
    chance_b: Floats
    """Shape (nodes + 1, 2): the chance that a row, seen from each end, leads to the node."""
    size_b: Doubles
    """For each node, its real rows for each false one, over the usual number."""
    false: float
    rewired: float
    linked: float
    widest: int
    """The most rows of one place that are read for one published row."""


class Scratch(NamedTuple):
    """Working space. Each node leaves it as it found it."""

    support: Doubles
    supported: Ints
    score: Doubles
    nominees: Ints
    slot: Ints
    """For each node of `b`: -2, or -1 once nominated, or its place on the shortlist."""
    term_arc: Ints
    term_option: Ints
    term: Floats
    rank: Doubles
    rows_read: NDArray[np.int64]
    """How many rows were read, and how many were passed over for lack of time."""


@subroutine
def _ratio(boxes: Boxes, item: int, source: int) -> float:
    ratio = 1.0
    for link in range(len(boxes.stray)):
        value = boxes.published[item, link]
        if value == value:
            gap, factor = abs(value - boxes.original[source, link]), boxes.stray[link]
            for box in range(boxes.radii.shape[1]):
                if gap <= boxes.radii[link, box]:
                    factor = boxes.ratios[item, link, box]
                    break
            ratio = min(max(ratio * factor, 1 / LARGEST_RATIO), LARGEST_RATIO)
    return ratio


@kernel
def add_node_evidence(nodes: NodeEvidence, node: int, options: Ints, score: Doubles) -> None:
    """Add the log-likelihood ratio of the node's counts and values to the score of each option."""
    for count in range(len(nodes.count_fit)):
        fits, levels = nodes.count_fit[count, nodes.level_a[count, node]], nodes.level_b[count]
        for option in options:
            score[option] += fits[levels[option]]
    if len(nodes.boxes.stray):
        for option in options:
            score[option] += np.log(_ratio(nodes.boxes, node, option))


@kernel
def examine(
    batch: Ints,
    offsets: Ints,
    arcs: Arcs,
    nodes: NodeEvidence,
    rows: RowEvidence,
    alike: Ints,
    alike_spans: Ints,
    free: float,
    old: NeighbourEvidence,
    state: BeliefState,
    scratch: Scratch,
    new: NeighbourEvidence,
) -> None:
    """Fill a row of `new` for each node, with evidence that is relative to "none of these candidates".

    A node's span of `alike` is nominated whatever its rows say. `free` is the log of how many nodes of `b` are
    unclaimed.
    """
    slots, others = new.candidate.shape[1], len(scratch.slot)
    absent = free + ABSENT
    for at in range(len(batch)):
        node = batch[at]
        count, terms, base, heard, still_open = _score_rows(node, arcs, rows, old, state, scratch)
        first, last = alike_spans[node, 0], alike_spans[node, 1]
        for index in range(first - slots - 1, last):
            if index >= first:
                option = alike[index]
            else:
                option = old.candidate[node, first - index - 2] if index < first - 1 else state.pin[node]
            if option >= 0 and scratch.slot[option] == -2:
                scratch.slot[option], scratch.nominees[count] = -1, option
                count += 1
        nominees = scratch.nominees[:count]
        add_node_evidence(nodes, node, nominees, scratch.score)
        for option in nominees:
            # Where noise is even, a node of many real rows should have more of them borne out.
            size = rows.size_b[option]
            if size != 1:
                unexplained = (rows.false + still_open * size) / (rows.false + still_open)
                scratch.score[option] += heard * np.log(unexplained / (rows.false + (1 - rows.false) * size))
        if state.pin[node] >= 0:
            scratch.score[state.pin[node]] += state.pin_evidence[node]
        _shortlist(node, nominees, old, state, scratch, new.candidate[at])

        best = NO_SCORE
        for slot in range(slots):
            if new.candidate[at, slot] >= 0:
                scratch.slot[new.candidate[at, slot]] = slot
                best = max(best, scratch.score[new.candidate[at, slot]])
        top = max(best, absent - base, 0.0)
        rest = np.exp(absent - base - top) + (others - count) / others * np.exp(free - top)
        for option in nominees:
            if scratch.slot[option] < 0 and scratch.score[option] - state.price[option] > top - 60:
                rest += np.exp(min(scratch.score[option] - state.price[option] - top, LARGEST_LEAD))
        rest = top + max(np.log(rest), -LARGEST_LEAD)
        for slot in range(slots):
            option = new.candidate[at, slot]
            new.evidence[at, slot] = scratch.score[option] - rest if option >= 0 else NO_SCORE
            for edge in range(arcs.start_a[node + 1] - arcs.start_a[node]):
                new.cavity[offsets[at] + edge, slot] = 1
        for index in range(terms):
            slot = scratch.slot[scratch.term_option[index]]
            if slot >= 0:
                edge = offsets[at] + scratch.term_arc[index] - arcs.start_a[node]
                new.cavity[edge, slot] = max(new.cavity[edge, slot] * np.exp(-scratch.term[index]), 1e-25)
        for option in nominees:
            scratch.slot[option], scratch.score[option] = -2, 0


@subroutine
def _shortlist(
    node: int, nominees: Ints, old: NeighbourEvidence, state: BeliefState, scratch: Scratch, chosen: Ints
) -> None:
    """The best nominees, given what other nodes would pay for them."""
    last, rank = len(chosen) - 1, scratch.rank
    for slot in range(last + 1):
        chosen[slot], rank[slot] = -1, NO_SCORE
        if old.candidate[node, slot] >= 0 and state.belief[node, slot] > KEPT_BELIEF:
            scratch.support[old.candidate[node, slot]] = CERTAIN
    for option in nominees:
        score = scratch.score[option] - state.price[option] + scratch.support[option]
        scratch.support[option] = 0
        if score > rank[last]:
            slot = last
            while slot > 0 and rank[slot - 1] < score:
                chosen[slot], rank[slot] = chosen[slot - 1], rank[slot - 1]
                slot -= 1
            chosen[slot], rank[slot] = option, score


@allocating_kernel
def _score_rows(
    node: int, arcs: Arcs, rows: RowEvidence, old: NeighbourEvidence, state: BeliefState, scratch: Scratch
) -> tuple[int, int, float, float, float]:
    """Score the options that any row supports.

    Returns how many, the terms noted, the log of the floors, the weight of all rows, and how much of it is open.
    """
    slots, anyone = old.candidate.shape[1], len(scratch.slot)
    support, supported, boxes = scratch.support, scratch.supported, rows.boxes
    count, terms, base, heard, open_mass = 0, 0, 0.0, 1e-9, 0.0
    for entry in range(rows.start_a[node], rows.start_a[node + 1]):
        other, row, end, arc = rows.head_a[entry], rows.row_a[entry], rows.end_a[entry], rows.arc_a[entry]
        value = boxes.published[row, 0] if len(boxes.stray) else np.nan
        # The neighbour's beliefs, with this node's own influence on them taken out.
        back, total = arcs.reverse_a[arc] if arc >= 0 else -1, state.doubt[other] + 1e-35
        for slot in range(slots if arc >= 0 else 0):
            total += state.belief[other, slot] * old.cavity[back, slot]
        floor, unplaced, found = rows.false, rows.linked + rows.rewired, 0
        for slot in range(slots + 1):
            if slot == slots:
                place, mass = anyone, max(unplaced, 0.0)
                if value != value or mass < FAINTEST_MESSAGE * rows.false:
                    floor += mass
                    continue
                floor += mass * boxes.stray[0]
            else:
                share = state.belief[other, slot] * old.cavity[back, slot] / total if arc >= 0 else 0.0
                if share < FAINTEST_MESSAGE:
                    continue
                place, mass = old.candidate[other, slot], rows.linked * share
                unplaced -= mass
            low, high = rows.start_b[place], rows.start_b[place + 1]
            near_low, near_high = low, high
            if value == value and high - low > FEW_ROWS:
                reach = boxes.radii[0].max()
                low, high = (
                    _first_row_from(boxes, low, high, value - reach, False),
                    _first_row_from(boxes, low, high, value + reach, True),
                )
                if high - low > rows.widest:
                    near_low, near_high = (
                        _first_row_from(boxes, low, high, value, False),
                        _first_row_from(boxes, low, high, value, True),
                    )
            if high - low > rows.widest:
                # Read the nearest, or any of the equally near, and take the rest for rows that say nothing.
                centre = near_low + (row * 2654435761) % (near_high - near_low + 1)
                floor += mass * (1 - rows.widest / (high - low))
                scratch.rows_read[1] += high - low - rows.widest
                low = min(max(centre - rows.widest // 2, low), high - rows.widest)
                high = low + rows.widest
            scratch.rows_read[0] += high - low
            mass /= rows.chance_b[place, end]
            for source in range(low, high):
                weight = rows.weight_b[source, end]
                if weight > 0:
                    option = rows.head_b[source]
                    supported[found] = option
                    found += support[option] == 0
                    ratio = _ratio(boxes, row, source) if len(boxes.stray) else 1.0
                    # Never zero, which would list the option again.
                    support[option] += mass * weight * ratio + 1 / LARGEST_RATIO
        trust = rows.trust_a[entry]
        base += trust * np.log(floor)
        heard, open_mass = heard + trust, open_mass + trust * (floor - rows.false)
        for index in range(found):
            option = supported[index]
            term = trust * np.log(1 + support[option] / floor)
            support[option] = 0
            scratch.score[option] += term
            if scratch.slot[option] == -2:
                scratch.slot[option], scratch.nominees[count] = -1, option
                count += 1
            if arc >= 0 and terms < len(scratch.term):
                scratch.term_arc[terms], scratch.term_option[terms], scratch.term[terms] = arc, option, term
                terms += 1
    return count, terms, base, heard, open_mass / heard


@subroutine
def _first_row_from(boxes: Boxes, low: int, high: int, value: float, beyond: bool) -> int:
    """The first of these rows whose telling value is at least `value`, or above it. Missing ones come last."""
    while low < high:
        middle = (low + high) // 2
        if boxes.original[middle, 0] < value or (beyond and boxes.original[middle, 0] == value):
            low = middle + 1
        else:
            high = middle
    return low
