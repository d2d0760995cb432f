"""Forecasts of the runs that would settle a check, and of those that identify a secret, against the truth."""

import itertools

import channels
import numpy as np
import pytest
from forecasts import Check, true_runs_to_identify
from scipy.stats import binom

from pytest_leakage.harness.analysis.likely_channel import runs_to_tell_apart

CHANNELS = {
    "fair coin": channels.flip(0.5),
    "uniform byte": np.full((8, 256), 1 / 256),
    "flipped bit": channels.flip(0.25),
    "one leaky secret": channels.one_leaky_secret(0.1),
    "wide": channels.FAMILIES["wide: 256 outputs"](0.57),
}
MIN_ENTROPY_CHANNELS = {"flipped bit": channels.flip(0.4), "one leaky secret": channels.one_leaky_secret(0.4)}
"""By this metric the first above fails within 70 runs, too few to forecast from, and the second is near the bound."""


@pytest.mark.parametrize("metric", ["capacity", "min-entropy"])
@pytest.mark.parametrize("name", CHANNELS)
def test_a_forecast_has_the_right_side_and_about_the_right_number(name, metric):
    matrix = CHANNELS[name]
    if metric == "min-entropy":
        matrix = MIN_ENTROPY_CHANNELS.get(name, matrix)
    needed = np.median([Check(matrix, seed, metric=metric).run().limits.counts.runs for seed in range(7)])
    early = [Check(matrix, seed, metric=metric).run(needed / 3) for seed in range(7)]
    said = [(check.forecast(), check.limits.counts.runs) for check in early if not check.settled]
    leaks = channels.leakage_of(matrix, metric) > 0.1
    assert all(forecast.fails == leaks for forecast, _ in said if forecast.firm)
    assert sum(forecast.fails == leaks for forecast, _ in said) > len(said) / 2
    assert needed / 2 <= np.median([runs + (forecast.runs or np.inf) for forecast, runs in said]) <= 2 * needed


def test_noise_among_many_secrets_is_not_forecast_as_a_fail():
    check = Check(np.full((10_000, 2), 0.5), 0).run(100_000)
    taken, forecast = check.limits.counts.runs, check.forecast()
    assert (forecast.fails, forecast.firm) == (False, True)
    assert not check.run((taken + forecast.runs) / 2).settled
    assert check.run(2 * (taken + forecast.runs)).limits.upper <= check.limits.criteria.nats


def test_a_forecast_on_too_few_runs_is_not_firm():
    assert not Check(CHANNELS["wide"], 0).run(40).forecast().firm


@pytest.mark.parametrize("chance", [0.001, 0.1, 0.25, 0.45])
def test_runs_to_tell_two_coins_apart_are_those_of_a_majority_vote(chance):
    exact = next(n for n in itertools.count(1, 2) if binom.sf(n // 2, n, chance) <= 0.01)
    assert runs_to_tell_apart(*channels.flip(chance), 0.01) == pytest.approx(exact, rel=0.02)


def test_a_rare_reveal_must_be_waited_for_and_equal_rows_never_differ():
    exact = next(n for n in itertools.count(1) if 0.95**n / 2 <= 0.01)
    assert runs_to_tell_apart(*channels.rare_reveal(0.05, 2), 0.01) == exact
    assert runs_to_tell_apart(*channels.flip(0.5), 0.01) is None


@pytest.mark.parametrize("name", ["flipped bit", "dining, 3 diners", "rare reveal of 16", "wide: 256 outputs"])
def test_runs_to_identify_is_within_a_factor_of_two(name):
    matrix = channels.with_leakage(channels.FAMILIES[name], 0.2)
    assert 0.5 <= Check(matrix, 0).run().runs_to_identify() / true_runs_to_identify(matrix) <= 2


@pytest.mark.parametrize("disguise", channels.DISGUISES.values())
def test_and_through_a_learned_decoder(disguise):
    matrix = channels.flip(0.2)
    assert 0.5 <= Check(matrix, 0, disguise).run().runs_to_identify() / true_runs_to_identify(matrix) <= 2


@pytest.mark.parametrize("matrix", [np.eye(2), np.eye(50), np.eye(2)[[0, 1, 0, 1]]])
def test_a_secret_that_is_given_away_takes_one_run(matrix):
    assert Check(matrix, 0).run().runs_to_identify() == 1


def test_there_is_no_figure_unless_a_leak_is_proven():
    assert Check(channels.flip(0.5), 0).run().runs_to_identify() is None
