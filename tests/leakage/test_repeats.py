"""An observer who sees several runs with one secret."""

import functools
import math
import random
import tracemalloc
import zlib

import channels
import numpy as np
import pytest
from forecasts import REPEATED, Check
from scipy.stats import binom

from pytest_leakage import LeakageError, analyze_traces, measure_leakage
from pytest_leakage.protocols import Dining
from pytest_leakage.reports.text import describe

check = functools.partial(measure_leakage, secrets=[0, 1], bound=0.1, seed=0)


def repeated(chance, repeats):
    """Of so many flipped bits, only the number of ones tells anything."""
    ones = np.arange(repeats + 1)
    return np.array([binom.pmf(ones, repeats, chance), binom.pmf(ones, repeats, 1 - chance)])


@pytest.mark.parametrize("metric", ["capacity", "min-entropy"])
@pytest.mark.parametrize(("chance", "repeats"), [(0.45, 10), (0.4, 25), (0.3, 3)])
def test_the_interval_holds_the_exact_leakage(chance, repeats, metric):
    truth = channels.leakage_of(repeated(chance, repeats), metric)
    result = check(channels.as_target(channels.flip(chance), 0), repeats=repeats, runs=40_000, metric=metric)
    assert truth / 2 < result.lower < truth < result.upper


def test_the_lower_limit_is_wrong_no_more_often_than_it_may_be():
    truth, secret, wrong = channels.leakage_of(repeated(0.4, 5)), np.tile([0, 1], 1000), 0
    for seed in range(30):
        output = channels.draw(channels.flip(0.4), secret, np.random.default_rng(seed))
        wrong += analyze_traces(zip(secret, output, strict=True), bound=0.9, repeats=5, confidence=0.5).lower > truth
    assert wrong <= 30 * 0.25


def test_random_padding_hides_one_request_and_not_a_hundred():
    coins = random.Random(0)

    def padded(secret):
        return 500 + 2 * secret + coins.randrange(100)

    assert check(padded).passed
    many = check(padded, repeats=100)
    assert many.verdict == "fail"
    assert many.lower < 1 - 0.98**100
    assert "bits in 100 runs at 99%" in describe(many)


def test_a_compressed_page_with_random_padding_gives_away_a_right_guess_in_a_hundred_requests():
    coins, token = random.Random(0), "k3Jx9QpL0vTz7RbN"

    def page(guess):
        html = f"<input name=csrf value='token={token}'><p>No results for token={guess}</p>"
        return zlib.compress(html.encode()) + bytes(coins.randrange(100))

    guesses = {"right": token[:6], "wrong": token[:4] + "Zq"}
    assert check(page, secrets=guesses, observe="length").passed
    assert check(page, secrets=guesses, observe="length", repeats=100).verdict == "fail"


@pytest.mark.parametrize("name", ["flipped with probability 0.45", "rare reveal of 4"])
def test_a_forecast_counts_the_runs_that_the_groups_need(name):
    matrix, repeats = REPEATED[name]
    needed = np.median([Check(matrix, seed, repeats=repeats).run().limits.counts.runs for seed in range(5)])
    early = [Check(matrix, seed, repeats=repeats).run(needed / 3) for seed in range(5)]
    assert 0.5 <= np.median([one.forecast().runs / (needed - one.limits.counts.runs) for one in early]) <= 2


def test_groups_of_many_secrets_take_no_memory_in_the_square_of_their_number():
    secrets, tracked = 2000, Check(np.full((2000, 2), 0.5), 0, repeats=2)
    tracemalloc.start()
    try:
        tracked.run(20 * secrets)
        assert tracemalloc.get_traced_memory()[1] < 8 * secrets**2
    finally:
        tracemalloc.stop()


def test_a_pass_needs_one_run_to_leak_its_share_of_the_bound():
    once, often = (check(channels.as_target(channels.flip(0.5), 0), repeats=n) for n in (1, 20))
    assert often.passed
    assert often.runs > 10 * once.runs


def test_what_is_watched_adds_up_too():
    coins = random.Random(0)

    def target(secret):
        print(secret ^ (coins.random() < 0.42))
        return "ok"

    assert check(target).passed
    assert check(target, repeats=30).leaks_through == "printed"


def test_rows_in_any_order_are_grouped_by_secret():
    secret = np.repeat([0, 1], [9000, 6000])
    pairs = zip(secret, channels.draw(channels.flip(0.42), secret, np.random.default_rng(0)), strict=True)
    assert analyze_traces(pairs, bound=0.1, repeats=30).verdict == "fail"


def test_a_proven_leak_says_how_many_runs_identify_the_secret():
    exact = next(n for n in range(1, 999, 2) if binom.sf(n // 2, n, 0.4) <= 0.01)
    result = check(channels.as_target(channels.flip(0.4), 0), runs=20_000)
    assert abs(math.log2(result.runs_to_identify / exact)) < 1
    assert check(lambda secret: 0).runs_to_identify is None


@pytest.mark.parametrize("options", [{"repeats": 0}, {"repeats": 2.5}, {"repeats": 2, "bound": Dining()}])
def test_bad_repeats_are_errors(options):
    with pytest.raises(LeakageError, match="repeats"):
        check(abs, **options)
