"""A function that makes many runs in one call must be seen just as one that makes them one by one."""

import functools
import time
from contextlib import closing

import numpy as np
import pytest
from noise import Noise

from pytest_leakage import AnyOf, Batched, LeakageError, measure_leakage
from pytest_leakage.harness.analysis.recorder import Recorder
from pytest_leakage.harness.observers.view import View
from pytest_leakage.harness.targets.base import Mode
from pytest_leakage.harness.targets.run import RETURNED, Run

check = functools.partial(measure_leakage, secrets=[0, 1], bound=0.3, seed=0)
BUFFER = np.zeros(10**4)


def refilled(secret, n):
    BUFFER[:n] = secret
    return BUFFER[:n]


def runs_of(target, secrets):
    requests = {secret: target.prepare((secret,)) for secret in secrets}
    with closing(target.open(Mode(frozenset([RETURNED])))) as session:
        return session.run([requests[secret] for secret in secrets])


BATCHES = {
    "floats": lambda secret, n: np.full(n, [0.0, -0.0, np.nan][secret]),
    "bools": lambda secret, n: np.tile([secret > 0, secret > 1], (n, 1)),
    "matrices": lambda secret, n: np.tile(np.arange(6, dtype=np.int8).reshape(2, 3) + secret, (n, 1, 1)),
    "types that differ": lambda secret, n: np.zeros(n, [np.int64, np.float64, np.uint64][secret]),
    "widths that differ": lambda secret, n: np.zeros((n, secret)),
    "texts": lambda secret, n: np.array(["a" * secret] * n),
    "lists": lambda secret, n: [{"n": secret}] * n,
    "one buffer": refilled,
}


@pytest.mark.parametrize("function", BATCHES.values(), ids=BATCHES)
def test_each_run_is_what_a_call_of_its_own_would_give(function):
    target, secrets = Batched(function), np.random.default_rng(0).integers(3, size=100).tolist()
    runs, expected = runs_of(target, secrets), [Run.returning(function(secret, 1)[0]) for secret in secrets]
    assert list(runs) == expected
    recorder = Recorder(View(None, target.traits), 3)
    one_by_one, at_once = recorder.numbered(expected[:1]), recorder.numbered(runs)
    assert (one_by_one[0], len(set(at_once))) == (at_once[0], 3)
    assert [recorder.parts(number)[0] for number in at_once.tolist()] == [run.channel(RETURNED) for run in expected]


def test_a_leakage_check_makes_few_calls_and_finds_the_true_capacity():
    noise, calls = Noise(), []

    def flipped(secret, n):
        calls.append(n)
        return secret ^ (noise.rng.random(n) < 0.25)

    result = check(Batched(flipped), runs=200_000, ignore="files")
    assert (result.passed, result.lower < 0.18872 < result.upper, len(calls) < 500) == (True, True, True)


def test_public_inputs_and_classes_of_secrets_reach_it():
    target = Batched(lambda secret, public, n: [secret % 2 ^ public] * n)
    assert check(target, secrets={"even": AnyOf([0, 2]), "odd": AnyOf([1, 3])}, public=[0, 1]).verdict == "fail"


def test_a_rare_crash_is_counted_at_its_own_rate():
    noise = Noise()

    def mechanism(secret, n):
        return np.zeros(n) if noise.rng.random(n).min() > 0.01 else 1 / 0

    crashes = sum(run.status == "raised" for run in runs_of(Batched(mechanism), [0] * 10_000))
    assert 70 < crashes < 130


@pytest.mark.parametrize(("ignore", "verdict"), [("files", "fail"), ("files,time", "pass")])
def test_a_rare_slow_path_is_seen_in_the_times_of_batches(ignore, verdict):
    noise, calls = Noise(), []

    def mechanism(secret, n):
        calls.append(n)
        if len(calls) > 16 and noise.rng.binomial(n, 0.1 * secret):  # The opening runs happen to miss it.
            time.sleep(0.02)
        return np.zeros(n)

    assert check(Batched(mechanism), bound=0.005, ignore=ignore).verdict == verdict
    assert (calls.count(1) > 100) == (verdict == "fail")


def test_a_generator_that_is_seeded_in_each_call_bars_a_pass():
    result = check(Batched(lambda secret, n: Noise().rng.integers(2, size=n)), max_runs=300)
    assert (result.passed, any(guard.alarm and guard.name == "replay" for guard in result.guards)) == (False, True)


@pytest.mark.parametrize(
    ("function", "message"),
    [
        (lambda secret, n: np.zeros(n + 1), "asked for 1 run and returned 2"),
        (lambda secret, n: [Noise().rng.random()], r"asked for \d+ runs and returned 1"),
        (lambda secret, n: np.zeros((3, n)), "asked for 1 run and returned 3"),
        (lambda secret, n: 0.5, "returned a float"),
        (lambda secret, n: "a" * n, "returned a str"),
        (lambda secret, n: None, "returned a NoneType"),
    ],
)
def test_a_batch_of_the_wrong_length_or_kind_is_an_error(function, message):
    with pytest.raises(LeakageError, match=message):
        check(Batched(function), runs=1000)
