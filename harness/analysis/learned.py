"""A decoder for outputs that seldom repeat: a learned reading of their fields, then counts of its symbols."""

import numpy as np

from pytest_leakage.attacks.decoders.candidates import candidates
from pytest_leakage.harness.analysis.observations import Observations
from pytest_leakage.harness.stats.counts import Counts, Ints
from pytest_leakage.harness.stats.decoder import Decoder

MAX_TRAINING_RUNS = 8_000
MAX_COUNTED_RUNS = 40_000
READ_AT_ONCE = 50_000


def worth_learning(counts: Counts) -> bool:
    """Whether enough outputs are one of a kind that counting them may miss a leak."""
    singles = counts.outputs_seen(1) / counts.runs
    return counts.runs >= 48 and singles >= (0.25 if counts.runs < 4000 else 0.01)


class Learned:
    """Readings are learned on half of the runs, and chosen and counted on the other half."""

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
        self._splitter = observations.splitter(output)
        order = np.random.default_rng(0).choice(
            len(secret), min(len(secret), MAX_TRAINING_RUNS + MAX_COUNTED_RUNS), replace=False
        )
        train, test = np.split(order, [min(len(order) // 2, MAX_TRAINING_RUNS)])
        readings = candidates(observations.table(self._splitter, output[train]), secret[train], with_models=with_models)
        table = observations.table(self._splitter, output[test])
        tried = [(Decoder(Counts.of(secrets, secret[test], reading.read(table))), reading) for reading in readings]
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
