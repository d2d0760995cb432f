"""Finding a piece of text that goes with a secret, wherever it stands, by counting which runs hold each piece."""

import math
from collections.abc import Iterator, Sequence
from functools import partial

import numpy as np
from numpy.typing import NDArray

from pytest_leakage.attacks.decoders.symbols import Ints, SymbolReading, tally
from pytest_leakage.attacks.decoders.table import Floats, OutputTable

Keys = NDArray[np.uint64]

LENGTHS = (1, 2, 4, 8)
"""A longer constant is found by its pieces."""
SEARCHED_BYTES = 2**17
SEARCHED_SHARE = 16
LEAST_RUNS_PER_SECRET = 12
"""Of long outputs a sample is searched: so many bytes, 1 run in so many, or so many runs, whichever is most."""
READ_BYTES = 2**20
RUN_BITS = 20
MIXER = np.uint64(0x9E3779B97F4A7C15)
MARGIN = 2.0


def searched_runs(table: OutputTable, secrets: int, piece: int = LENGTHS[-1]) -> int:
    """How many of a table's runs are searched for pieces of this length. Short ones cost most, as all recur."""
    runs = len(table.rows)
    length = np.mean([len(table.columns.text(row)) for row in table.rows[:16].tolist()]) + 1
    share = SEARCHED_SHARE * (1 if piece >= 4 else 4)
    return min(runs, max(int(SEARCHED_BYTES / length), runs // share, LEAST_RUNS_PER_SECRET * secrets))


def constants(table: OutputTable, secret: Ints) -> Iterator[SymbolReading]:
    """For each length at which some pieces go with a secret, a reading that names that secret."""
    secret = np.unique(secret, return_inverse=True)[1]
    secrets = int(secret.max()) + 1
    secret = secret[: searched_runs(table, secrets)]
    windows, run, left = _windows([table.columns.text(row) for row in table.rows[: len(secret)].tolist()])
    marks = np.random.default_rng(0).integers(2**62, size=len(secret))
    for length in LENGTHS:
        runs = searched_runs(table, secrets, length)
        end = run.searchsorted(np.uint64(runs))
        held = _keys(windows[:end], length)
        held |= run[:end]
        held[left[:end] < length] = 0
        keys, holder = _shared(held)
        if not len(keys):
            continue
        starts = np.flatnonzero(np.append(True, keys[1:] != keys[:-1]))
        totals = np.diff(starts, append=len(keys))
        cells, counts = tally(np.repeat(np.arange(len(starts)) * secrets, totals) + secret[holder])
        piece, owner = np.divmod(cells, secrets)
        evidence = _evidence(counts, totals[piece], np.bincount(secret[:runs])[owner], runs)
        # The pieces of one long constant are in the same runs, and are only one chance to be fooled.
        chances = len(np.unique(np.add.reduceat(marks[holder], starts), return_counts=True)[1]) * secrets
        telling = np.flatnonzero(evidence > math.log(chances) + MARGIN)
        if len(telling):
            telling = telling[np.argsort(-evidence[telling], kind="stable")]
            symbols = 2 * owner[telling] + (counts[telling] == totals[piece[telling]])
            read = partial(_read, length, keys[starts[piece[telling]]], np.append(symbols, 2 * secrets))
            yield SymbolReading((), 2 * secrets + 1, read)


def _windows(texts: Sequence[bytes]) -> tuple[Keys, Keys, Ints]:
    """For each byte of the texts: the 8 bytes from there on, which text it is in, and how many of the 8 that has."""
    lengths = np.fromiter(map(len, texts), np.int64)
    size = int(lengths.sum())
    windows = np.ndarray(size, "<u8", b"".join([*texts, bytes(8)]), strides=(1,))
    left = np.full(size, 8, np.uint8)
    for back in range(1, 8):
        left[lengths.cumsum()[lengths >= back] - back] = back
    return windows, np.repeat(np.arange(len(texts), dtype=np.uint64), lengths), left


def _keys(windows: Keys, length: int) -> Keys:
    """A hash of each piece, with the low bits left free for the number of a run."""
    keys = windows | np.uint64(2**64 - 256**length)
    keys *= MIXER
    keys &= np.uint64(2**64 - 2**RUN_BITS)
    keys |= np.uint64(2**RUN_BITS)
    return keys


def _shared(held: Keys) -> tuple[Keys, Ints]:
    """From keys with run numbers, or 0: each piece that four runs or more hold, once for each of those runs."""
    held.sort()
    held = held[held.searchsorted(np.uint64(0), side="right") :]
    new = held[1:] != held[:-1]
    held = held if new.all() else held.take(np.flatnonzero(np.append(True, new)))
    fourfold = (held[3:] ^ held[:-3]) < 2**RUN_BITS
    kept = np.zeros(len(held), bool)
    for step in range(4):
        kept[step : step + len(fourfold)] |= fourfold
    held = held[kept]
    run = held & np.uint64(2**RUN_BITS - 1)
    return held ^ run, run.view(np.int64)


def _evidence(count: Ints, total: Ints, own: Ints, runs: int) -> Floats:
    """The log likelihood ratio for "this secret's runs hold the piece more often than the others'"."""
    sizes = np.arange(runs + 1)
    term = sizes * np.log(np.maximum(sizes, 1))
    joint = term[count] + term[total - count] + term[own - count] + term[runs - own - total + count]
    apart = term[total] + term[runs - total] + term[own] + term[runs - own] - term[runs]
    return np.where(count * runs > total * own, joint - apart, 0)


def _read(length: int, pieces: Keys, symbols: Ints, table: OutputTable) -> Ints:
    """The symbol of the first of the pieces that each run holds, or the last symbol if it holds none."""
    known, rank = np.unique(pieces, return_index=True)
    # Nearly every piece of a text is none of those sought, which a small table shows faster than a search.
    maybe = np.zeros(2**16, bool)
    maybe[known >> np.uint64(48)] = True
    rows, place = np.unique(table.rows, return_inverse=True)
    texts = [table.columns.text(row) for row in rows.tolist()]
    best = np.full(len(texts), len(pieces))
    step = max(1, READ_BYTES * len(texts) // (sum(map(len, texts)) + 1))
    for start in range(0, len(texts), step):
        windows, run, left = _windows(texts[start : start + step])
        keys = _keys(windows, length)
        near = np.flatnonzero(maybe[keys >> np.uint64(48)] & (left >= length))
        at = known.searchsorted(keys[near]).clip(max=len(known) - 1)
        found = known[at] == keys[near]
        np.minimum.at(best, start + run[near[found]].astype(np.int64), rank[at[found]])
    return symbols.take(best[place])
