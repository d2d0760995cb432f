"""The proofs in docs/methods/leakage.md, by enumeration, and a quick slice of the calibration benchmark."""

import itertools
import math

import calibration
import channels
import numpy as np
import pytest

from pytest_leakage.harness.metrics import METRICS
from pytest_leakage.harness.stats.capacity import BIT
from pytest_leakage.harness.stats.counts import Counts
from pytest_leakage.harness.stats.decoder import Decoder
from pytest_leakage.harness.stats.strays import Strays
from pytest_leakage.harness.stats.upper import CAPACITY_LINES, capacity_upper, min_entropy_upper


def test_the_upper_limit_solves_its_equation_from_above():
    assert sum(line.weight for line in CAPACITY_LINES) == pytest.approx(1, abs=1e-12)
    for observed, rounds in itertools.product([0, 0.003, 0.2], [1, 50, 10**4, 10**7]):
        limit = capacity_upper(observed, rounds, 0.005)
        wealth = sum(
            weight * math.exp(rounds * (g * limit - theta * observed)) for theta, _, g, weight in CAPACITY_LINES
        )
        assert 200 * (1 - 1e-6) <= wealth <= 201


@pytest.mark.parametrize("metric", METRICS)
@pytest.mark.parametrize("risk", [0.005, 0.3])
@pytest.mark.parametrize(
    ("first", "second", "runs"),
    [(0.0, 0.3, (12, 12)), (0.0, 0.3, (30, 9)), (0.2, 0.8, (15, 15)), (0.5, 0.9, (8, 20))],
)
def test_the_upper_limit_misses_no_more_than_allowed_over_all_samples(metric, risk, first, second, runs):
    truth = channels.leakage_of([[1 - first, first], [1 - second, second]], metric) * BIT
    missed = 0
    for ones in itertools.product(*(range(n + 1) for n in runs)):
        observed = channels.leakage_of([[1 - k / n, k / n] for k, n in zip(ones, runs, strict=True)], metric) * BIT
        parts = zip(ones, runs, (first, second), strict=True)
        chance = math.prod(math.comb(n, k) * p**k * (1 - p) ** (n - k) for k, n, p in parts)
        starts_with_one = ones[0] / runs[0]
        for odds, strays in (1 - starts_with_one, sum(ones)), (starts_with_one, sum(runs) - sum(ones)):
            missed += (
                chance
                * odds
                * (METRICS[metric].estimator(2, risk, risk).upper(observed, min(runs), Strays(strays)) < truth)
            )
    assert missed <= risk


@pytest.mark.parametrize("metric", METRICS)
@pytest.mark.parametrize("secret", [[0, 1, 2], [0, 0, 0, 1, 2], [0, 1, 1]])
def test_at_the_true_leakage_no_bettor_expects_to_gain(metric, secret):
    matrix = np.array([[0.8, 0.1, 0.1], [0.1, 0.8, 0.1], [0.3, 0.3, 0.4]])
    truth = channels.leakage_of(matrix, metric) * BIT
    past = np.arange(3000) % 3
    decoder = Decoder(Counts.of(3, past, channels.draw(matrix, past, np.random.default_rng(0))))

    def expected_wealth(claim):
        total = 0
        for output in itertools.product(range(3), repeat=len(secret)):
            bets = METRICS[metric].estimator(3, 1 / math.e, 1 / math.e)  # Evidence is then the log of the wealth.
            bets.bet(decoder, Counts.of(3, np.array(secret), np.array(output)))
            total += matrix[secret, output].prod() * math.exp(bets.evidence(claim))
        return total

    assert expected_wealth(truth) <= 1 + 1e-9
    assert expected_wealth(0) > 1.01


def test_the_limits_close_in_on_the_truth():
    assert capacity_upper(0.1, 10**8, 0.005) == pytest.approx(0.1, rel=0.014)
    assert min_entropy_upper(0.1, 10**8, 4, 0.005) == pytest.approx(0.1, rel=0.025)


@pytest.mark.parametrize("family", channels.FAMILIES)
def test_calibration_slice(family):
    """At 80% confidence a limit that is too tight shows within a few trials."""
    rows = [
        calibration.trial(matrix, truth, (1500,), seed, confidence=0.8)[0]
        for truth in calibration.SIDES
        for matrix in [channels.with_leakage(channels.FAMILIES[family], truth)]
        for seed in range(10)
    ]
    wrong, missed, _, _ = np.mean(rows, axis=0)
    assert wrong <= 0.1
    assert missed <= 0.2


def test_calibration_slice_with_learned_decoders():
    matrix = channels.with_leakage(channels.FAMILIES["flipped bit"], 0.095)
    for seed, disguise in enumerate(channels.DISGUISES.values()):
        wrong, missed, plain_estimate_wrong, _ = calibration.trial(matrix, 0.095, (900,), seed, disguise=disguise)[0]
        assert (wrong, missed, plain_estimate_wrong) == (False, False, True)
