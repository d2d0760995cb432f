"""The capacity of a known channel, to a certified gap.

For any prior p with output distribution q, I(p) <= capacity <= max_s D(W_s || q). The solver stops on the distance
between those two and never on a step size. It tries the uniform prior, which settles a symmetric channel. It then takes
eight Blahut-Arimoto steps, and runs a primal-dual interior-point method on the 200 most promising secrets, adding more
until the certificate closes over all of them.
"""

import math
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from pytest_leakage.errors import LeakageError

Floats = NDArray[np.float64]

BIT = math.log(2)
"""Nats in a bit."""
ROW_SUM_TOLERANCE = 1e-6
FINEST_TOLERANCE = 1e-12
BLAHUT_ARIMOTO_STEPS = 8
SPARSE_STEPS = 100
NEWTON_STEPS = 100
WORKING_SET = 200
"""Secrets added to the second-order problem at a time. Most have no weight in the best prior."""
TINY = 1e-300


@dataclass(frozen=True)
class Capacity:
    """The capacity of a known channel.

    Attributes:
        bits: What `prior` achieves.
        gap: The capacity is at most so much above `bits`.
        prior: A probability for each secret.
    """

    bits: float
    gap: float
    prior: Floats


class Certificate(NamedTuple):
    low: float
    high: float
    prior: Floats
    divergences: Floats


def channel_capacity(matrix: ArrayLike, *, tolerance: float = 1e-9) -> Capacity:
    """The most that one output can tell about the secret, in bits, over all priors.

    Args:
        matrix: `matrix[s][o]` is the probability of output o given secret s. It is taken as exact: for frequencies
            that were observed use `analyze_traces`, which allows for sampling error.
        tolerance: How many bits the result may be below the capacity.

    Returns:
        The capacity, how far below the truth it may be, and the prior that achieves it.

    Examples:
        >>> round(channel_capacity([[0.75, 0.25], [0.25, 0.75]]).bits, 4)
        0.1887
    """
    if not FINEST_TOLERANCE <= tolerance < math.inf:
        raise LeakageError(f"tolerance must be a number of bits from {FINEST_TOLERANCE} up, not {tolerance!r}.")
    found = certify(as_channel(matrix), tolerance * BIT)
    gap = (found.high - found.low) / BIT
    if gap > tolerance:
        raise LeakageError(f"rounding error stopped the solver at a gap of {gap:.1e} bits. Raise the tolerance.")
    return Capacity(bits=found.low / BIT, gap=gap, prior=found.prior)


def min_entropy_leakage(matrix: ArrayLike) -> float:
    """How many times likelier one output makes a first guess, in bits, at the worst prior.

    Args:
        matrix: `matrix[s][o]` is the probability of output o given secret s. It is taken as exact.

    Examples:
        >>> round(min_entropy_leakage([[0.75, 0.25], [0.25, 0.75]]), 4)
        0.585
    """
    return max(0.0, math.log2(as_channel(matrix).max(axis=0).sum()))


def as_channel(matrix: Any) -> Floats:
    """The matrix as an array, once it is known to hold a distribution in each row."""
    try:
        channel = np.asarray(matrix.toarray() if hasattr(matrix, "toarray") else matrix, dtype=np.float64)
    except (TypeError, ValueError):
        raise LeakageError("a channel matrix must hold numbers, in rows of equal length.") from None
    if channel.ndim != 2 or not channel.size:
        raise LeakageError(f"a channel needs a row per secret and a column per output, not shape {channel.shape}.")
    if not channel.min() >= 0:
        row, column = np.argwhere(~(channel >= 0))[0]
        raise LeakageError(f"row {row}, column {column} of the channel is {channel[row, column]}, not a probability.")
    sums = channel.sum(axis=1)
    worst = int(np.argmax(np.abs(sums - 1)))
    if not abs(sums[worst] - 1) <= ROW_SUM_TOLERANCE:
        raise LeakageError(
            f"row {worst} of the channel sums to {sums[worst]:.7g}, not 1. Each row is one secret's distribution "
            "of outputs: divide counts by their total, and transpose the matrix if its columns are the secrets."
        )
    return channel / sums[:, None]  # type: ignore[no-any-return]


