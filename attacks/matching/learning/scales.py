"""Ways to put a published column and an original one on the same scale, so that what is left is noise."""

from collections.abc import Callable, Iterator

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import isotonic_regression

from pytest_leakage.attacks.columns import Keys
from pytest_leakage.attacks.matching.learning.examples import Examples

Scale = Callable[[Keys, Keys, Examples], tuple[Keys, Keys]]
"""Takes the published keys, the original keys and examples to fit to, and returns both sets of keys anew."""

FITTING_ROUNDS = 8
FITTED_SHARE = 0.7
"""A line is fitted to this share of the examples, the nearest, so that wrong ones do not bend it."""
DAY = 86_400
TIME_UNITS = (0.001, 60, 3600, DAY)
PERIODS = (1, 100, 1000, 3600, 10_000, DAY, 100_000, 7 * DAY, 1_000_000)
"""What is left over from these is the cents, the last digits, or the time within the hour, day or week."""


def unchanged(published: Keys, original: Keys, examples: Examples) -> tuple[Keys, Keys]:
    return published, original


def shifted(published: Keys, original: Keys, examples: Examples) -> tuple[Keys, Keys]:
    """For another time zone or epoch, and for values that were rounded down."""
    ours, theirs = _pairs(published, original, examples)
    shift = float(np.median(ours - theirs)) if len(ours) else 0.0
    for _ in range(2):
        ours, theirs = _pairs(published, original + shift, examples, nearest=True)
        shift += float(np.median(ours - theirs)) if len(ours) else 0.0
    return published, original + shift


def linear(published: Keys, original: Keys, examples: Examples) -> tuple[Keys, Keys]:
    """For other units."""
    ours, theirs = _pairs(published, original, examples)
    half = len(ours) // 2
    order = np.argsort(theirs)
    rise, run = (keys[order[half : 2 * half]] - keys[order[:half]] for keys in (ours, theirs))
    if not run.any():
        return published, original
    slope = float(np.median(rise[run > 0] / run[run > 0]))
    fitted = slope * original + np.median(ours - slope * theirs)
    for _ in range(FITTING_ROUNDS):
        ours, theirs = _pairs(published, fitted, examples, nearest=True)
        close = np.argsort(abs(ours - theirs))[: int(FITTED_SHARE * len(ours)) + 1]
        ours, theirs = ours[close], theirs[close]
        if not (spread := theirs.var()):
            break
        fitted = (
            ours.mean() + (fitted - theirs.mean()) * np.mean((ours - ours.mean()) * (theirs - theirs.mean())) / spread
        )
    return published, fitted


def logarithmic(scale: Scale) -> Scale:
    """For noise that grows with the amount. Zero and negative amounts keep their order."""

    def on_logs(published: Keys, original: Keys, examples: Examples) -> tuple[Keys, Keys]:
        sizes = abs(original[examples.sources])
        unit = sizes[sizes > 0].min(initial=1.0) / 10
        return scale(np.arcsinh(published / unit), np.arcsinh(original / unit), examples)

    return on_logs


def remainders(published: Keys, original: Keys) -> Iterator[tuple[Keys, Keys]]:
    """For values that keep only their small part, as when the date is moved and the time of day is not."""
    span = np.fmax.reduce(original) - np.fmin.reduce(original)
    whole = not np.any(original % 1 > 0)
    for period in PERIODS[whole:]:
        if span > 2 * period:
            yield (published % period).round(6), (original % period).round(6)
    if span > 2 * 365 * DAY:
        yield _within_year(published), _within_year(original)


def _within_year(seconds: Keys) -> Keys:
    """Every month counts 31 days, so that leap years do not matter."""
    moments = np.where(abs(seconds) < 1e15, seconds, 0).astype("datetime64[s]")
    months = moments.astype("datetime64[M]")
    within = months.astype(np.int64) % 12 * 31 * DAY + (moments - months).astype(np.int64)
    return np.where(np.isnan(seconds), np.nan, within)


