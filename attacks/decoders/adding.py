"""A reading that adds up weak hints from many positions: naive Bayes over the cells that the screen counted."""

import numpy as np

from pytest_leakage.attacks.decoders.cells import Cells, Tilt
from pytest_leakage.attacks.decoders.screen import BLOCK_BYTES, BLOCK_CELLS, Grain, Screen, Tallies, tally_values
from pytest_leakage.attacks.decoders.symbols import Ints, SymbolReading, tally
from pytest_leakage.attacks.decoders.table import Bytes, Floats, OutputTable

FOLDS = 5
MAX_WEIGHTS = 2**23
SURENESS = np.array([0.1, 0.25, 0.5, 1, 2, 3.5])
"""Steps in the log odds by which the likeliest secret leads the next."""


def most_columns(secrets: int) -> int:
    """How many columns are added up. Of more, those that look least even are kept."""
    return MAX_WEIGHTS // (256 * secrets)


def added_up(table: OutputTable, screen: Screen, grain: Grain) -> tuple[SymbolReading, Ints]:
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
        symbols[fold] = _symbols(rest, values[fold])
    weights = grain.spread(_weights(tilt, counts, per_secret))
    return SymbolReading((), secrets * (len(SURENESS) + 1), lambda runs: _symbols(weights, read(runs))), symbols


def _weights(tilt: Tilt, counts: Tallies, per_secret: Ints) -> Tallies:
    """For each of these cells, by secret, column and group."""
    flat = counts.reshape(len(counts), -1)
    totals = flat.sum(axis=0).astype(np.int64)
    # Text leaves most byte values unused, so the rarest group comes first and stands for all that are.
    used = np.append(totals.argmin(), np.flatnonzero(totals))
    place = np.cumsum(totals > 0) * (totals > 0)
    distinct, rank = np.unique(totals[used], return_inverse=True)
    weights, base, runs = np.zeros_like(flat), len(distinct), int(per_secret.sum())
    # Cells with the same count, total and runs of their secret are alike, and are worked out once.
    for size in np.unique(per_secret[per_secret > 0]):
        alike, step = np.flatnonzero(per_secret == size), max(1, BLOCK_CELLS // len(used))
        for secrets in np.split(alike, range(step, len(alike), step)):
            keys, key_of = _numbered(flat[secrets].take(used, axis=1).astype(np.int64) * base + rank)
            found = tilt.weights(Cells(keys // base, distinct[keys % base], np.array([size / runs]), runs))
            weights[secrets] = found.astype(np.float32).take(key_of).take(place, axis=1)
    return weights.reshape(counts.shape)


def _numbered(cells: Ints) -> tuple[Ints, Ints]:
    """The keys that occur, in order, and the place of each cell's key among them."""
    keys = tally(cells.ravel())[0]
    if keys[-1] >= 8 * cells.size:
        return keys, keys.searchsorted(cells)
    lookup = np.zeros(keys[-1] + 1, np.int64)
    lookup[keys] = np.arange(len(keys))
    return keys, lookup.take(cells)


def _symbols(weights: Tallies, values: Bytes) -> Ints:
    """For each run, the secret with the highest sum of the weights of the run's values, and how far it leads."""
    secrets, columns = weights.shape[:2]
    symbols, step = np.empty(len(values), np.int64), max(1, BLOCK_CELLS // secrets)
    # numpy is quick only along a long axis, so the loops run over the shorter of the two.
    by_column = np.ascontiguousarray(weights.transpose(1, 2, 0), np.float64) if columns < secrets else None
    for start in range(0, len(values), step):
        block = values[start : start + step]
        scores = _sums_by_secret(weights, block) if by_column is None else _sums_by_column(by_column, block)
        best = np.arange(len(block)), scores.argmax(axis=1)
        first, scores[best] = scores[best], -np.inf
        sureness = SURENESS.searchsorted(first - scores.max(axis=1))
        symbols[start : start + step] = best[1] * (len(SURENESS) + 1) + sureness
    return symbols


def _sums_by_column(weights: Floats, values: Bytes) -> Floats:
    scores = np.zeros((len(values), weights.shape[2]))
    for by_value, column in zip(weights, values.T, strict=True):
        scores += by_value.take(column, axis=0)
    return scores


def _sums_by_secret(weights: Tallies, values: Bytes) -> Floats:
    flat, offsets = weights.reshape(len(weights), -1), 256 * np.arange(values.shape[1])
    scores = np.empty((len(values), len(weights)))
    step = max(1, BLOCK_BYTES // values.shape[1])
    for start in range(0, len(values), step):
        cells = values[start : start + step] + offsets
        for secret, row in enumerate(flat):
            scores[start : start + step, secret] = row.take(cells).sum(axis=1, dtype=np.float64)
    return scores
