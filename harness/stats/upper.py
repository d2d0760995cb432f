"""The general upper limits, which hold at every sample size at once. docs/methods/leakage.md has the proofs."""

import math
from typing import NamedTuple


class Line(NamedTuple):
    """The constants of one supermartingale. tests/stats/test_certificate.py proves the lemma for each."""

    theta: float
    beta: float
    g: float
    weight: float


CAPACITY_LINES = (
    Line(8, 0.222, 1.57, 0.25),
    Line(4, 0.363, 1.315, 0.22),
    Line(2, 0.532, 0.991, 0.14),
    Line(1, 0.694, 0.663, 0.1),
    Line(0.5, 0.819, 0.398, 0.07),
    Line(0.25, 0.9, 0.2214, 0.06),
    Line(0.12, 0.95, 0.1129, 0.06),
    Line(0.05, 0.978, 0.0486, 0.05),
    Line(0.02, 0.991, 0.01974, 0.05),
)
"""The weights sum to 1. A large θ does best on few runs and a small θ on many."""
NEWTON_STEPS = 3
GUESS_RATES = tuple(2.0**-power for power in range(-2, 10))


def capacity_upper(observed: float, rounds: float, risk: float) -> float:
    """A limit on capacity, from the capacity of the frequencies observed over so many runs of each secret."""
    lines = [
        (rounds * g, rounds * theta * observed - math.log(weight * risk)) for theta, _, g, weight in CAPACITY_LINES
    ]
    # The limit is the C at which Σ exp(slope · C − cost) reaches 1. The log of that sum is convex and
    # rising, so Newton's steps from where one line alone reaches it never go below the answer.
    limit = min(cost / slope for slope, cost in lines)
    for _ in range(NEWTON_STEPS):
        terms = [(slope, math.exp(slope * limit - cost)) for slope, cost in lines]
        total = sum(term for _, term in terms)
        limit -= math.log(total) * total / sum(slope * term for slope, term in terms)
    return limit


def min_entropy_upper(observed: float, rounds: float, secrets: int, risk: float) -> float:
    """A limit on min-entropy leakage, from that of the observed frequencies."""
    return math.log(secrets * share_upper(math.exp(observed) / secrets, rounds * secrets, risk))


def share_upper(observed: float, trials: float, risk: float) -> float:
    """A limit on the average expectation of independent values from 0 to 1."""
    slack = math.log(len(GUESS_RATES) / risk) / trials
    return min(math.expm1(-theta * observed - slack) / math.expm1(-theta) for theta in GUESS_RATES)
