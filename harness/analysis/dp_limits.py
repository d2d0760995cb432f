"""The limits of a differential-privacy check: on what is observed, and on each thing that is watched."""

import copy
import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy.special import chdtrc, entr, expit

from pytest_leakage.harness.analysis.criteria import Criteria
from pytest_leakage.harness.analysis.dp_columns import ColumnReader
from pytest_leakage.harness.analysis.dp_tails import likeliest_tail
from pytest_leakage.harness.analysis.redaction import Redactor
from pytest_leakage.harness.analysis.sample import Series
from pytest_leakage.harness.stats.capacity import BIT
from pytest_leakage.harness.stats.counts import Ints
from pytest_leakage.harness.stats.dp import Auditor, Outputs
from pytest_leakage.harness.stats.dp.excess import exceeds, tells_more
from pytest_leakage.harness.stats.dp.outputs import Flags
from pytest_leakage.harness.stats.dp.witness import Witness

SUSPICIOUS = 0.5
"""While the bets have got so far toward a refutation, there is no pass."""
LEAST_BATCH_ROUNDS = 4
GROWTH = 0.25
"""For batches that the auditor did not ask for: what each adds to the rounds so far."""
DEPENDENCE_CHANCE, LEAST_COUNT = 1e-4, 10
"""The level of each test of whether the output depends on the input, and how often an output must come to enter it."""
READ_ROUNDS = 25_000
"""An event is counted on so many rounds at a time."""


@dataclass(frozen=True)
class DpClaim:
    """What a check is held to, and how sure its verdict must be."""

    epsilon: float
    delta: float = 0.0
    tolerance: float | None = None
    confidence: float = 0.99
    low_bits: bool = True
    share: float = 1.0
    """The part of the allowed error that this attempt may spend."""

    @property
    def allowed_delta(self) -> float:
        """The δ that a pass proves."""
        return self.delta + (self.tolerance or 0)

    def is_stricter_than(self, other: "DpClaim") -> bool:
        """Whether it is so in any of its numbers."""
        return self.epsilon < other.epsilon or self.delta < other.delta or self.allowed_delta < other.allowed_delta

    def hides_in(self, tolerance: float) -> bool:
        """Whether ε lets the rate of no event differ by more than a tolerance, so that runs may show no difference."""
        return math.tanh(self.epsilon / 2) <= tolerance

    @property
    def criteria(self) -> Criteria:
        """The same confidence, with the most bits that a pair of inputs can leak if the claim holds.

        That is δ + (1 − δ)(1 − h(1 / (1 + e^ε))), where h is the binary entropy.
        """
        odds = expit([self.epsilon, -self.epsilon])
        bits = self.delta + (1 - self.delta) * max(0.0, 1 - float(entr(odds).sum()) / BIT)
        return Criteria(bits, confidence=self.confidence, share=self.share)