def certify(channel: Any, tolerance: float) -> Certificate:
    """Bracket the capacity in nats. A sparse channel gets first-order steps only, so its gap may stay wider."""
    dense = isinstance(channel, np.ndarray)
    entropies = _row_entropies(channel)
    secrets = channel.shape[0]
    # The symmetric shortcut: the uniform prior is the answer exactly when its certificate closes.
    found = _evaluate(channel, entropies, np.full(secrets, 1 / secrets))
    for _ in range(BLAHUT_ARIMOTO_STEPS if dense else SPARSE_STEPS):
        if found.high - found.low <= tolerance:
            return found
        weights = np.maximum(found.prior * np.exp(found.divergences - found.high), TINY)
        found = _evaluate(channel, entropies, weights / weights.sum())
    return _finish(channel, entropies, found, tolerance) if dense else found


def _row_entropies(channel: Any) -> Floats:
    if isinstance(channel, np.ndarray):
        logs = np.maximum(channel, TINY)
        return -np.einsum("so,so->s", channel, np.log(logs, out=logs))  # type: ignore[no-any-return]
    terms = channel.copy()
    terms.data *= -np.log(terms.data)
    return terms.sum(axis=1)  # type: ignore[no-any-return]


def _evaluate(channel: Any, entropies: Floats, prior: Floats) -> Certificate:
    divergences = -entropies - channel @ np.log(np.maximum(prior @ channel, TINY))
    low = max(float(prior @ divergences), 0.0)
    return Certificate(low, max(float(divergences.max()), low), prior, divergences)


def _finish(channel: Floats, entropies: Floats, found: Certificate, tolerance: float) -> Certificate:
    """Solve over the most promising secrets, and add those that the certificate shows were missed."""
    chosen = np.zeros(len(channel), dtype=bool)
    while found.high - found.low > tolerance and not chosen.all():
        outside = np.flatnonzero(~chosen)
        more = max(WORKING_SET, int(chosen.sum()) // 2)
        chosen[outside[np.argsort(-found.divergences[outside])[:more]]] = True
        rows = channel if chosen.all() else channel[chosen]
        prior = np.zeros(len(channel))
        prior[chosen] = _interior_point(rows, entropies[chosen], tolerance / 2)
        found = _evaluate(channel, entropies, prior)
    return found


def _interior_point(channel: Floats, entropies: Floats, tolerance: float) -> Floats:
    """Primal-dual Newton steps on D_s(p) + slack_s = C, with p_s * slack_s driven to zero."""
    secrets = len(channel)
    best = found = _evaluate(channel, entropies, np.full(secrets, 1 / secrets))
    slack = found.high - found.divergences + (found.high - found.low)
    centring = 0.1
    for _ in range(NEWTON_STEPS):
        if best.high - best.low <= tolerance:
            break
        prior = found.prior
        barrier = max(centring * float(prior @ slack), tolerance / 10) / secrets
        scaled = channel / np.sqrt(np.maximum(prior @ channel, TINY))
        scaled[scaled < 1e-100] = 0  # Products of such entries are subnormal, and a hundred times slower.
        hessian = scaled @ scaled.T
        hessian.flat[:: secrets + 1] += slack / prior + 1e-13
        pull = found.divergences - found.low + barrier / prior
        toward, along = np.linalg.solve(hessian, np.column_stack([pull, np.ones(secrets)])).T
        step = toward - along * (toward.sum() / along.sum())
        slack_step = (barrier - slack * step) / prior - slack
        length = min(1.0, 0.99 / max(-(step / prior).min(), -(slack_step / slack).min(), TINY))
        prior, slack = prior + length * step, slack + length * slack_step
        centring = max((1 - length) ** 2, 0.02)
        found = _evaluate(channel, entropies, prior / prior.sum())
        if found.high - found.low < best.high - best.low:
            best = found
    return best.prior