def blended(columns: NDArray[np.float64]) -> Scale:
    """For a weighted sum of several of the original's columns, as after a rotation of coordinates."""
    centred = np.nan_to_num(columns - np.nan_to_num(columns).sum(axis=0) / (~np.isnan(columns)).sum(axis=0).clip(1))
    terms = np.column_stack([centred / (centred.std(axis=0) + 1e-300), np.ones(len(columns))])

    def by_least_squares(published: Keys, original: Keys, examples: Examples) -> tuple[Keys, Keys]:
        clear = examples.where((examples.sizes == 1) & ~np.isnan(published[examples.items]))
        if len(clear) <= terms.shape[1]:
            return published, np.full(len(original), np.nan)
        return published, terms @ np.linalg.lstsq(terms[clear.sources], published[clear.items])[0]

    return by_least_squares


def ranked(published: Keys, original: Keys, examples: Examples) -> tuple[Keys, Keys]:
    """For any rule that keeps or reverses the order."""
    ours, theirs = _ranks(published), _ranks(original)
    return ours, theirs if _rises(*_pairs(ours, theirs, examples)) else -theirs


def monotone(published: Keys, original: Keys, examples: Examples) -> tuple[Keys, Keys]:
    """For bands of uneven width, capped values, and curves."""
    ours, theirs = _pairs(published, original, examples)
    if not len(ours):
        return published, original
    steps, step, sizes = np.unique(theirs, return_inverse=True, return_counts=True)
    rises = _rises(_ranks(ours), _ranks(theirs))
    curve = isotonic_regression(np.bincount(step, ours) / sizes, weights=sizes, increasing=rises).x
    return published, np.interp(original, steps, curve)


def recoded(published: Keys, original: Keys, examples: Examples) -> tuple[Keys, Keys]:
    """For categories that were renamed or merged: each original value becomes what it is most often shown as."""
    ours, theirs = _pairs(published, original, examples)
    return published, _translated(original, theirs, ours)


def split(published: Keys, original: Keys, examples: Examples) -> tuple[Keys, Keys]:
    """For categories that are finer in the release: each published value becomes its commonest source."""
    ours, theirs = _pairs(published, original, examples)
    return _translated(published, ours, theirs), original


def _translated(keys: Keys, before: Keys, after: Keys) -> Keys:
    pairs, counts = np.unique(before + 1j * after, return_counts=True)
    # What a single example shows is that person's own answer, and no rule.
    pairs, counts = pairs[counts > 1], counts[counts > 1]
    if not len(pairs):
        return np.full(len(keys), np.nan)
    pairs = pairs[np.lexsort((-counts, pairs.real))]
    found = pairs[np.searchsorted(pairs.real, keys).clip(max=len(pairs) - 1)]
    return np.where(found.real == keys, found.imag, np.nan)


def _pairs(published: Keys, original: Keys, examples: Examples, nearest: bool = False) -> tuple[Keys, Keys]:
    """The values of the examples: each with its nearest source, or else all sources of the less ambiguous half."""
    ours, theirs = published[examples.items][examples.owners], original[examples.sources]
    gaps = abs(ours - theirs)
    if nearest:
        chosen = gaps == np.fmin.reduceat(gaps, examples.starts)[examples.owners]
    else:
        chosen = ~np.isnan(gaps) & (examples.sizes <= np.median(examples.sizes))[examples.owners]
    return ours[chosen], theirs[chosen]


def _ranks(keys: Keys) -> Keys:
    """From -1 to 1, with equal keys at the middle of their run."""
    missing = np.isnan(keys)
    _, value, counts = np.unique(keys[~missing], return_inverse=True, return_counts=True)
    ranks = np.full(len(keys), np.nan)
    ranks[~missing] = ((2 * np.cumsum(counts) - counts) / max(len(value), 1) - 1)[value]
    return ranks


def _rises(ours: Keys, theirs: Keys) -> bool:
    return bool(ours @ theirs >= 0)
