"""A reading that adds up weak hints from many positions: naive Bayes over the cells that the screen counted."""

import numpy as np

from pytest_leakage.attacks.decoders.cells import Cells, Tilt
from pytest_leakage.attacks.decoders.screen import BLOCK_BYTES, Grain, Screen, Tallies, tally_values
from pytest_leakage.attacks.decoders.symbols import Ints, Reading, tally
from pytest_leakage.attacks.decoders.table import Bytes, Floats, Table

FOLDS = 5
MAX_WEIGHTS = 2**23
SURENESS = np.array([0.1, 0.25, 0.5, 1, 2, 3.5])
"""Steps in the log odds by which the likeliest secret leads the next."""


def most_columns(secrets: int) -> int:
    """How many columns are added up. Of more, those that look least even are kept."""
    return MAX_WEIGHTS // (256 * secrets)


def added_up(table: Table, screen: Screen, grain: Grain) -> tuple[Reading, Ints]:
    """The reading, and the symbol that each run of the table gets from the runs outside its fold.

    Leaving out single runs would not do: a run's own absence moves its score, which then gives its secret away.
    """
    secrets, tilt = len(screen.per_secret), screen.tilts[grain]
    read = screen.sheet.reader(np.sort(np.argsort(-screen.evidence, kind="stable")[: most_columns(secrets)]))
    values = read(table)

    def counted(runs: slice) -> tuple[Tallies, Ints]:
        secret, step = screen.secret[runs], max(1, BLOCK_BYTES // len(values))
        blocks = (values[runs, start : start + step] for start in range(0, values.shape[1], step))
        counts = [grain.gather(tally_values(block, secret, secrets)) for block in blocks]
        return np.concatenate(counts, axis=1), np.bincount(secret, minlength=secrets)

    counts, per_secret = counted(slice(None))
    symbols = np.zeros(len(values), np.int64)
    for fold in (slice(start, None, FOLDS) for start in range(min(FOLDS, len(values)))):
        inside, inside_per_secret = counted(fold)
        rest = grain.spread(_weights(tilt, counts - inside, per_secret - inside_per_secret))
        symbols[fold] = _symbols(_scores(rest, values[fold]))
    weights = grain.spread(_weights(tilt, counts, per_secret))
    return Reading((), secrets * (len(SURENESS) + 1), lambda runs: _symbols(_scores(weights, read(runs)))), symbols


def _weights(tilt: Tilt, counts: Tallies, per_secret: Ints) -> Tallies:
    """For each of these cells, by secret, column and group."""
    totals = counts.sum(axis=0).astype(np.int64)
    base, runs = int(totals.max()) + 1, int(per_secret.sum())
    weights = np.zeros_like(counts)
    for secret in np.flatnonzero(per_secret):
        cells = counts[secret].astype(np.int64) * base + totals
        keys = tally(cells.ravel())[0]
        found = tilt.weights(Cells(keys // base, keys % base, per_secret[secret : secret + 1] / runs, runs))
        if keys[-1] < cells.size:
            lookup = np.zeros(keys[-1] + 1, np.float32)
            lookup[keys] = found
            weights[secret] = lookup.take(cells)
        else:
            weights[secret] = found[keys.searchsorted(cells)]
    return weights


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
