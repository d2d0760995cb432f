"""All that a constant-time check works out from its times: the paired bet, and the limits on the shift."""

import math
from bisect import bisect_right
from typing import Any

import numpy as np

from pytest_leakage.harness.analysis.bets import Bet
from pytest_leakage.harness.analysis.pairing import by_secret
from pytest_leakage.harness.analysis.stopwatch import Ticker
from pytest_leakage.harness.stats.capacity import Floats
from pytest_leakage.harness.stats.shifts import LOOKS, Shifts, shifts

RECURRING = 3


class TimeLimits:
    """A live check feeds this as it goes. That changes nothing: `finish` alone would come to the same.

    Attributes:
        bet: against the claim that time does not depend on the secret.
        shifts: at the deciles, in the ticker's unit; None until there are runs enough for a look.
        runs: how many runs those rest on.
        step: the finest difference that the clock can show. No limit is below it.
    """

    def __init__(self, secrets: int, ticker: Ticker, risk: float) -> None:
        """`risk` is the chance allowed to a wrong fail, and also to a wrong pass."""
        self.bet = Bet(secrets, risk)
        self.shifts: Shifts | None = None
        self.runs = 0
        self.step = 0.0
        self.ticker = ticker
        self._secrets, self._risk = secrets, risk

    @property
    def limit(self) -> float:
        """No two secrets' times differ by more than this at any decile."""
        return float(self.shifts.limits.max()) if self.shifts else math.inf

    @property
    def next_look(self) -> int:
        """After how many runs the limits are next worked out."""
        return LOOKS[bisect_right(LOOKS, self.runs // self._secrets)] * self._secrets

    def follow(self) -> None:
        """Take the times so far, which are in rounds."""
        self.bet.follow(self.ticker.secret, self.ticker.readings)
        self._look_as_planned()

    def finish(self, *, fixed: bool) -> None:
        """Take all the times. Their number is `fixed` if it was chosen before any was seen."""
        self.bet.finish(self.ticker.secret, self.ticker.readings)
        if fixed:
            self._look(len(self.ticker.secret), self._risk)
        else:
            self._look_as_planned()

    def _look_as_planned(self) -> None:
        passed = bisect_right(LOOKS, len(self.ticker.secret) // self._secrets)
        if passed and (runs := LOOKS[passed - 1] * self._secrets) > self.runs:
            self._look(runs, self._risk / len(LOOKS))

    def _look(self, runs: int, risk: float) -> None:
        ticker, readings = self.ticker, self.ticker.readings[:runs]
        estimates, limits = map(ticker.in_units, shifts(by_secret(ticker.secret[:runs], readings), risk))
        self.step = ticker.resolution or float(ticker.in_units(_step(readings)))
        self.shifts, self.runs = Shifts(estimates, np.maximum(limits, self.step)), runs


def _step(readings: Floats) -> Any:
    """The usual distance between readings that recur. A clock in steps of 10 may well read 110, 111, 120 and 121."""
    values, counts = np.unique(readings, return_counts=True)
    gaps = np.diff(values)[np.minimum(counts[1:], counts[:-1]) >= RECURRING]
    return np.quantile(gaps, 0.75, method="lower") if len(gaps) else 0.0
