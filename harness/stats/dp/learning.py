"""What has been learned of one pair of inputs: the events to bet on, and how each has fared."""

import numpy as np
from scipy.special import logit

from pytest_leakage.harness.stats.capacity import Floats
from pytest_leakage.harness.stats.dp.beliefs import Beliefs, believe
from pytest_leakage.harness.stats.dp.conditions import Condition, choose_conditions, evaluate
from pytest_leakage.harness.stats.dp.outputs import Flags, Outputs, Store, joined
from pytest_leakage.harness.stats.dp.score import Regression

TAIL_MASSES = 0.5 ** np.array([0.4, 0.7, *np.arange(1, 10.5, 0.5)])
SAMPLE = 8000
"""So many runs of each input are used to choose conditions, and to place the cuts of the score."""
MEMORY = 0.5
"""Counts of the score's tails fade as the score improves: by this power of the growth in runs."""


class Learner:
    """Learns the events of one pair. They are the conditions, their opposites, and both tails of the score."""

    def __init__(self, stores: tuple[Store, Store], low_bits: bool) -> None:
        self.stores, self._low_bits = stores, low_bits
        self.rounds = 0
        self.conditions: list[Condition] = []
        self.beliefs: Beliefs | None = None
        self._chosen_at = 0
        self._read = [0, 0]
        self._hits, self._runs = np.zeros((2, 0)), np.zeros((2, 1))
        self._tail_hits, self._tail_runs = np.zeros((2, 2 * len(TAIL_MASSES))), 0.0

    def flags(self, outputs: Outputs) -> Flags:
        """A row for each condition and then for each tail of the score, which says which runs are in it."""
        met = evaluate(self.conditions, outputs)
        scores = self.weights @ met.astype(np.float32)
        return np.vstack([met, scores >= self.cuts[0][:, None], scores <= self.cuts[1][:, None]])

    def with_opposites(self, hits: Floats, runs: Floats) -> Floats:
        """The hits of every event, along the last axis, from those of the rows of `flags`."""
        return np.concatenate([hits, runs - hits[..., : len(self.conditions)]], axis=-1)

    def record(self, hits: Floats | None, rounds: int, stored: list[bool]) -> None:
        """Count a batch of this pair, given the hits of each row of `flags` under either input."""
        self.rounds += rounds
        if hits is None:
            return
        fade = (1 - rounds / self.rounds) ** MEMORY
        self._tail_hits = fade * self._tail_hits + hits[:, len(self.conditions) :]
        self._tail_runs = fade * self._tail_runs + rounds
        for side, store in enumerate(self.stores):
            self._read_store(side, len(store.batches) - stored[side])
            self._read[side] = len(store.batches)
        self._hits += hits[:, : len(self.conditions)]
        self._runs += rounds

    @property
    def unread(self) -> float:
        """How far the runs that other pairs made of these inputs would cut the variance of what is known."""
        waiting = [sum(map(len, store.batches[read:])) for store, read in zip(self.stores, self._read, strict=True)]
        return float(1 - (1 / (self._runs[:, 0] + waiting)).sum() / (1 / self._runs).sum())

    def update(self, scale: float) -> None:
        """Learn from all runs so far. Log ratios of about `scale` are the ones that matter."""
        known = min(store.runs for store in self.stores)
        if self._chosen_at < SAMPLE and known >= min(SAMPLE, (2 if known < 16 else 4) * self._chosen_at):
            self._choose_conditions()
            self._chosen_at = known
        for side, store in enumerate(self.stores):
            self._read_store(side, len(store.batches))
        rates = self._hits / self._runs
        mean, variance = self._regression.fit(rates[0] - rates[1], float((1 / self._runs).sum()), scale)
        weights = self._regression.basis @ mean
        self.weights = weights.astype(np.float32)
        scores = np.sort(self.weights @ self._sample)
        places = np.minimum((TAIL_MASSES * len(scores)).astype(int), len(scores) - 1)
        slack = 1e-5 * np.abs(self.weights).sum()
        self.cuts = np.array([scores[::-1][places] - slack, scores[places] + slack], np.float32)

        sums = np.append(0, np.cumsum(scores - scores.mean(), dtype=float))
        top, bottom = np.searchsorted(scores, self.cuts[0]), np.searchsorted(scores, self.cuts[1], side="right")
        in_tails = np.concatenate([len(scores) - top, bottom])
        tail_means = np.concatenate([sums[-1] - sums[top], sums[bottom]]) / in_tails
        tail_rates = in_tails / len(scores)
        spread = np.sqrt(variance.sum() / max(1, len(variance)) ** 0.5)
        tail_doubt = spread * np.sqrt(-np.log(tail_rates))

        shift, error = self._covariance @ weights, np.sqrt(self._loadings**2 @ variance)
        rate = self._rates
        predicted = np.concatenate([shift / rate, tail_means, -shift / (1 - rate)])
        doubt = np.concatenate([error / rate, tail_doubt, error / (1 - rate)])
        hits = np.hstack([self._hits, self._tail_hits, self._runs - self._hits])
        runs = np.repeat(self._runs, hits.shape[1], axis=1)
        tails = slice(len(rate), len(rate) + len(tail_rates))
        runs[:, tails] = self._tail_runs
        predicted = logit(np.clip(0.5 + predicted / 4, 0.05, 0.95))
        self.beliefs = believe(hits, runs, predicted, np.minimum(doubt, 3), scale)
        self.beliefs.mass[tails] = (self._tail_hits.sum(axis=0) + 2) / (self._tail_runs + 1 / tail_rates)

    def _read_store(self, side: int, until: int) -> None:
        if until > self._read[side]:
            runs = joined(self.stores[side].batches[self._read[side] : until])
            self._hits[side] += np.count_nonzero(evaluate(self.conditions, runs), axis=1)
            self._runs[side] += len(runs)
            self._read[side] = until

    def _choose_conditions(self) -> None:
        each = min(SAMPLE, *(store.runs for store in self.stores))
        sample = joined([joined(store.batches)[:each] for store in self.stores])
        conditions = choose_conditions(sample, self._low_bits)
        met = evaluate(conditions, sample)
        # Conditions that agree on every run of the sample would only count one event many times.
        first = {np.packbits(row ^ row[0]).tobytes(): i for i, row in reversed(list(enumerate(met)))}
        kept = sorted(first.values())
        self.conditions, self._sample = [conditions[i] for i in kept], met[kept].astype(np.float32)
        rates = self._sample.mean(axis=1, dtype=float)
        self._rates = np.clip(rates, 0.5 / len(sample), 1 - 0.5 / len(sample))
        self._covariance = (self._sample @ self._sample.T).astype(float) / len(sample) - np.outer(rates, rates)
        self._regression = Regression(self.conditions, self._rates, self._covariance)
        self._loadings = self._covariance @ self._regression.basis
        self._read, self._hits, self._runs = [0, 0], np.zeros((2, len(kept))), np.zeros((2, 1))
