import itertools
import math

import numpy as np
import pytest

from pytest_leakage.harness.guards import replay
from pytest_leakage.harness.guards.replay import is_replay, log_orders, shares_coins
from pytest_leakage.harness.stats.shuffle import Dependence, dependences
from pytest_leakage.harness.values import freeze


def rounds(count, secrets=2, seed=0):
    rng = np.random.default_rng(seed)
    return rng.random((count, secrets)).argsort(axis=1).ravel(), rng


def test_honest_runs_beat_the_shuffles_no_more_often_than_chance():
    alarms = []
    for seed in range(150):
        secret, rng = rounds(150, 3, seed)
        alarms += dependences(secret, rng.binomial(2, 0.2 + 0.2 * secret), 19)
    assert 0 < len(alarms) <= 150 * len(Dependence) / 20 * 1.2


@pytest.mark.parametrize(
    ("fault", "found"),
    [
        (lambda s, rng: np.roll(s, 1), Dependence.PREVIOUS_SECRET),
        (lambda s, rng: np.roll(s, 8), Dependence.EARLIER_SECRET),
        (lambda s, rng: (s + np.arange(len(s))) % 7, Dependence.PREVIOUS_RUN),
        (lambda s, rng: s ^ rng.integers(2, size=len(s) // 50).repeat(50), Dependence.REPEATS_TOO_OFTEN),
        (lambda s, rng: np.arange(len(s)) // 2 % 2, Dependence.REPEATS_TOO_SELDOM),
        (lambda s, rng: rng.random(len(s)) < np.linspace(0.2, 0.8, len(s)), Dependence.DRIFT),
        (lambda s, rng: np.where(np.arange(len(s)) < 256, s, rng.integers(2, size=len(s))), Dependence.OPENING),
    ],
)
def test_each_kind_of_dependence_is_found(fault, found):
    secret, rng = rounds(300)
    assert found in dependences(secret, fault(secret, rng).astype(int), 399)


@pytest.mark.parametrize(
    ("secrets", "count", "lag"), [(2, 70, 7), (4, 66, 5), (8, 105, 6), (16, 100, 16), (64, 200, 200)]
)
def test_a_bit_of_the_secret_is_found_however_late_it_comes(secrets, count, lag):
    for seed in range(2):
        secret, rng = rounds(count, secrets, seed)
        assert dependences(secret, np.roll(secret, lag) & 1 ^ (rng.random(len(secret)) < 0.1), 199)


@pytest.mark.parametrize("period", [16, 31, 40])
def test_a_pad_that_comes_round_again_is_found_on_a_short_check(period):
    secret, rng = rounds(63)
    assert dependences(secret, secret ^ np.resize(rng.integers(2, size=period), len(secret)), 399)


def test_the_search_of_all_distances_alarms_no_more_often_than_chance():
    alarms = 0
    for seed in range(300):
        secret, rng = rounds(30, 5, seed)
        alarms += Dependence.DISTANT_RUN in dependences(secret, rng.geometric(0.2 + 0.15 * secret), 19)
    assert 0 < alarms <= 300 / 20


def test_a_long_test_is_sampled_to_its_end():
    secret, rng = rounds(100_000)
    output = np.where(np.arange(len(secret)) > 195_000, np.roll(secret, 1), rng.integers(2, size=len(secret)))
    assert Dependence.PREVIOUS_SECRET in dependences(secret, output, 49)


def test_the_number_of_orders_by_enumeration():
    secret, output = [0, 0, 0, 0, 1, 1, 1], "aabcxxy"
    orders = len(set(itertools.permutations("aabc"))) * len(set(itertools.permutations("xxy")))
    assert log_orders(secret, output) == pytest.approx(math.log(orders))


def test_equal_transcripts_alarm_only_if_they_are_unlikely():
    secret, varied = [0, 1] * 20, [0, 0, 1, 1] * 10
    assert is_replay(secret, varied, varied)
    assert not is_replay(secret, secret, secret)
    assert not is_replay(secret, varied, varied[::-1])


@pytest.mark.parametrize(
    "reply",
    [
        lambda bit, coins: f"{bit} {coins.integers(2)}",
        lambda bit, coins: bit + 2 * int(coins.integers(16)),
        lambda bit, coins: bit ^ (coins.random() < 0.1),
        lambda bit, coins: coins.bytes(5) + bytes([bit]),
        lambda bit, coins: {"id": coins.bytes(8).hex(), "answer": ["no", "yes"][bit]},
    ],
)
def test_seeded_coins_are_found_among_fresh_ones(reply, monkeypatch):
    monkeypatch.setattr(replay, "CHANCE", 0.002)
    secret, coins = [0, 1] * 64, np.random.default_rng(0)

    def transcript(seed):
        pad = np.random.default_rng(seed).integers(2, size=len(secret)).tolist()
        return [(freeze(reply(one ^ bit, coins)),) for one, bit in zip(secret, pad, strict=True)]

    assert shares_coins(secret, transcript(1), transcript(1))
    assert not shares_coins(secret, transcript(1), transcript(2))


def test_honest_transcripts_share_coins_no_more_often_than_chance(monkeypatch):
    monkeypatch.setattr(replay, "CHANCE", 0.1)
    secret, rng = [0, 1, 2] * 20, np.random.default_rng(0)

    def transcript():
        return [(freeze(f"{one} {rng.binomial(6, 0.2 + 0.3 * one)}"),) for one in secret]

    assert 0 < sum(shares_coins(secret, transcript(), transcript()) for _ in range(200)) <= 200 * 0.1 * 1.3
    assert not shares_coins(secret, [(b"ok",)] * 60, [(b"ok",)] * 60)
