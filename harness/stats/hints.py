"""Quick tests for a dependence on the secret. They need no decoder, and only say that more runs are worth taking."""

import math

import numpy as np

from pytest_leakage.harness.stats.counts import Counts, Ints

MARGIN_NATS = 4.0
MOST_THRESHOLDS = 16


def ranks_differ(secrets: int, secret: Ints, ticks: Ints) -> bool:
    """Friedman's test, at about one in fifty: whether some secrets tend to be the slower ones of their rounds.

    It needs no decoder and is blind to drift, so on few runs it notices more than a learned banding does.
    """
    whole = len(secret) - len(secret) % secrets
    _, value, counts = np.unique(ticks[:whole], return_inverse=True, return_counts=True)
    ranks = (np.cumsum(counts) - counts / 2)[value].reshape(-1, secrets)
    ranks = (ranks - ranks.mean(axis=1, keepdims=True)).ravel()
    freedom, sums = secrets - 1, np.bincount(secret[:whole], ranks)
    return bool(freedom * (sums @ sums) > (freedom + 3 * np.sqrt(2 * freedom)) * (ranks @ ranks))


def stands_out(secrets: int, secret: Ints, symbol: Ints, least_nats: float) -> bool:
    """Whether one secret gives some symbol far more often than chance would, by at least so many nats a run.

    A decoder is judged on all secrets alike, and so can miss one among hundreds.
    """
    counts = Counts.of(secrets, secret, symbol)
    own, everyone = counts.frequency, counts.per_output[counts.output] / counts.runs
    rest = np.maximum(1 - own, 1e-12)
    divergence = own * np.log(own / everyone) + rest * np.log(rest / np.maximum(1 - everyone, 1e-12))
    surprise = divergence * counts.per_secret[counts.secret]
    chance = math.log(secrets * np.count_nonzero(counts.per_output)) + MARGIN_NATS
    return bool(((surprise > chance) & (divergence > least_nats) & (own > everyone) & (counts.count > 2)).any())


def times_stand_out(secrets: int, secret: Ints, ticks: Ints, least_nats: float) -> bool:
    """`stands_out`, for being slower or quicker than each of some times."""
    distinct = np.unique(ticks)[:-1]
    thresholds = distinct[:: 1 + len(distinct) // MOST_THRESHOLDS]
    return any(stands_out(secrets, secret, (ticks > most).astype(np.int32), least_nats) for most in thresholds)
