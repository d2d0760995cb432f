"""Multiplicative g-leakage: its exact value, its estimate and its limits. docs/methods/leakage.md has the proofs.

A matrix `worth` has a row for each guess and a column for each secret. It holds the gain times the secret's prior,
scaled so that the best blind guess earns 1. The leakage is the logarithm of what the best guesses earn from the output.
"""

import math
from collections.abc import Iterator
from typing import Any

import numpy as np

from pytest_leakage.harness.stats.betting import Bettors
from pytest_leakage.harness.stats.capacity import Floats
from pytest_leakage.harness.stats.counts import Counts, Ints
from pytest_leakage.harness.stats.decoder import Decoder
from pytest_leakage.harness.stats.estimators import GuessEstimator
from pytest_leakage.harness.stats.upper import share_upper

MOST_CELLS = 2_000_000
"""Guesses are scored for so many outputs at a time that their table has no more cells than this."""


def _stretches(length: int, worth: Floats) -> Iterator[slice]:
    step = max(1, MOST_CELLS // len(worth))
    return (slice(start, start + step) for start in range(0, length, step))


def gain_leakage(worth: Floats, channel: Any) -> float:
    """The leakage of a dense or sparse channel, in nats."""
    outputs = channel.T if isinstance(channel, np.ndarray) else channel.T.tocsr()
    earned = sum((outputs[part] @ worth.T).max(axis=1).sum() for part in _stretches(outputs.shape[0], worth))
    return max(0.0, math.log(earned))


class GainEstimator(GuessEstimator):
    """ln V, where V is what the best guesses earn."""

    STAKES = 2.0 ** np.arange(-7, 6)
    MOST_AT_RISK = 0.95

    def __init__(self, worth: Floats, risk: float, lower_risk: float) -> None:
        super().__init__(worth.shape[1], risk)
        self._worth = worth
        self._least, self._most = worth.min(axis=0), worth.max(axis=0)
        self._range = self.secrets * float((self._most - self._least).max())
        self.ceiling = math.log(self._most.sum())
        self.bettors = Bettors(np.ones(len(self.STAKES)), lower_risk, 1, float(self._most.sum()))

    def observed(self, counts: Counts, tolerance: float) -> float:
        return gain_leakage(self._worth, counts.channel())

    def _general_upper(self, observed: float, rounds: float, risk: float) -> float:
        sure = float(self._least.sum())
        share = share_upper((math.exp(observed) - sure) / self._range, rounds * self.secrets, risk)
        return math.log(sure + self._range * share)

    def _most_leakage(self, straying: float, per_input: bool) -> float:
        return math.log1p(straying * self._range / self.secrets)

    def bet(self, decoder: Decoder, batch: Counts) -> None:
        present, weights = batch.per_secret > 0, batch.runs / np.maximum(batch.per_secret, 1)
        # Taking off what each secret usually earns leaves the mean as it is, and removes the spread between secrets.
        usual = self._held_out_earnings(decoder) * present
        earned = self._worth[self._guesses(decoder, batch.output), batch.secret]
        scores = weights[batch.secret] * (earned - usual[batch.secret]) + usual.sum()
        lowest = (weights * (self._least - usual))[present].min() + usual.sum()
        stakes = np.minimum(self.STAKES / self._range, self.MOST_AT_RISK / max(-lowest, 1e-12))
        gains = [batch.count @ np.log1p(stake * scores) for stake in stakes]
        self.bettors.settle(stakes, np.array(gains), batch.runs)

    def held_out(self, decoder: Decoder) -> float:
        if decoder.counts.secrets != self.secrets:
            return 0.0  # A sample that lacks a secret cannot be matched with the columns.
        return math.log(max(self._held_out_earnings(decoder).sum(), 1))

    def estimate(self, counts: Counts) -> float | None:
        return super().estimate(counts) if counts.secrets == self.secrets else None

    def _guesses(self, decoder: Decoder, outputs: Ints, without: Ints | None = None) -> Ints:
        """The best guess for each output, by the decoder's runs less one run of the secret in `without`."""
        seen, smoothing = decoder.weighted_counts()
        blind = smoothing * self._worth.sum(axis=1)
        guesses = np.full(len(outputs), blind.argmax())
        runs = np.append(decoder.counts.per_output, 0).take(outputs, mode="clip")
        known = np.flatnonzero(runs > (without is not None))
        for part in (known[stretch] for stretch in _stretches(len(known), self._worth)):
            scores = seen[outputs[part]] @ self._worth.T + blind
            if without is not None:
                scores -= self._worth.T[without[part]] * decoder.unit[without[part], None]
            guesses[part] = scores.argmax(axis=1)
        return guesses

    def _held_out_earnings(self, decoder: Decoder) -> Floats:
        """For each secret, what the decoder's guesses can be expected to earn on fresh runs."""
        counts = decoder.counts
        earned = self._worth[self._guesses(decoder, counts.output, counts.secret), counts.secret]
        return counts.by_secret(counts.frequency * earned)
