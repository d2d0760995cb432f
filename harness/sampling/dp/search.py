"""Searching for neighbours that break a claim of (ε, δ). Its runs choose pairs and decide nothing.

A search over records first runs ever longer lists of one extreme record. Wherever the mechanism starts or stops
crashing, logging, giving NaN or adding noise, or suddenly slows, it bisects for the edge. Then it tries short lists of
extremes, and then pairs from Hypothesis, with many ties. It shrinks a pair that seems to break the claim, or of which
one input takes over twice as long as the other, and 1 ms more.
"""

import time
from collections.abc import Callable, Hashable, Iterator
from contextlib import closing
from dataclasses import replace
from itertools import chain, pairwise
from typing import Any, NamedTuple

import numpy as np

from pytest_leakage.errors import LeakageError
from pytest_leakage.harness.analysis.dp_limits import DpClaim
from pytest_leakage.harness.observers.view import View
from pytest_leakage.harness.sampling.dp.screen import STEADY, PairScreen
from pytest_leakage.harness.sampling.dp.space import CandidatePair, InputPath, PairSpace, pair_space
from pytest_leakage.harness.sampling.fingerprints import fingerprint, kept_unchanged
from pytest_leakage.harness.sampling.hypothesis_search import find
from pytest_leakage.harness.sampling.pairs import Pairs, spelled
from pytest_leakage.harness.targets.base import Mode, Target

SHORTLIST = 4
STAGES = (16, 64, 256, 1024, 4096, 16384)
"""The rounds that a pair has had after each stage. About one pair in four goes on to the next."""
GOING_ON = 0.75
SURE, WORTH_MORE = 5.0, 2.0
"""By so many standard errors a pair seems to break the claim, or might well."""
ODD_TRAITS = 3


class FoundPairs(NamedTuple):
    """What a search came up with."""

    witness: Pairs | None
    """One pair, as simple as could be found, that seems to break the claim."""
    shortlist: Pairs
    """The pairs whose outputs differed most."""
    tried: int
    runs: int


class _TriedPair(NamedTuple):
    candidate: CandidatePair
    rounds: int
    distance: float
    breaks: bool


def search_pairs(
    target: Target,
    neighbours: Any,
    view: View,
    mode: Mode,
    claim: DpClaim,
    *,
    examples: int,
    seconds: float,
    seed: int,
    key: str,
    show: Callable[[float, str], None],
) -> FoundPairs:
    """`key` names the check in Hypothesis's database, where a witness is kept for the next run."""
    space = pair_space(neighbours, seed)
    with closing(target.open(replace(mode, lock_step=mode.lock_step or target.traits.pipelined))) as session:
        screen = PairScreen(target, session, view, claim)
        search = _PairSearch(screen, space, examples, seconds, seed, show)
        witness = search.witness(key)
    if not search.tried:
        raise LeakageError("the search found no pair of two different inputs. Correct the strategy.")
    ranked = sorted(search.tried.values(), key=_rank)
    shortlist = list({id(one): one for one in [*search.edges[:1], *(one.candidate for one in ranked)]}.values())
    return FoundPairs(witness and _as_pairs([witness]), _as_pairs(shortlist[:SHORTLIST]), len(ranked), screen.runs)


def _rank(tried: _TriedPair) -> tuple[bool, int, float]:
    """A pair that breaks the claim goes no further, so the soonest did so most grossly. Shrinking leaves a mild one."""
    return not tried.breaks, tried.rounds if tried.breaks else -tried.rounds, -tried.distance


def _as_pairs(candidates: list[CandidatePair]) -> Pairs:
    labels = [one.labels or (spelled(one.inputs[0]), spelled(one.inputs[1])) for one in candidates]
    return Pairs.of([one.inputs for one in candidates], labels)


