"""The schedule of the informed attack: where it starts, who is examined when, and when it stops.

If the rows' values say little, it starts from a soft matching of the 1,000 nodes of highest degree. One sweep compares
about 100 million values of nodes and 200 million rows. Beyond that, each is compared with its nearest only. If the
values that were passed over say half of what it takes to name someone, the attack reports that it was cut short, and
the release cannot pass.
"""

import numpy as np
import scipy.sparse as sp
from scipy.optimize import linear_sum_assignment

from pytest_leakage.attacks.compiled import Ints
from pytest_leakage.attacks.matching.base import Matching, Problem
from pytest_leakage.attacks.matching.belief.assignment import assign
from pytest_leakage.attacks.matching.belief.informed.core import match_core
from pytest_leakage.attacks.matching.belief.informed.evidence import NodeEvidence, Scratch, add_node_evidence, examine
from pytest_leakage.attacks.matching.belief.informed.layout import node_evidence, row_evidence
from pytest_leakage.attacks.matching.belief.network import Network
from pytest_leakage.attacks.matching.belief.progress import Progress
from pytest_leakage.attacks.matching.belief.spreading.competition import adopt, compete
from pytest_leakage.attacks.matching.belief.spreading.state import CANDIDATES, Arcs, NeighbourEvidence, seeded
from pytest_leakage.attacks.matching.belief.starts.seeds import Seeds, one_to_one
from pytest_leakage.attacks.matching.learning.meaning import MOSTLY_FALSE
from pytest_leakage.attacks.matching.learning.model import ReleaseModel

KNOWN_BELIEF, SURE_START = 0.99, 0.5
TELLING_ROWS = 2.0
"""Rows whose values say this many nats need no first guess at the hubs."""
NODE_WORK, FEWEST_ALIKE = 100_000_000, 32
"""About how many values of nodes one sweep may compare, and the fewest nodes that each is compared with."""
FULL_SWEEPS, MOST_SWEEPS, AVERAGED_SWEEPS = 2, 60, 4
LEAST_GROWTH = 0.005
"""Growing ends when a sweep settles fewer than this share of the nodes that it examined."""
LEAST_MOVEMENT, MOVEMENT_PER_EDGE, SETTLED = 0.2, 0.05, 0.99
FAINTEST_CHOICE = 1e-3
MOST_LEFT_OVER = 1500
"""More nodes than this are paired in the order of their degrees."""
BATCHES = 64
MOST_TERMS = 4_000_000
ENOUGH_TO_NAME = 0.5
"""Values could name people by themselves if they say this share of the nats that it takes to pick one node."""


def match_informed(problem: Problem, model: ReleaseModel) -> Matching:
    """Match as many nodes as the smaller graph has, by their values, their rows and what the rows mean."""
    order_a, order_b = (
        np.argsort(-np.diff(graph.indptr), kind="stable").astype(np.int32)
        for graph in (problem.published, problem.auxiliary)
    )
    a, b = Network(problem.published).among(order_a), Network(problem.auxiliary).among(order_b)
    place_a, place_b = np.argsort(order_a).astype(np.int32), np.argsort(order_b).astype(np.int32)
    known = problem.known
    pins = one_to_one(place_a[known[:, 0]], place_b[known[:, 1]], np.full(len(known), KNOWN_BELIEF, np.float32))
    spreader = _InformedSpreader(a, b, model.renumbered(order_a, order_b), problem.rng)
    seeds = pins
    if problem.start is not None:
        sure = np.flatnonzero((problem.start.partner >= 0) & (problem.start.confidence > SURE_START))
        belief = problem.start.confidence[sure].astype(np.float32)
        seeds = pins.joined(Seeds(place_a[sure], place_b[problem.start.partner[sure]], belief))
    elif sum(link.nats for link in model.edge_links) < TELLING_ROWS and model.meaning.false < MOSTLY_FALSE:
        seeds = pins.joined(match_core(a, b, model.meaning, spreader.nodes, pins))
    beliefs = spreader.spread(seeds, pins, problem.progress)
    partner, belief = assign(a, b, beliefs * (beliefs > FAINTEST_CHOICE), model.meaning.kept > model.meaning.false)
    _pair_by_values(spreader.nodes, partner, b.size)
    if spreader.missed_telling_values():
        problem.cut_short()
    return Matching(np.append(order_b, -1).astype(np.int64)[partner[place_a]], belief[place_a].astype(np.float64))


def _pair_by_values(evidence: NodeEvidence, partner: Ints, others: int) -> None:
    """Pair the nodes that are left, mostly those with many equals, by their counts and values alone."""
    nodes, options = np.flatnonzero(partner < 0), np.setdiff1d(np.arange(others), partner).astype(np.int32)
    if len(nodes) * len(options) > MOST_LEFT_OVER**2:
        count = min(len(nodes), len(options))
        partner[nodes[:count]] = options[:count]
        return
    scores, row = np.empty((len(nodes), len(options))), np.zeros(others)
    for at, node in enumerate(nodes.tolist()):
        row[options] = 0
        add_node_evidence(evidence, node, options, row)
        scores[at] = row[options]
    rows, columns = linear_sum_assignment(scores, maximize=True)
    partner[nodes[rows]] = options[columns]


