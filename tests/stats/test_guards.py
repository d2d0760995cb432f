import itertools
import math

import numpy as np
import pytest

from pytest_leakage.harness.guards.replay import is_replay, log_orders
from pytest_leakage.harness.stats.shuffle import Dependence, dependences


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
