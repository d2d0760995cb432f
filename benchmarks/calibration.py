"""How often verdicts are wrong and intervals miss, on channels 5% above and 5% below a bound of 0.1 bit.

Each trial looks at the limits after every batch, as a check does. A verdict counts as wrong, and an interval as
missed, if that happened at any look up to the given number of runs. The guards, which can only take passes
away, are left out here and measured on their own.
"""

import argparse
import math
from concurrent.futures import ProcessPoolExecutor

import channels
import numpy as np
from scipy.optimize import brentq

from pytest_leakage import measure_leakage
from pytest_leakage.harness.analysis.criteria import Criteria
from pytest_leakage.harness.analysis.limits import Limits
from pytest_leakage.harness.analysis.observations import Observations
from pytest_leakage.harness.guards.replay import is_replay, shares_coins
from pytest_leakage.harness.metrics import Gain, as_metric
from pytest_leakage.harness.stats.capacity import BIT
from pytest_leakage.harness.values import freeze

BOUND = 0.1
SIDES = (0.095, 0.105)
SIZES = (300, 3000, 30000)
GROWTH = 1.12


def trial(matrix, truth, sizes, seed, metric="capacity", disguise=None, confidence=0.99):
    """For each size: (wrong verdict, missed interval, plain estimate on the wrong side, any verdict)."""
    rng, secrets = np.random.default_rng(seed), len(matrix)
    # Bare numbers as text would set the learned decoders to work on every wide channel; `disguise` tests those.
    values = [] if disguise else [(None,)] * matrix.shape[1]
    limits = Limits(secrets, Observations(("output",), values), Criteria(BOUND, as_metric(metric), confidence))
    rounds, verdict, missed, rows = 0, None, False, []
    for size in sizes:
        while rounds < size // secrets:
            more = min(max(2, math.ceil(rounds * (GROWTH - 1))), size // secrets - rounds)
            secret = np.tile(np.arange(secrets), more)
            output = channels.draw(matrix, secret, rng)
            if disguise:
                values += [(freeze(disguise(bit, rng)),) for bit in output.tolist()]
                output = np.arange(len(values) - len(secret), len(values))
            limits.add(secret, output)
            rounds += more
            lower, upper = limits.lower / BIT, limits.upper / BIT
            missed |= not lower <= truth <= upper
            verdict = verdict or ("fail" if lower > BOUND else "pass" if upper <= BOUND else None)
        plain = limits.estimator.observed(limits.counts, 1e-6) / BIT
        wrong = verdict == ("pass" if truth > BOUND else "fail")
        rows.append((wrong, missed, (plain > BOUND) != (truth > BOUND), verdict is not None))
    return rows


def cell(name, truth, trials, metric):
    disguise = channels.DISGUISES.get(name)
    matrix = channels.with_leakage(channels.FAMILIES["flipped bit" if disguise else name], truth, metric)
    sizes = SIZES[:2] if disguise else SIZES
    rows = [trial(matrix, truth, sizes, [seed, int(truth * 1000)], metric, disguise) for seed in range(trials)]
    return row(name, truth, rows)


def row(name, truth, rows):
    wrong, missed, plain, decided = np.mean(rows, axis=0).T
    shown = [" / ".join(f"{100 * rate:.3g}" for rate in rates) for rates in (wrong, missed, plain, decided)]
    return f"| {name} | {truth} | {' | '.join(shown)} |"


def table(pool, names, trials, metric, cell=cell):
    print(f"\n{metric}, {trials} trials a row; each cell in % at 300 / 3,000 / 30,000 runs\n")
    print(
        "| channel | bits | wrong verdict | missed interval | plain estimate wrong | any verdict |\n"
        + "| --- " * 6
        + "|"
    )
    for job in [pool.submit(cell, name, truth, trials, metric) for name in names for truth in SIDES]:
        print(job.result(), flush=True)


GAINS = {
    "one of two, at odds of 3 to 2": (Gain(np.eye(2), [0.6, 0.4]), "flipped bit"),
    "a rare secret that is worth more": (Gain(np.diag([1, 9]), [0.9, 0.1]), "Z-channel"),
    "the secret that strays is worth less": (Gain(np.diag([3, 1])), "Z-channel"),
    "which half of 16": (Gain(np.kron(np.eye(2), np.ones(8))), "rare reveal of 16"),
    "near enough, of 16": (Gain(np.maximum(3 - abs(np.arange(16) - np.arange(16)[:, None]), 0)), "rare reveal of 16"),
    "guess, or abstain for a half": (Gain([[1, 0], [0, 1], [0.55, 0.55]]), "wide: 256 outputs"),
    "two tries at 3 diners": (Gain(1 - np.eye(3)), "dining, 3 diners"),
}
"""A gain, and the family of channels that it is tried on."""


def gain_case(name, truth):
    """The gain of that name, and a channel on which it leaks so many bits."""
    gain, family = GAINS[name][0], channels.FAMILIES[GAINS[name][1]]
    return gain, family(brentq(lambda strength: gain.exact(family(strength))[0] - truth, 1e-6, 0.999, xtol=1e-12))


def gain_cell(name, truth, trials, _):
    gain, matrix = gain_case(name, truth)
    return row(name, truth, [trial(matrix, truth, SIZES, [seed, int(truth * 1000)], gain) for seed in range(trials)])


def gains_against_qif(cases):
    """Exact values on random gains, priors and channels, some with zeros."""
    import qif

    rng, worst, tried = np.random.default_rng(0), 0.0, 0
    while tried < cases:
        guesses, secrets, outputs = rng.integers(2, 12, 3)
        matrix = rng.random((guesses, secrets)) * (rng.random((guesses, secrets)) < 0.6)
        prior, channel = rng.dirichlet(np.ones(secrets)), rng.dirichlet(np.full(outputs, 0.3), secrets)
        if (matrix == matrix.max(axis=0)).all(axis=1).any():
            continue  # One guess is always best, which a Gain refuses.
        theirs = math.log2(qif.measure.g_vuln.mult_leakage(matrix, prior, channel))
        worst, tried = max(worst, abs(Gain(matrix, prior).exact(channel)[0] - theirs)), tried + 1
    print(f"\nExact g-leakage differs from qif's by at most {worst:.1e} bits in {cases:,} random cases")


HONEST = {
    "fair coin": channels.flip(0.5),
    "1 run in 50 differs": np.array([[0.98, 0.02]] * 2),
    "1 run in 200 differs, 4 secrets": np.array([[0.995, 0.005]] * 4),
    "3 secrets, 4 outputs": np.full((3, 4), 1 / 4),
}


def false_alarms(name, seeds):
    """Whole checks, with early stopping and the extra runs that a suspicion brings."""
    matrix, shuffle, replay = HONEST[name], 0, 0
    for seed in seeds:
        result = measure_leakage(channels.as_target(matrix, seed), range(len(matrix)), bound=BOUND, seed=seed)
        shuffle += any(guard.alarm for guard in result.guards)
        rng = np.random.default_rng([seed, 1])
        secret = rng.integers(len(matrix), size=64)
        first, second, third = (channels.draw(matrix, secret, rng).tolist() for _ in range(3))
        requests, seen = secret.tolist(), ([(output,) for output in transcript] for transcript in (second, third))
        replay += (
            is_replay(requests, first, second) or is_replay(requests, second, third) or shares_coins(requests, *seen)
        )
    return shuffle, replay


def guards(pool, trials):
    print(f"\nFalse alarms on honest programs, {trials} trials a row\n")
    print("| program | shuffle and first-run guards | replay guard |\n| --- | --- | --- |")
    for name in HONEST:
        halves = [pool.submit(false_alarms, name, range(start, trials, 2)) for start in (0, 1)]
        shuffle, replay = np.sum([half.result() for half in halves], axis=0)
        print(f"| {name} | {shuffle} ({shuffle / trials:.2%}) | {replay} |", flush=True)


def main():
    parts = ["capacity", "min-entropy", "gain", "learned", "guards"]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--parts", nargs="+", choices=parts, default=parts)
    parser.add_argument("--trials", type=int, default=400)
    parser.add_argument("--processes", type=int, default=2)
    options = parser.parse_args()
    with ProcessPoolExecutor(options.processes) as pool:
        if "capacity" in options.parts:
            table(pool, channels.FAMILIES, options.trials, "capacity")
        if "min-entropy" in options.parts:
            table(pool, channels.FAMILIES, options.trials // 2, "min-entropy")
        if "gain" in options.parts:
            table(pool, GAINS, options.trials // 2, "g-leakage", gain_cell)
            gains_against_qif(2000)
        if "learned" in options.parts:
            table(pool, channels.DISGUISES, options.trials // 4, "capacity")
        if "guards" in options.parts:
            guards(pool, 10 * options.trials)


if __name__ == "__main__":
    main()
