"""How large a proven difference in a number is, and where in its distribution it lies.

These are estimates, and they tend to be high when a check has stopped at the first proof.
"""

from collections.abc import Sequence
from itertools import islice

import numpy as np

from pytest_leakage.harness.analysis.bets import NumberBets
from pytest_leakage.harness.analysis.pairing import by_secret
from pytest_leakage.harness.analysis.pauses import PauseBets
from pytest_leakage.harness.analysis.sample import Sample
from pytest_leakage.harness.analysis.time_limits import TimeLimits
from pytest_leakage.harness.stats.capacity import Floats
from pytest_leakage.harness.stats.counts import Ints
from pytest_leakage.harness.stats.shifts import DECILES
from pytest_leakage.harness.values import thaw
from pytest_leakage.reports.results.leakage import SECONDS, UNITS, Gap
from pytest_leakage.reports.text.escaping import printable

TAILS = (0.001, 0.002, 0.005, 0.01, 0.02, 0.03, 0.05, 0.07)
QUANTILES = (*TAILS, *DECILES, *(1 - tail for tail in TAILS))
MOST_PUBLIC_INPUTS = 256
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


def gap_for_a_public_input(sample: Sample, limits: TimeLimits) -> Gap:
    """The gap in the times for the public input, among the commonest, for which it is clearest."""
    assert limits.public is not None
    secret, times, labels = limits.ticker.secret, limits.ticker.in_units(limits.ticker.readings), sample.origin.labels
    groups = sorted(by_secret(limits.public, np.arange(len(secret))), key=len, reverse=True)
    mixed = islice((rows for rows in groups if len(rows) and np.ptp(secret[rows])), MOST_PUBLIC_INPUTS)
    rows = max(mixed, key=lambda rows: np.ptp(_excesses(secret[rows], times[rows], len(labels))[1], axis=1).max())
    (value,) = limits.public_inputs.numbering.listed[limits.public[rows[0]]]
    name = f"time for the public input {printable(sample.origin.redactor.hide_text(str(thaw(value))), 40)}"
    return _gap(secret[rows], times[rows], labels, name, limits.ticker.unit, limits.proven_at or 0)


def gap_in_a_pause(sample: Sample, pauses: PauseBets, position: int) -> Gap:
    """The gap in one of the pauses within a reply."""
    name = "time from the first byte of the reply to the last"
    if pauses.places:
        name = f"pause {pauses.places[position]}"
    elif len(pauses.bets) > 1:
        name = f"pause before part {position + 1} of the exchange"
    proven_at = pauses.bets[position].proven_at or 0
    return _gap(sample.observed.secret, pauses.seconds(position), sample.origin.labels, name, SECONDS, proven_at)


def _excesses(secret: Ints, values: Floats, secrets: int) -> tuple[Floats, Floats]:
    """Some cuts, and by how many standard errors each secret has more than its share of the runs above each."""
    cuts = np.unique(np.append(np.quantile(values, QUANTILES, method="lower"), values.min()))
    if cuts[-1] == values.max():
        cuts[-1] = values[values < cuts[-1]].max(initial=values.min())
    runs = np.bincount(secret, minlength=secrets)
    above = np.array([np.bincount(secret, values > cut, secrets) for cut in cuts])
    share = above.sum(axis=1, keepdims=True) / len(values)
    return cuts, (above - share * runs) / np.sqrt(np.maximum(share * (1 - share) * runs, 1e-12))


def _gap(secret: Ints, values: Floats, labels: Sequence[str], name: str, unit: str, proven_at: int) -> Gap:
    """The two secrets, and the quantile, at which the shares of runs above that quantile differ most clearly."""
    known = np.isfinite(values)
    secret, values = secret[known], values[known]
    cuts, excess = _excesses(secret, values, len(labels))
    runs = np.bincount(secret, minlength=len(labels))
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
