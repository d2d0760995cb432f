import dataclasses
import functools
import math
import random
import subprocess

import channels
import numpy as np
import pytest

from pytest_leakage import AnyOf, CheckFailed, LeakageError, Time, analyze_traces, assert_leakage, measure_leakage


def flipped(chance, seed=0):
    return channels.as_target(channels.flip(chance), seed)


@pytest.mark.parametrize("name", channels.EXAMPLES)
def test_the_default_budget_settles_every_reference_channel(name):
    matrix = np.asarray(channels.EXAMPLES[name]())
    truth = channels.leakage_of(matrix)
    result = measure_leakage(channels.as_target(matrix, 1), range(len(matrix)), bound=0.1, seed=1)
    assert result.verdict == ("fail" if truth > 0.1 else "pass")
    assert result.lower <= truth + 1e-9 <= result.upper
    assert result.lower <= result.estimate <= result.upper


@pytest.mark.parametrize("metric", ["capacity", "min-entropy"])
def test_a_fixed_number_of_runs_is_taken_exactly_and_narrows_the_interval(metric):
    matrix = channels.one_leaky_secret(0.5, secrets=3)
    result = measure_leakage(channels.as_target(matrix, 0), range(3), bound=0.01, runs=100_000, metric=metric, seed=0)
    truth = channels.leakage_of(matrix, metric)
    assert result.runs == result.history[-1].runs == 100_000
    assert truth - 0.04 < result.lower < truth < result.upper < truth + 0.04
    assert result.estimate == pytest.approx(truth, abs=0.01)


def test_bayes_risk_and_the_rate_of_a_best_guess():
    result = measure_leakage(flipped(0.25), [0, 1], bound=0.9, runs=20_000, metric="min-entropy", seed=0)
    assert result.bayes_risk.lower < 0.25 < result.bayes_risk.upper
    assert result.bayes_risk.estimate == pytest.approx(0.25, abs=0.01)
    assert (result.guess.right, result.guess.blind) == (pytest.approx(0.75, abs=0.02), 0.5)


def test_the_same_seeds_give_the_same_result():
    first, second = (measure_leakage(flipped(0.3), [0, 1], bound=0.05, seed=4) for _ in range(2))
    assert (first.history, first.estimate) == (second.history, second.estimate)


def test_inconclusive_fails_and_its_forecast_is_about_right():
    with pytest.raises(CheckFailed, match=r"INCONCLUSIVE(.|\n)*about [\d,]+ more would settle it, likely as a pass"):
        assert_leakage(flipped(0.5), [0, 1], bound=0.01, max_runs=300, seed=0)
    short = measure_leakage(lambda secret: 0, [0, 1], bound=0.01, max_runs=300, seed=0)
    full = measure_leakage(lambda secret: 0, [0, 1], bound=0.01, seed=0)
    assert not short
    assert short.runs + short.more_runs == pytest.approx(full.runs, rel=0.2)


def test_the_time_budget_ends_a_check():
    result = measure_leakage(flipped(0.5), [0, 1], bound=1e-9, max_seconds=0.01, seed=0)
    assert (result.verdict, result.stop, result.runs % 2) == ("inconclusive", "max seconds", 0)


def test_a_bound_of_zero_can_fail_but_never_pass():
    assert measure_leakage(flipped(0.3), [0, 1], bound=0, seed=0).verdict == "fail"
    result = measure_leakage(lambda secret: 0, [0, 1], bound=0, max_runs=1000)
    assert (result.verdict, result.more_runs) == ("inconclusive", None)
    assert "exactly 0" in result.reason


def test_each_round_runs_every_secret_once_in_a_fresh_order():
    seen = []
    measure_leakage(lambda secret: seen.append(secret) or 0, range(3), bound=0.1, runs=600, seed=0)
    orders = {tuple(seen[start : start + 3]) for start in range(0, 600, 3)}
    assert len(orders) == 6
    assert all(sorted(order) == [0, 1, 2] for order in orders)


@dataclasses.dataclass
class Granted:
    pass


@dataclasses.dataclass
class Denied:
    pass


@pytest.mark.parametrize(
    "outputs",
    [
        (1, True),
        (1, 1.0),
        (0.0, -0.0),
        ("a", b"a"),
        ([1], (1,)),
        ({"a": 1, "b": 2}, {"b": 2, "a": 1}),
        (Granted(), Denied()),
        (np.zeros((2, 3)), np.zeros((3, 2))),
        (None, 0),
    ],
)
def test_values_that_python_calls_equal_or_prints_alike_still_leak(outputs):
    assert measure_leakage(outputs.__getitem__, [0, 1], bound=0.1).verdict == "fail"


def test_nan_equals_itself():
    assert measure_leakage(lambda secret: float("nan"), [0, 1], bound=0.1).passed