class _PairSearch:
    def __init__(
        self,
        screen: PairScreen,
        space: PairSpace,
        examples: int,
        seconds: float,
        seed: int,
        show: Callable[[float, str], None],
    ) -> None:
        self.tried: dict[Hashable, _TriedPair] = {}
        self.edges: list[CandidatePair] = []
        """Pairs across which the mechanism behaves in another way."""
        self._screen, self._space, self._examples, self._seed, self._show = screen, space, examples, seed, show
        self._seconds = seconds
        self._deadline = 0.0
        self._traits: dict[Hashable, frozenset[Hashable]] = {}
        self._distances: list[list[float]] = [[] for _ in STAGES]
        self._shrinking = False

    def witness(self, key: str) -> CandidatePair | None:
        """Edges come first, then extremes, and then whatever Hypothesis draws. Each step has its share of the time."""
        space = self._space
        for share, candidates in ((0.2, chain.from_iterable(map(self._edges_of, space.paths))), (0.2, space.extremes)):
            self._allow(share)
            if found := next(filter(self._breaks, candidates), None):
                return found
        self._allow(0.4)
        if drawn := self._find(self._breaks, key):
            return drawn
        self._allow(0.2)
        return next(filter(self._breaks, self._simplest_oddities()), None)

    def _allow(self, share: float) -> None:
        self._deadline = time.monotonic() + share * self._seconds

    @property
    def _late(self) -> bool:
        return time.monotonic() > self._deadline

    def _find(self, condition: Callable[[CandidatePair], bool], key: str = "") -> CandidatePair | None:
        found = find(
            self._space.strategy,
            condition,
            examples=self._examples,
            seed=self._seed,
            name=key,
            give_up=lambda: self._late and bool(self.tried),
        )
        return found[0] if found else None

    def _breaks(self, candidate: CandidatePair) -> bool:
        """Each pair is judged once, because Hypothesis needs the same answer every time it asks."""
        keys = list(map(_key, candidate.inputs))
        if (key := frozenset(keys)) not in self.tried:
            if len(key) == 1 or (self._late and self.tried and not any(candidate is edge for edge in self.edges)):
                return False
            self._show(len(self.tried) / self._examples, f"{len(self.tried):,} pairs tried")
            with kept_unchanged(candidate.inputs, ["that the search drew"] * 2):
                self._traits_of(candidate.inputs[1], keys[1])
                self.tried[key] = self._judge(candidate)
            if self.tried[key].breaks and not self._shrinking:
                self._shrinking = True
                self._allow(0.4)
        return self.tried[key].breaks

    def _judge(self, candidate: CandidatePair) -> _TriedPair:
        if self._screen.times_differ(candidate.inputs):
            return _TriedPair(candidate, STAGES[0], SURE, breaks=True)
        seen = np.zeros((2, 0), np.int64)
        for rounds, distances in zip(STAGES, self._distances, strict=True):
            more = [self._screen.sample(value, rounds - seen.shape[1]) for value in candidate.inputs]
            seen = np.hstack([seen, more])
            distance, excess = self._screen.separation(*seen)
            distances.append(distance)
            stands_out = len(distances) > 2 and distance > np.quantile(distances, GOING_ON)
            goes_on = excess > 0 if self._shrinking else stands_out or excess > WORTH_MORE
            if excess > SURE or not goes_on or (self._late and excess <= WORTH_MORE):
                break
        return _TriedPair(candidate, rounds, distance, excess > SURE)

    def _traits_of(self, value: Any, key: Hashable = None) -> frozenset[Hashable]:
        if (key := key or _key(value)) not in self._traits:
            self._traits[key] = self._screen.traits(value)
        return self._traits[key]

    def _edges_of(self, path: InputPath) -> Iterator[CandidatePair]:
        """Take steps that double, and bisect wherever a trait comes or goes."""
        doubling = (path.start + 2**power for power in range((path.end - path.start).bit_length()))
        for start, end in pairwise(sorted({path.start, *doubling, path.end})):
            if self._late:
                return
            changed = self._traits_of(path.at(start)) ^ self._traits_of(path.at(end))
            for trait in sorted(changed, key=lambda trait: (trait == STEADY, repr(trait))):
                low, high, at_first = start, end, trait in self._traits_of(path.at(start))
                while high - low > 1:
                    middle = (low + high) // 2
                    same = (trait in self._traits_of(path.at(middle))) == at_first
                    low, high = (middle, high) if same else (low, middle)
                edge = CandidatePair((path.at(low), path.at(high)))
                self.edges += [edge] * (trait != STEADY)
                yield edge
            yield from self._jump_in_time(path, start, end)

    def _jump_in_time(self, path: InputPath, low: int, high: int) -> Iterator[CandidatePair]:
        """A time that only grows with the data differs in neither half of a stretch."""
        if self._screen.times_differ(inputs := (path.at(low), path.at(high))):
            if high - low == 1:
                yield CandidatePair(inputs)
            elif not self._late:
                yield from self._jump_in_time(path, low, (low + high) // 2)
                yield from self._jump_in_time(path, (low + high) // 2, high)

    def _simplest_oddities(self) -> Iterator[CandidatePair]:
        """Where only some inputs have a trait, the simplest pair with one is likely to lie across the edge."""
        if not self._traits:
            return
        usual = next(iter(self._traits.values()))
        odd = set().union(*self._traits.values()) - usual - {STEADY}
        for trait in sorted(odd, key=repr)[:ODD_TRAITS]:

            def has_it(candidate: CandidatePair, trait: Hashable = trait) -> bool:
                known = [value for value in candidate.inputs if not self._late or _key(value) in self._traits]
                return any(trait in self._traits_of(value) for value in known)

            if edge := self._find(has_it):
                self.edges.append(edge)
                yield edge


def _key(value: Any) -> Hashable:
    """Only a hash is kept, as thousands of large data sets may be tried. A collision merely skips a pair."""
    return (hash(repr(fingerprint(value))),)
