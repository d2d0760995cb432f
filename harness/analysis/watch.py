"""Watching what is not observed: a lower limit of its own, behind a cheap screen.

A watched thing is taken together with the observation. Both are parts of the run, and no part tells more than the
whole, so a lower limit on them is one on what the run leaks. Time is read in ticks of a millisecond from a random
phase.

The screen scores the best decoder on runs that it has not seen. A watch is suspicious if that improves on a decoder of
the observation alone and, with two standard errors added, is above the bound. On few runs it is also suspicious if one
secret stands out, or if Friedman's test finds that some secrets tend to be the slower ones of their rounds.

A check that could pass goes on while a watch is suspicious. If the runs end first, the watch bars a pass when its lower
limit is above 0 or its decoder has gained `CLEAR_NATS` over all runs. So does a watch whose values seldom repeat and
that has had fewer than `LEAST_RUNS` or `LEAST_ROUNDS`, as even a whole bit could hide in it.
"""

import numpy as np

from pytest_leakage.harness.analysis.criteria import Criteria
from pytest_leakage.harness.analysis.learned import LearnedDecoder, worth_learning
from pytest_leakage.harness.analysis.limits import Limits
from pytest_leakage.harness.analysis.observations import Numbering, Observations
from pytest_leakage.harness.analysis.sample import Series
from pytest_leakage.harness.analysis.time_bands import TimeBands
from pytest_leakage.harness.observers.view import TIME
from pytest_leakage.harness.stats.capacity import BIT
from pytest_leakage.harness.stats.counts import Counts, Ints
from pytest_leakage.harness.stats.decoder import Decoder
from pytest_leakage.harness.stats.estimators import uneven_score
from pytest_leakage.harness.stats.hints import ranks_differ, stands_out, times_stand_out
from pytest_leakage.harness.targets.run import PAUSES
from pytest_leakage.harness.values.form import shape_of
from pytest_leakage.reports.results.leakage import Watched

FIRST_SCREEN_RUNS = 32
FIRST_SCREEN_ROUNDS = 4
SCREEN_GROWTH = 4
SCREEN_GROWTH_WHILE_SUSPICIOUS = 1.25
HINT_NATS = 1.0
"""By how much, over all runs, the watched thing must improve on a decoder of the observation to look suspicious."""
WORTH_BETTING_NATS = 4.0
"""A proof takes over twice this, so bets start from the first run only once the screen shows as much."""
CLEAR_NATS = 7.0
"""Chance gives so much about once in 10,000 checks. If the runs end there, the watch bars a pass."""
STANDARD_ERRORS = 2
TELLING_NATS = 20
"""Once one secret's runs that each leaked the bound would add up to this, the screen would not miss them."""
LEAST_RUNS = 128
LEAST_ROUNDS = 24
"""Twice what it takes for a whole bit to look suspicious, beside values that never repeat."""


