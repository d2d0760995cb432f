"""A decoder for outputs that seldom repeat: a learned reading of their fields, then counts of its symbols."""

import math

import numpy as np

from pytest_leakage.attacks.decoders.candidates import MAX_TRAINING_RUNS, candidates
from pytest_leakage.attacks.decoders.screen import Screen
from pytest_leakage.attacks.decoders.table import Table
from pytest_leakage.harness.analysis.observations import Observations
from pytest_leakage.harness.observers.fields import Splitter
from pytest_leakage.harness.stats.counts import Counts, Ints
from pytest_leakage.harness.stats.decoder import Decoder

MAX_COUNTED_RUNS = 40_000
MAX_STUDIED_RUNS = MAX_TRAINING_RUNS + MAX_COUNTED_RUNS
READ_AT_ONCE = 50_000
NEARLY_ALL = 0.8
"""Once a reading shows this share of all that the secrets hold, no dearer one is tried."""


def worth_learning(counts: Counts) -> bool:
    """Whether enough outputs are one of a kind that counting them may miss a leak."""
    singles = counts.outputs_seen(1) / counts.runs
    return counts.runs >= 48 and singles >= (0.25 if counts.runs < 4000 else 0.01)


def shuffled_table(observations: Observations, secret: Ints, output: Ints) -> tuple[Splitter, Table, Ints]:
    """The runs that decoders study, in random order: how they were split, their fields, and their secrets."""
    splitter = observations.splitter(output)
    order = np.random.default_rng(0).choice(len(secret), min(len(secret), MAX_STUDIED_RUNS), replace=False)
    return splitter, observations.table(splitter, output[order]), secret[order]


class Learned:
    """The reading that does best on runs that it was not fitted on, and the counts of its symbols on those."""

    def __init__(
        self,
        observations: Observations,
        secrets: int,
        secret: Ints,
        output: Ints,
        *,
        with_models: bool = True,
    ) -> None:
        self._observations = observations
        self._splitter, table, secret = shuffled_table(observations, secret, output)
        tried = []
        for found in candidates(table, secret, Screen(table, secret), with_models=with_models):
            tried.append((Decoder(Counts.of(secrets, found.secret, found.symbols)), found.reading))
            if tried[-1][0].promise > NEARLY_ALL * math.log(secrets):
                break
        self.decoder, self._reading = max(tried, key=lambda both: both[0].promise)

    def count(self, secret: Ints, output: Ints) -> Counts:
        """The symbols of new runs."""
        symbols = np.zeros(len(output), np.int64)
        for start in range(0, len(output), READ_AT_ONCE):
            part = slice(start, start + READ_AT_ONCE)
            symbols[part] = self._reading.read(self._observations.table(self._splitter, output[part]))
        return Counts.of(self.decoder.counts.secrets, secret, symbols)

    def absorb(self, batch: Counts) -> None:
        self.decoder = Decoder(self.decoder.counts + batch)
