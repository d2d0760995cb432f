"""A score that ranks outputs by how much likelier they are under the first input of a pair than under the second.

It is a weighted sum of conditions: the posterior mean of a Bayesian regression of the input on the conditions,
averaged over several priors. It only steers the bets, and no guarantee rests on it.
"""

from collections.abc import Iterator, Sequence

import numpy as np

from pytest_leakage.harness.stats.capacity import Floats
from pytest_leakage.harness.stats.dp.conditions import Condition

SPREADS = 2.0 ** np.arange(-3, 6.5, 0.5)
"""How far the log ratio may vary over the outputs, in units of the scale that is asked about."""
SPREAD_PRIOR = -(np.log1p(SPREADS**2) + np.log1p((0.25 / SPREADS) ** 2)) / 2


def _directions(conditions: Sequence[Condition]) -> Iterator[Floats]:
    """For each prior, a matrix whose columns are the weightings of the conditions that it expects.

    A trend raises the score steadily with a quantity's rank, a step at one threshold, and a flag at one value.
    """
    kinds = np.array([condition.quantity.kind for condition in conditions])
    sign = np.array([{"is above": 1.0, "is at most": -1.0}.get(condition.test, 0.0) for condition in conditions])
    numbers = {quantity: i for i, quantity in enumerate(dict.fromkeys(c.quantity for c in conditions))}
    same = np.array([numbers[condition.quantity] for condition in conditions])[:, None] == np.arange(len(numbers))
    each = np.eye(len(conditions))
    flags = each[:, (sign == 0) & (kinds != "code")]
    codes = each[:, kinds == "code"]
    for kind in ("value", "difference", "bit"):
        used = (kinds == kind) & (sign != 0)
        steps = each[:, used]
        trends = (same * (sign * used)[:, None])[:, same[used].any(axis=0)]
        if kind != "bit" and used.any():
            trends = trends / np.sqrt(np.abs(trends).sum(axis=0))
            yield np.hstack([trends, 0.4 * steps, flags]) if kind == "value" else np.hstack([trends, 0.7 * steps])
        if used.any():
            yield steps
    if flags.size:
        yield flags
    if codes.size:
        yield np.hstack([codes, flags])


class Regression:
    """The regression for one set of conditions, whose covariance over both inputs is given."""

    def __init__(self, conditions: Sequence[Condition], covariance: Floats) -> None:
        bases, variances = [np.zeros((len(conditions), 0))], [np.zeros(0)]
        for directions in _directions(conditions):
            values, vectors = np.linalg.eigh(directions.T @ covariance @ directions)
            kept = values > 1e-7 * max(values.max(), 1e-6)
            if kept.any():
                bases.append(directions @ vectors[:, kept] / np.sqrt(values[kept]))
                variances.append(values[kept] / values[kept].sum())
        self.basis = np.hstack(bases)
        """Its columns weight the conditions to give components of variance 1, uncorrelated within each prior."""
        self._variances = np.concatenate(variances)
        sizes = [len(part) for part in variances[1:]]
        self._prior_of = np.repeat(np.arange(len(sizes)), sizes)
        self._members = (self._prior_of[:, None] == np.arange(len(sizes))).astype(float)

    def fit(self, gap: Floats, noise: float, scale: float) -> tuple[Floats, Floats]:
        """The posterior mean and variance of each component's part in the log ratio.

        `gap` is how far each condition's rate differs between the inputs, and `noise` is 1/n + 1/m for their runs.
        """
        seen = gap @ self.basis
        if not len(seen):
            return seen, seen
        signal = np.outer((min(scale, 1.0) * SPREADS) ** 2, self._variances)
        trust = signal / (signal + noise)
        evidence = (trust * seen**2 / noise + np.log1p(-trust)) @ self._members / 2 + SPREAD_PRIOR[:, None]
        weight = np.exp(evidence - evidence.max())
        weight = (weight / weight.sum())[:, self._prior_of]
        mean = (weight * trust).sum(axis=0) * seen
        return mean, (weight * trust).sum(axis=0) * noise
