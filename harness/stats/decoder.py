"""Guessing the secret from smoothed counts of earlier runs.

The lower limits hold for any decoder. Every choice here only decides how soon a leak is shown.
"""

from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from pytest_leakage.harness.stats.capacity import Floats
from pytest_leakage.harness.stats.counts import Counts, Ints

SMOOTHING = np.exp2(np.arange(-5, 12, dtype=np.float64))
"""Candidate numbers of pseudo-runs, which tell nothing of the secret, to add to each output."""
TUNING_CELLS = 20_000
SCORE_FLOOR = 0.02
ENOUGH_RUNS = 10


class Decoder:
    def __init__(self, counts: Counts, *, balanced: bool = True) -> None:
        """Unless `balanced`, guesses favour the secrets that have more runs."""
        self.counts = counts
        # A secret with hardly any runs beside others with many would only add noise, so it is never guessed.
        seen = counts.per_secret >= np.clip(np.sort(counts.per_secret)[-2:].min() / 2, 1, ENOUGH_RUNS)
        self.uniform: Floats = seen / seen.sum()
        # What one run of each secret weighs, so that all secrets weigh alike whatever their counts.
        self.unit = seen * counts.runs / np.maximum(counts.per_secret, 1) if balanced else np.ones(len(seen))
        self._weight = counts.count * self.unit[counts.secret]
        cells = slice(None, None, 1 + len(counts.keys) // TUNING_CELLS)
        scores = self._held_out(self.uniform, SMOOTHING[:, None], cells) @ self._weight[cells]
        self._smoothing = float(SMOOTHING[scores.argmax()])

    def _mass(self, prior: Floats) -> Floats:
        return self.counts.by_output(prior[self.counts.secret] * self._weight)

    def _held_out(self, prior: Floats, smoothing: float | Floats, cells: slice = slice(None)) -> Floats:
        """The score that a run in each cell gets from all the other runs."""
        secret, output = self.counts.secret[cells], self.counts.output[cells]
        own = self._weight[cells] - self.unit[secret]
        everyone = self._mass(prior)[output] - (prior * self.unit)[secret]
        return np.log(SCORE_FLOOR + (1 - SCORE_FLOOR) * (own + smoothing) / (everyone + smoothing))

    def score(self, prior: Floats) -> tuple[float, float]:
        """The information that this decoder can be expected to show on fresh runs, and its standard error."""
        means, variances = self._moments if prior is self.uniform else self._score_moments(prior)
        return float(prior @ means), float(np.sqrt(prior**2 @ variances))

    @property
    def promise(self) -> float:
        """The score by which decoders are compared."""
        return self.score(self.uniform)[0]

    def _score_moments(self, prior: Floats) -> tuple[Floats, Floats]:
        scores = self._held_out(prior, self._smoothing)
        terms = self.counts.frequency * scores
        means = self.counts.by_secret(terms)
        spread = np.maximum(self.counts.by_secret(terms * scores) - means**2, 0)
        return means, spread / np.maximum(self.counts.per_secret, 1)

    @cached_property
    def _moments(self) -> tuple[Floats, Floats]:
        return self._score_moments(self.uniform)

    @cached_property
    def unevenness(self) -> float:
        """From 0 to 1: how much of the difference between the secrets' scores is more than chance."""
        means, variances = self._moments
        spread = float(self.uniform @ (means - self.uniform @ means) ** 2)
        return max(0.0, 1 - 2 * float(self.uniform @ variances) / spread) if spread > 1e-12 else 0.0

    def ratios(self, prior: Floats, batch: Counts) -> Floats:
        """Posterior over prior for each cell of a batch. For every output these average 1 under the prior."""
        place, known = self.counts.locate(batch.keys)
        own = np.where(known, self._weight.take(place, mode="clip"), 0)
        everyone = _lookup(self._mass(prior), batch.output)
        return (own + self._smoothing) / (everyone + self._smoothing)

    def weighted_counts(self) -> tuple[Any, float]:
        """A sparse table with a row for each output and a column for each secret, and what to add to every cell."""
        from scipy.sparse import csr_array

        counts = self.counts
        shape = len(counts.per_output), counts.secrets
        return csr_array((self._weight, (counts.output, counts.secret)), shape=shape), self._smoothing

    @cached_property
    def _strongest(self) -> NDArray[np.bool_]:
        """For each cell, whether no other secret weighs more on its output."""
        return np.equal(self._weight, self.counts.most_by_output(self._weight)[self.counts.output])

    def hits(self, batch: Counts) -> Floats:
        """For each cell of a batch, the chance that the best guess is its secret. Ties are split evenly."""
        counts = self.counts
        best = self._strongest
        ties = _lookup(counts.by_output(best.astype(np.float64)), batch.output)
        place, known = counts.locate(batch.keys)
        named = known & best.take(place, mode="clip")
        return np.where(ties > 0, named / np.maximum(ties, 1), 1 / counts.secrets)

    def held_out_hits(self) -> float:
        """The chance of a right guess on a fresh run."""
        counts = self.counts
        rest = self._weight - self.unit[counts.secret]
        # With a run taken out, only the strongest secret of an output can still be guessed.
        top = self._strongest
        second = counts.most_by_output(self._weight * ~top)
        alone = top & (counts.by_output(top.astype(np.float64))[counts.output] == 1)
        rival = second[counts.output]
        chance = np.where(np.isclose(rest, rival), np.where(rival > 0, 0.5, 1 / counts.secrets), rest > rival)
        return float(np.average(alone * chance, weights=self._weight))


def _lookup(values: Floats, index: Ints) -> Floats:
    return np.where(index < len(values), values.take(index, mode="clip"), 0)
