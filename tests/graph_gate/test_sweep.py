import multiprocessing
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor

import msgspec
import numpy as np
import pytest
from releases import give_up, social

from pytest_leakage.attacks.defences.anonymizing import anonymize
from pytest_leakage.attacks.defences.methods import METHODS, Method
from pytest_leakage.attacks.matching.registry import resolve_attack
from pytest_leakage.errors import LeakageError
from pytest_leakage.harness import scope
from pytest_leakage.harness.checks.graph import assert_reidentification
from pytest_leakage.harness.checks.sweep import sweep_defences
from pytest_leakage.reports.results.sweep import SweepResult
from pytest_leakage.reports.text import describe

GRAPH = social(150)


def sweep(methods, **options):
    return sweep_defences(GRAPH, methods, **{"max_fraction": 0.1, "seed": 0, "attacker": "seeded"} | options)


def test_the_mildest_setting_is_the_most_useful_that_passes_and_holds_on_a_new_release():
    reported = []
    with scope.entered(scope.Scope(publish=reported.append)):
        result = sweep({"relabel": None, "hay": np.array([1, 0.9, 0.1])})
    assert reported == [result]
    assert [point.passed for point in result.points] == [False, True, True, False]
    assert (result.verdict, result.mildest.label) == ("pass", "hay, noise=0.9")
    assert result.mildest.confirmation <= result.mildest.reidentified <= 0.1
    assert result.points[0].utility > result.points[3].utility > result.mildest.utility
    assert "again on a fresh draw" in describe(result)
    assert msgspec.json.decode(msgspec.json.encode(result.stored()), type=SweepResult) == result

    release = anonymize(GRAPH, result.mildest.method, seed=5, **result.mildest.options)
    options = {"max_fraction": 0.1, "seed": 0, "trials": 1}
    assert_reidentification(release.graph, original=GRAPH, truth=release.truth, **options)


def test_a_lucky_first_draw_is_not_recommended():
    calls = []

    def fails_once(problem):
        calls.append(problem)
        return give_up(problem) if len(calls) == 1 else resolve_attack(None)(problem)

    result = sweep({"hay": 0.05}, attack=fails_once, attacker="blind")
    assert (result.verdict, result.mildest) == ("fail", None)
    assert result.points[0].confirmation > 0.5
    assert "No setting passes" in result.reason


def test_every_method_is_swept_by_default_and_no_limit_is_inconclusive():
    result = sweep_defences(social(40), attack=give_up, seed=0)
    assert {point.method for point in result.points} == set(METHODS)
    assert (result.verdict, result.mildest) == ("inconclusive", None)


def test_a_release_with_no_edges_left_has_no_utility(monkeypatch):
    monkeypatch.setitem(METHODS, "erase", Method(lambda edges, nodes, strength, rng: edges[:0], None))
    assert sweep("erase").mildest.utility == 0


@pytest.mark.parametrize(
    "executor",
    [ThreadPoolExecutor, lambda workers: ProcessPoolExecutor(1, multiprocessing.get_context("spawn"))],
)
def test_the_executor_makes_no_difference(executor):
    methods = {"hay": [0.1, 0.3], "switch": [0.2]}
    with executor(2) as pool:
        spread = sweep(methods, executor=pool, max_fraction=1, trials=1)
    assert spread.points == sweep(methods, max_fraction=1, trials=1).points
    assert spread.mildest.confirmation is not None


@pytest.mark.parametrize(
    ("methods", "options", "message"),
    [
        (["hay", "magic"], {}, "no method called 'magic'"),
        ({"hay": [0.1, 2]}, {}, "hay takes noise="),
        ({"relabel": [1]}, {}, "takes no strength"),
        ([], {}, "nothing to sweep"),
        ("hay", {"max_fraction": float("nan")}, "max_fraction is a share"),
    ],
)
def test_bad_settings_are_refused_before_any_work(methods, options, message):
    with pytest.raises(LeakageError, match=message):
        sweep(methods, attack=lambda problem: pytest.fail("attacked"), **options)
