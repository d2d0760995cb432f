"""The one-output limit, and the exact probability that it or the general limit gives a wrong pass."""

import itertools
import math

import channels
import numpy as np
import pytest
import wrong_passes
from scipy.optimize import brentq
from scipy.stats import binom

from pytest_leakage.harness.metrics import METRICS
from pytest_leakage.harness.stats.capacity import BIT
from pytest_leakage.harness.stats.counts import Counts
from pytest_leakage.harness.stats.strays import StrayCounter, Strays, share_of_risk, straying_upper


def test_the_shares_of_the_risk_sum_to_one():
    assert 0.9999 < sum(map(share_of_risk, range(10_000))) < 1


@pytest.mark.parametrize(("strays", "rounds"), [(0, 2), (0, 37), (1, 57), (3, 90), (40, 1000), (2, 10**7)])
def test_at_the_limit_so_few_strays_are_as_likely_as_the_risk_allows(strays, rounds):
    unclean = -math.expm1(-straying_upper(strays, rounds, 0.01))
    assert binom.cdf(strays, rounds - 1, unclean) == pytest.approx(0.01 * share_of_risk(strays), rel=1e-6)


@pytest.mark.parametrize("metric", METRICS)
@pytest.mark.parametrize("secrets", [2, 3, 20])
def test_a_channel_whose_rounds_agree_often_enough_leaks_no_more_than_the_limit(metric, secrets):
    """The worst channels reveal the secret when they stray. Each has the least chance of a clean round allowed."""
    rng, limit, closest = np.random.default_rng(secrets), METRICS[metric].estimator(secrets, 0.005, 0.005), 0
    for rounds in (5, 12, 37, 300):
        straying = straying_upper(0, rounds, limit.ONE_OUTPUT_SHARE * limit.risk)
        for shares in [np.eye(secrets)[0], np.full(secrets, 1 / secrets), *rng.dirichlet([0.3] * secrets, 10)]:
            agrees = np.exp(-straying * shares)
            truth = channels.leakage_of(np.column_stack([agrees, np.diag(1 - agrees)]), metric) * BIT
            closest = max(closest, truth / limit.upper(math.log(secrets), rounds, Strays(0)))
    assert 0.98 < closest <= 1 + 1e-9


@pytest.mark.parametrize("secrets", [2, 10_000])
@pytest.mark.parametrize(("metric", "rounds"), [("capacity", 37), ("min-entropy", 113)])
def test_rounds_to_a_pass_with_one_output(metric, rounds, secrets):
    limit = METRICS[metric].estimator(secrets, 0.005, 0.005)
    assert limit.upper(0, rounds, Strays(0)) <= 0.1 * BIT < limit.upper(0, rounds - 1, Strays(0))


@pytest.mark.parametrize("metric", METRICS)
@pytest.mark.parametrize("name", wrong_passes.NAMES)
@pytest.mark.parametrize(("bound", "risk"), [(0.1, 0.005), (0.4, 0.2)])
def test_the_exact_chance_of_a_wrong_pass_is_within_the_risk(metric, name, bound, risk):
    assert wrong_passes.just_above(name, bound, 120, metric, risk) <= risk


def test_a_z_channel_uses_up_most_of_the_risk_for_no_strays():
    """So the enumeration would show a limit that was too tight."""
    matrix = channels.with_leakage(channels.z_channel, 0.1001)
    one_output = matrix[1, 0] ** 37
    assert wrong_passes.chance_of_a_pass(matrix, 0.1, 37) == pytest.approx(one_output, rel=1e-6)
    assert 0.0007 < one_output < 0.001


