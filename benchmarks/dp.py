"""Audits of differential privacy: runs to refute beside two baselines, runs to pass, calibration and speed.

The statistics are driven directly, so every run is counted and no guard adds any. Seeds below 10,000 were used to
choose the method's constants, and so were the mechanisms of the part `refute`. Those of the part `others` were not.
"""

import argparse
import math
import time
from dataclasses import dataclass
from functools import partial

import dp_baselines
import numpy as np
from scipy.special import expit
from scipy.stats import norm

from pytest_leakage.harness.stats.dp import Auditor, Outputs
from pytest_leakage.protocols.mechanisms import MECHANISMS
from pytest_leakage.protocols.mechanisms.base import one_changed

ALPHA = 0.05
DEFAULT_RISK = 0.005
FIRST_SEED = 10_000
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


def heading(title, *columns):
    print(f"\n{title}\n\n| {' | '.join(columns)} |\n" + "| --- " * len(columns) + "|")


def runs_to_refute(make, seeds, risk=ALPHA):
    auditors = (audit(mechanism := make(seed=seed), mechanism.epsilon, 2**23, lower_risk=risk) for seed in seeds)
    return np.array([auditor.runs if auditor.refuted else np.inf for auditor in auditors])


def compare(makers, seeds, baseline_trials):
    columns = "mechanism", "median runs", "most runs", *dp_baselines.METHODS, "saving"
    heading(f"Runs to refute at α = {ALPHA}, {len(seeds)} trials", *columns)
    savings = []
    for name, make in makers.items():
        ours = runs_to_refute(make, seeds)
        theirs = dp_baselines.budgets_to_refute(make, make(seed=0).epsilon, ALPHA, baseline_trials, FIRST_SEED).values()
        savings.append(min(theirs) / np.median(ours))
        cells = " | ".join(f"{runs:,.0f}" for runs in (np.median(ours), ours.max(), *theirs))
        print(f"| {name} | {cells} | {savings[-1]:.1f} |", flush=True)
    twice = sum(saving >= 2 for saving in savings)
    print(f"\nThe saving is {np.exp(np.log(savings).mean()):.2f} in geometric mean, and at least 2 on {twice}.")


def low_bits(seeds):
    heading("Runs to refute floating-point Laplace", "ε", f"median at α = {ALPHA}", "median by default", "most")
    for epsilon in (1, 0.5, 0.1):
        make = partial(MECHANISMS["FloatLaplace"], epsilon=epsilon)
        loose, strict = (runs_to_refute(make, seeds, risk) for risk in (ALPHA, DEFAULT_RISK))
        print(f"| {epsilon} | {np.median(loose):,.0f} | {np.median(strict):,.0f} | {strict.max():,.0f} |", flush=True)


SOUND = {
    "randomized response": response,
    "integer Laplace": geometric,
    "rounded Laplace": lambda data, runs, coins: np.rint(coins.laplace(data, 1, runs)),
}
"""Each spends exactly ε = 1 on the pair (0, 1)."""


def passes(seeds):
    columns = "mechanism", f"1e-3 at α = {ALPHA}", "1e-2 by default", "1e-3 by default"
    heading("Median runs to bring one pair within the tolerance, for a true ε of 1 and a claim of 1.1", *columns)
    for name, draw in SOUND.items():
        medians = []
        for tolerance, risk in ((1e-3, ALPHA), (1e-2, DEFAULT_RISK), (1e-3, DEFAULT_RISK)):
            options = {"tolerance": tolerance, "upper_risk": risk, "until": lambda auditor: auditor.within_tolerance}
            medians.append(np.median([audit(Made(draw, [(0, 1)], 1, s), 1.1, 10**7, **options).runs for s in seeds]))
        print(f"| {name} | {' | '.join(f'{runs:,.0f}' for runs in medians)} |", flush=True)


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


def calibration(seeds, runs=20_000):
    heading(f"Wrong verdicts at the default confidence, in {len(seeds)} trials of {runs:,} runs", "case", "", "count")
    for cases, verdict, trial in ((TIGHT, "wrong fails", wrong_fail), (BEYOND, "wrong passes", wrong_pass)):
        for name in cases:
            print(f"| {name} | {verdict} | {sum(trial(name, seed, runs) for seed in seeds)} |", flush=True)


def speed():
    heading("CPU seconds for a million runs", "mechanism", "in all", "the mechanism")
    for name in ("IntegerLaplace", "Laplace", "NoisyHist1", "ReportNoisyMax1", "SVT1", "PrefixSum", "NumericalSVT"):
        mechanism, start = MECHANISMS[name](seed=FIRST_SEED), time.process_time()
        audit(mechanism, mechanism.epsilon, 10**6, until=lambda auditor: False).delta_upper()
        middle = time.process_time()
        for _ in range(50):
            mechanism(mechanism.pairs[0][0], 20_000)
        print(f"| {name} | {middle - start:.2f} | {time.process_time() - middle:.2f} |", flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parts = ["refute", "others", "low-bits", "pass", "calibration", "speed"]
    parser.add_argument("--parts", nargs="+", choices=parts, default=parts)
    parser.add_argument("--trials", type=int, default=21)
    parser.add_argument("--baseline-trials", type=int, default=9)
    parser.add_argument("--calibration-trials", type=int, default=400)
    options = parser.parse_args()
    seeds = range(FIRST_SEED, FIRST_SEED + options.trials)
    if "refute" in options.parts:
        compare({name: MECHANISMS[name] for name in BROKEN.split()}, seeds, options.baseline_trials)
    if "others" in options.parts:
        compare({name: partial(Made, *case) for name, case in OTHERS.items()}, seeds, options.baseline_trials)
    if "low-bits" in options.parts:
        low_bits(seeds)
    if "pass" in options.parts:
        passes(seeds)
    if "calibration" in options.parts:
        calibration(range(FIRST_SEED, FIRST_SEED + options.calibration_trials))
    if "speed" in options.parts:
        speed()


if __name__ == "__main__":
    main()
