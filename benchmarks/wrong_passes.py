"""The exact probability of a wrong pass, by enumeration, on channels a thousandth above the bound.

The upper limit is read after every round, which is more often than any check reads it, and the guards are left out.
"""

from collections import defaultdict

import channels
import numpy as np
from scipy.optimize import brentq
from scipy.special import entr
from tables import detail

from pytest_leakage.harness.metrics import METRICS
from pytest_leakage.harness.stats.capacity import BIT
from pytest_leakage.harness.stats.strays import Strays

PRIORS = np.linspace(0.36, 0.64, 15)
"""The observed capacity is taken as the best of these, which can only add passes."""
NEGLIGIBLE = 1e-15
"""Samples less likely than this are counted as passes, to save working them out."""
BOUNDS = (0.02, 0.1, 0.5)
NAMES = (
    "Z-channel",
    "Z-channel, the other way round",
    "Z-channel, 1 of 8 secrets strays",
    "rare reveal of 2",
    "flipped bit",
)


def chance_of_a_pass(matrix, bound, rounds, metric="capacity", risk=0.005):
    """The probability that the upper limit is at most `bound` bits after some round up to `rounds`.

    Each secret has at most two outputs. If there are more than two secrets, all but the last give one and the same.
    """
    limit, secrets = METRICS[metric].estimator(len(matrix), risk, risk), len(matrix)
    rows = matrix[[0, -1]]
    assert secrets == 2 or ((matrix[:-1] == rows[0]).all() and rows[0].max() == 1)
    assert ((rows > 0).sum(axis=1) <= 2).all()
    usual, other = np.argsort(-rows, axis=1)[:, :2].T
    chances = rows[[0, 1], other]
    usual_cells, other_cells = np.eye(rows.shape[1])[[usual, other]]

    # For each output of the first run: the chance of no pass so far, by how often each row gave its other output.
    alive = defaultdict(lambda: np.zeros((2, 2)))
    for seen, chance in np.ndenumerate(_next_round(np.ones((1, 1)), chances)):
        for first, odds in enumerate([1 - 1 / secrets, 1 / secrets]):
            alive[(other if seen[first] else usual)[first]][seen] += odds * chance

    passed = 0.0
    for n in range(1, rounds + 1):
        highest = _highest_passing(limit, n, bound * BIT)
        for first_output, mass in alive.items():
            seen = np.argwhere(mass > NEGLIGIBLE)
            counts = other_cells * seen[..., None] + usual_cells * (n - seen)[..., None]
            strays = ((n - counts[..., first_output]) @ [secrets - 1, 1]).astype(int)
            few = [k for k in np.unique(strays).tolist() if limit.upper(np.log(secrets), n, Strays(k)) <= bound * BIT]
            going_on = tuple(seen[(_leakage(counts / n, metric) > highest) & ~np.isin(strays, few)].T)
            left = np.zeros_like(mass)
            left[going_on] = mass[going_on]
            passed += (mass - left).sum()
            alive[first_output] = _next_round(left, chances)
    return passed


def _next_round(mass, chances):
    first, second = chances
    mass = np.pad(mass, (0, 1))
    mass = (1 - first) * mass + first * np.roll(mass, 1, axis=0)
    return (1 - second) * mass + second * np.roll(mass, 1, axis=1)


def _highest_passing(limit, rounds, bound):
    """The most observed leakage with which the general limit passes."""
    if limit.upper(0, rounds) > bound:
        return -np.inf
    return brentq(lambda observed: limit.upper(observed, rounds) - bound, 0, bound)


def _leakage(frequencies, metric):
    """In nats, for each of many channels with two rows."""
    if metric == "min-entropy":
        return np.log(frequencies.max(axis=1).sum(axis=1))
    priors = np.column_stack([PRIORS, 1 - PRIORS])
    return (entr(priors @ frequencies).sum(axis=2) - entr(frequencies).sum(axis=2) @ priors.T).max(axis=1)


def just_above(name, bound, rounds, metric="capacity", risk=0.005):
    matrix = channels.with_leakage(channels.FAMILIES[name], 1.001 * bound, metric)
    return chance_of_a_pass(matrix, bound, rounds, metric, risk)


def worst_chance(rounds=300):
    """The largest chance of a wrong pass over all these channels, metrics and bounds."""
    worst = 0
    for name in NAMES:
        for metric in METRICS:
            chances = [just_above(name, bound, rounds, metric) for bound in BOUNDS]
            detail(f"{name}, {metric}", chances=" ".join(f"{chance:.3%}" for chance in chances))
            worst = max(worst, *chances)
    return worst