@pytest.mark.parametrize("metric", METRICS)
@pytest.mark.parametrize("matrix", [channels.flip(0.3), channels.rare_reveal(0.3, 2), channels.z_channel(0.4, 3)])
def test_the_enumeration_agrees_with_following_every_sequence_of_runs(metric, matrix):
    secrets, rounds, bound, risk = len(matrix), 5, 0.75 * math.log2(len(matrix)), 0.9
    limit = METRICS[metric].estimator(secrets, risk, risk)
    possible = list(itertools.product(*(np.flatnonzero(row) for row in matrix)))

    def chance_of_a_pass(outputs, first):
        if outputs:
            counts = Counts.of(secrets, np.arange(len(outputs)) % secrets, np.array(outputs))
            strays = Strays(len(outputs) - outputs.count(outputs[first]))
            if limit.upper(limit.observed(counts, 1e-6), len(outputs) // secrets, strays) <= bound * BIT:
                return 1
        if len(outputs) == rounds * secrets:
            return 0
        return sum(matrix[range(secrets), more].prod() * chance_of_a_pass(outputs + more, first) for more in possible)

    followed = np.mean([chance_of_a_pass((), first) for first in range(secrets)])
    assert 0 < followed < 1
    assert wrong_passes.chance_of_a_pass(matrix, bound, rounds, metric, risk) == pytest.approx(followed)


def counted(counter, output, rng):
    """In batches that need not be whole rounds."""
    cuts = np.unique(rng.integers(1, len(output), 6))
    return [counter.add(batch) for batch in np.split(output, cuts)][-1]


def test_strays_are_the_runs_that_differ_from_the_first():
    output = np.array([4, 4, 0, 4, 7, 7, 4, 4])
    assert counted(StrayCounter(2), output, np.random.default_rng(0)) == Strays(3)


@pytest.mark.parametrize("seed", range(30))
def test_with_public_inputs_a_round_is_unclean_if_an_input_is_new_or_its_output_has_changed(seed):
    rng = np.random.default_rng(seed)
    secrets, inputs = rng.integers(2, 6), rng.integers(1, 20)
    output = 3 * rng.integers(inputs, size=100) + rng.choice(3, size=100, p=[0.02, 0.96, 0.02])
    expected, unclean = {}, 0
    for start in range(0, len(output), secrets):
        round_ = output[start : start + secrets]
        unclean += start > 0 and any(expected.get(seen // 3) != seen for seen in round_)
        for seen in round_:
            expected.setdefault(seen // 3, seen)
    assert counted(StrayCounter(secrets, lambda seen: seen // 3), output, rng) == Strays(unclean, per_input=True)


def with_public_inputs(odds, parts):
    return np.hstack([chance * part for chance, part in zip(odds, parts, strict=True)])


@pytest.mark.parametrize("metric", METRICS)
@pytest.mark.parametrize("secrets", [2, 3, 20])
def test_with_public_inputs_a_channel_whose_rounds_are_clean_often_enough_leaks_no_more(metric, secrets):
    """The worst channel gives one secret away for certain on a rare input."""
    rng, limit, closest = np.random.default_rng(secrets), METRICS[metric].estimator(secrets, 0.005, 0.005), 0
    for rounds in (30, 1000):
        straying = straying_upper(0, rounds, limit.ONE_OUTPUT_SHARE * limit.risk)
        for on_rare in [np.eye(secrets)[0], np.ones(secrets), *rng.uniform(0.5, 1, (10, secrets))]:
            rare = brentq(lambda odds, x, e: np.log1p(-odds * e).sum() + x, 0, 0.99, args=(straying, on_rare))
            parts = np.ones((secrets, 1)), np.column_stack([1 - on_rare, np.diag(on_rare)])
            truth = channels.leakage_of(with_public_inputs([1 - rare, rare], parts), metric) * BIT
            closest = max(closest, truth / limit.upper(math.log(secrets), rounds, Strays(0, per_input=True)))
    assert 0.98 < closest <= 1 + 1e-9


@pytest.mark.parametrize("metric", METRICS)
@pytest.mark.parametrize(("secrets", "rare_inputs"), [(2, 1), (2, 50), (8, 1)])
def test_with_public_inputs_a_leak_on_rare_ones_seldom_passes(metric, secrets, rare_inputs):
    def family(rare):
        parts = [channels.z_channel(0, secrets)] + [channels.z_channel(1, secrets)] * rare_inputs
        return with_public_inputs([1 - rare] + [rare / rare_inputs] * rare_inputs, parts)

    matrix, rng = channels.with_leakage(family, 0.2002, metric), np.random.default_rng(0)
    limit, passes = METRICS[metric].estimator(secrets, 0.3, 0.3), 0
    for _ in range(300):
        counter = StrayCounter(secrets, lambda seen: seen // 2)
        looks = (counter.add(channels.draw(matrix, np.tile(np.arange(secrets), 4), rng)) for _ in range(15))
        passes += any(limit.upper(math.log(secrets), 4 * n, strays) <= 0.2 * BIT for n, strays in enumerate(looks, 1))
    assert passes / 300 <= limit.ONE_OUTPUT_SHARE * limit.risk
