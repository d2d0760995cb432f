"""The chance that the best guess of the secret is wrong, when secrets are as common as they are in the runs."""

import numpy as np

from pytest_leakage.harness.analysis.limits import Limits
from pytest_leakage.harness.stats.counts import Counts, Ints
from pytest_leakage.harness.stats.decoder import Decoder
from pytest_leakage.harness.stats.upper import share_upper
from pytest_leakage.reports.results.leakage import Interval

TEST_EVERY = 4


def has_equal_odds(counts: Counts) -> bool:
    """Whether every secret has as many runs as the others, but for a last round that was cut short."""
    return bool(counts.per_secret.max() - counts.per_secret.min() <= 1)


def of_runs(limits: Limits, leakage: Interval, learned: Counts | None) -> Interval:
    """For the runs behind these limits, whose min-entropy leakage in bits is given."""
    if has_equal_odds(limits.counts):
        return at_equal_odds(leakage, limits.secrets)
    return at_observed_odds(limits.counts, *limits.runs(), learned, limits.criteria.risk)


def at_equal_odds(leakage: Interval, secrets: int) -> Interval:
    """From min-entropy leakage in bits."""
    return Interval(*(max(0.0, 1 - 2**bits / secrets) for bits in (leakage.upper, leakage.estimate, leakage.lower)))


def at_observed_odds(counts: Counts, secret: Ints, output: Ints, learned: Counts | None, risk: float) -> Interval:
    """For unequal counts that were fixed beforehand. `learned` counts a learned reading, if outputs seldom repeat."""
    own = counts.most_by_output(counts.count).sum() / counts.runs
    fresh = Decoder(counts, balanced=False).held_out_hits()
    right = (own + fresh) / 2 if learned is None else max(fresh, Decoder(learned, balanced=False).held_out_hits())

    test = np.zeros(len(secret), dtype=bool)
    test[np.argsort(secret, kind="stable")[::TEST_EVERY]] = True
    held, rest = (Counts.of(counts.secrets, secret[rows], output[rows]) for rows in (test, ~test))
    wrong = 1 - float(held.count @ Decoder(rest, balanced=False).hits(held)) / held.runs
    # The held-out rows have slightly other odds, which can move the risk by no more than this.
    mismatch = float(np.abs(held.per_secret / held.runs - counts.per_secret / counts.runs).sum()) / 2
    lower = max(0.0, 1 - share_upper(own, counts.runs, risk))
    upper = max(lower, min(1.0, share_upper(wrong, held.runs, risk) + mismatch))
    return Interval(lower, min(max(1 - float(right), lower), upper), upper)
