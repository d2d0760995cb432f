"""Lower confidence limits by betting. docs/methods/leakage.md has the proof.

A batch gives each run a score Y, fixed before the batch was seen, whose expectations average at most m
over its runs. A bettor with stake λ multiplies its wealth by (1 + λY) / (1 + λm) on each run. At the true
m no mix of bettors is likely ever to grow rich, so every m at which the mix has grown rich is ruled out.
"""

import math

import numpy as np

from pytest_leakage.harness.stats.capacity import Floats

BISECTIONS = 24


class Bettors:
    def __init__(self, capital: Floats, risk: float, least: float, most: float) -> None:
        self.limit = least
        """The largest mean ruled out so far."""
        self._most = most
        self._log_wealth = np.log(capital / capital.sum())
        self._goal = -math.log(risk)
        self._stakes = np.zeros((0, len(capital)))
        self._runs = np.zeros(0)

    def settle(self, stakes: Floats, log_gains: Floats, runs: int) -> None:
        """Add a batch: each bettor's stake, and its sum of ln(1 + stake * score) over the runs."""
        self._log_wealth += log_gains
        self._stakes = np.vstack([self._stakes, stakes])
        self._runs = np.append(self._runs, runs)
        if self.evidence(self.limit) < 1:
            return
        high = self._most
        for _ in range(BISECTIONS):
            middle = (self.limit + high) / 2
            if self.evidence(middle) >= 1:
                self.limit = middle
            else:
                high = middle

    def evidence(self, mean: float) -> float:
        """Log wealth against this mean, as a share of what it takes to rule it out."""
        log_wealth = self._log_wealth - self._runs @ np.log1p(self._stakes * mean)
        return float(np.logaddexp.reduce(log_wealth)) / self._goal
