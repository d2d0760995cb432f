"""A decoder for outputs that seldom repeat: a learned reading of their fields, then counts of its symbols.

Outputs are split into fields, and every byte of every field is screened. Hex, base32 and base64 are also read as the
bytes that they spell. The readings of `attacks.decoders` then look for:

- one byte or field that leaks through its value, size, length or low bits;
- many positions that each leak too little to see, such as a share that never equals its secret byte;
- a constant at any offset;
- the sum, difference or XOR of two fields, and small sets of fields.

They are fitted on earlier runs, and the one that does best on runs that it was not fitted on is used.
"""

import math
import weakref
from typing import NamedTuple

import numpy as np

from pytest_leakage.attacks.decoders.candidates import MAX_TRAINING_RUNS, candidates
from pytest_leakage.attacks.decoders.screen import Screen
from pytest_leakage.attacks.decoders.table import OutputTable
from pytest_leakage.harness.analysis.observations import Observations
from pytest_leakage.harness.observers.fields import Splitter
from pytest_leakage.harness.stats.counts import Counts, Ints
from pytest_leakage.harness.stats.decoder import Decoder

MAX_COUNTED_RUNS = 40_000
MAX_STUDIED_RUNS = MAX_TRAINING_RUNS + MAX_COUNTED_RUNS
READ_AT_ONCE = 50_000
REFRESH_GROWTH = 1.2
"""A reading that adds up faint cells gains fast from more runs, so it is fitted again this soon."""
NEARLY_ALL = 0.8
"""Once a reading shows this share of all that the secrets hold, no dearer one is tried."""


def worth_learning(counts: Counts) -> bool:
    """Whether enough outputs are one of a kind that counting them may miss a leak."""
    singles = counts.outputs_seen(1) / counts.runs
    return counts.runs >= 48 and singles >= (0.25 if counts.runs < 4000 else 0.01)


class ShuffledRuns(NamedTuple):
    """The runs that decoders study, in random order."""

    splitter: Splitter
    table: OutputTable
    secret: Ints
    screen: Screen


_LATEST: dict[int, tuple[Ints, Ints, ShuffledRuns]] = {}
"""By the identity of their observations. Giving up, the estimate and the explanation all study the same runs."""


def screened(observations: Observations, secret: Ints, output: Ints) -> ShuffledRuns:
    """Split these runs into fields, and screen every position."""
    key = id(observations)
    if key not in _LATEST:
        weakref.finalize(observations, _LATEST.pop, key, None)
    elif np.array_equal(_LATEST[key][0], secret) and np.array_equal(_LATEST[key][1], output):
        return _LATEST[key][2]
    splitter = observations.splitter(output)
    order = np.random.default_rng(0).choice(len(secret), min(len(secret), MAX_STUDIED_RUNS), replace=False)
    table = observations.table(splitter, output[order])
    _LATEST[key] = secret, output, ShuffledRuns(splitter, table, secret[order], Screen(table, secret[order]))
    return _LATEST[key][2]


class LearnedDecoder:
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
        self._secrets = secrets
        self._with_models = with_models
        self._learn(secret, output)

    def _learn(self, secret: Ints, output: Ints) -> None:
        self._runs = [(secret, output)]
        self._splitter, table, secret, screen = screened(self._observations, secret, output)
        tried = []
        for found in candidates(table, secret, screen, with_models=self._with_models):
            tried.append((Decoder(Counts.of(self._secrets, found.secret, found.symbols)), found))
            if tried[-1][0].promise > NEARLY_ALL * math.log(self._secrets):
                break
        self.decoder, best = max(tried, key=lambda both: both[0].promise)
        self._reading, self._adds_up = best.reading, best.adds_up

    def count(self, secret: Ints, output: Ints) -> Counts:
        """How often each secret gave each symbol, in new runs."""
        if self._adds_up:
            self._runs.append((secret, output))
        return Counts.of(self.decoder.counts.secrets, secret, self.symbols(output))

    def symbols(self, output: Ints) -> Ints:
        """The symbol of each of these observations."""
        symbols = np.zeros(len(output), np.int64)
        for start in range(0, len(output), READ_AT_ONCE):
            part = slice(start, start + READ_AT_ONCE)
            symbols[part] = self._reading.read(self._observations.table(self._splitter, output[part]))
        return symbols

    def absorb(self, batch: Counts) -> None:
        """Take in what `count` gave. The decoder and its symbols may be new afterwards."""
        self.decoder = Decoder(self.decoder.counts + batch)
        learned, *new = (len(secret) for secret, _ in self._runs)
        if learned < MAX_STUDIED_RUNS and sum(new) > (REFRESH_GROWTH - 1) * learned:
            secret, output = map(np.concatenate, zip(*self._runs, strict=True))
            self._learn(secret, output)
