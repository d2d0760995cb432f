"""The schedule of belief propagation: who is examined when, and when to stop."""

from functools import partial

import numpy as np
import scipy.sparse as sp

from pytest_leakage.attacks.compiled import Floats, Ints
from pytest_leakage.attacks.matching.belief.network import Network
from pytest_leakage.attacks.matching.belief.progress import Progress
from pytest_leakage.attacks.matching.belief.spreading.competition import adopt, compete
from pytest_leakage.attacks.matching.belief.spreading.evidence import ThreadBuffers, examine
from pytest_leakage.attacks.matching.belief.spreading.noise import NoiseModel
from pytest_leakage.attacks.matching.belief.spreading.state import CANDIDATES, Arcs, NeighbourEvidence, seeded
from pytest_leakage.attacks.matching.belief.starts.seeds import Seeds
from pytest_leakage.attacks.matching.belief.threads import Threads

FULL_SWEEPS = 2
"""After these, only nodes around which the beliefs have moved enough are examined."""
LEAST_MOVEMENT, MOVEMENT_PER_EDGE = 0.2, 0.05
FEWEST_GROWING_SWEEPS, MOST_GROWING_SWEEPS = 6, 1000
LEAST_GROWTH = 0.02
"""Growing ends when a sweep settles fewer nodes than this share of those it examined."""
AVERAGED_SWEEPS = 8
FAINTEST_AVERAGED = 1e-4
REFIT_EVERY = 3
BATCHES = 32
"""A batch's nodes are examined from the same state, so the result does not depend on the threads."""
FEWEST_ARCS_TO_SHARE = 1500
GROWING_CAUTION, FINAL_CAUTION = -0.5, -3.0
"""The log weight of "none of the candidates", for each node of `b` that is still free. It is higher
while the matching grows, when a wrong guess would spread."""


class Spreader:
    def __init__(self, a: Network, b: Network, pins: Seeds, threads: Threads) -> None:
        self.a, self.b, self.pins, self.threads = a, b, pins, threads
        self.model = NoiseModel(a, b)
        self.arcs = Arcs(a.start, a.head, a.reverse, b.start, b.head)
        cuts = np.unique(np.searchsorted(a.start, np.linspace(0, len(a.head), BATCHES + 1)))
        self.batches = np.split(np.arange(a.size, dtype=np.int32), cuts[1:-1])
        self.buffers_by_thread = [ThreadBuffers.blank(a, b) for _ in range(threads.size)]
        self.fresh = NeighbourEvidence.blank(int(np.diff(cuts).max()), int(np.diff(a.start[cuts]).max()))
        self.work = np.zeros((3, CANDIDATES))
        self.movement_limit = (LEAST_MOVEMENT + MOVEMENT_PER_EDGE * a.degree).astype(np.float32)

    def spread(self, seeds: Seeds, progress: Progress) -> sp.csr_array:
        """Beliefs for every node, averaged over the last sweeps since those of near twins keep swinging."""
        self.findings, self.state = seeded(self.a, self.b, seeds, self.pins)
        settled = work = 0.0
        for sweep in range(MOST_GROWING_SWEEPS):
            if sweep < FEWEST_GROWING_SWEEPS or work > REFIT_EVERY * self.a.size:
                self._refit()
                work = 0
            examined = self._sweep(
                GROWING_CAUTION, everyone=sweep < FULL_SWEEPS, all_compete=sweep < FEWEST_GROWING_SWEEPS
            )
            work += examined
            before, settled = settled, float(np.square(self.state.belief).sum())
            progress((1 - 0.8 ** (sweep + 1)) / 2)
            if sweep + 1 >= FEWEST_GROWING_SWEEPS and settled - before <= LEAST_GROWTH * examined:
                break
        total = sp.csr_array((self.a.size, self.b.size), dtype=np.float32)
        for sweep in range(AVERAGED_SWEEPS):
            if sweep % REFIT_EVERY == 0:
                self._refit()
            self._sweep(FINAL_CAUTION, everyone=False, all_compete=True)
            nodes, partners, belief = self._above(FAINTEST_AVERAGED)
            total += sp.csr_array((belief, (nodes, partners)), shape=total.shape)
            progress((1 + (sweep + 1) / AVERAGED_SWEEPS) / 2)
        return total / AVERAGED_SWEEPS

    def _above(self, floor: float) -> tuple[Ints, Ints, Floats]:
        cells = np.flatnonzero(self.state.belief > floor)
        nodes = (cells // CANDIDATES).astype(np.int32)
        return nodes, self.findings.candidate.ravel()[cells], self.state.belief.ravel()[cells]

    def _refit(self) -> None:
        self.weights = self.model.fit(*self._above(0.5)[:2])

    def _sweep(self, caution: float, *, everyone: bool, all_compete: bool) -> int:
        """Go through the nodes by falling degree. Returns how many were examined."""
        state, examined = self.state, 0
        unmatched = caution + float(np.log1p(np.exp(-state.price).sum()))
        for batch in self.batches:
            span = slice(batch[0], batch[-1] + 1)
            due = batch if everyone else batch[state.movement[span] > self.movement_limit[span]]
            if len(due):
                self._examine(due)
            compete(batch if all_compete else due, self.arcs, self.findings, state, unmatched, self.work)
            examined += len(due)
        return examined

    def _examine(self, nodes: Ints) -> None:
        ends = np.cumsum(self.a.degree[nodes], dtype=np.int32)
        offsets = ends - self.a.degree[nodes]
        shares = self.threads.size if ends[-1] >= FEWEST_ARCS_TO_SHARE else 1
        fresh, jobs = self.fresh, []
        for share, buffers in enumerate(self.buffers_by_thread[:shares]):
            rows = slice(len(nodes) * share // shares, len(nodes) * (share + 1) // shares)
            part = NeighbourEvidence(fresh.candidate[rows], fresh.evidence[rows], fresh.cavity)
            jobs.append(
                partial(
                    examine,
                    nodes[rows],
                    offsets[rows],
                    self.arcs,
                    self.weights,
                    self.findings,
                    self.state,
                    buffers,
                    part,
                )
            )
        self.threads.run(jobs)
        adopt(nodes, offsets, self.arcs, fresh, self.findings, self.state, self.work)