def test_a_reused_buffer_or_a_changed_secret_hides_nothing():
    buffer = []

    def into_buffer(secret):
        buffer[:] = [secret]
        return buffer

    def sort_in_place(items):
        first = items[0]
        items.sort()
        return first

    assert measure_leakage(into_buffer, [0, 1], bound=0.1).verdict == "fail"
    assert measure_leakage(sort_in_place, [[1, 2], [2, 1]], bound=0.1).verdict == "fail"


def test_an_exception_is_an_observation():
    result = measure_leakage(lambda secret: 0 // secret, [0, 1], bound=0.1, observe=abs)
    assert result.verdict == "fail"
    assert any("ZeroDivisionError" in most.output for most in result.telling)


def test_leakage_is_measured_given_the_public_input():
    result = measure_leakage(lambda secret, public: secret ^ public, [0, 1], public=[0, 1], bound=0.1, seed=0)
    assert result.verdict == "fail"
    assert measure_leakage(lambda secret, public: public, [0, 1], public=range(3), bound=0.1, seed=0).passed


def test_a_class_of_secrets_leaks_only_its_class():
    classes = {"low": AnyOf(range(4)), "high": AnyOf(lambda rng: int(rng.integers(4, 8)))}
    assert measure_leakage(lambda secret: secret % 2, classes, bound=0.1, seed=0).passed
    assert measure_leakage(lambda secret: secret // 4, classes, bound=0.1, seed=0).verdict == "fail"


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"secrets": [1]}, "at least two"),
        ({"secrets": [1, 2, 1]}, "repeated"),
        ({"secrets": {"a": 1, "b": 1}}, "repeated: a and b"),
        ({"secrets": "0,1"}, "list of values"),
        ({"secrets": range(2**32)}, "too many"),
        ({"bound": -0.1}, "from 0 up"),
        ({"bound": math.nan}, "from 0 up"),
        ({"bound": math.inf}, "from 0 up"),
        ({"bound": None}, "no bound"),
        ({"bound": None, "runs": 100}, "no bound"),
        ({"confidence": 99}, "such as 0.99"),
        ({"metric": "entropy"}, "min-entropy"),
        ({"runs": 1}, "whole number from 2"),
        ({"workers": 0}, "workers"),
        ({"seed": -1}, "seed"),
        ({"observe": "stdot"}, "Did you mean stdout"),
        ({"observe": []}, "empty"),
        ({"observe": "exit"}, "sees nothing of what a function returns"),
        ({"observe": lambda value: 1 / 0}, "observer raised ZeroDivisionError"),
        ({"observe": lambda value: None}, "None on every run"),
        ({"target": "./program"}, "Command"),
        ({"target": lambda secret: subprocess.run(["true"])}, "capture_output"),
        ({"secrets": {"a": AnyOf(lambda: 1), "b": 2}}, "function of one argument"),
        ({"observe": "json"}, "needs a path"),
        ({"target": lambda secret: print()}, "None on every run"),
        ({"target": lambda secret: object()}, "plain data"),
        ({"target": lambda: 0}, "every run failed .*TypeError"),
    ],
)
def test_bad_arguments_are_errors(options, message):
    with pytest.raises(LeakageError, match=message):
        assert_leakage(**{"target": lambda secret: random.random() < 2, "secrets": [0, 1], "bound": 0.1} | options)


def test_a_large_class_is_drawn_from_whole():
    classes = {"a": AnyOf(range(10**7)), "b": AnyOf(range(10**7, 10**9))}
    assert measure_leakage(lambda secret: secret >= 3 * 10**7, classes, bound=0.1, seed=0).verdict == "fail"


def test_an_exceptions_attributes_are_observed():
    def deny(secret):
        error = PermissionError("denied")
        error.code = 403 + secret
        raise error

    assert measure_leakage(deny, [0, 1], bound=0.1).verdict == "fail"


def test_one_output_passes_in_37_rounds_but_not_with_time_windows():
    assert measure_leakage(lambda _: "ok", range(5), bound=0.1, seed=0).runs <= 5 * 38
    timed = measure_leakage(lambda _: "ok", range(5), bound=0.1, seed=0, observe=Time(resolution=1000.0))
    assert timed.passed
    assert timed.runs > 5 * 55


def test_one_output_for_each_public_input_passes_sooner_and_a_leak_on_one_input_fails():
    check = functools.partial(measure_leakage, secrets=range(16), public=range(4), bound=0.1, seed=0)
    assert check(lambda _, public: public).runs <= 16 * 80
    assert check(lambda secret, public: public or secret % 2).verdict == "fail"


def test_a_column_that_is_only_named_like_a_public_input_is_an_output(tmp_path):
    path = tmp_path / "runs.csv"
    path.write_text("secret,public input\n" + "0,a\n1,b\n" * 200)
    assert analyze_traces(path, secret="secret", bound=0.1).upper == 1
