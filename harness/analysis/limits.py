"""Both confidence limits, kept up to date batch by batch. They hold at every look at once."""

import math

import numpy as np

from pytest_leakage.harness.analysis.criteria import Criteria
from pytest_leakage.harness.analysis.learned import MAX_COUNTED_RUNS, Learned, worth_learning
from pytest_leakage.harness.analysis.observations import RAW_TIME, Observations
from pytest_leakage.harness.stats.capacity import BIT
from pytest_leakage.harness.stats.counts import Counts, Ints
from pytest_leakage.harness.stats.decoder import Decoder
from pytest_leakage.harness.stats.metrics import METRICS
from pytest_leakage.reports.results.leakage import Guess, Look

RELEARN_GROWTH = 2


class Limits:
    """In nats."""

    def __init__(self, secrets: int, observations: Observations, criteria: Criteria) -> None:
        self.has_upper = RAW_TIME not in observations.names
        """Raw times drift and are cut off only by the clock, so no upper limit is claimed for them."""
        self.secrets = secrets
        self.observations = observations
        self.criteria = criteria
        self.metric = METRICS[criteria.metric](secrets, criteria.risk)
        self.counts = Counts.empty(secrets)
        self.observed = self.upper = math.log(secrets)
        self.history: list[Look] = []
        self._batches: list[tuple[Ints, Ints]] = []
        self._guesses: list[tuple[int, float]] = []
        self._plain: Decoder | None = None
        self._learned: Learned | None = None
        self._learned_at = 0

    @property
    def lower(self) -> float:
        return self.metric.lower

    @property
    def rounds(self) -> int:
        return int(self.counts.per_secret.min())

    def add(self, secret: Ints, output: Ints) -> None:
        """Take a batch. Which secrets it holds, and how often, must not depend on its outputs."""
        batch = Counts.of(self.secrets, secret, output)
        if self._batches:
            self._bet(batch, secret, output)
        self._batches.append((secret, output))
        self.counts += batch
        self._plain = None
        if self.rounds:
            # Solve finely only where it could change the verdict. A loose solve errs upward.
            bound = self.criteria.nats
            self.look(max(0.001 * bound, 0.02 * (self.upper - bound), 1e-8))

    def finish(self) -> None:
        """Solve finely after the last batch. Only then is it known whether the upper limit allows a pass."""
        before = self.upper, self.observed
        self.look(1e-7)
        self.upper, self.observed = min(before, (self.upper, self.observed))

    def look(self, tolerance: float) -> None:
        if self.has_upper:
            self.observed = self.metric.observed(self.counts, tolerance)
            self.upper = self.metric.upper(self.observed, self.rounds)
        if self.history and self.history[-1].runs == self.counts.runs:
            self.history.pop()
        self.history.append(Look(self.counts.runs, self.lower / BIT, max(self.upper, self.lower) / BIT))

    def _bet(self, batch: Counts, secret: Ints, output: Ints) -> None:
        decoder = self.decoder()
        if self._learned and decoder is self._learned.decoder:
            batch = self._learned.count(secret, output)
            self._learned.absorb(batch)
        self.metric.bet(decoder, batch)
        self._guesses.append((batch.runs, float(batch.frequency @ decoder.hits(batch) / (batch.per_secret > 0).sum())))

    def decoder(self) -> Decoder:
        """The best decoder that the runs so far can teach."""
        runs = self.counts.runs
        self._plain = self._plain or Decoder(self.counts)
        due = runs >= RELEARN_GROWTH * self._learned_at and self._learned_at < MAX_COUNTED_RUNS
        ahead = self._learned and self._learned.decoder.promise > max(self._plain.promise, 0.2 * self.criteria.nats)
        if due and (ahead or worth_learning(self.counts)):
            open_question = self.lower <= self.criteria.nats or not self.criteria.bits
            self._learned = Learned(self.observations, self.secrets, *self.runs(), with_models=open_question)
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
    estimate = limits.metric.estimate(limits.counts)
    if estimate is not None:
        return max(estimate, 0.0), None
    estimate = max(limits.metric.held_out(Decoder(limits.counts)), 0.0)
    if not worth_learning(limits.counts):
        return estimate, None
    learned = Learned(limits.observations, limits.secrets, secret, output).decoder
    return max(estimate, limits.metric.held_out(learned)), learned.counts
