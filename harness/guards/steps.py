"""The guard on masked dates and counters. Their values drift, which hides a leak from the watch; their steps do not.

Such a leak is an expiry that is a second later for one secret, or an id that only it skips. For each masked place that
drifts, the steps from run to run are compared with the secrets. The alarm is raised if they tell more than the bound of
this run's secret or the last one's, and beat every shuffle of the rounds. Times are read to the millisecond. With
`setup=` or `ignore="time"` a run may be late with no harm done, so only a time that goes back counts.
"""

import re
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from datetime import UTC, datetime
from email.utils import parsedate_to_datetime

import numpy as np

from pytest_leakage.harness.analysis.sample import Sample, Series
from pytest_leakage.harness.observers.view import MASKED, TIME
from pytest_leakage.harness.stats.counts import Ints
from pytest_leakage.harness.targets.wrapped import SET_UP
from pytest_leakage.harness.values import as_text
from pytest_leakage.reports.results.leakage import Guard

STEPS = "steps"
MOST_RUNS = 4096
LEAST_RUNS = 16
MOST_PLACES = 64
LONGEST = 48
SHUFFLES = 1999
DRIFT = 0.5
"""The rank correlation with the order of the runs, from which a value counts as drifting."""
BANDS = 4
DECIMAL = re.compile(r"(-?\d+)(?:\.(\d+))?")
FINE_EPOCH = re.compile(r"([12]\d{12})(?:\d{3}){0,2}")
"""Milliseconds, microseconds or nanoseconds since 1970."""
DATES = range(9 * 10**11, 3 * 10**12)
"""In milliseconds since 1970, the values that are taken to be times."""
DEPENDS = (
    "a masked date or number moves by steps that depend on the secret, as with a later expiry or a skipped id, which "
    'two requests in a row would show: make it the same for all or, if that is harmless, pass ignore="masked"'
)


def steps_guards(sample: Sample, least_nats: float) -> list[Guard]:
    """Whether a masked value's step from the run before tells more than `least_nats` of this secret or the last.

    There is no guard if nothing that was masked drifts.
    """
    if MASKED not in sample.watched:
        return []
    series = sample.watched[MASKED].rows(slice(MOST_RUNS))
    places = list(_drifting(series, may_be_late=TIME in sample.coverage.ignored or SET_UP in sample.assumptions))
    if not places:
        return []
    secrets = len(sample.origin.labels)
    # Without whole rounds, runs come in pairs or at random. Either way two neighbours might have changed places.
    size = secrets if _in_rounds(series.secret, secrets) else 2
    blocks, rng = np.arange(len(series.secret)) // size, np.random.default_rng(0)

    def told(secret: Ints) -> float:
        return max(_information(secret[rows], bands) for at, bands in places for rows in (at[1:], at[:-1]))

    found, by_chance = told(series.secret), list[float]()
    while len(by_chance) < SHUFFLES:
        by_chance.append(told(series.secret[np.argsort(blocks + rng.random(len(blocks)))]))
        if by_chance[-1] >= found - 1e-12 or found <= least_nats:
            break
    else:
        if found - np.mean(by_chance) > least_nats:
            return [Guard(STEPS, True, DEPENDS)]
    return [Guard(STEPS, False, "the steps of masked dates and numbers were not seen to depend on the secret")]


def _in_rounds(secret: Ints, secrets: int) -> bool:
    rounds = secret[: len(secret) // secrets * secrets].reshape(-1, secrets)
    return bool(len(rounds) and (np.sort(rounds, axis=1) == np.arange(secrets)).all())


def _drifting(series: Series, *, may_be_late: bool) -> Iterator[tuple[Ints, Ints]]:
    """For each masked place that drifts: the runs that have it, and the band of each step from one to the next.

    If some secrets' runs `may_be_late` with no harm done, only the steps by which a time goes back count.
    """
    places: dict[int, dict[int, str]] = defaultdict(dict)
    for row, code in enumerate(series.output.tolist()):
        pieces = as_text(series.observations.values[code][0]).decode("latin-1").split("\n")
        for place, piece in enumerate(pieces[:MOST_PLACES]):
            places[place][row] = piece
    for by_row in map(_numbers, places.values()):
        values = np.array(list(by_row.values()), object)  # An id may be too long for a float to show its step.
        ranks = np.unique(values, return_inverse=True)[1]
        if len(ranks) >= LEAST_RUNS and ranks.any() and abs(np.corrcoef(ranks, range(len(ranks)))[0, 1]) > DRIFT:
            steps = np.diff(values)
            steps = np.unique(steps < 0 if may_be_late and values[0] in DATES else steps, return_inverse=True)[1]
            cuts = np.quantile(steps, np.arange(1, BANDS) / BANDS, method="lower")
            # A step that is equal to a cut has a band of its own, as most steps may be alike.
            yield np.array(list(by_row)), np.searchsorted(cuts, steps) + np.searchsorted(cuts, steps, "right")


def _numbers(texts: dict[int, str]) -> dict[int, int]:
    """Those texts of one place that are numbers or dates, read in the way that fits most of them."""
    readings = []
    for read in (_decimal, _hexadecimal, _date):
        numbers = {text: read(text) for text in set(texts.values()) if len(text) <= LONGEST}
        readings.append({row: number for row, text in texts.items() if (number := numbers.get(text)) is not None})
    return max(readings, key=len)


def _decimal(text: str) -> int | None:
    """In thousandths, so that times are read to the millisecond, like the time that is watched."""
    if epoch := FINE_EPOCH.fullmatch(text):
        return int(epoch[1])
    found = DECIMAL.fullmatch(text)
    return int(found[1] + (found[2] or "").ljust(3, "0")[:3]) if found else None


def _hexadecimal(text: str) -> int | None:
    return int(text, 16) if re.fullmatch(r"[0-9a-fA-F]+", text) else None


def _date(text: str) -> int | None:
    """In milliseconds. It may be a time of day alone."""
    for read, day in (
        (datetime.fromisoformat, ""),
        (datetime.fromisoformat, "2000-01-01 "),
        (parsedate_to_datetime, ""),
    ):
        with suppress(ValueError, OverflowError):
            return int(read(day + text).replace(tzinfo=UTC).timestamp() * 1000) if ":" in text else None
    return None


def _information(one: Ints, other: Ints) -> float:
    """The mutual information of two columns as they stand, in nats."""

    def entropy(keys: Ints) -> float:
        shares = np.bincount(keys) / len(keys)
        return float(-(shares * np.log(shares + (shares == 0))).sum())

    return entropy(one) + entropy(other) - entropy(one.astype(np.int64) * 2 * BANDS + other)
