"""A Gain as the metric of whole checks."""

import math
import random

import pandas as pd
import pytest
from hypothesis import strategies

from pytest_leakage import Design, LeakageError, analyze_traces, measure_leakage
from pytest_leakage.harness.metrics import Gain

HALVES = Gain([[1, 1, 0, 0], [0, 0, 1, 1]])
SECRETS = ["d", "c", "b", "a"]


def test_only_what_the_attacker_gains_from_counts():
    assert measure_leakage(lambda secret: secret % 2, range(4), bound=0.1, metric=HALVES, seed=0).passed
    result = measure_leakage(lambda secret: secret // 2, range(4), bound=0.1, metric=HALVES, seed=0)
    assert result.verdict == "fail"
    assert 0.1 < result.lower <= result.upper == pytest.approx(1)
    assert "g-leakage" in str(result)


def test_a_leak_in_output_that_never_repeats_is_found():
    coins = random.Random(0)
    result = measure_leakage(lambda s: (coins.random(), s // 2), range(4), bound=0.1, metric=HALVES, seed=0)
    assert result.verdict == "fail"


def test_a_watch_is_held_to_the_gain():
    result = measure_leakage(lambda secret: print(secret // 2), range(4), bound=0.1, metric=HALVES, seed=0)
    assert result.verdict == "fail"


def test_saved_runs_give_the_same_limits_and_can_be_judged_by_another_gain(tmp_path):
    path = tmp_path / "runs.jsonl"
    live = measure_leakage(lambda s: s in "ac", SECRETS, bound=0.1, metric=HALVES, seed=0, save_traces=path)
    again = analyze_traces(path, bound=0.1, metric=HALVES)
    assert live.passed
    assert (again.verdict, again.upper) == (live.verdict, pytest.approx(live.upper))
    other = Gain([[1, 1, 0, 0], [0, 0, 1, 1]], secrets=["a", "c", "b", "d"])
    assert analyze_traces(path, bound=0.1, metric=other).verdict == "fail"


def test_the_order_of_rows_does_not_decide_which_column_a_secret_has():
    pairs = [(secret, secret // 2) for secret in (0, 2, 1, 3)] * 200
    assert analyze_traces(pairs, bound=0.1, metric=HALVES).verdict == "fail"
    with pytest.raises(LeakageError, match="which secret each column"):
        analyze_traces([(SECRETS[secret], seen) for secret, seen in pairs], bound=0.1, metric=HALVES)


def test_numbers_that_are_sorted_as_text_are_in_no_evident_order():
    def judged(secrets):
        return analyze_traces([(secret, secret > 2) for secret in secrets] * 200, bound=0.1, metric=HALVES)

    assert judged([1, 2, 10, 20]).verdict == "fail"
    with pytest.raises(LeakageError, match="which secret each column"):
        judged([1, 10, 2, 20])


def test_a_table_and_a_prior_with_labels_are_read_by_them():
    reveals_a, chances = [[0, 1], [1, 0], [1, 0]], {"c": 0.01, "b": 0.49, "a": 0.5}
    eye = [[1, 0, 0], [0, 1, 0], [0, 0, 1]]
    for prior in (chances, pd.Series(chances)):
        for gain in (Gain(eye, prior, secrets="abc"), Gain(pd.DataFrame(eye, columns=list("bca")), prior)):
            assert gain.lined_up_with("abc").exact(reveals_a)[0] == pytest.approx(math.log2(0.99 / 0.5))
        with pytest.raises(LeakageError, match="prior has labels"):
            Gain(eye, prior)
    a_or_b = Gain(pd.DataFrame([[0, 0, 1], [0, 1, 0]], columns=list("cba")))
    assert a_or_b.lined_up_with("abc").exact(reveals_a)[0] == pytest.approx(1)


def test_a_design_is_measured_by_the_gain():
    design = Design([[1, 0], [0, 1], [1, 0], [0, 1]], tolerance=0.1)
    result = measure_leakage(lambda secret: secret // 2, range(4), bound=design, metric=HALVES, seed=0)
    assert (result.verdict, result.bound) == ("fail", pytest.approx(0.1))


@pytest.mark.parametrize(
    ("secrets", "options", "message"),
    [
        (range(3), {}, "4 columns, and the check has 3 secrets"),
        (range(4), {"repeats": 2}, "takes no repeats"),
        (strategies.integers(0, 3), {}, "takes no strategy"),
        (range(4), {"bound": 1.5}, "cannot be exceeded"),
    ],
    ids=["count", "repeats", "strategy", "bound"],
)
def test_what_a_gain_cannot_measure_is_refused(secrets, options, message):
    with pytest.raises(LeakageError, match=message):
        measure_leakage(lambda secret: 0, secrets, metric=HALVES, **{"bound": 0.1, **options})
