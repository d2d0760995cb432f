"""How often verdicts are wrong and intervals miss, where the truth is known and close to the bound.

Each trial looks at the limits after every batch, as a check does. A verdict counts as wrong, and an interval as
missed, if that happened at any look. The guards can only take passes away, and are measured in false_alarms.py.
"""

import math

import channels
import numpy as np
from scipy.optimize import brentq
from tables import detail, share, table

from pytest_leakage.harness.analysis.criteria import Criteria
from pytest_leakage.harness.analysis.limits import Limits
from pytest_leakage.harness.analysis.observations import Observations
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


def cases(kind, truth):
    """The name, the metric, the channel and the disguise of each case that leaks so many bits."""
    if kind == "gain":
        return [(name, *gain_case(name, truth), None) for name in GAINS]
    if kind == "capacity, decoded":
        matrix = channels.with_leakage(channels.FAMILIES["flipped bit"], truth)
        return [(name, "capacity", matrix, disguise) for name, disguise in channels.DISGUISES.items()]
    return [(name, kind, channels.with_leakage(make, truth, kind), None) for name, make in channels.FAMILIES.items()]


@table("metric", "trials", "verdicts", "wrong verdicts", "missed intervals", "plain estimate wrong")
def near_the_bound(_):
    for kind, trials in {"capacity": 100, "min-entropy": 50, "gain": 50, "capacity, decoded": 20}.items():
        outcomes = []
        for truth in SIDES:
            for name, metric, matrix, disguise in cases(kind, truth):
                sizes, seeds = SIZES[:2] if disguise else SIZES, [[seed, int(truth * 1000)] for seed in range(trials)]
                outcomes += [trial(matrix, truth, sizes, seed, metric, disguise)[-1] for seed in seeds]
                wrong, missed, _, decided = np.sum(outcomes[-trials:], axis=0)
                detail(f"{name}, {truth} bits", verdicts=decided, wrong=wrong, missed=missed)
        wrong, missed, plain, decided = np.sum(outcomes, axis=0).tolist()
        yield kind, len(outcomes), decided, wrong, missed, plain


@table("error", "how often")
def at_the_bound(inputs):
    # Tests import this script for the functions above, and need not load these.
    import constant_time
    import dp
    import wrong_passes

    yield "leakage: a wrong pass, worst case", f"{wrong_passes.worst_chance():.2%}"
    noise = constant_time.recorded_noise(inputs.data)
    yield "time: a wrong pass", share(constant_time.wrong_passes(noise, trials=200))
    yield "time: a wrong fail", share(constant_time.wrong_fails(noise, trials=500))
    seeds, runs = range(dp.FIRST_SEED, dp.FIRST_SEED + 200), 20_000
    yield "differential privacy: a wrong pass", share(dp.wrong_pass(case, s, runs) for case in dp.BEYOND for s in seeds)
    yield "differential privacy: a wrong fail", share(dp.wrong_fail(case, s, runs) for case in dp.TIGHT for s in seeds)