class PairBets:
    """The auditor of one series, whose rounds each hold the two inputs of a pair, in either order."""

    def __init__(
        self, pairs: Sequence[tuple[int, int]], claim: DpClaim, series: Series, redactor: Redactor, *, watch: bool
    ) -> None:
        criteria = claim.criteria
        self.auditor = Auditor(
            pairs,
            claim.epsilon,
            claim.delta,
            lower_risk=criteria.lower_risk(watch=watch),
            upper_risk=criteria.risk,
            tolerance=None if watch else claim.tolerance,
            low_bits=claim.low_bits,
        )
        self.series = series
        self.rounds = 0
        """How many the auditor has taken."""
        self.reader = ColumnReader(series.observations, redactor)
        self._allowed = claim.allowed_delta
        self._looks: dict[int, tuple[int, bool]] = {}
        """For each pair, its rounds at the last look for an excess, and what that found."""
        self._pairs = np.array(pairs)
        keys = _pair_keys(self._pairs)
        self._by_key = np.argsort(keys)
        self._keys = keys[self._by_key]

    @property
    def suspicious(self) -> bool:
        """Whether more runs might well refute the claim."""
        return self.auditor.evidence > SUSPICIOUS

    def outputs_differ(self) -> bool:
        """Pearson's test on each pair. Unlike the bets, it also sees a difference that the claimed δ covers."""
        pairs = self.pairs_of(0, self.rounds)
        for pair in np.unique(pairs).tolist():
            outputs = self.series.output[self._runs_of(pair, np.flatnonzero(pairs == pair))]
            first, second = (np.bincount(side, minlength=outputs.max() + 1) for side in outputs)
            common = first + second >= LEAST_COUNT
            statistic = ((first - second)[common] ** 2 / (first + second)[common]).sum()
            if common.any() and chdtrc(common.sum(), statistic) < DEPENDENCE_CHANCE / len(self._pairs):
                return True
        return False

    def shows_excess(self) -> bool:
        """For a watch: whether it adds to what the output tells, and the rates that were seen rule out a pass."""
        for pair, rounds in enumerate(self.auditor.rounds):
            if rounds and self._looks.get(pair, (0, False))[0] != rounds:
                self._looks[pair] = rounds, self._has_excess(pair)
        return any(found for _, found in self._looks.values())

    def _has_excess(self, pair: int) -> bool:
        if self.auditor.delta_uppers()[pair] <= self._allowed:
            return False
        lead = self.auditor.witness(pair)
        if lead and self._lead_exceeds(lead) and self._tells_more(*self.in_event(lead)):
            return True
        epsilon, rounds = self.auditor.epsilon, np.flatnonzero(self.pairs_of(0, self.rounds) == pair)
        runs, inside = likeliest_tail(self.series, self._runs_of(pair, rounds), epsilon, self._allowed)
        first, second = inside.sum(axis=1).tolist()
        too_likely = exceeds((first, second), (len(rounds), len(rounds)), epsilon, self._allowed)
        return too_likely and self._tells_more(runs, inside)

    def _lead_exceeds(self, lead: Witness) -> bool:
        one, other = lead.likelier, 1 - lead.likelier
        hits, runs = (lead.hits[one], lead.hits[other]), (lead.runs[one], lead.runs[other])
        return exceeds(hits, runs, self.auditor.epsilon, self._allowed)

    def _tells_more(self, runs: Ints, inside: Flags) -> bool:
        assert self.series.beside is not None
        first = np.arange(runs.size) < runs.shape[1]
        return tells_more(inside.ravel(), first, self.series.beside[runs.ravel()].astype(np.int64))

    def in_event(self, witness: Witness, most_rounds: int = 0) -> tuple[Ints, Flags]:
        """The places of the runs of a witness's pair, or of its last rounds, and whether each is in the event.

        Both have a row for the input under which the event is likelier, and one for the other.
        """
        rounds = np.flatnonzero(self.pairs_of(0, self.rounds) == witness.pair)[-most_rounds:]
        parts = np.split(rounds, range(READ_ROUNDS, len(rounds), READ_ROUNDS))
        inside = np.hstack([list(map(witness.event.holds, self.sides(witness.pair, part))) for part in parts])
        order = [witness.likelier, 1 - witness.likelier]
        return self._runs_of(witness.pair, rounds)[order], inside[order]

    def _runs_of(self, pair: int, rounds: Ints) -> Ints:
        first = 2 * rounds + (self.series.secret[2 * rounds] != self._pairs[pair, 0])
        return np.array([first, first ^ 1])

    @property
    def waiting(self) -> int:
        """How many rounds of the series the auditor has yet to take."""
        return len(self.series.secret) // 2 - self.rounds

    def pairs_of(self, start: int, stop: int) -> Ints:
        """The pair of each of these rounds."""
        inputs = self.series.secret[2 * start : 2 * stop].reshape(-1, 2)
        return self._by_key[np.searchsorted(self._keys, _pair_keys(inputs))]

    def sides(self, pair: int, rounds: Ints) -> tuple[Outputs, Outputs]:
        """What the first and the second input gave in these rounds of a pair."""
        both = self.reader.outputs(self.series.output[self._runs_of(pair, rounds).ravel()])
        return both[: len(rounds)], both[len(rounds) :]

    def take(self, rounds: int) -> None:
        """Bet on so many more rounds, pair by pair."""
        pairs = self.pairs_of(self.rounds, self.rounds + rounds)
        for pair in np.flatnonzero(np.bincount(pairs)).tolist():
            self.auditor.add(pair, *self.sides(pair, self.rounds + np.flatnonzero(pairs == pair)))
        self.rounds += rounds

    def follow(self, series: Series, *, to_the_end: bool) -> None:
        """For a watch, whose runs the auditor does not choose: take every whole batch, or all the runs."""
        self.series = series
        while (rounds := _unasked_batch(self.rounds)) <= self.waiting or (to_the_end and self.waiting):
            self.take(min(rounds, self.waiting))


