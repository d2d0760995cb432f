"""Whether two numbers for each person rise together by more than chance."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.stats import rankdata

CLEAR = 4.0
"""Chance gives so many standard deviations about once in 30,000 tries."""


class Agreement(NamedTuple):
    correlation: float = 0.0
    deviations: float = 0.0
    """By how many standard deviations it is above zero."""


def agreement(ours: NDArray[np.number], theirs: NDArray[np.number]) -> Agreement:
    """People with a NaN are left out. The deviation is taken from the products, so a few outliers prove nothing."""
    both = ~np.isnan(ours + theirs)
    if not both.any():
        return Agreement()
    # Rounding keeps the error of a mean from passing for variation.
    left, right = ((values[both] - values[both].mean()).round(9) for values in (ours, theirs))
    if not (products := left * right).any():
        return Agreement()
    return Agreement(
        float(products.mean() / (left.std() * right.std())), float(products.sum() / np.linalg.norm(products))
    )


def rank_agreement(ours: NDArray[np.number], theirs: NDArray[np.number]) -> Agreement:
    return agreement(rankdata(ours, nan_policy="omit"), rankdata(theirs, nan_policy="omit"))
