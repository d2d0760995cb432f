"""Matching graphs that differ: spread from each kind of start, keep the best, and regrow it.

- Pins (`starts.colours`) pair nodes whose surroundings are unique and identical in both graphs. They and the known
  pairs count as evidence in every run, and a few edges that disagree overrule one.
- Hubs (`starts.likeness`, `starts.hubs`) soft-match the 1,000 nodes of highest degree, by local features and shared
  neighbours.
- Spreading keeps eight candidates for each node. It learns which kinds of edge survive as it goes, and examines a node
  again only when the beliefs around it have moved.
- Consensus gets up to 16 rounds on a small graph. A large one gets one, if the first run is sure of under a fifth.
- Trees (`starts.trees`) are the last resort of a blind attack. They run only up to 5,500 nodes and 40,000 edges, where
  they can take half a minute and 1 GB.

Apart from the hubs and the trees, whose tables are bounded, memory grows in step with nodes and edges.
"""

from itertools import pairwise
from typing import NamedTuple

import numpy as np
import scipy.sparse as sp

from pytest_leakage.attacks.matching.belief.assignment import Assignment, assign
from pytest_leakage.attacks.matching.belief.confidence import calibrate
from pytest_leakage.attacks.matching.belief.consensus import SURE, regrow
from pytest_leakage.attacks.matching.belief.network import Network
from pytest_leakage.attacks.matching.belief.overlap import KEPT, arc_fates
from pytest_leakage.attacks.matching.belief.progress import Progress, between, part
from pytest_leakage.attacks.matching.belief.spreading.sweeps import Spreader
from pytest_leakage.attacks.matching.belief.starts.colours import match_colours
from pytest_leakage.attacks.matching.belief.starts.hubs import match_hubs
from pytest_leakage.attacks.matching.belief.starts.seeds import Seeds
from pytest_leakage.attacks.matching.belief.starts.trees import looks_random, match_trees
from pytest_leakage.attacks.matching.belief.threads import Threads

TAKE_OFF = 0.2
"""A matching has taken off when it is sure of this share of the smaller graph's unknown nodes."""
SPARE_WORK, ARCS_PER_NODE = 100_000, 20
"""Further runs may cost this many nodes in all, where so many arcs cost as much as a node."""
FEWEST_ROUNDS, MOST_ROUNDS = 3, 16
SHARED_TO_REGROW, SHARED_FOR_TREES = 0.04, 0.4
"""With fewer edges in common than these shares, the costly stages have nothing to find. The trees need about 0.6."""
PROGRESS_MARKS = 0.0, 0.6, 0.7, 0.9, 1.0


class _MatchAttempt(NamedTuple):
    beliefs: sp.csr_array
    guess: Assignment
    kept_arcs: int
    trust: float


class InexactMatcher:
    def __init__(
        self, a: Network, b: Network, known: Seeds, rng: np.random.Generator, threads: Threads, shared: float
    ) -> None:
        """`shared` is the most that can be expected of the edges to be in both graphs."""
        self.shared = shared
        self.a, self.b, self.known, self.rng, self.threads = a, b, known, rng, threads
        self.pins = known.joined(match_colours(a, b))
        self.spreader = Spreader(a, b, self.pins, threads)
        rounds = min(int(SPARE_WORK / (a.size + len(a.head) / ARCS_PER_NODE)), MOST_ROUNDS)
        self.rounds = rounds if rounds >= FEWEST_ROUNDS and shared >= SHARED_TO_REGROW else 0

    def match(self, progress: Progress) -> Assignment:
        first, second, regrowing, last = (between(progress, *span) for span in pairwise(PROGRESS_MARKS))
        blind = not len(self.known.nodes)
        starts = [self._from_hubs, self._from_pins] if blind else [self._from_pins, self._from_hubs]
        best = starts[0](first)
        # A small graph gets both starts, since one can take off and still be wrong in places.
        if len(self.pins.nodes) and (self.rounds or not self._has_spread(best)):
            best = _better(best, starts[1](second))
        best = self._regrown(best, regrowing)
        if (
            blind
            and self.shared >= SHARED_FOR_TREES
            and not self._has_spread(best)
            and looks_random(self.a)
            and looks_random(self.b)
        ):
            best = _better(best, self._from_trees(last))
        partner, confidence = calibrate(self.a, self.b, best.guess, self.known.nodes)
        return Assignment(partner, confidence * np.float32(best.trust))

    def _from_pins(self, progress: Progress) -> _MatchAttempt:
        return self._judged(self.spreader.spread(self.pins, progress))

    def _from_hubs(self, progress: Progress) -> _MatchAttempt:
        seeds = match_hubs(self.a, self.b, self.rng, self.threads, part(progress, 0, 2))
        return self._judged(self.spreader.spread(seeds, part(progress, 1, 2)))

    def _from_trees(self, progress: Progress) -> _MatchAttempt:
        seeds = match_trees(self.a, self.b, self.threads, part(progress, 0, 3))
        attempt = self._judged(self.spreader.spread(seeds, part(progress, 1, 3)))
        return self._regrown(attempt, part(progress, 2, 3))

    def _regrown(self, attempt: _MatchAttempt, progress: Progress) -> _MatchAttempt:
        # Even a large graph gets one more run if the first may be an illusion.
        rounds = self.rounds or int(not self._has_spread(attempt))
        if not rounds:
            return attempt
        return self._judged(*regrow(self.spreader, attempt.beliefs, rounds, self.rng, progress))

    def _judged(self, beliefs: sp.csr_array, trust: float = 1) -> _MatchAttempt:
        guess = assign(self.a, self.b, beliefs)
        kept = int(np.count_nonzero(arc_fates(self.a, self.b, guess.partner) == KEPT))
        return _MatchAttempt(beliefs, guess, kept, trust)

    def _has_spread(self, attempt: _MatchAttempt) -> bool:
        sure = np.count_nonzero(np.delete(attempt.guess.belief, self.known.nodes) > SURE)
        unknown = min(self.a.size, self.b.size) - len(self.known.nodes)
        return bool(attempt.trust * sure >= TAKE_OFF * unknown)


def _better(one: _MatchAttempt, other: _MatchAttempt) -> _MatchAttempt:
    return other if other.kept_arcs > one.kept_arcs else one
