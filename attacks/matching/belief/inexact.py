"""Matching graphs that differ: spread from each kind of start, keep the best, and regrow it."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import scipy.sparse as sp

from pytest_leakage.attacks.matching.belief.assignment import Guess, assign
from pytest_leakage.attacks.matching.belief.confidence import calibrate
from pytest_leakage.attacks.matching.belief.consensus import SURE, regrow
from pytest_leakage.attacks.matching.belief.crew import Crew
from pytest_leakage.attacks.matching.belief.network import Network
from pytest_leakage.attacks.matching.belief.overlap import KEPT, arc_fates
from pytest_leakage.attacks.matching.belief.progress import Progress, between, part
from pytest_leakage.attacks.matching.belief.spreading.sweeps import Spreader
from pytest_leakage.attacks.matching.belief.starts.colours import match_colours
from pytest_leakage.attacks.matching.belief.starts.hubs import match_hubs
from pytest_leakage.attacks.matching.belief.starts.seeds import Seeds
from pytest_leakage.attacks.matching.belief.starts.trees import looks_random, match_trees

TAKE_OFF = 0.2
"""A matching has taken off when it is sure of this share of the smaller graph's unknown nodes."""
SPARE_WORK, ARCS_PER_NODE = 100_000, 20
"""Further runs may cost this many nodes in all, where so many arcs cost as much as a node."""
FEWEST_ROUNDS, MOST_ROUNDS = 3, 16
FEWEST_COLOUR_SEEDS = 3
FIRST_START_ENDS, STARTS_END, REGROWING_ENDS = 0.6, 0.7, 0.9
"""Marks on the progress bar."""


class _Attempt(NamedTuple):
    kept_arcs: int
    guess: Guess
    beliefs: sp.csr_array
    pins: Seeds


class InexactMatcher:
    def __init__(self, a: Network, b: Network, known: Seeds, rng: np.random.Generator, crew: Crew) -> None:
        self.a, self.b, self.known, self.rng, self.crew = a, b, known, rng, crew
        self.spreader = Spreader(a, b, crew)
        rounds = min(int(SPARE_WORK / (a.size + len(a.head) / ARCS_PER_NODE)), MOST_ROUNDS)
        self.rounds = rounds if rounds >= FEWEST_ROUNDS else 0

    def match(self, progress: Progress) -> Guess:
        attempts = []
        for attempt in self._attempts(progress):
            attempts.append(attempt)
            # A small graph tries every start, since one can take off and still be wrong in places.
            if not self.rounds and self._took_off(attempt.guess):
                break
        best = self._regrown(max(attempts, key=_quality), between(progress, STARTS_END, REGROWING_ENDS))
        blind = not len(self.known.nodes)
        if blind and not self._took_off(best.guess) and looks_random(self.a) and looks_random(self.b):
            last = between(progress, REGROWING_ENDS, 1)
            seeds = match_trees(self.a, self.b, self.crew, part(last, 0, 3))
            attempt = self._spread(seeds, self.known, part(last, 1, 3))
            best = max(best, self._regrown(attempt, part(last, 2, 3)), key=_quality)
        return calibrate(self.a, self.b, best.guess, self.known.nodes)

    def _attempts(self, progress: Progress) -> Iterator[_Attempt]:
        stage, later = between(progress, 0, FIRST_START_ENDS), between(progress, FIRST_START_ENDS, STARTS_END)
        if len(self.known.nodes):
            yield self._spread(self.known, self.known, stage)
            stage = part(later, 0, 2)
        hubs = match_hubs(self.a, self.b, self.rng, self.crew, part(stage, 0, 2))
        yield self._spread(hubs, self.known, part(stage, 1, 2))
        colours = match_colours(self.a, self.b)
        if len(colours.nodes) >= FEWEST_COLOUR_SEEDS:
            pins = self.known.joined(colours)
            yield self._spread(pins, pins, part(later, 1, 2))

    def _spread(self, seeds: Seeds, pins: Seeds, progress: Progress) -> _Attempt:
        return self._judged(self.spreader.spread(seeds, pins, progress), pins)

    def _regrown(self, attempt: _Attempt, progress: Progress) -> _Attempt:
        # Even a large graph gets one more run if the first may be an illusion.
        rounds = self.rounds or int(not self._took_off(attempt.guess))
        if not rounds:
            return attempt
        beliefs, trust = regrow(self.spreader, attempt.beliefs, attempt.pins, rounds, self.rng, progress)
        return self._judged(beliefs, attempt.pins, trust)

    def _judged(self, beliefs: sp.csr_array, pins: Seeds, trust: float = 1) -> _Attempt:
        partner, belief = assign(self.a, self.b, beliefs)
        kept = int(np.count_nonzero(arc_fates(self.a, self.b, partner) == KEPT))
        return _Attempt(kept, Guess(partner, belief * np.float32(trust)), beliefs, pins)

    def _took_off(self, guess: Guess) -> bool:
        sure = np.count_nonzero(np.delete(guess.belief, self.known.nodes) > SURE)
        return bool(sure >= TAKE_OFF * (min(self.a.size, self.b.size) - len(self.known.nodes)))


def _quality(attempt: _Attempt) -> int:
    return attempt.kept_arcs
