import pytest
from made_up_results import leak, one_of_each, release

from pytest_leakage.reports.compare import moved_apart
from pytest_leakage.reports.results.audit import Audit
from pytest_leakage.reports.results.base import CheckResult, Verdict


def changes(before, now):
    return moved_apart(Audit(checks=(before,)), [now])


def test_a_run_has_not_moved_from_itself_and_new_checks_are_no_change():
    assert moved_apart(Audit(checks=one_of_each()), [*one_of_each(), leak("new")]) == ()


@pytest.mark.parametrize(
    ("lower", "upper", "worse"),
    [(0.51, 0.75, [True]), (0.5, 0.75, []), (0.3, 0.4, []), (0.125, 0.25, []), (0.125, 0.24, [False])],
)
def test_intervals_are_flagged_only_once_they_no_longer_overlap(lower, upper, worse):
    found = changes(leak(lower=0.25, upper=0.5), leak(lower=lower, upper=upper))
    assert [change.worse for change in found] == worse


def test_intervals_in_different_metrics_are_not_compared():
    assert changes(leak(), leak(lower=0.8, upper=0.9, metric="min-entropy")) == ()


@pytest.mark.parametrize(
    ("trials", "people", "worse"),
    [
        ((0.5,), 1000, [True]),
        ((0.3,), 1000, [False]),
        ((0.43,), 1000, []),
        ((0.5,), 30, []),
        ((0.38, 0.5), 1000, []),
    ],
)
def test_a_graph_must_move_by_more_than_chance_and_its_trials_explain(trials, people, worse):
    found = changes(release(trials=(0.4,), common=people), release(trials=trials, common=people))
    assert [change.worse for change in found] == worse


def test_a_pass_won_by_raising_the_bound_says_so():
    [change] = changes(leak(), leak(verdict=Verdict.PASS, bound=0.9))
    assert not change.worse
    assert "from fail to pass; the bound went from 0.1 bits to 0.9 bits" in change.detail


def test_a_check_that_now_ends_in_an_error_is_worse():
    error = CheckResult(id="x", kind="leakage", verdict=Verdict.ERROR, reason="no program", bound=None)
    [change] = changes(leak(verdict=Verdict.PASS), error)
    assert change.worse


def test_a_vanished_check_is_listed_before_an_improvement():
    earlier = Audit(checks=(leak("mended"), leak("gone")))
    found = moved_apart(earlier, [leak("mended", verdict=Verdict.PASS)])
    assert [(change.id, change.worse) for change in found] == [("gone", True), ("mended", False)]
