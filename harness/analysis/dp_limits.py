"""The limits of a differential-privacy check: on what is observed, and on each thing that is watched."""

import copy
import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from scipy.special import entr, expit

from pytest_leakage.harness.analysis.criteria import Criteria
from pytest_leakage.harness.analysis.dp_columns import ColumnReader
from pytest_leakage.harness.analysis.redaction import Redactor
from pytest_leakage.harness.analysis.sample import Series
from pytest_leakage.harness.stats.capacity import BIT
from pytest_leakage.harness.stats.counts import Ints
from pytest_leakage.harness.stats.dp import Auditor, Outputs

SUSPICIOUS = 0.5
"""While the bets have got so far toward a refutation, there is no pass."""
LEAST_BATCH_ROUNDS = 4
GROWTH = 0.25
"""For batches that the auditor did not ask for: what each adds to the rounds so far."""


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
    def criteria(self) -> Criteria:
        """The same confidence, with the most bits that a pair of inputs can leak if the claim holds."""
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
        self._pairs = np.array(pairs)
        keys = _pair_keys(self._pairs)
        self._by_key = np.argsort(keys)
        self._keys = keys[self._by_key]

    @property
    def suspicious(self) -> bool:
        """Whether more runs might well refute the claim."""
        return self.auditor.evidence > SUSPICIOUS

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
        first = 2 * rounds + (self.series.secret[2 * rounds] != self._pairs[pair, 0])
        both = self.reader.outputs(self.series.output[np.append(first, first ^ 1)])
        return both[: len(rounds)], both[len(rounds) :]

    def take(self, rounds: int) -> None:
        """Bet on so many more rounds, pair by pair."""
        pairs = self.pairs_of(self.rounds, self.rounds + rounds)
        for pair in np.flatnonzero(np.bincount(pairs)).tolist():
            self.auditor.add(pair, *self.sides(pair, self.rounds + np.flatnonzero(pairs == pair)))
        self.rounds += rounds


class DpLimits:
    """Batches are cut by a rule that looks only at earlier runs, so live and saved runs give the same limits."""

    def __init__(self, pairs: Sequence[tuple[int, int]], claim: DpClaim, observed: Series, redactor: Redactor) -> None:
        self.pairs, self.claim = pairs, claim
        self.observed = PairBets(pairs, claim, observed, redactor, watch=False)
        self.watches: dict[str, PairBets] = {}
        self.wanted = self.observed.auditor.next_batch()
        """The pair that is best run next, and for how many rounds."""
        self._redactor = redactor

    @property
    def failed(self) -> bool:
        """Whether the claim has been refuted, by what is observed or by anything that is watched."""
        return any(bets.auditor.refuted for bets in (self.observed, *self.watches.values()))

    @property
    def suspicious(self) -> bool:
        """Whether more runs might well refute it."""
        return any(bets.suspicious for bets in (self.observed, *self.watches.values()))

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
            bets = self.watches[name]
            bets.series = series
            while (rounds := _unasked_batch(bets.rounds)) <= bets.waiting or (to_the_end and bets.waiting):
                bets.take(min(rounds, bets.waiting))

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
