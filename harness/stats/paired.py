"""The paired bet: a proof that a number depends on the secret. docs/methods/constant-time.md has the method.

Two neighbouring runs had two different secrets, and a fair coin chose which came first. If the numbers do not depend
on the secrets, a score s that changes sign with that coin is as likely to be s as -s, so exp(λs - λ²s²/2) has a mean
of at most 1 for every stake λ. The product over all pairs, averaged over scores and stakes, is the wealth. It is
unlikely ever to grow large.
"""

import math

import numpy as np

from pytest_leakage.harness.stats import paired_scores
from pytest_leakage.harness.stats.capacity import Floats
from pytest_leakage.harness.stats.counts import Ints

STAKES = 2.0 ** np.arange(0.5, -10, -0.75)
STAKES = np.concatenate([STAKES, -STAKES])
GROWTH = 0.04
LEAST_BATCH_PAIRS = 4
MOST_BATCH_PAIRS = 4096
REMEMBERED_PAIRS = 4096
MOST_BETTORS = 4096
"""Among many secrets, each gets only as many scores of its own as keep the secrets times the scores below this."""
PRIOR_SQUARES = 4.0
"""Shrinks what is learned of a secret that has been in few pairs."""


class PairedBet:
    """The wealth of bets against the claim that a number does not depend on the secret.

    Pairs are taken in batches whose sizes are fixed beforehand, so the same pairs give the same wealth however they
    arrive. Each secret is set against all the others. Among more than two, the secrets that have been high so far are
    also set against those that have been low.

    Attributes:
        pairs: how many have been bet on.
        log_wealth: the logarithm of the wealth, which starts at 1.
        proven_at: after how many pairs the wealth first reached 1 / `risk`, or None.
    """

    def __init__(self, secrets: int, risk: float) -> None:
        self.pairs = 0
        self.log_wealth = 0.0
        self.proven_at: int | None = None
        self._secrets = secrets
        self._goal = -math.log(risk)
        self._earlier = np.zeros((0, 2))
        own = min(max(MOST_BETTORS // secrets, paired_scores.MAIN_SCORES), paired_scores.COUNT)
        self._own = np.zeros((2, own, 1 if secrets == 2 else secrets))
        """The sums of the scores and of their squares, for each secret against the others."""
        self._learned = np.zeros((2, own))

    @property
    def next_batch(self) -> int:
        """How many pairs the next batch takes."""
        return int(min(max(GROWTH * self.pairs, LEAST_BATCH_PAIRS, self._secrets / 2), MOST_BATCH_PAIRS))

    @property
    def evidence(self) -> float:
        """The log wealth, as a share of what a proof takes."""
        return self.log_wealth / self._goal

    def add(self, secret: Ints, values: Floats) -> None:
        """Bet on a batch. Each array has a row for each pair. A pair with one secret, or a NaN, counts for nothing."""
        self.pairs += len(secret)
        usable = (secret[:, 0] != secret[:, 1]) & np.isfinite(values).all(axis=1)
        if not usable.any():
            return
        # Halved, so that no difference overflows.
        (first, second), values = secret[usable].T, values[usable] / 2
        scores = paired_scores.scores(values[:, 0], values[:, 1], self._earlier)[: self._own.shape[1]]
        self._earlier = np.concatenate([self._earlier, values])[-REMEMBERED_PAIRS:]
        if self._secrets == 2:
            self._own[:, :, 0] += _sums(scores * (second - first))
            self.log_wealth = _log_wealth(self._own)
        else:
            self._add_among_many(first, second, scores)
            both = np.logaddexp(_log_wealth(self._own), _log_wealth(self._learned[:, :, None]))
            self.log_wealth = float(both) - math.log(2)
        if self.proven_at is None and self.log_wealth >= self._goal:
            self.proven_at = self.pairs

    def _add_among_many(self, first: Ints, second: Ints, scores: Floats) -> None:
        sums, squares = self._own
        level = sums / (squares + PRIOR_SQUARES)
        level /= np.maximum(2 * level.std(axis=1, keepdims=True), 1e-12)
        self._learned += _sums(scores * (level[:, first] - level[:, second]))
        for row, score in enumerate(scores):
            for secret, sign in ((first, 1), (second, -1)):
                sums[row] += sign * np.bincount(secret, score, self._secrets)
                squares[row] += np.bincount(secret, score**2, self._secrets)


def _sums(scores: Floats) -> Floats:
    return np.array([scores.sum(axis=1), np.einsum("ij,ij->i", scores, scores)])


def _log_wealth(totals: Floats) -> float:
    """The mean over stakes, secrets and scores, from the sums of the scores and of their squares."""
    sums, squares = totals[..., None]
    logs = STAKES * sums - STAKES**2 / 2 * squares
    most = float(logs.max())
    by_score = np.exp(logs - most).mean(axis=(1, 2))
    parts = [part.mean() for part in np.split(by_score, [paired_scores.MAIN_SCORES]) if len(part)]
    return most + math.log(sum(parts) / len(parts))
