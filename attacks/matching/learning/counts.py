"""How a node's number of published rows follows from its number of original ones.

It may be kept, sampled, or spread around a line. If direction counts, each end is learned by itself.
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy.special import gammaln, ndtr, xlog1py, xlogy

from pytest_leakage.attacks.matching.learning.examples import Examples
from pytest_leakage.attacks.matching.learning.mixture import fit_mixture

Counts = NDArray[np.int64]

DISPERSIONS = (0.02, 0.1, 0.4, 1.0, 4.0)
"""Variance over mean."""
RELATIVE_SPREAD = 0.5
LEAST_WEIGHT, LEAST_STRAY = 0.01, 1e-4


@dataclass(frozen=True)
class _Law:
    """A normal law around a line, or with no dispersion a sample of the rows at the rate `slope`."""

    slope: float
    offset: float = 0.0
    dispersion: float = 0.0
    relative: float = 0.0

    def chance(self, published: Counts, original: Counts) -> NDArray[np.float64]:
        if not self.dispersion:
            lost, rate = np.maximum(original - published, 0), min(self.slope, 1.0)
            ways = gammaln(original + 1) - gammaln(published + 1) - gammaln(lost + 1)
            logs = np.where(published <= original, ways + xlogy(published, rate) + xlog1py(lost, -rate), -np.inf)
            return np.asarray(np.exp(logs))
        mean = np.maximum(self.slope * original + self.offset, 0)
        spread = np.sqrt(self.dispersion * (mean + 0.3) + (self.relative * mean) ** 2)
        below = np.where(published > 0, ndtr((published - 0.5 - mean) / spread), 0)
        return np.asarray(ndtr((published + 0.5 - mean) / spread) - below)


@dataclass(frozen=True, eq=False)
class CountLink:
    published: Counts
    original: Counts
    laws: tuple[tuple[float, _Law], ...]
    """Each with its weight. What is left of 1 is the chance that the count says nothing."""
    gain: float
    """The log-likelihood gained over all examples, in nats."""
    unchanged: float
    """The share of the examples with several rows whose count is the same in both graphs."""

    def table(self) -> tuple[NDArray[np.float32], Counts, Counts]:
        """Log-likelihood ratios for each pair of distinct counts, and each node's row or column in that table."""
        ours, rows, shown = np.unique(self.published, return_inverse=True, return_counts=True)
        theirs, columns, held = np.unique(self.original, return_inverse=True, return_counts=True)
        stray = max(1 - sum(weight for weight, _ in self.laws), LEAST_STRAY)
        chances = np.repeat(stray * shown[:, None] / len(rows), len(theirs), axis=1)
        for weight, law in self.laws:
            chances += weight * law.chance(ours[:, None], theirs)
        return np.log(chances / (chances @ held / len(columns))[:, None]).astype(np.float32), rows, columns


def link_counts(published: Counts, original: Counts, examples: Examples) -> CountLink:
    ours, theirs = published[examples.items], original[examples.sources]
    lines = [(published.sum() / max(original.sum(), 1), 0.0), (ours.sum() / max(theirs.sum(), 1), 0.0)]
    laws = [_Law(1.0), *(_Law(slope) for slope, _ in lines)]
    if len(np.unique(theirs)) > 1:
        lines[1] = tuple(np.polyfit(theirs, ours, 1, w=(theirs + 1.0) ** -0.5))
    for line in lines:
        laws += [*(_Law(*line, dispersion) for dispersion in DISPERSIONS), _Law(*line, 1.0, RELATIVE_SPREAD)]
    chances = np.column_stack([law.chance(ours, theirs) for law in laws])
    if published.min() > 0:
        # An edge list leaves out the nodes that lost every row.
        chances /= np.maximum(1 - np.column_stack([law.chance(0 * ours, theirs) for law in laws]), 1e-9)
    usual = np.bincount(published)[ours] / len(published)
    weights, gain = fit_mixture(np.column_stack([chances / usual[:, None], np.ones(len(ours))]))
    used = tuple((float(weight), law) for weight, law in zip(weights, laws, strict=False) if weight >= LEAST_WEIGHT)
    several = theirs > 1
    return CountLink(published, original, used, gain, float((ours == theirs)[several].sum() / max(several.sum(), 1)))
