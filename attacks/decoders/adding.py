"""A reading that adds up weak hints from many positions: naive Bayes over the cells that the screen counted."""

import numpy as np

from pytest_leakage.attacks.decoders.cells import Cells, Tilt
from pytest_leakage.attacks.decoders.screen import BLOCK_BYTES, Grain, Screen, Tallies
from pytest_leakage.attacks.decoders.symbols import Ints, Reading, tally
from pytest_leakage.attacks.decoders.table import Bytes, Floats, Table

MAX_WEIGHTS = 2**23
SURENESS = np.array([0.1, 0.25, 0.5, 1, 2, 3.5])
"""Steps in the log odds by which the likeliest secret leads the next."""


def most_columns(secrets: int) -> int:
    """How many columns are added up. Of more, those that look least even are kept."""
    return MAX_WEIGHTS // (256 * secrets)


def added_up(table: Table, screen: Screen, grain: Grain) -> tuple[Reading, Ints]:
    """The reading, and the symbol that each run of the table gets from all the other runs."""
    secrets, tilt = len(screen.per_secret), screen.tilts[grain]
    read = screen.sheet.reader(np.sort(np.argsort(-screen.evidence, kind="stable")[: most_columns(secrets)]))
    values = read(table)
    step = max(1, BLOCK_BYTES // len(values))
    tallies = [screen.tally(values[:, start : start + step]) for start in range(0, values.shape[1], step)]
    counts = grain.gather(np.concatenate(tallies, axis=1))
    fresh, own, other = (_weights(tilt, grain, counts, screen, *less) for less in ((0, 0), (1, 1), (0, 1)))
    scores = _scores(other, values)
    for secret in range(secrets):
        runs = screen.secret == secret
        scores[runs, secret] = _scores(own[secret : secret + 1], values[runs])[:, 0]
    reading = Reading((), secrets * (len(SURENESS) + 1), lambda runs: _symbols(_scores(fresh, read(runs))))
    return reading, _symbols(scores)


def _weights(tilt: Tilt, grain: Grain, counts: Tallies, screen: Screen, own: int, anyone: int) -> Tallies:
    """By secret, column and value, with so many runs taken out of each cell and of its total."""
    full = screen.runs + 1
    totals = np.maximum(counts.sum(axis=0) - anyone, 0).astype(np.int64)
    weights = np.empty_like(counts)
    for secret, runs in enumerate(screen.per_secret):
        count = np.maximum(counts[secret] - own, 0).astype(np.int64)
        cells = count * full + totals
        keys = tally(cells.ravel())[0]
        odds = np.array([max(runs - own, 0.5) / (screen.runs - anyone + 0.01)])
        found = tilt.weights(Cells(keys // full, keys % full, odds, screen.runs - anyone))
        weights[secret] = found[keys.searchsorted(cells)]
    return grain.spread(weights)


def _scores(weights: Tallies, values: Bytes) -> Floats:
    """For each run and secret, the sum of the weights of the run's values."""
    flat, offsets = weights.reshape(len(weights), -1), 256 * np.arange(values.shape[1])
    scores = np.empty((len(values), len(weights)))
    step = max(1, BLOCK_BYTES // values.shape[1])
    for start in range(0, len(values), step):
        cells = values[start : start + step] + offsets
        for secret, row in enumerate(flat):
            scores[start : start + step, secret] = row.take(cells).sum(axis=1, dtype=np.float64)
    return scores


def _symbols(scores: Floats) -> Ints:
    second, first = np.partition(scores, -2, axis=1)[:, -2:].T
    return scores.argmax(axis=1) * (len(SURENESS) + 1) + SURENESS.searchsorted(first - second)  # type: ignore[no-any-return]
