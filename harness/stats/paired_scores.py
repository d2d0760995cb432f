"""The scores that the paired bet is placed on. Each changes its sign when the two values of a pair swap places."""

import numpy as np

from pytest_leakage.harness.stats.capacity import Floats

CLIPS = (0.3, 0.7, 0.95)
"""Quantiles of the size of earlier differences. A clipped difference sees a shift however the level drifts."""
RAMPS = (
    *((0.0, high) for high in (0.02, 0.1, 0.25, 0.5, 0.75, 0.9)),
    *((0.25, 0.75), (0.4, 0.6), (0.5, 1.0), (0.75, 1.0), (0.9, 1.0), (0.98, 1.0), (0.997, 1.0)),
)
"""Each rises from 0 to 1 between two ranks, and sees a shift in that part of the distribution."""
BANDS = (*((at / 8, (at + 1) / 8) for at in range(8)), *((1 - 2.0**-at, 1 - 2.0 ** -(at + 2)) for at in range(2, 9)))
"""Each is 1 between two ranks, and sees runs that gather there."""
DELAYS = 2.0 ** np.arange(0.5, 5.1, 0.5)
"""In interquartile ranges above the median. A bump at each sees a slow path that only some runs take."""
SPREADS = (1.0, 2.0)
LONG_DELAYS = (6, 8, 10, 12, 14)
"""The same for far slower paths, as powers of 2. The last band takes in all that are slower still."""
SHORT_CUTS = (1.5, 4.0, 12.0)
"""In interquartile ranges below the median. A step at each sees a quick path that only some runs take."""
FURTHEST = 2.0 ** LONG_DELAYS[-1]

MAIN_SCORES = 2
"""The first scores see a plain shift, which is the commonest leak. They get as much capital as all the rest."""
COUNT = MAIN_SCORES + sum(map(len, (CLIPS, RAMPS, BANDS, DELAYS, SPREADS, LONG_DELAYS, SHORT_CUTS)))


def scores(first: Floats, second: Floats, earlier: Floats) -> Floats:
    """A row for each score and a column for each pair, from -1 to 1. `earlier` holds earlier pairs, one on each row."""
    found = np.zeros((COUNT, len(first)))
    if not len(earlier):
        found[0] = np.sign(first - second)
        return found
    ordered = np.sort(earlier, axis=None)
    sizes = np.sort(np.abs(earlier[:, 0] - earlier[:, 1]))
    clips = np.maximum(_at(sizes, (0.5, *CLIPS)), np.finfo(float).tiny)[:, None]
    differences = np.clip(first - second, -clips, clips) / clips
    levels = _levels(np.concatenate([first, second]), ordered)
    levels = levels[:, : len(first)] - levels[:, len(first) :]
    return np.vstack([differences[:1], levels[:1], differences[1:], levels[1:]])


def _levels(values: Floats, ordered: Floats) -> Floats:
    """Functions of one value, each from 0 to 1."""
    rank = (np.searchsorted(ordered, values) + np.searchsorted(ordered, values, "right")) / (2 * len(ordered))
    low, high = np.array(RAMPS).T[:, :, None]
    start, end = np.array(BANDS).T[:, :, None]
    lower, median, upper = _at(ordered, (0.25, 0.5, 0.75))
    spread = upper - lower or ordered[-1] - ordered[0] or 1.0
    far = np.clip(values - median, -FURTHEST * spread, FURTHEST * spread) / spread
    delays = DELAYS[:, None]
    return np.vstack(
        [
            rank,
            np.clip((rank - low) / (high - low), 0, 1),
            (start < rank) & (rank <= end),
            np.clip(2 - np.abs(far - delays) / (0.3 + 0.1 * delays), 0, 1),
            np.minimum((far / np.array(SPREADS)[:, None]) ** 2, 1),
            np.abs(np.log2(np.maximum(far, 1)) - np.array(LONG_DELAYS)[:, None]) < 1.25,
            far < -np.array(SHORT_CUTS)[:, None],
        ]
    )


def _at(ordered: Floats, quantiles: tuple[float, ...]) -> Floats:
    return ordered[[round(quantile * (len(ordered) - 1)) for quantile in quantiles]]
