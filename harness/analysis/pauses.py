"""Bets on the pauses within a service's reply, which can follow the secret while the whole time does not."""

import re
from collections.abc import Iterable
from itertools import islice

import numpy as np

from pytest_leakage.harness.analysis.bets import Bet
from pytest_leakage.harness.analysis.growing import GrowingArray
from pytest_leakage.harness.stats.capacity import Floats
from pytest_leakage.harness.stats.counts import Ints
from pytest_leakage.harness.targets.run import PAUSES, Run
from pytest_leakage.harness.targets.service.traffic import TICK_NANOSECONDS

MOST_PAUSES = 32
BEFORE_EACH_PART = re.compile(rb"(?<!\S)\d+")


class PauseBets:
    """A bet on each pause of a run. Pauses come in ticks from a random phase, so a shift of less than one shows too.

    Attributes:
        bets: in the order of the pauses. The first run, which only warms up, says how many there are.
    """

    def __init__(self, secrets: int, risk: float, warm_up: int) -> None:
        self.bets: list[Bet] = []
        self._secrets, self._risk, self._warm_up = secrets, risk, warm_up
        self._ticks: list[GrowingArray] = []

    @property
    def proven(self) -> int | None:
        """The position of the first pause that is proven to depend on the secret."""
        return next((at for at, bet in enumerate(self.bets) if bet.proven_at), None)

    def seconds(self, position: int) -> Floats:
        """One pause of each run that counts; NaN where the run had fewer parts."""
        ticks: Floats = self._ticks[position].array[self._warm_up :]
        return ticks * (TICK_NANOSECONDS / 1e9)

    def add(self, runs: Iterable[Run]) -> None:
        """Take the next runs."""
        rows = list(map(_ticks, runs))
        if not self.bets:
            self.bets = [Bet(self._secrets, self._risk / len(rows[0])) for _ in rows[0]]
            self._ticks = [GrowingArray(np.float64) for _ in rows[0]]
        for at, column in enumerate(self._ticks):
            column.extend(np.array([row[at] if at < len(row) else np.nan for row in rows], np.float64))

    def follow(self, secret: Ints, *, to_the_end: bool = False) -> None:
        """Bet on the runs that count, whose secrets these are."""
        for at, bet in enumerate(self.bets):
            bet.follow(secret, self.seconds(at), to_the_end=to_the_end)


def _ticks(run: Run) -> list[int]:
    """From the first byte of an HTTP response to its last, or before each part of an exchange on the wire."""
    pauses = run.channel(PAUSES) or 0
    if isinstance(pauses, bytes):
        return [int(found[0]) for found in islice(BEFORE_EACH_PART.finditer(pauses), MOST_PAUSES)]
    assert isinstance(pauses, int)
    return [pauses]
