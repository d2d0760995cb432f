"""Upper confidence limits that hold at every sample size at once. docs/method.md has the proofs."""

import math

CAPACITY_LINES = (
    (5.5, 0.15),
    (2.5, 0.3),
    (1.3, 0.45),
    (0.7, 0.6),
    (0.36, 0.75),
    (0.15, 0.9),
    (0.06, 1),
    (0.02, 1),
)
"""Pairs (θ, β). Each gives a supermartingale; a large θ does best on few runs and a small θ on many."""
NEWTON_STEPS = 3
GUESS_RATES = tuple(2.0**-power for power in range(-2, 10))


def capacity_upper(observed: float, rounds: float, risk: float) -> float:
    """A limit on capacity, from the capacity of the frequencies observed over so many runs of each secret."""
    goal = math.log(len(CAPACITY_LINES) / risk)
    lines = [(rounds * drift(theta, beta), rounds * theta * observed) for theta, beta in CAPACITY_LINES]
    # The limit is the C at which Σ exp(slope · C − cost) reaches e^goal. The log of that sum is convex and
    # rising, so Newton's steps from where one line alone reaches it never go below the answer.
    limit = min((goal + cost) / slope for slope, cost in lines)
    for _ in range(NEWTON_STEPS):
        terms = [(slope, math.exp(slope * limit - cost - goal)) for slope, cost in lines]
        total = sum(term for _, term in terms)
        limit -= math.log(total) * total / sum(slope * term for slope, term in terms)
    return limit


def drift(theta: float, beta: float) -> float:
    """The constant g of the proof."""
    a = theta * beta
    return a * min(1, 2 - a - beta)


def min_entropy_upper(observed: float, rounds: float, secrets: int, risk: float) -> float:
    """A limit on min-entropy leakage, from that of the observed frequencies."""
    return math.log(secrets * share_upper(math.exp(observed) / secrets, rounds * secrets, risk))


def share_upper(observed: float, trials: float, risk: float) -> float:
    """A limit on the average expectation of independent values from 0 to 1."""
    slack = math.log(len(GUESS_RATES) / risk) / trials
    return min(math.expm1(-theta * observed - slack) / math.expm1(-theta) for theta in GUESS_RATES)
