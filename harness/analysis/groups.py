"""A lower limit for an observer who sees several runs with one secret. docs/methods/leakage.md has the proof."""

import numpy as np

from pytest_leakage.harness.analysis.learned import LearnedDecoder, worth_learning
from pytest_leakage.harness.analysis.observations import Observations
from pytest_leakage.harness.stats.capacity import Floats
from pytest_leakage.harness.stats.counts import Counts, Ints
from pytest_leakage.harness.stats.decoder import Decoder
from pytest_leakage.harness.stats.estimators import Estimator

GROWTH = 0.15
RELEARN_GROWTH = 1.5
MARGINS = (0.1, 0.5, 1, 2, 4)
"""A group's symbol is its likeliest secret, and by how much the log likelihood of that one leads."""
MOST_CELLS = 2_000_000


class Groups:
    """Bets on groups of runs, each read by adding up what its single runs say."""

    def __init__(self, repeats: int, observations: Observations, estimator: Estimator) -> None:
        self.estimator = estimator
        self._repeats = repeats
        self._observations = observations
        self._secrets = estimator.secrets
        self._waiting: list[tuple[Ints, Ints]] = []
        self._available = np.zeros(self._secrets, np.int64)
        self._seen = np.zeros((self._secrets, 0), np.int32)
        """A row of outputs for each secret, from the groups that have been bet on."""
        self._symbols = Counts.empty(self._secrets)
        self._learned: LearnedDecoder | None = None
        self._learned_at = 0

    def add(self, secret: Ints, output: Ints) -> None:
        """Take runs. How many groups each bet takes is fixed beforehand, whatever they show."""
        self._waiting.append((secret, output))
        self._available += np.bincount(secret, minlength=self._secrets)
        while (
            self._available.min()
            >= (groups := max(1, int(GROWTH * self._seen.shape[1] / self._repeats))) * self._repeats
        ):
            self._bet(groups)

    def finish(self) -> None:
        """Bet on the whole groups that are left."""
        if groups := int(self._available.min()) // self._repeats:
            self._bet(groups)

    def _bet(self, groups: int) -> None:
        outputs = self._take(groups * self._repeats)
        if self._seen.size:
            symbols = self._symbols_of(outputs.reshape(-1, self._repeats))
            batch = Counts.of(self._secrets, np.arange(self._secrets).repeat(groups), symbols)
            if self._symbols.runs:
                self.estimator.bet(Decoder(self._symbols), batch)
            self._symbols += batch
        self._seen = np.hstack([self._seen, outputs])

    def _take(self, runs: int) -> Ints:
        """The outputs of the next so many runs of each secret, a row for each."""
        secret, output = map(np.concatenate, zip(*self._waiting, strict=True))
        order = np.argsort(secret, kind="stable")
        taken = order[(np.cumsum(self._available) - self._available)[:, None] + np.arange(runs)]
        left = np.ones(len(secret), bool)
        left[taken] = False
        self._waiting, self._available = [(secret[left], output[left])], self._available - runs
        return output[taken]

    def _symbols_of(self, groups: Ints) -> Ints:
        """From earlier runs alone."""
        secret, output = np.arange(self._secrets).repeat(self._seen.shape[1]), self._seen.ravel()
        counts, singles = Counts.of(self._secrets, secret, output), groups.ravel()
        if worth_learning(counts) and counts.runs >= RELEARN_GROWTH * self._learned_at:
            self._learned, self._learned_at = (
                LearnedDecoder(self._observations, self._secrets, secret, output),
                counts.runs,
            )
        if self._learned and self._learned.decoder.promise > max(Decoder(counts).promise, 0):
            counts, singles = self._learned.decoder.counts, self._learned.symbols(singles)
        telling, log_ratios = _log_ratios(counts)
        column = np.full(max(len(counts.per_output), int(singles.max()) + 1), len(telling))
        column[telling] = np.arange(len(telling))
        return _read(column[singles].reshape(groups.shape), np.ascontiguousarray(log_ratios.T))


def symbols_for(scores: Floats) -> Ints:
    """The symbol of each group, from a row with each secret's log likelihood of it."""
    second, best = np.partition(scores, -2, axis=1)[:, -2:].T
    return scores.argmax(axis=1) * (len(MARGINS) + 1) + np.searchsorted(MARGINS, best - second)  # type: ignore[no-any-return]


def _read(groups: Ints, log_ratios: Floats) -> Ints:
    """Scoring a group takes a pass over all secrets, so equal groups are scored once, and only some at a time."""
    groups, repeats = np.sort(groups, axis=1), groups.shape[1]
    _, first, kind = np.unique(groups.view(f"V{groups[0].nbytes}").ravel(), return_index=True, return_inverse=True)
    step = max(MOST_CELLS // (repeats * log_ratios.shape[1]), 1)
    parts = np.split(first, np.arange(step, len(first), step))
    return np.concatenate([symbols_for(log_ratios[groups[part]].sum(axis=1)) for part in parts])[kind]


def _log_ratios(counts: Counts) -> tuple[Ints, Floats]:
    """The outputs that tell most, and each secret's log likelihood of each, with a last column of zeros for the rest.

    Noise adds up over a group as the signal does, so each output counts only as far as it stands out from chance.
    """
    freedom, share = counts.secrets - 1, counts.per_secret / counts.runs
    expected = counts.per_output[counts.output] * share[counts.secret]
    deviance = 2 * counts.by_output(counts.count * np.log(counts.count / expected))
    together = 1 - freedom * np.count_nonzero(counts.per_output) / max(deviance.sum(), 1e-9)
    trust = np.maximum(1 - (freedom + 3 * np.sqrt(2 * freedom)) / np.maximum(deviance, 1e-9), max(together, 0))
    telling = np.argsort(-deviance)[: min(np.count_nonzero(trust * deviance), MOST_CELLS // counts.secrets)]
    place, known = counts.locate((telling[None, :] * counts.secrets + np.arange(counts.secrets)[:, None]).ravel())
    cells = np.where(known, counts.count.take(place, mode="clip"), 0).reshape(counts.secrets, -1)
    ratios = (cells + 0.5) / (share[:, None] * counts.per_output[telling] + 0.5)
    return telling, np.pad(np.log(ratios) * trust[telling], [(0, 0), (0, 1)])
