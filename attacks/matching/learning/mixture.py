"""The one way in which every part of a model is fitted: as a mixture of fixed explanations."""

import numpy as np
from numpy.typing import NDArray

STEPS = 40


def fit_mixture(likelihoods: NDArray[np.float64]) -> tuple[NDArray[np.float64], float]:
    """The weight of each column that best explains the rows, by expectation-maximisation, and the log-likelihood.

    Some column must be above zero in every row.
    """
    weights = np.full(likelihoods.shape[1], 1 / likelihoods.shape[1])
    if not len(likelihoods):
        return weights, 0.0
    for _ in range(STEPS):
        weights = weights * (1 / (likelihoods @ weights) @ likelihoods) / len(likelihoods)
    return weights, float(np.log(likelihoods @ weights).sum())
