import itertools
from collections import Counter

import numpy as np
import pytest
from scipy.stats import binom

from pytest_leakage.harness.analysis import pairing
from pytest_leakage.harness.analysis.bets import Bet
from pytest_leakage.harness.analysis.criteria import MOST_WATCHES, Criteria
from pytest_leakage.harness.stats import paired_scores
from pytest_leakage.harness.stats.paired import PairedBet
from pytest_leakage.harness.stats.shifts import DECILES, shifts


def rounds(rng, count, secrets):
    return rng.random((count, secrets)).argsort(axis=1).ravel()


def proven_at(secret, values, risk=0.005):
    bet = Bet(int(secret.max()) + 1, risk)
    bet.finish(secret, values)
    return bet.proven_at


def test_every_score_changes_its_sign_with_the_pair():
    rng = np.random.default_rng(0)
    first, second, earlier = *rng.standard_cauchy((2, 5000)).round(1), rng.standard_cauchy((5000, 2)).round(1)
    first[:16] = 2.0 ** np.arange(1, 17)
    scores = paired_scores.scores(first, second, earlier)
    assert np.array_equal(scores, -paired_scores.scores(second, first, earlier[:, ::-1]))
    assert scores.shape == (paired_scores.COUNT, 5000)
    assert scores.any(axis=1).all()


@pytest.mark.parametrize("secrets", [2, 3])
def test_the_mean_wealth_over_all_orders_is_at_most_one(secrets):
    values = np.random.default_rng(1).lognormal(size=(8, 2)).cumsum(axis=0)
    pairs = np.array([[at % secrets, (at + 1) % secrets] for at in range(8)])
    wealths = []
    for swaps in itertools.product((False, True), repeat=8):
        secret, bet = np.where(np.array(swaps)[:, None], pairs[:, ::-1], pairs), PairedBet(secrets, 0.005)
        for start in range(0, 8, 2):
            bet.add(secret[start : start + 2], values[start : start + 2])
        wealths.append(np.exp(bet.log_wealth))
    assert 0.8 < np.mean(wealths) <= 1 < max(wealths)


@pytest.mark.parametrize(("secrets", "in_rounds"), [(2, True), (5, True), (3, False)])
def test_false_alarms_are_rare_however_the_values_drift(secrets, in_rounds):
    rng = np.random.default_rng(2)
    values = np.arange(300) + 40.0 * (np.arange(300) % 2) + rng.standard_cauchy(300)
    orders = (
        rounds(rng, 300 // secrets, secrets) if in_rounds else rng.choice(3, 300, p=[0.6, 0.3, 0.1]) for _ in range(50)
    )
    assert sum(bool(proven_at(secret, values, risk=0.1)) for secret in orders) <= 5


@pytest.mark.parametrize(
    ("secrets", "effect"),
    [
        (2, lambda s, rng: 0.2 * s),
        (2, lambda s, rng: s * rng.normal(0, 1, len(s))),
        (2, lambda s, rng: s * 8 * (rng.random(len(s)) < 0.03)),
        (4, lambda s, rng: 0.3 * (s % 2)),
        (41, lambda s, rng: 1.0 * (s == 7)),
        (200, lambda s, rng: 0.5 * (s % 2)),
    ],
    ids=["shift", "spread", "rare delay", "two of four", "one of many", "half of very many"],
)
def test_a_leak_is_proven(secrets, effect):
    rng = np.random.default_rng(3)
    secret = rounds(rng, 8200 // secrets, secrets)
    assert proven_at(secret, rng.normal(0, 1, len(secret)) + effect(secret, rng))


@pytest.mark.parametrize("delay", [-100, 3000, 1e9])
def test_a_path_that_one_run_in_250_takes_is_proven_among_wild_outliers(delay):
    rng = np.random.default_rng(7)
    secret = rounds(rng, 10_000, 2)
    noise = rng.normal(0, 1, 20_000) + rng.exponential(1e5 if delay < 1e9 else 1e3, 20_000) * (
        rng.random(20_000) < 0.005
    )
    assert proven_at(secret, noise + delay * secret * (np.arange(20_000) // 2 % 250 == 0))


def test_a_small_shift_shows_through_a_large_drift():
    rng = np.random.default_rng(4)
    secret = rounds(rng, 2000, 2)
    assert proven_at(secret, rng.normal(0, 1, 4000).cumsum() + 0.2 * secret)


def test_within_a_block_either_order_of_a_pair_is_as_likely():
    rng = np.random.default_rng(5)
    secret = rng.choice(3, 16 * 6000, p=[0.7, 0.2, 0.1])
    rows = np.sort(pairing.pairs_in_blocks(secret, rng), axis=1)
    assert np.array_equal(np.sort(rows, axis=None), np.arange(len(secret)))
    seen = Counter(map(tuple, secret[rows].tolist()))
    for low, high in itertools.combinations(range(3), 2):
        assert seen[low, high] > 100
        assert abs(seen[low, high] - seen[high, low]) < 4 * (seen[low, high] + seen[high, low]) ** 0.5


@pytest.mark.parametrize("timed", [False, True])
def test_the_bets_and_the_limits_share_one_risk(timed):
    for criteria in (Criteria(0.0), Criteria(0.1, strict=True), Criteria(0.1)):
        others = criteria.lower_risk(watch=False, timed=timed) + MOST_WATCHES * criteria.lower_risk(watch=True)
        assert others + criteria.paired_risk(timed=timed) == pytest.approx(0.005)
    assert Criteria(0.1).paired_risk(timed=timed) == 0 < Criteria(0.0).paired_risk(timed=timed)


def test_the_limit_on_a_shift_comes_from_the_binomial_ranks():
    ranks = np.arange(1.0, 1001)
    below = binom.ppf(0.005, 1000, DECILES)
    found = shifts([ranks, ranks + 5000], 0.01)
    assert found.limits.tolist() == (5000 + 1001 - below[::-1] - below).tolist()
    assert found.estimates.tolist() == [5000] * 9
    assert shifts([ranks[:20], ranks], 0.01).limits.max() == np.inf


def test_the_limit_holds_for_runs_that_are_not_alike():
    rng = np.random.default_rng(6)
    level = np.where(np.arange(400) < 130, 0, 3)
    limits = [shifts([level + rng.normal(size=400) + s for s in (0, 0.5)], 0.2).limits for _ in range(200)]
    assert (np.array(limits) < 0.5).mean(axis=0).max() <= 0.2
    assert np.median(limits) < 1
