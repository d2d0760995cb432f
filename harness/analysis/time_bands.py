"""A decoder for watched time: a few bands of ticks, alone or beside what was observed."""

import numpy as np

from pytest_leakage.harness.analysis.observations import Numbering, Observations
from pytest_leakage.harness.stats.counts import Counts, Ints
from pytest_leakage.harness.stats.decoder import Decoder
from pytest_leakage.harness.stats.estimators import uneven_score

TAILS = 2.0 ** -np.arange(1, 16)
CUTS = (np.array([0.5]), np.concatenate([TAILS, 1 - TAILS]), np.arange(1, 32) / 32)
"""The quantiles at which each way of banding cuts. Few bands suit few runs, and the tails one odd secret in many."""
MOST_BESIDE = 64


class TimeBands:
    """The banding that does best on some runs. Each observation's first value is its ticks."""

    def __init__(self, observations: Observations, secrets: int, secret: Ints, output: Ints) -> None:
        self.learned_on = len(secret)
        self._observations = observations
        self._secrets = secrets
        self._others = Numbering()
        ticks, beside = self._parts(output)
        ordered = np.sort(ticks)
        bandings = {tuple(np.unique(ordered[(cuts * (len(ticks) - 1)).astype(int)])) for cuts in CUTS}
        ways = [(edges, joint) for edges in sorted(bandings) for joint in (False, True)[: 1 + bool(beside.any())]]
        tried = [(Decoder(Counts.of(secrets, secret, _symbols(ticks, beside, *way))), way) for way in ways]
        self.decoder, self._way = max(tried, key=lambda both: (uneven_score(both[0]) or [both[0].promise])[0])

    def count(self, secret: Ints, output: Ints) -> Counts:
        """The symbols of new runs."""
        return Counts.of(self._secrets, secret, _symbols(*self._parts(output), *self._way))

    def absorb(self, batch: Counts) -> None:
        """Learn from a batch that has been bet on."""
        self.decoder = Decoder(self.decoder.counts + batch)

    def _parts(self, output: Ints) -> tuple[Ints, Ints]:
        """The ticks of each run, and a small number for the rest of its observation."""
        distinct = np.flatnonzero(np.bincount(output))
        values = [self._observations.values[code] for code in distinct.tolist()]
        table = np.zeros((2, distinct[-1] + 1), np.int64)
        table[:, distinct] = [[each[0] for each in values], [self._others[each[1:]] for each in values]]
        return table[0][output], np.minimum(table[1], MOST_BESIDE)[output]


def _symbols(ticks: Ints, beside: Ints, edges: tuple[int, ...], joint: bool) -> Ints:
    bands = np.searchsorted(edges, ticks)
    return bands + beside * (len(edges) + 1) if joint else bands