class _InformedSpreader:
    def __init__(self, a: Network, b: Network, model: ReleaseModel, rng: np.random.Generator) -> None:
        self.a, self.b, self.model, self.rng = a, b, model, rng
        self.nodes, self.rows = node_evidence(model), row_evidence(model, a, b.size)
        self.arcs = Arcs(a.start, a.head, a.reverse, b.start, b.head)
        work = a.start + np.arange(a.size + 1)
        cuts = np.unique(np.searchsorted(work, np.linspace(0, work[-1], BATCHES + 1)))
        self.batches = np.split(np.arange(a.size, dtype=np.int32), cuts[1:-1])
        self.fresh = NeighbourEvidence.blank(int(np.diff(cuts).max()), int(np.diff(a.start[cuts]).max()))
        self.movement_limit = LEAST_MOVEMENT + MOVEMENT_PER_EDGE * a.degree
        self.alike = min(max(NODE_WORK // (a.size * (2 + len(model.node_links))), FEWEST_ALIKE), b.size)
        terms = min(int(np.diff(self.rows.start_a).max()) * b.size, MOST_TERMS)
        self.scratch = Scratch(
            support=np.zeros(b.size),
            supported=np.zeros(b.size + 1, np.int32),
            score=np.zeros(b.size),
            nominees=np.zeros(b.size + 1, np.int32),
            slot=np.full(b.size, -2, np.int32),
            term_arc=np.zeros(terms, np.int32),
            term_option=np.zeros(terms, np.int32),
            term=np.zeros(terms, np.float32),
            rank=np.zeros(CANDIDATES),
            rows_read=np.zeros(2, np.int64),
        )

    def spread(self, seeds: Seeds, pins: Seeds, progress: Progress) -> sp.csr_array:
        """Beliefs for every node, averaged over the last sweeps."""
        self.findings, self.state = seeded(self.a, self.b, seeds, pins)
        settled = 0.0
        for sweep in range(MOST_SWEEPS):
            examined = self._sweep(everyone=sweep == 0, the_unsure=sweep <= FULL_SWEEPS)
            before, settled = settled, float(np.square(self.state.belief).sum())
            progress(1 - 0.8 ** (sweep + 1))
            if sweep >= FULL_SWEEPS and settled - before <= LEAST_GROWTH * examined:
                break
        total = sp.csr_array((self.a.size, self.b.size), dtype=np.float32)
        for _ in range(AVERAGED_SWEEPS):
            self._sweep(everyone=False, the_unsure=False)
            nodes, slots = np.nonzero(self.state.belief)
            cells = nodes, self.findings.candidate[nodes, slots]
            total += sp.csr_array((self.state.belief[nodes, slots], cells), shape=total.shape)
        return total / AVERAGED_SWEEPS

    def missed_telling_values(self) -> bool:
        """Whether the graphs were too large to compare all values, though these say enough to name people."""
        read, passed_over = self.scratch.rows_read
        by_nodes = sum(link.nats for link in self.model.node_links)
        by_rows = sum(link.nats for link in self.model.edge_links) * len(self.rows.head_a) / self.a.size
        missed = by_nodes * (self.alike < self.b.size) + by_rows * (passed_over > read)
        return bool(missed > ENOUGH_TO_NAME * np.log(self.b.size))

    def _sweep(self, *, everyone: bool, the_unsure: bool) -> int:
        """Go through the nodes by falling degree. Returns how many were examined."""
        state, examined, work = self.state, 0, np.zeros((3, CANDIDATES))
        free = float(np.log1p(np.exp(-state.price).sum()))
        alike = self._alike()
        for batch in self.batches:
            unsure = state.belief[batch].max(axis=1) < SETTLED
            # Values are compared with other nodes in each sweep, if there are too many for one.
            searching = the_unsure or (bool(self.model.node_links) and self.alike < self.b.size)
            due = batch[
                everyone
                | (unsure & searching)
                | (state.movement[batch] > self.movement_limit[batch] * (5 - 4 * unsure))
            ]
            offsets = np.cumsum(self.a.degree[due], dtype=np.int32) - self.a.degree[due]
            evidence = self.nodes, self.rows, *alike, free
            examine(due, offsets, self.arcs, *evidence, self.findings, state, self.scratch, self.fresh)
            adopt(due, offsets, self.arcs, self.fresh, self.findings, state, work)
            compete(batch, self.arcs, self.findings, state, 0.0, work)
            examined += len(due)
        return examined

    def _alike(self) -> tuple[Ints, Ints]:
        """The nodes of `b` in some order, and for each node of `a` the span of them that it is compared with.

        In a large graph that is a sorted neighbourhood: by the values in a random order, and last by degree.
        """
        a, b, links = self.a, self.b, self.model.node_links
        if self.alike == b.size:
            return self.rng.permutation(b.size).astype(np.int32), np.tile(np.array([0, b.size], np.int32), (a.size, 1))
        keys = [np.append(np.arange(a.size) / a.size, np.arange(b.size) / b.size)]
        for at in np.argsort([link.nats * self.rng.random() for link in links]):
            values, width = np.append(links[at].published, links[at].original), 4 * np.median(links[at].radii)
            keys.append(np.floor(values / width + self.rng.random()) if width else values)
        order = np.lexsort(keys)
        centres = np.empty(len(order), np.int64)
        centres[order] = np.cumsum(order >= a.size)
        first = np.clip(centres[: a.size] - self.alike // 2, 0, b.size - self.alike)
        return (order[order >= a.size] - a.size).astype(np.int32), np.column_stack([first, first + self.alike]).astype(
            np.int32
        )
