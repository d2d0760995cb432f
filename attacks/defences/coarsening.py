"""Making a column coarser, and measuring how much of it is left."""

from collections.abc import Sequence

import numpy as np
from scipy.special import entr

from pytest_leakage.attacks.columns import read_column

OTHER = "other"
RAREST_KEPT = 5
"""A category that fewer have would single them out."""


def coarsened(values: Sequence[object], bands: int) -> list[object]:
    """The column with at most `bands` distinct values. Missing ones stay missing.

    Numbers and dates fall into bands of equal size, each shown as its median. Of other values the commonest stay,
    and the rest become "other".
    """
    column = read_column(values)
    keys = column.numbers[0] if column.numbers else column.codes
    present = np.flatnonzero(~np.isnan(keys))
    distinct, first, value, counts = np.unique(keys[present], True, True, True)
    labels = [values[at] for at in present[first].tolist()]
    if len(distinct) > bands and column.numbers:
        ends = np.cumsum(counts)
        band = ((ends - counts / 2) * bands / len(present)).astype(np.int64)
        sizes = np.bincount(band, counts)
        medians = np.searchsorted(ends, np.cumsum(sizes) - sizes / 2)[band].tolist()
        # Text around a number, as in "user17", may be somebody's name.
        labels = [float(distinct[at]) if column.fragments else labels[at] for at in medians]
    elif len(distinct) > bands:
        kept = {at for at in np.argsort(-counts, kind="stable")[: bands - 1].tolist() if counts[at] >= RAREST_KEPT}
        labels = [label if at in kept else OTHER for at, label in enumerate(labels)]
    shown: list[object] = [None] * len(values)
    for at, place in zip(present.tolist(), value.tolist(), strict=True):
        shown[at] = labels[place]
    return shown


def entropy(values: Sequence[object]) -> float:
    """How much the column says of one item, in nats."""
    counts = np.unique(read_column(values).codes, return_counts=True)[1]
    return float(entr(counts / counts.sum()).sum())
