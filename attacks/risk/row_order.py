"""Whether the order of the published rows is worth attacking like a column, as when they were sorted by time."""

import numpy as np
from scipy.stats import rankdata

from pytest_leakage.attacks.inputs import Positions
from pytest_leakage.attacks.matching.learning.model import ReleaseLearner

CLEAR, LEAST_CORRELATION = 6.0, 0.1
"""The standard errors by which a correlation must beat chance, and the least that could name anyone."""


def follows_a_column(learner: ReleaseLearner, truth: Positions) -> bool:
    """Whether the place of a pair's rows rises or falls with their mean in the original's order or any column."""
    ends = truth[learner.published.edges]
    rows = np.flatnonzero((ends >= 0).all(axis=1))
    starts, sizes = learner.finder.spans(*ends[rows].T)
    rows, starts, sizes = (each[sizes > 0] for each in (rows, starts, sizes))
    starts, first, pair, shown = np.unique(starts, True, True, True)
    if len(starts) <= CLEAR**2:
        return False
    places = np.bincount(pair, rows) / shown
    for column in (learner.original.row_order, *learner.original.edge_columns.values()):
        for numbers in column.numbers:
            ranks = np.nan_to_num(rankdata(numbers, nan_policy="omit"), nan=len(numbers) / 2)
            sums = np.append(0, np.cumsum(ranks[learner.finder.rows]))
            means = (sums[starts + sizes[first]] - sums[starts]) / sizes[first]
            least = max(CLEAR / len(starts) ** 0.5, LEAST_CORRELATION)
            if means.std() and abs(np.corrcoef(places, means)[0, 1]) > least:
                return True
    return False
