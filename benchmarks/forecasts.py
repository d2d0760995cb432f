"""Forecasts against the truth: what a check that stops early says of the verdict and of the runs still needed."""

import itertools

import channels
import numpy as np
from tables import detail, share

from pytest_leakage.harness.analysis import forecasts
from pytest_leakage.harness.analysis.criteria import Criteria
from pytest_leakage.harness.analysis.limits import Limits, best_estimate
from pytest_leakage.harness.analysis.observations import Observations
from pytest_leakage.harness.metrics import METRICS
from pytest_leakage.harness.values import freeze

GROWTH = 1.08
TAKEN = (0.1, 0.4)
"""The shares of the runs that a check usually needs, after which it is asked for a forecast."""
REPEATED = {
    "flipped with probability 0.45": (channels.flip(0.45), 100),
    "flipped with probability 0.4": (channels.flip(0.4), 10),
    "a byte more under 0 to 99 of padding": (channels.padded(1), 100),
    "rare reveal of 4": (channels.rare_reveal(0.005, 4), 30),
}
"""Each is within the bound for one run, and above it for so many."""


class Check:
    """The limits of a check at 0.1 bit on a known channel, batch by batch."""

    def __init__(self, matrix, seed, disguise=None, metric="capacity", repeats=1):
        self.matrix, self.rng, self.disguise = np.asarray(matrix), np.random.default_rng(seed), disguise
        self.values = [] if disguise else [(None,)] * self.matrix.shape[1]
        criteria = Criteria(0.1, METRICS[metric], 0.99, repeats=repeats)
        self.limits = Limits(len(matrix), Observations(("output",), self.values), criteria)

    @property
    def settled(self):
        return not self.limits.total_lower <= self.limits.criteria.fails_above < self.limits.total_upper

    def run(self, until=np.inf):
        """To a verdict, or to so many runs."""
        limits, secrets = self.limits, len(self.matrix)
        while not self.settled and limits.counts.runs < until:
            secret = np.tile(np.arange(secrets), max(2, round(limits.rounds * (GROWTH - 1))))
            output = channels.draw(self.matrix, secret, self.rng)
            if self.disguise:
                self.values += [(freeze(self.disguise(bit, self.rng)),) for bit in output.tolist()]
                output = np.arange(len(self.values) - len(secret), len(self.values))
            limits.add(secret, output)
        return self

    def estimate(self):
        limits = self.limits
        return min(max(best_estimate(limits, *limits.runs())[0], limits.lower), max(limits.upper, limits.lower))

    def forecast(self):
        return forecasts.forecast(self.limits, self.estimate())

    def runs_to_identify(self):
        return forecasts.runs_to_identify(self.limits, self.estimate())


def true_runs_to_identify(matrix, trials=4000):
    """By simulating the best guess between each two of the first three and the last secret, which is enough here."""
    rng, logs = np.random.default_rng(0), np.log(np.maximum(matrix, 1e-300))

    def errs(true, other, runs):
        score = rng.multinomial(runs, matrix[true], trials) @ (logs[true] - logs[other])
        return np.mean(np.where(np.abs(score) < 1e-9, 0.5, score < 0))

    pairs = list(itertools.combinations(sorted({*range(len(matrix))[:3], len(matrix) - 1}), 2))
    runs = 1
    while min(errs(a, b, runs) + errs(b, a, runs) for a, b in pairs) / 2 > 0.01:
        runs = max(runs + 1, round(runs * 1.07))
    return runs


def forecasts_of(name, matrix, trials=11):
    """For each forecast that claims to be firm: whether its verdict is right, and its runs within a factor of 2."""
    needed = np.median([Check(matrix, seed).run().limits.counts.runs for seed in range(trials)])
    leaks, scores = channels.leakage_of(matrix) > 0.1, []
    for taken, seed in itertools.product(TAKEN, range(trials)):
        check = Check(matrix, seed).run(taken * needed)
        if not check.settled and (forecast := check.forecast()).firm:
            ratio = (forecast.runs or np.inf) / (needed - check.limits.counts.runs)
            scores.append((forecast.fails == leaks, 0.5 <= ratio <= 2))
    detail(name, right=share(right for right, _ in scores), near=share(near for _, near in scores))
    return scores


def accuracy(_):
    cases = {name: np.asarray(make()) for name, make in channels.EXAMPLES.items()}
    for (name, family), bits in itertools.product(channels.FAMILIES.items(), (0.03, 0.25)):
        cases[f"{name}, {bits} bits"] = channels.with_leakage(family, bits)
    right, near = np.transpose([score for name, matrix in cases.items() for score in forecasts_of(name, matrix)])
    detail("all", right=share(right))
    return f"Of the firm forecasts, {share(near)} were within a factor of 2."
