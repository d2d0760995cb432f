"""What has been learned of one pair of inputs: the events to bet on, and how each has fared.

Pairs that share an input learn from each other's runs of it. The tails of the score are counted only on runs that the
score had not seen.
"""

import math

import numpy as np
from scipy.special import logit

from pytest_leakage.harness.stats.capacity import Floats
from pytest_leakage.harness.stats.dp.beliefs import Beliefs, Prediction, believe
from pytest_leakage.harness.stats.dp.conditions import Condition, choose_conditions, evaluate
from pytest_leakage.harness.stats.dp.outputs import Flags, Outputs, RunStore, joined
from pytest_leakage.harness.stats.dp.score import Regression

TAIL_MASSES = 0.5 ** np.array([0.4, 0.7, *np.arange(1, 10.5, 0.5)])
TAILS = 2 * len(TAIL_MASSES)
SAMPLE = 6000
"""At most so many runs of each input are used to choose conditions, and to place the cuts of the score."""
RECHOOSE_GROWTH = 2.5
LOPSIDED = 3
"""The sample has at most so many times the runs of one input that it has of the other."""
FADING = 0.7
"""Counts of the score's tails fade as the score improves: by this power of the growth in runs."""
GROSS, GROSS_IN_LOW_BITS = 0.001, 0.2
"""The prior chance that an event leaks grossly. Low bits seldom leak a little."""