class DpLimits:
    """Batches are cut by a rule that looks only at earlier runs, so live and saved runs give the same limits."""

    def __init__(self, pairs: Sequence[tuple[int, int]], claim: DpClaim, observed: Series, redactor: Redactor) -> None:
        self.pairs, self.claim = pairs, claim
        self.observed = PairBets(pairs, claim, observed, redactor, watch=False)
        self.watches: dict[str, PairBets] = {}
        self.wanted = self.observed.auditor.next_batch()
        """The pair that is best run next, and for how many rounds."""
        self._redactor = redactor
        self._refuted_apart: dict[str, PairBets] = {}

    @property
    def refuting(self) -> dict[str, PairBets]:
        """The watches that have refuted the claim."""
        return self._refuted_apart | {name: bets for name, bets in self.watches.items() if bets.auditor.refuted}

    @property
    def failed(self) -> bool:
        """Whether the claim has been refuted, by what is observed or by anything that is watched."""
        return self.observed.auditor.refuted or bool(self.refuting)

    @property
    def suspicious(self) -> bool:
        """Whether more runs might well refute it."""
        return any(bets.suspicious for bets in (self.observed, *self.watches.values()))

    def shows_dependence(self) -> bool:
        """Whether the output clearly depends on the input, in some pair."""
        return bool(self.observed.auditor.epsilon_lower) or self.observed.outputs_differ()

    def tests_the_claim(self) -> bool:
        """Whether the output depends on the input, or the claim allows so little that it need not show."""
        return self.claim.hides_in(self.claim.tolerance or 0) or self.shows_dependence()

    def within_tolerance(self) -> bool:
        """Whether the upper limit is, on all the runs so far, even if the last make no whole batch."""
        bets = copy.copy(self.observed)
        if bets.waiting and bets.auditor.within_tolerance:
            bets.auditor = copy.deepcopy(bets.auditor)
            bets.take(bets.waiting)
        return bets.auditor.within_tolerance

    def follow(self, observed: Series, watched: Mapping[str, Series], *, to_the_end: bool = False) -> None:
        """Take every whole batch that the series have gained, or all their runs."""
        self.observed.series = observed
        while rounds := self._next_batch(to_the_end):
            self.observed.take(rounds)
            self.wanted = self.observed.auditor.next_batch()
        for name, series in watched.items():
            if name not in self.watches:
                self.watches[name] = PairBets(self.pairs, self.claim, series, self._redactor, watch=True)
            self.watches[name].follow(series, to_the_end=to_the_end)

    def doubted_watch(self) -> str:
        """The name of a watched thing that shows signs of breaking the claim, or nothing."""
        return next((name for name, bets in self.watches.items() if bets.suspicious or bets.shows_excess()), "")

    def clears_apart(self, name: str, pair: int, series: Series) -> bool:
        """Bet on a watch that had runs of its own, of the inputs 0 and 1 of one pair. Say whether it allows a pass."""
        series = series._replace(secret=np.array(self.pairs[pair], np.int16)[series.secret])
        claim = replace(self.claim, share=self.claim.share / len(self.pairs))
        bets = PairBets([self.pairs[pair]], claim, series, self._redactor, watch=True)
        bets.follow(series, to_the_end=True)
        if bets.auditor.refuted:
            self._refuted_apart[name] = bets
        return not (bets.suspicious or bets.shows_excess())

    def _next_batch(self, to_the_end: bool) -> int:
        """The rounds of the next batch, if it is whole. An executor's runs may be of another pair than is wanted."""
        bets = self.observed
        if not bets.waiting:
            return 0
        pair = int(bets.pairs_of(bets.rounds, bets.rounds + 1)[0])
        rounds = self.wanted[1] if pair == self.wanted[0] else _unasked_batch(bets.auditor.rounds[pair])
        others = np.flatnonzero(bets.pairs_of(bets.rounds, bets.rounds + min(rounds, bets.waiting)) != pair)
        if len(others):
            return int(others[0])
        return min(rounds, bets.waiting) if rounds <= bets.waiting or to_the_end else 0


def _unasked_batch(rounds: int) -> int:
    return max(LEAST_BATCH_ROUNDS, math.ceil(GROWTH * rounds))


def _pair_keys(inputs: Ints) -> Ints:
    """For each row of two inputs, a number that does not depend on their order."""
    first, second = inputs.T.astype(np.int64)
    return np.minimum(first, second) << 32 | np.maximum(first, second)  # type: ignore[no-any-return]
