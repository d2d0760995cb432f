"""Parameter search against closed forms."""

from math import floor, log2

import msgspec
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.optimize import brentq
from seeded_protocols import seeded

from pytest_leakage import LeakageError, find_crossing, measure_crossing
from pytest_leakage.harness import scope
from pytest_leakage.harness.checks import crossing
from pytest_leakage.harness.stats.bracket import Span, narrow
from pytest_leakage.protocols import Channel, Crowds, Dining, RandomizedResponse
from pytest_leakage.reports.text import describe

TRUTH_AT_A_TENTH = brentq(lambda p: 1 + p * log2(p) + (1 - p) * log2(1 - p) - 0.1, 0.5, 0.99)


def responder(truth):
    return seeded(RandomizedResponse(truth))


def test_a_real_parameter_of_a_design_in_either_direction():
    rising = find_crossing(RandomizedResponse, over=(0.5, 1), bound=0.1, precision=1e-7)
    assert rising.safe <= TRUTH_AT_A_TENTH + 1e-9 <= rising.unsafe <= rising.safe + 1e-7
    falling = find_crossing(RandomizedResponse, over=(0, 0.5), bound=0.1)
    assert falling.unsafe < 1 - TRUTH_AT_A_TENTH < falling.safe < falling.unsafe + 1e-6


def test_min_entropy_of_a_bare_matrix():
    found = find_crossing(lambda p: [[p, 1 - p], [1 - p, p]], over=(0.5, 1), bound=0.5, metric="min-entropy")
    assert found.safe == pytest.approx(2**0.5 / 2, abs=1e-6)


@pytest.mark.parametrize(("honest", "forward"), [(21, 0.75), (20, 0.75), (100, 0.8)])
def test_two_anonymity_is_probable_innocence(honest, forward):
    # Reiter and Rubin: honest + corrupt >= forward / (forward - 1/2) * (corrupt + 1). The first is a tie.
    ratio = forward / (forward - 0.5)
    most = floor((honest - ratio) / (ratio - 1))
    found = find_crossing(lambda corrupt: Crowds(honest, corrupt, forward), over=range(1, 200), anonymity=2)
    assert (found.safe, found.unsafe) == (most, most + 1)
    assert f"anonymity ≥ 2 holds at {most} and is broken at {most + 1}" in describe(found)
    assert msgspec.json.decode(msgspec.json.encode(found), type=type(found)) == found


def test_one_rare_output_ends_anonymity():
    assert Channel("abc", "xyz", [[1 - 1e-9, 1e-9, 0], [1, 0, 0], [1, 0, 0]]).anonymity() == 1


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"over": (0.5, 0.6)}, "no crossing found: the bound is kept at both ends"),
        ({"over": (0.9, 1)}, "no crossing found: the bound is broken at both ends"),
        ({"over": (0, 1)}, "crossed more than once: between 0.25 and"),
        ({"over": (0.5, 2)}, "heads must be a number from 0 to 1"),
        ({"over": (1, 0.5)}, "over must be"),
        ({"over": (0.5, float("nan"))}, "over must be"),
        ({"over": range(0, 10, 5)}, "over must be"),
        ({"precision": 0}, "precision must be"),
        ({"bound": None}, "no bound"),
        ({"anonymity": 2}, "one or the other"),
        ({"bound": None, "anonymity": 1}, "above 1"),
        ({"design": Dining()}, "function of the parameter"),
    ],
)
def test_bad_searches_are_named(options, cause):
    with pytest.raises(LeakageError, match=cause):
        find_crossing(**{"design": lambda heads: Dining(heads=heads), "over": (0.5, 1), "bound": 0.1} | options)


@settings(derandomize=True, database=None)
@given(st.integers(0, 999), st.integers(0, 300), st.booleans(), st.booleans())
def test_the_bracket_closes_in_on_an_undecided_stretch(last_safe, undecided, whole, flipped):
    first_unsafe = min(last_safe + undecided + 1, 1000)
    span, tried = Span.of(range(1001) if whole else (0, 1000), 1, 0), []

    def is_safe(value):
        tried.append(value)
        return not flipped if value <= last_safe else flipped if value >= first_unsafe else None

    low, high = sorted(narrow(span, *sorted([0, 1000], reverse=flipped), is_safe))
    assert last_safe - 1 < low <= last_safe
    assert first_unsafe <= high < first_unsafe + 1
    assert len(set(tried)) == len(tried) <= span.most_probes


def test_a_black_box_search_shares_its_error_and_budget_and_reports_once(monkeypatch):
    measure, errors, reported = crossing.measure_leakage, [], []

    def watched(*args, confidence, **options):
        errors.append(1 - confidence)
        return measure(*args, confidence=confidence, **options)

    monkeypatch.setattr(crossing, "measure_leakage", watched)
    with scope.entered(scope.Scope(publish=reported.append)):
        found = measure_crossing(responder, [0, 1], over=(0.5, 1), bound=0.1, max_runs=600_000, seed=0)
    assert found.passed
    assert found.safe < TRUTH_AT_A_TENTH < found.unsafe <= found.safe + 0.5 / 16
    assert sum(errors) <= 0.01
    assert found.runs <= 600_000
    assert reported == [found]


def test_a_small_budget_gives_a_wide_bracket_that_still_holds():
    found = measure_crossing(responder, [0, 1], over=(0.5, 1), bound=0.1, precision=0.001, max_runs=8000, seed=0)
    assert found.verdict == "inconclusive"
    assert found.safe < TRUTH_AT_A_TENTH < found.unsafe
    assert found.runs <= 8000
    assert "wider than the precision" in found.reason


def test_the_smallest_crowd_with_average_anonymity():
    # The best guess is right with chance 1 - 0.8 (h - 1) / (h + 1): 0.47 at h = 5, 0.43 at h = 6.
    found = measure_crossing(
        lambda honest: seeded(Crowds(honest, 1, 0.8)),
        range,
        over=range(2, 12),
        average_anonymity=1 / 0.448,
        seed=0,
    )
    assert (found.unsafe, found.safe) == (5, 6)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"over": (0.9, 1)}, "broken at both ends"),
        ({"over": (0.5, 1), "max_runs": 20}, "cannot tell whether 0.5"),
    ],
)
def test_a_black_box_needs_a_safe_end_and_an_unsafe_one(options, cause):
    with pytest.raises(LeakageError, match=cause):
        measure_crossing(responder, [0, 1], bound=0.1, seed=0, **options)
