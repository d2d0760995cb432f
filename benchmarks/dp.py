"""Audits of differential privacy: runs to refute beside two baselines, runs to pass, and cases for calibration.

The statistics are driven directly, so every run is counted and no guard adds any. Seeds below 10,000 were used to
choose the method's constants, and so were the mechanisms in `BROKEN`. Those in `OTHERS` were not.
"""

import math
from dataclasses import dataclass
from functools import partial

import dp_baselines
import numpy as np
from scipy.special import expit
from scipy.stats import gmean, norm
from tables import detail, table

from pytest_leakage.harness.stats.dp import Auditor, Outputs
from pytest_leakage.protocols.mechanisms import MECHANISMS
from pytest_leakage.protocols.mechanisms.base import one_changed

ALPHA = 0.05
DEFAULT_RISK = 0.005
FIRST_SEED = 10_000
SEEDS = range(FIRST_SEED, FIRST_SEED + 21)
BASELINE_TRIALS = 9
BROKEN = "Geometric NoisyHist2 ReportNoisyMax3 ReportNoisyMax4 SVT3 SVT4 SVT5 SVT6 PrefixSum RAPPOR OneTimeRAPPOR"
MIXERS = np.random.default_rng(0).integers(2**62, size=64) * 2 + 1


@dataclass
class Made:
    """A mechanism from a function of the input, the number of runs and a generator."""

    draw: object
    pairs: list
    epsilon: float
    seed: int

    def __post_init__(self):
        self.coins = np.random.default_rng(self.seed)

    def __call__(self, data, runs):
        return np.rint(self.draw(data, runs, self.coins) * 2.0**20) / 2**20 + 0.0


def geometric(data, runs, coins, epsilon=1.0):
    return data + np.subtract(*coins.geometric(-math.expm1(-epsilon), (2, runs)))


def response(data, runs, coins, epsilon=1.0):
    return (coins.random(runs) < expit(epsilon)) == data


def top_two(data, runs, coins):
    return np.argsort(coins.gumbel(np.array(data) * 0.25, 1, (runs, len(data))), axis=1)[:, -2:]


def shared_noise(data, runs, coins):
    return np.array(data) + coins.laplace(0, 2, (runs, 1)) + coins.laplace(0, 1, (runs, len(data)))


def unary(data, runs, coins):
    return (coins.random((runs, 16)) < expit(0.5)) == (np.arange(16) == data)


OTHERS = {
    "Laplace noise a fifth too small": (lambda x, n, coins: coins.laplace(x, 1.6, n), [(0, 1)], 0.5),
    "Gaussian noise for pure ε": (lambda x, n, coins: coins.normal(x, 4, n), [(0, 1)], 0.5),
    "noise redrawn beyond 4 scales": (
        lambda x, n, coins: x + coins.choice([-2, 2], n) * (coins.exponential(1, n) % 4),
        [(0, 1)],
        0.5,
    ),
    "a mean whose noise shows the size": (
        lambda x, n, coins: coins.laplace(np.mean(x), 20 / len(x), n),
        [((0,), (0, 1))],
        0.1,
    ),
    "two picks at the price of one": (top_two, [((1,) * 6, (2,) * k + (0,) * (6 - k)) for k in (1, 2, 3)], 0.5),
    "most noise shared by four counts": (shared_noise, [((0, 0, 0, 0), (1, 0, 0, 0)), ((0,) * 4, (0, 0, 0, 1))], 0.5),
    "unary encoding that spends ε twice": (unary, [(0, 1), (1, 2), (2, 3)], 0.5),
}
"""Each with its pairs and its claim."""


def as_outputs(values):
    columns = np.asarray(values, dtype=float).reshape(len(values), -1)
    bits = columns.view(np.int64)
    # One column has an exact code. Several are hashed, and their upper limit is not used here.
    codes = bits[:, 0] if bits.shape[1] == 1 else (bits ^ (bits >> 32)) @ MIXERS[: bits.shape[1]]
    return Outputs(codes, columns, [f"output[{column}]" for column in range(columns.shape[1])])


