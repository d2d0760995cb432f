"""All that a constant-time check works out from its times: the paired bets, and the limits on the shift.

A leak may go one way for one public input and the other way for another, so with public inputs a second bet takes
half of the risk. Where a decile falls in a gap between two modes, it is ill-defined and its limit stays wide.
"""

import math
from bisect import bisect_right
from typing import Any

import numpy as np

from pytest_leakage.harness.analysis.bets import Bet, BetByPublicInput
from pytest_leakage.harness.analysis.pairing import by_secret
from pytest_leakage.harness.analysis.pauses import PauseBets
from pytest_leakage.harness.analysis.public_inputs import PublicInputs
from pytest_leakage.harness.analysis.sample import Series
from pytest_leakage.harness.analysis.stopwatch import Ticker
from pytest_leakage.harness.stats.capacity import Floats
from pytest_leakage.harness.stats.counts import Ints
from pytest_leakage.harness.stats.shifts import DECILES, LOOKS, Shifts, shifts

RECURRING = 3


class TimeLimits:
    """A live check feeds this as it goes. That changes nothing: `finish` alone would come to the same.

    Attributes:
        bet: against the claim that time does not depend on the secret.
        bet_by_public: the same for each public input apart, if the runs have any.
        pauses: the bets on the pauses within a reply, if a live check places any. It feeds them itself.
        public: the number of each run's public input, or None.
        shifts: at the deciles, in the ticker's unit; None until there are runs enough for a look.
        runs: how many runs those rest on.
        step: the finest difference that the clock can show. No limit is below it.
    """

    def __init__(self, secrets: int, ticker: Ticker, risk: float, untimed: Series | None = None) -> None:
        """`risk` is the chance allowed to a wrong fail, and also to a wrong pass.

        `untimed`, here and below, is what else was seen of the runs so far. It is needed if they have public inputs.
        """
        has_public = untimed is not None and untimed.observations.public
        self.bet = Bet(secrets, risk / 2 if has_public else risk)
        self.bet_by_public = BetByPublicInput(secrets, risk / 2) if has_public else None
        self.pauses: PauseBets | None = None
        self.public_inputs = PublicInputs()
        self.public: Ints | None = None
        self.shifts: Shifts | None = None
        self.runs = 0
        self.step = 0.0
        self.ticker = ticker
        self._secrets, self._risk = secrets, risk

    @property
    def proven_at(self) -> int | None:
        """After how many runs a dependence was proven, if one was."""
        return next((bet.proven_at for bet in self._bets() if bet.proven_at), None)

    @property
    def evidence(self) -> float:
        """The share of a proof that the best bet has."""
        return max(bet.evidence for bet in self._bets())

    def _bets(self) -> list[Bet]:
        return [*filter(None, (self.bet, self.bet_by_public)), *(self.pauses.bets if self.pauses else ())]

    @property
    def limit(self) -> float:
        """No two secrets' times differ by more than this at any decile, for any public input."""
        return float(self.shifts.limits.max()) if self.shifts else math.inf

    @property
    def next_look(self) -> int:
        """After how many runs the limits are next worked out."""
        return LOOKS[bisect_right(LOOKS, self.runs // self._secrets)] * self._secrets

    def follow(self, untimed: Series | None = None) -> None:
        """Take the times so far, which are in rounds."""
        self.bet.follow(self.ticker.secret, self.ticker.readings)
        self._follow_public(untimed, to_the_end=False)
        self._look_as_planned()

    def finish(self, untimed: Series | None = None, *, fixed: bool) -> None:
        """Take all the times. Their number is `fixed` if it was chosen before any was seen."""
        self.bet.finish(self.ticker.secret, self.ticker.readings)
        self._follow_public(untimed, to_the_end=True)
        if fixed:
            self._look(len(self.ticker.secret), self._risk)
        else:
            self._look_as_planned()

    def _follow_public(self, untimed: Series | None, *, to_the_end: bool) -> None:
        if self.bet_by_public and untimed:
            self.public = self.bet_by_public.public = self.public_inputs.of(untimed, len(self.ticker.secret))
            self.bet_by_public.follow(self.ticker.secret, self.ticker.readings, to_the_end=to_the_end)

    def _look_as_planned(self) -> None:
        passed = bisect_right(LOOKS, len(self.ticker.secret) // self._secrets)
        if passed and (runs := LOOKS[passed - 1] * self._secrets) > self.runs:
            self._look(runs, self._risk / len(LOOKS))

    def _look(self, runs: int, risk: float) -> None:
        ticker, readings = self.ticker, self.ticker.readings[:runs]
        estimates, limits = map(ticker.in_units, self._widest_shifts(ticker.secret[:runs], readings, risk))
        self.step = ticker.resolution or float(ticker.in_units(_step(readings)))
        self.shifts, self.runs = Shifts(estimates, np.maximum(limits, self.step)), runs

    def _widest_shifts(self, secret: Ints, readings: Floats, risk: float) -> Shifts:
        """The times are compared for each public input apart."""
        if self.public is None:
            return shifts(by_secret(secret, readings), risk)
        public = np.unique(self.public[: len(secret)], return_inverse=True)[1]
        cell, cells = public * self._secrets + secret, (int(public.max()) + 1) * self._secrets
        if cells > len(secret) / len(DECILES) or not np.bincount(cell, minlength=cells).all():
            return Shifts(np.zeros(len(DECILES)), np.full(len(DECILES), np.inf))
        times = by_secret(cell, readings)
        found = [shifts(times[start : start + self._secrets], risk) for start in range(0, cells, self._secrets)]
        return Shifts(*np.max(found, axis=0))


def _step(readings: Floats) -> Any:
    """The usual distance between readings that recur. A clock in steps of 10 may well read 110, 111, 120 and 121.

    It is at least that from the median to the nearest other reading, so it is infinite for a clock that never moved.
    """
    values, counts = np.unique(readings, return_counts=True)
    gaps = np.diff(values)[np.minimum(counts[1:], counts[:-1]) >= RECURRING]
    distances = np.abs(values - np.quantile(readings, 0.5, method="lower"))
    nearest = distances[distances > 0].min(initial=np.inf)
    return np.maximum(nearest, np.quantile(gaps, 0.75, method="lower") if len(gaps) else 0.0)
