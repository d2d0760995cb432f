"""How large a proven difference in a number is, and where in its distribution it lies."""

from collections.abc import Sequence

import numpy as np

from pytest_leakage.harness.analysis.bets import NumberBets
from pytest_leakage.harness.analysis.sample import Sample
from pytest_leakage.harness.stats.capacity import Floats
from pytest_leakage.harness.stats.counts import Ints
from pytest_leakage.reports.results.leakage import UNITS, Gap

QUANTILES = (0.01, 0.02, 0.05, 0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9, 0.93, 0.95, 0.97, 0.98, 0.99, 0.995, 0.999)
CLIPPED_SHARE, CLIPPED_RUNS = 0.001, 10


def proven_gap(sample: Sample, bets: NumberBets) -> Gap | None:
    """The gap in the number on which a bet was won, if one was."""
    if not bets.proven:
        return None
    (numbers, bet), series = bets.proven, sample.observed
    if series.observations.timed:
        return gap_in_times(sample, bet.proven_at or 0)
    name = f"number in {sample.origin.redactor.hide_text(numbers.name)}"
    return _gap(series.secret, numbers.of(series.output), sample.origin.labels, name, UNITS, bet.proven_at or 0)


def gap_in_times(sample: Sample, proven_at: int) -> Gap:
    """The gap in a sample's observed times, before any rounding."""
    ticker = sample.ticker
    assert ticker
    times = ticker.in_units(np.nan_to_num(ticker.readings))
    return _gap(ticker.secret, times, sample.origin.labels, "time", ticker.unit, proven_at)


def _gap(secret: Ints, values: Floats, labels: Sequence[str], name: str, unit: str, proven_at: int) -> Gap:
    """The two secrets, and the quantile, at which the shares of runs above that quantile differ most clearly."""
    known = np.isfinite(values)
    secret, values = secret[known], values[known]
    cuts = np.unique(np.append(np.quantile(values, QUANTILES, method="lower"), values.min()))
    if cuts[-1] == values.max():
        cuts[-1] = values[values < cuts[-1]].max(initial=values.min())
    runs = np.bincount(secret, minlength=len(labels))
    above = np.array([np.bincount(secret, values > cut, len(labels)) for cut in cuts])
    share = above.sum(axis=1, keepdims=True) / len(values)
    excess = (above - share * runs) / np.sqrt(np.maximum(share * (1 - share) * runs, 1e-12))
    at = int(np.ptp(excess, axis=1).argmax())
    lower, *_, higher = (index for index in np.argsort(excess[at]).tolist() if runs[index])
    high, low = values[secret == higher], values[secret == lower]
    quantile = 1 - float((high > cuts[at]).mean() + (low > cuts[at]).mean()) / 2
    size, median = np.quantile(high, [quantile, 0.5]) - np.quantile(low, [quantile, 0.5])
    clipped = min(max(CLIPPED_SHARE, CLIPPED_RUNS / len(values)), 0.25)
    ends = np.quantile(values, [clipped, 1 - clipped])
    mean = high.clip(*ends).mean() - low.clip(*ends).mean()
    return Gap(
        name,
        unit,
        labels[higher],
        labels[lower],
        round(quantile, 4),
        float(size),
        float(median),
        float(mean),
        proven_at,
    )
