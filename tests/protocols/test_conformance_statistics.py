"""Calibration and power of the conformance test, on simulated counts."""

import numpy as np
import pytest
from scipy.stats import multinomial

from pytest_leakage.harness.stats.conformance import (
    distance_limit,
    mismatch_p_value,
    runs_to_certify,
    worst_cells,
)
from pytest_leakage.protocols import Crowds, Dining

ZIPF = 1 / np.arange(1, 201) ** 1.5
MODELS = {
    "coins": np.array([[0.5, 0.5], [0.9, 0.1]]),
    "dining": Dining(4, 0.8).channel().matrix,
    "crowds": Crowds().channel().matrix,
    "rare": np.array([[1 - 1e-3, 1e-3, 0], [1 - 1e-5, 0, 1e-5], [1, 0, 0]]),
    "heavy tail": np.array([ZIPF, ZIPF[::-1]]) / ZIPF.sum(),
}


def samples(truth, runs, trials):
    return np.random.default_rng(0).multinomial(runs, truth, size=(trials, len(truth)))


@pytest.mark.parametrize("runs", [3, 100, 100_000])
@pytest.mark.parametrize("name", MODELS)
def test_false_alarms_stay_under_the_stated_rate(name, runs):
    p_values = np.array([mismatch_p_value(counts, MODELS[name]) for counts in samples(MODELS[name], runs, 200)])
    for alpha in (0.05, 0.2, 0.5):
        assert (p_values <= alpha).mean() <= alpha


def test_the_exact_false_alarm_rate_of_a_small_case():
    model, runs = np.array([[0.7, 0.25, 0.05]]), 25
    outcomes = np.array([(a, b, runs - a - b) for a in range(runs + 1) for b in range(runs + 1 - a)])
    p_values = np.array([mismatch_p_value(counts[None], model) for counts in outcomes])
    chances = multinomial(runs, model[0]).pmf(outcomes)
    for alpha in (1e-9, 1e-6, 1e-3, 0.01, 0.1):
        assert alpha / 20 < chances[p_values <= alpha].sum() <= alpha


@pytest.mark.parametrize("runs", [10, 1000])
@pytest.mark.parametrize("name", MODELS)
def test_the_distance_limit_covers_the_truth(name, runs):
    model = MODELS[name]
    truth = model.copy()
    truth[0] = 0.6 * model[0] + 0.4 * np.eye(model.shape[1])[-1]
    distance = abs(truth - model).sum() / 2
    assert np.mean([distance_limit(counts, model, 0.1) < distance for counts in samples(truth, runs, 300)]) <= 0.1


@pytest.mark.parametrize("name", MODELS)
def test_the_default_runs_are_enough_for_a_true_model(name):
    model = MODELS[name]
    trials = samples(model, runs_to_certify(model, 0.05, 0.01), 300)
    assert np.mean([distance_limit(counts, model, 0.01) > 0.05 for counts in trials]) <= 0.01


def test_a_mismatch_in_one_cell_is_found_and_named():
    model = np.full((10, 100), 0.01)
    truth = model.copy()
    truth[7] = 0.98 * model[7] + 0.02 * np.eye(100)[42]
    for counts in samples(truth, 3000, 20):
        assert mismatch_p_value(counts, model) <= 0.01
        assert worst_cells(counts, model, 1) == [(7, 42)]


def test_a_mismatch_too_thin_for_any_one_cell_is_found():
    model = np.full((2, 1000), 0.001)
    truth = model * np.tile([0.7, 1.3], 500)
    assert all(mismatch_p_value(counts, model) <= 0.01 for counts in samples(truth, 3000, 20))


def test_one_impossible_output_is_a_mismatch_and_comes_first():
    model, counts = np.array([[0.5, 0.5, 0], [1, 0, 0]]), np.array([[900, 100, 0], [999, 0, 1]])
    assert mismatch_p_value(counts, model) == 0
    assert worst_cells(counts, model, 1) == [(1, 2)]