class Learner:
    """Learns the events of one pair. They are the conditions, then their opposites, then both tails of the score."""

    def __init__(self, stores: tuple[RunStore, RunStore], low_bits: bool) -> None:
        self.stores, self._low_bits = stores, low_bits
        self.rounds = 0
        self.conditions: list[Condition] = []
        self.beliefs: Beliefs | None = None
        self._chosen_at = 0
        self._read = [0, 0]
        """How many batches of each store are counted in the conditions' hits."""
        self._hits, self._runs = np.zeros((2, 0)), np.zeros((2, 1))
        self._tail_hits, self._tail_runs = np.zeros((2, TAILS)), 0.0

    def running_hits(self, outputs: Outputs, moments: int) -> tuple[Floats, Floats]:
        """The hits of every event up to each of at most so many moments, and the runs up to each."""
        met = evaluate(self.conditions, outputs)
        scores = self.weights @ met.astype(np.float32)
        tails = np.vstack([scores >= self._cuts[0][:, None], scores <= self._cuts[1][:, None]])
        (hits, runs), (in_tails, _) = _running_counts(met, moments), _running_counts(tails, moments)
        return np.hstack([hits, runs[:, None] - hits, in_tails]), runs

    def record(self, hits: Floats | None, rounds: int, stored: list[bool]) -> None:
        """Count a batch of this pair, given each event's hits under either input, and which stores took it."""
        self.rounds += rounds
        if hits is None:
            return
        fade = (1 - rounds / self.rounds) ** FADING
        self._tail_hits, self._tail_runs = fade * self._tail_hits + hits[:, -TAILS:], fade * self._tail_runs + rounds
        for side, store in enumerate(self.stores):
            self._read_store(side, len(store.batches) - stored[side])
            self._read[side] = len(store.batches)
        self._hits += hits[:, : len(self.conditions)]
        self._runs += rounds

    @property
    def unread(self) -> float:
        """By what part the runs that other pairs made of these inputs would cut the variance of what is known."""
        waiting = [sum(map(len, store.batches[read:])) for store, read in zip(self.stores, self._read, strict=True)]
        return float(1 - (1 / (self._runs[:, 0] + waiting)).sum() / (1 / self._runs).sum()) if any(waiting) else 0.0

    def update(self, scale: float) -> Beliefs:
        """Learn from all runs so far. Log ratios of about `scale` are the ones that matter."""
        known = min(store.runs for store in self.stores)
        if self._chosen_at < SAMPLE and known >= min(SAMPLE, RECHOOSE_GROWTH * self._chosen_at):
            self._choose_conditions(min(SAMPLE, LOPSIDED * known))
            self._chosen_at = known
        for side, store in enumerate(self.stores):
            self._read_store(side, len(store.batches))
        rates = self._hits / self._runs
        mean, variance = self._regression.fit(rates[0] - rates[1], float((1 / self._runs).sum()), scale)
        self.weights = (self._regression.basis @ mean).astype(np.float32)
        """What each condition adds to the score."""
        tail_rates, tail_means = self._place_cuts()

        # The mean score in an event predicts its log ratio, as long as that is small.
        shift, error, rate = self.covariance @ self.weights, np.sqrt(self._loadings**2 @ variance), self._rates
        means = np.concatenate([shift / rate, -shift / (1 - rate), tail_means])
        tail_doubt = np.sqrt(variance.sum() / math.sqrt(max(1, len(variance))) * -np.log(tail_rates))
        doubt = np.concatenate([error / rate, error / (1 - rate), tail_doubt])
        prediction = Prediction(logit(np.clip(0.5 + means / 4, 0.05, 0.95)), np.minimum(doubt, 3), self._gross)

        hits = np.hstack([self._hits, self._runs - self._hits, self._tail_hits])
        runs = np.hstack([np.repeat(self._runs, 2 * len(rate), axis=1), np.full((2, TAILS), self._tail_runs)])
        self.beliefs = believe(hits, runs, prediction, scale)
        self.beliefs.mass[-TAILS:] = (self._tail_hits.sum(axis=0) + 2) / (self._tail_runs + 1 / tail_rates)
        return self.beliefs

    def _place_cuts(self) -> tuple[Floats, Floats]:
        """Cut off the score's tails, and give each one's share of the sample and its mean score, less that of all."""
        scores = np.sort(self.weights @ self._sample)
        places = (TAIL_MASSES * len(scores)).astype(int)
        rounding = 1e-5 * np.abs(self.weights).sum()
        self._cuts = np.array([scores[::-1][places] - rounding, scores[places] + rounding], np.float32)
        sums = np.append(0, np.cumsum(scores - scores.mean(), dtype=float))
        top, bottom = np.searchsorted(scores, self._cuts[0]), np.searchsorted(scores, self._cuts[1], side="right")
        sizes = np.concatenate([len(scores) - top, bottom])
        return sizes / len(scores), np.concatenate([sums[-1] - sums[top], sums[bottom]]) / sizes

    def _read_store(self, side: int, until: int) -> None:
        if until > self._read[side]:
            runs = joined(self.stores[side].batches[self._read[side] : until])
            self._hits[side] += np.bitwise_count(np.packbits(evaluate(self.conditions, runs), axis=1)).sum(axis=1)
            self._runs[side] += len(runs)
            self._read[side] = until

    def _choose_conditions(self, runs_of_each: int) -> None:
        sample = joined([store.first(runs_of_each) for store in self.stores])
        conditions = choose_conditions(sample, self._low_bits)
        met = evaluate(conditions, sample)
        # Conditions that split the sample alike would only count one event many times.
        splits = np.packbits(met ^ met[:, :1], axis=1)
        kept = sorted({split.tobytes(): i for i, split in reversed(list(enumerate(splits)))}.values())
        self.conditions, self._sample = [conditions[i] for i in kept], met[kept].astype(np.float32)
        rates = self._sample.mean(axis=1, dtype=float)
        self._rates = np.clip(rates, 0.5 / len(sample), 1 - 0.5 / len(sample))
        self.covariance = (self._sample @ self._sample.T).astype(float) / len(sample) - np.outer(rates, rates)
        # A small sample makes some blends of conditions look steadier than they are, and their noise like a leak.
        padding = 1.3 * (1 + math.sqrt(len(kept)) * np.diag(self.covariance)) / len(sample)
        self._regression = Regression(self.conditions, self.covariance + np.diag(padding))
        self._loadings = self.covariance @ self._regression.basis
        on_bits = [condition.quantity.kind == "bit" for condition in self.conditions]
        self._gross = np.append(np.where(on_bits, GROSS_IN_LOW_BITS, GROSS), np.full(len(kept) + TAILS, GROSS))
        self._read, self._hits, self._runs = [0, 0], np.zeros((2, len(kept))), np.zeros((2, 1))


def _running_counts(flags: Flags, moments: int) -> tuple[Floats, Floats]:
    """How many flags of each row are set up to each moment, and how many there are."""
    runs = flags.shape[1]
    # Long rows are counted eight flags at a time.
    width = 8 if runs >= 8 * moments else 1
    counts = np.bitwise_count(np.packbits(flags, axis=1)) if width == 8 else flags
    starts = np.arange(0, counts.shape[1], math.ceil(counts.shape[1] / moments))
    parts = np.add.reduceat(counts, starts, axis=1, dtype=np.int32)
    return np.cumsum(parts.T, axis=0, dtype=float), np.append(width * starts[1:], runs).astype(float)
