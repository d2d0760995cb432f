"""What is believed of each event's log ratio. It only steers the bets, and no guarantee rests on it."""

from dataclasses import dataclass

import numpy as np
from scipy.special import expit

from pytest_leakage.harness.stats.capacity import Floats

STEPS = np.linspace(-1, 1, 19)
MISFIT = 0.25
"""How wrong the regression may be about an event, as a part of what it predicts."""
SURPRISE, HOPEFUL_SURPRISE = 0.12, 0.3
"""The same, as a part of the scale that is asked about: for placing bets, and for choosing what to explore."""
HOPEFUL_DOUBT = 0.7
GROSS_WIDTH = 5
"""The scale of a log ratio that has nothing to do with the claim, as when one input cannot give the event at all."""


@dataclass(frozen=True)
class Prediction:
    """For each event: its log ratio by the regression, the doubt about that, and the chance of a gross leak."""

    ratio: Floats
    doubt: Floats
    gross: Floats


@dataclass(frozen=True)
class Beliefs:
    """A posterior on a few points, in a row for each event.

    Attributes:
        mass: The sum of the event's chances under the two inputs.
        shares: Values that the first input's share of that sum may have.
        careful: How likely each value is under a narrow prior. A bet on noise loses wealth, so bets use this.
        hopeful: The same under a wide prior, which decides where runs are worth spending.
    """

    mass: Floats
    shares: Floats
    careful: Floats
    hopeful: Floats


def believe(hits: Floats, runs: Floats, prediction: Prediction, scale: float) -> Beliefs:
    """Join each event's `hits` in so many `runs` of either input with heavy-tailed priors around a prediction."""
    predicted = prediction.ratio
    # A common event's count varies less than a Poisson count, so it tells more.
    x, y = hits / np.maximum(1 - hits.sum(axis=0) / (runs.sum(axis=0) + 1), 0.5)
    offset = np.log((runs[0] + 1e-9) / (runs[1] + 1e-9))
    seen = np.log((x + expit(offset)) / (y + expit(-offset))) - offset
    error = np.sqrt(1 / (x + 0.5) + 1 / (y + 0.5))
    narrow = np.hypot(MISFIT * predicted, SURPRISE * scale)
    wide = np.hypot(np.hypot(MISFIT * predicted, HOPEFUL_SURPRISE * scale), HOPEFUL_DOUBT * prediction.doubt)

    # The points crowd where the prior and the counts agree, and reach as far as the counts allow.
    trust = narrow**2 / (narrow**2 + error**2)
    centre, near = predicted + trust * (seen - predicted), 1.5 * error * np.sqrt(trust)
    places = np.arcsinh((np.abs(seen - centre) + 3.5 * error) / near)[:, None] * STEPS
    ratios = centre[:, None] + near[:, None] * np.sinh(places)
    odds = ratios + offset[:, None]
    log_likelihood = x[:, None] * odds - (x + y)[:, None] * np.log1p(np.exp(odds))
    likelihood = np.cosh(places) * np.exp(log_likelihood - log_likelihood.max(axis=1, keepdims=True))
    gross = prediction.gross[:, None] / (np.pi * GROSS_WIDTH * (1 + (ratios / GROSS_WIDTH) ** 2))

    def posterior(width: Floats) -> Floats:
        spread = 2 + ((ratios - predicted[:, None]) / width[:, None]) ** 2
        student = 1 / (width[:, None] * spread * np.sqrt(spread))  # With two degrees of freedom.
        weights = likelihood * (student + gross)
        return np.asarray(weights / weights.sum(axis=1, keepdims=True))

    shares, careful = 1 / (1 + np.exp(-ratios)), posterior(narrow)
    mean = (shares * careful).sum(axis=1)
    mass = (hits.sum(axis=0) + 0.5) / (mean * runs[0] + (1 - mean) * runs[1] + 0.5)
    return Beliefs(np.minimum(mass, 2), shares, careful, posterior(wide))
