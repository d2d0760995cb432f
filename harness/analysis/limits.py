"""Both confidence limits, kept up to date batch by batch. They hold at every look at once."""

import copy

import numpy as np

from pytest_leakage.harness.analysis.criteria import Criteria
from pytest_leakage.harness.analysis.groups import Groups
from pytest_leakage.harness.analysis.learned import MAX_COUNTED_RUNS, LearnedDecoder, worth_learning
from pytest_leakage.harness.analysis.observations import WINDOW, Observations
from pytest_leakage.harness.analysis.sample import Series
from pytest_leakage.harness.stats.capacity import BIT
from pytest_leakage.harness.stats.counts import Counts, Ints
from pytest_leakage.harness.stats.decoder import Decoder
from pytest_leakage.harness.stats.strays import StrayCounter, Strays
from pytest_leakage.reports.results.leakage import Guess, Look

RELEARN_GROWTH = 2
GROWTH = 0.12
GROWTH_NEAR_A_VERDICT = 0.025
GROWTH_FAR_FROM_A_VERDICT = 0.4
GROWTH_AFTER_A_VERDICT = 0.3, 1.0
MANY_RUNS = 20_000
LEAST_BATCH_RUNS = 4
MOST_BATCH_RUNS = 2_500_000


class Limits:
    """The lower and the upper limit on the leakage of one series of runs, in nats.

    Batches are cut by a rule that looks only at earlier runs, so the same runs give the same limits whether they
    arrive live or from a file. A `watch` has a lower limit only.
    """

    def __init__(self, secrets: int, observations: Observations, criteria: Criteria, *, watch: bool = False) -> None:
        self.has_upper = not observations.raw_times and not watch
        """Raw times drift and are cut off only by the clock, so no upper limit is claimed for them."""
        self.secrets = secrets
        self.observations = observations
        self.criteria = criteria
        self.estimator = criteria.metric.estimator(
            secrets, criteria.risk, criteria.lower_risk(watch=watch, timed=observations.timed)
        )
        self.groups = (
            Groups(criteria.repeats, observations, copy.deepcopy(self.estimator)) if criteria.repeats > 1 else None
        )
        self.counts = Counts.empty(secrets)
        self.ceiling = self.observed = self.upper = criteria.metric.ceiling(secrets)
        self.strays: Strays | None = None
        public_input = (lambda seen: observations.values[seen][-1]) if observations.public else None
        # With time windows, the channel is not the same in all rounds.
        counts_strays = self.has_upper and WINDOW not in observations.names
        self._stray_counter = StrayCounter(secrets, public_input) if counts_strays else None
        self.history: list[Look] = []
        self._batches: list[tuple[Ints, Ints]] = []
        self._guesses: list[tuple[int, float]] = []
        self._plain: Decoder | None = None
        self._learned: LearnedDecoder | None = None
        self._learned_at = 0
        self.next_batch = 2 * secrets
        """How many runs the next batch takes."""

    @property
    def lower(self) -> float:
        """For one run."""
        return self.estimator.lower

    @property
    def total_lower(self) -> float:
        """For all the runs that the observer sees."""
        return max(self.lower, self.groups.estimator.lower) if self.groups else self.lower

    @property
    def total_upper(self) -> float:
        """For all the runs that the observer sees. They tell at most the sum of what each tells."""
        return min(self.upper * self.criteria.repeats, self.ceiling)

    @property
    def rounds(self) -> int:
        """The fewest runs of any secret."""
        return int(self.counts.per_secret.min())

    def follow(self, series: Series) -> None:
        """Take every whole batch that the series has gained."""
        while (end := self.counts.runs + self.next_batch) <= len(series.secret):
            self.add(series.secret[self.counts.runs : end], series.output[self.counts.runs : end])

    def upper_on(self, series: Series) -> float:
        """The upper limit on all of the series, even if its last runs make no whole batch."""
        rest = series.rows(slice(self.counts.runs, None))
        if not len(rest.secret):
            return self.upper
        strays = copy.deepcopy(self._stray_counter).add(rest.output) if self._stray_counter else None
        return self._solve(self.counts + Counts.of(self.secrets, rest.secret, rest.output), strays, 1e-7)[1]

    def add(self, secret: Ints, output: Ints) -> None:
        """Take a batch. Which secrets it holds, and how often, must not depend on its outputs."""
        batch = Counts.of(self.secrets, secret, output)
        if self._batches:
            self._bet(batch, secret, output)
        self._batches.append((secret, output))
        self.counts += batch
        if self.groups:
            self.groups.add(secret, output)
        self.strays = self._stray_counter.add(output) if self._stray_counter else None
        self._plain = None
        if self.rounds:
            # Solve finely only where it could change the verdict. A loose solve errs upward.
            bound = self.criteria.nats
            self.look(max(0.001 * bound, 0.02 * (self.upper - bound), 1e-8))
        runs = min(max(self.counts.runs * self._growth(), LEAST_BATCH_RUNS), MOST_BATCH_RUNS)
        self.next_batch = max(round(runs / self.secrets), 1) * self.secrets

    def _growth(self) -> float:
        criteria, many = self.criteria, self.counts.runs > MANY_RUNS
        if criteria.bits is None or self.total_lower > criteria.fails_above or self.upper <= criteria.nats:
            return GROWTH_AFTER_A_VERDICT[many]
        evidence = self.estimator.evidence(criteria.fails_above)
        if self.upper < 1.15 * criteria.nats or evidence > 0.5:
            return GROWTH_NEAR_A_VERDICT
        return GROWTH_FAR_FROM_A_VERDICT if many and self.upper > 2 * criteria.nats and evidence < 0.1 else GROWTH

    def finish(self, series: Series) -> None:
        """Take the rest of the series, and solve finely. Only then is it known whether a pass is possible."""
        self.follow(series)
        if len((rest := series.rows(slice(self.counts.runs, None))).secret):
            self.add(rest.secret, rest.output)
        if self.groups:
            self.groups.finish()
        before = self.upper, self.observed
        self.look(1e-7)
        self.upper, self.observed = min(before, (self.upper, self.observed))

    def look(self, tolerance: float) -> None:
        """Work out the upper limit on the batches so far, at most `tolerance` too high."""
        self.observed, self.upper = self._solve(self.counts, self.strays, tolerance)
        if self.history and self.history[-1].runs == self.counts.runs:
            self.history.pop()
        self.history.append(
            Look(self.counts.runs, self.total_lower / BIT, max(self.total_upper, self.total_lower) / BIT)
        )

    def _solve(self, counts: Counts, strays: Strays | None, tolerance: float) -> tuple[float, float]:
        """The leakage of the observed frequencies, and the upper limit."""
        if not self.has_upper:
            return self.ceiling, self.ceiling
        observed = self.estimator.observed(counts, tolerance)
        return observed, self.estimator.upper(observed, int(counts.per_secret.min()), strays)

    def _bet(self, batch: Counts, secret: Ints, output: Ints) -> None:
        decoder, batch = self._read(batch, secret, output)
        self.estimator.bet(decoder, batch)
        self._guesses.append((batch.runs, float(batch.frequency @ decoder.hits(batch) / (batch.per_secret > 0).sum())))

    def _read(self, batch: Counts, secret: Ints, output: Ints) -> tuple[Decoder, Counts]:
        """A decoder that has not seen the batch, and the batch in that decoder's symbols."""
        decoder = self.decoder()
        if self._learned and decoder is self._learned.decoder:
            batch = self._learned.count(secret, output)
            self._learned.absorb(batch)
        return decoder, batch

    def decoder(self) -> Decoder:
        """The best decoder that the runs so far can teach."""
        runs = self.counts.runs
        self._plain = self._plain or Decoder(self.counts)
        due = runs >= RELEARN_GROWTH * self._learned_at and self._learned_at < MAX_COUNTED_RUNS
        ahead = self._learned and self._learned.decoder.promise > max(self._plain.promise, 0.2 * self.criteria.nats)
        if due and (ahead or worth_learning(self.counts)):
            open_question = self.lower <= self.criteria.nats * self.criteria.repeats or not self.criteria.bits
            self._learned = LearnedDecoder(self.observations, self.secrets, *self.runs(), with_models=open_question)
            self._learned_at = runs
        if self._learned and self._learned.decoder.promise > self._plain.promise:
            return self._learned.decoder
        return self._plain

    def runs(self) -> tuple[Ints, Ints]:
        """The secret and output of every run, in the order taken."""
        if len(self._batches) > 1:
            secrets, outputs = zip(*self._batches, strict=True)
            self._batches = [(np.concatenate(secrets), np.concatenate(outputs))]
        return self._batches[0]

    def guess(self) -> Guess | None:
        """Over the later batches, when the decoder knew most."""
        if not self._guesses:
            return None
        runs, right = np.array(self._guesses[::-1]).T
        later = runs.cumsum() - runs < self.counts.runs / 2
        return Guess(float(np.average(right[later], weights=runs[later])), 1 / self.secrets, int(runs[later].sum()))


def best_estimate(limits: Limits, secret: Ints, output: Ints) -> tuple[float, Counts | None]:
    """From all the runs afresh, so that it does not depend on how they were batched.

    Also the counts of the learned reading, if the estimate needed one.
    """
    estimate = limits.estimator.estimate(limits.counts)
    if estimate is not None:
        return max(estimate, 0.0), None
    estimate = max(limits.estimator.held_out(Decoder(limits.counts)), 0.0)
    if not worth_learning(limits.counts):
        return estimate, None
    learned = LearnedDecoder(limits.observations, limits.secrets, secret, output).decoder
    return max(estimate, limits.estimator.held_out(learned)), learned.counts