def audit(mechanism, epsilon, most_runs, *, until=lambda auditor: auditor.refuted, **options):
    """The auditor, once `until` holds or the runs are spent."""
    pairs = mechanism.pairs
    numbers = {data: number for number, data in enumerate(dict.fromkeys(data for pair in pairs for data in pair))}
    auditor = Auditor([(numbers[first], numbers[second]) for first, second in pairs], epsilon, **options)
    while auditor.runs + 2 <= most_runs and not until(auditor):
        pair, rounds = auditor.next_batch()
        rounds = min(rounds, (most_runs - auditor.runs) // 2)
        auditor.add(pair, *(as_outputs(mechanism(data, rounds)) for data in pairs[pair]))
    return auditor


def runs_to_refute(make):
    auditors = (audit(mechanism := make(seed=seed), mechanism.epsilon, 2**23, lower_risk=ALPHA) for seed in SEEDS)
    return np.median([auditor.runs if auditor.refuted else np.inf for auditor in auditors])


@table("broken mechanisms", "our runs", "saving, geometric mean", "least saving")
def against_baselines(_):
    sets = {
        "of DP-Sniper's, tuned": {name: MECHANISMS[name] for name in BROKEN.split()},
        "others, untuned": {name: partial(Made, *case) for name, case in OTHERS.items()},
    }
    for label, makers in sets.items():
        ours, savings = [], []
        for name, make in makers.items():
            theirs = dp_baselines.budgets_to_refute(make, make(seed=0).epsilon, ALPHA, BASELINE_TRIALS, FIRST_SEED)
            ours.append(runs_to_refute(make))
            savings.append(min(theirs.values()) / ours[-1])
            detail(name, ours=round(ours[-1], 0), **theirs)
        runs = f"{min(ours):,.0f} to {max(ours):,.0f}"
        yield f"{len(makers)} {label}", runs, f"{gmean(savings):.1f}×", f"{min(savings):.1f}×"


SOUND = {
    "randomized response": response,
    "integer Laplace": geometric,
    "rounded Laplace": lambda data, runs, coins: np.rint(coins.laplace(data, 1, runs)),
}
"""Each spends exactly ε = 1 on the pair (0, 1)."""


@table("tolerance", *SOUND)
def runs_to_pass(_):
    """Median runs to bring one pair within the tolerance, for a claim of ε = 1.1."""
    for tolerance in 0.01, 0.001:
        options = {"tolerance": tolerance, "upper_risk": DEFAULT_RISK, "until": lambda done: done.within_tolerance}
        runs = [
            [audit(Made(draw, [(0, 1)], 1, s), 1.1, 10**7, **options).runs for s in SEEDS] for draw in SOUND.values()
        ]
        yield str(tolerance), *(f"{median:,.0f}" for median in np.median(runs, axis=1))


def gaussian_delta(epsilon, sigma):
    """Balle and Wang's exact δ(ε) for Gaussian noise and a sensitivity of 1."""
    return norm.cdf(0.5 / sigma - epsilon * sigma) - math.exp(epsilon) * norm.cdf(-0.5 / sigma - epsilon * sigma)


def revealing(chance, draw):
    """With this chance, the mechanism gives an output that names the input. That adds just so much δ."""
    return lambda data, runs, coins: np.where(coins.random(runs) < chance, 1000 + data, draw(data, runs, coins))


TIGHT = {
    "randomized response": (response, [(0, 1)], 1.0, 0.0),
    "integer Laplace, 3 pairs": (partial(geometric, epsilon=0.1), [(0, 1), (1, 2), (2, 3)], 0.1, 0.0),
    "Laplace": (lambda x, n, coins: coins.laplace(x, 1, n), [(0, 1)], 1.0, 0.0),
    "unary encoding": (unary, [(0, 1)], 1.0, 0.0),
    "Gaussian, δ = 0.127": (lambda x, n, coins: coins.normal(x, 1, n), [(0, 1)], 1.0, gaussian_delta(1, 1)),
    "five counts, 2 pairs": (lambda x, n, coins: coins.laplace(x, 10, (n, 5)), one_changed(5), 0.1, 0.0),
    "reveals 1 run in 100, δ = 0.01": (revealing(0.01, response), [(0, 1)], 1.0, 0.01),
}
"""Each with its pairs, and an ε and δ that it meets exactly."""
BEYOND = {
    "a constant that reveals 1 run in 100": (revealing(0.01, lambda x, n, coins: np.zeros(n)), 1.0, 0.01),
    "randomized response that reveals 1 in 100": (revealing(0.01, response), 1.1, 0.01),
    "randomized response, ε = 1 claimed as 0.9": (response, 0.9, expit(1) - math.exp(0.9) * expit(-1)),
    "integer Laplace, ε = 1 claimed as 0.9": (geometric, 0.9, expit(1) - math.exp(0.9) * expit(-1)),
}
"""Each with a claimed ε, and its true δ at that ε on the pair (0, 1)."""


def wrong_fail(name, seed, runs, risk=DEFAULT_RISK):
    draw, pairs, epsilon, delta = TIGHT[name]
    return audit(Made(draw, pairs, epsilon, seed), epsilon, runs, delta=delta, lower_risk=risk).refuted


def wrong_pass(name, seed, runs, risk=DEFAULT_RISK):
    """Whether the upper limit was ever within a tolerance of 0.999 times the true δ, even if the claim was refuted."""
    draw, epsilon, delta = BEYOND[name]
    options = {"tolerance": 0.999 * delta, "upper_risk": risk, "until": lambda auditor: auditor.within_tolerance}
    return audit(Made(draw, [(0, 1)], epsilon, seed), epsilon, runs, **options).within_tolerance