class Watch:
    """One watched thing that varies.

    The screen only decides whether to go on, and whether to work out the lower limit. That limit is a function of the
    runs alone and holds at every sample size, so it holds whenever it is asked for.
    """

    def __init__(self, name: str, secrets: int, observations: Observations, criteria: Criteria) -> None:
        self.name = name
        self.limits = (_WatchedTimeLimits if name == TIME else Limits)(secrets, observations, criteria, watch=True)
        self.series: Series | None = None
        self._high_estimate = self._gain = 0.0
        self._least_runs = 0 if name == TIME else max(LEAST_RUNS, LEAST_ROUNDS * secrets)
        self._screened = 0
        self._next_screen = max(FIRST_SCREEN_RUNS // secrets, FIRST_SCREEN_ROUNDS) * secrets
        self._betting = False

    @property
    def suspicious(self) -> bool:
        """Whether, at the last screen, it seemed to depend on the secret by enough to fail the check."""
        return self._high_estimate > self.limits.criteria.fails_above

    def follow(self, series: Series) -> None:
        """Take the runs so far."""
        self.series = series
        while self._next_screen <= len(series.secret):
            if not self._betting:
                self._screen(series.rows(slice(self._next_screen)))
            self._next_screen *= 2 if self.suspicious else SCREEN_GROWTH
        if self._betting:
            self.limits.follow(series)

    def wants_more(self, series: Series, least_runs: int) -> bool:
        """Whether a check that could pass should go on for this watch's sake."""
        runs = len(series.secret)
        if self.name != TIME and runs < max(least_runs, self._least_runs):
            return True
        if runs // self.limits.secrets * self.limits.criteria.nats < TELLING_NATS and self._has_a_hint(series):
            return True
        if runs >= self._screened * (SCREEN_GROWTH_WHILE_SUSPICIOUS if self.suspicious else 1):
            self._screen(series)
        return self.suspicious

    def _has_a_hint(self, series: Series) -> bool:
        secrets, least = self.limits.secrets, self.limits.criteria.nats
        if self.name != TIME:
            numbers = Numbering()
            alone = np.array([numbers[values[:1]] for values in series.observations.values])[series.output]
            return stands_out(secrets, series.secret, alone, least)
        ticks = np.array([values[0] for values in series.observations.values])[series.output]
        few = len(ticks) * least < 2 * TELLING_NATS
        return (few and ranks_differ(secrets, series.secret, ticks)) or times_stand_out(
            secrets, series.secret, ticks, least
        )

    def finish(self, series: Series) -> Watched:
        """Take the last runs, and give the findings."""
        self.follow(series)
        self._screen(series)
        if self._betting:
            self.limits.finish(series)
        runs, lower = len(series.secret), self.limits.total_lower
        high = self._high_estimate if lower or self._gain > CLEAR_NATS else 0.0
        least_runs = LEAST_ROUNDS * self.limits.secrets if self._is_a_programs_pauses(series) else self._least_runs
        too_short = runs < least_runs and Counts.of(self.limits.secrets, series.secret, series.output).sparse
        return Watched(self.name, runs, True, lower / BIT, high / BIT, too_short)

    def _is_a_programs_pauses(self, series: Series) -> bool:
        """Those are a few small numbers, which need no long search. On a busy machine any program's vary."""
        return self.name == PAUSES and any(shape_of(values[0]) == "record" for values in series.observations.values)

    def _screen(self, series: Series) -> None:
        limits, runs = self.limits, len(series.secret)
        if runs == self._screened:
            return
        self._screened, self._high_estimate, self._gain = runs, 0.0, 0.0
        decoder = self._best_decoder(series)
        score, error = decoder.score(decoder.uniform)
        uneven = uneven_score(decoder)
        if score * runs <= HINT_NATS and not uneven:
            return
        assert series.beside is not None
        alone = Decoder(Counts.of(limits.secrets, series.secret, series.beside))
        gain = (score - max(alone.promise, 0)) * runs
        if uneven:
            # Only the few secrets that have the weight count then, with about one run a round each.
            gain = max(gain, (uneven[0] - (uneven_score(alone) or (0, 0))[0]) * runs / limits.secrets)
            score, error = uneven
        self._gain = gain
        self._betting |= gain > WORTH_BETTING_NATS
        if gain > HINT_NATS:
            # The metric's own figure may be far above the score, and its error with it.
            high = max(limits.estimator.held_out(decoder), score) * (1 + STANDARD_ERRORS * error / score)
            self._high_estimate = min(high * limits.criteria.repeats, limits.ceiling)

    def _best_decoder(self, series: Series) -> Decoder:
        secrets = self.limits.secrets
        if self.name == TIME:
            return TimeBands(series.observations, secrets, series.secret, series.output).decoder
        decoders = [Decoder(counts := Counts.of(secrets, series.secret, series.output))]
        if worth_learning(counts):
            decoders.append(LearnedDecoder(series.observations, secrets, series.secret, series.output).decoder)
        return max(decoders, key=lambda decoder: decoder.promise)


class _WatchedTimeLimits(Limits):
    """Ticks are ordered, so bands of them are learned in place of a reading of fields."""

    _bands: TimeBands | None = None

    def _read(self, batch: Counts, secret: Ints, output: Ints) -> tuple[Decoder, Counts]:
        if self._bands is None or self.counts.runs >= 1.5 * self._bands.learned_on:
            self._bands = TimeBands(self.observations, self.secrets, *self.runs())
        decoder, batch = self._bands.decoder, self._bands.count(secret, output)
        self._bands.absorb(batch)
        return decoder, batch
