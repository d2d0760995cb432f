"""The reference mechanisms against their stated ε."""

import math

import dp
import numpy as np
import pytest

from pytest_leakage import LeakageError
from pytest_leakage.protocols.mechanisms import MECHANISMS, Laplace, Rappor

WORST_EVENTS = {
    "Laplace": (0, lambda out: out > 1),
    "IntegerLaplace": (0, lambda out: out >= 1),
    "Geometric": (0, lambda out: out >= 1),
    "NoisyHist1": (0, lambda out: out[:, 0] > 1),
    "NoisyHist2": (0, lambda out: out[:, 0] > 1),
    "ReportNoisyMax3": (4, lambda out: out < 1),
    "RAPPOR": (0, lambda out: (out[:, [3, 10, 13, 0, 11, 18]] == [1, 1, 1, 0, 0, 0]).all(axis=1)),
    "OneTimeRAPPOR": (0, lambda out: (out[:, [3, 10, 13, 0, 11, 18]] == [1, 1, 1, 0, 0, 0]).all(axis=1)),
}
"""A pair, and an event whose log ratio on it is the true ε."""


@pytest.mark.parametrize("name", WORST_EVENTS)
def test_the_worst_event_shows_the_true_epsilon(name):
    mechanism, (pair, event) = MECHANISMS[name](epsilon=0.4, seed=0), WORST_EVENTS[name]
    first, second = (event(mechanism(data, 200_000)).sum() for data in mechanism.pairs[pair])
    assert math.log(first / second) == pytest.approx(mechanism.true_epsilon, abs=4 * math.sqrt(1 / first + 1 / second))


def test_the_broken_ones_are_those_of_the_benchmark():
    assert {name for name, make in MECHANISMS.items() if not make().sound} == {*dp.BROKEN.split(), "FloatLaplace"}


@pytest.mark.parametrize("name", [name for name, make in MECHANISMS.items() if make().sound])
def test_a_sound_mechanism_is_not_refuted(name):
    assert not dp.audit(MECHANISMS[name](epsilon=1, seed=0), 1, 20_000).refuted


@pytest.mark.parametrize("name", MECHANISMS)
def test_one_run_is_the_first_of_a_batch_of_one(name):
    data = MECHANISMS[name]().pairs[0][1]
    assert MECHANISMS[name](seed=1)(data) == MECHANISMS[name](seed=1)(data, 1)[0].tolist()


def test_rounding_leaves_no_low_bits_and_no_negative_zero():
    outputs = Laplace(epsilon=1, step=0.5, seed=0)(0, 1000)
    assert (outputs % 0.5 == 0).all()
    assert not np.signbit(outputs[outputs == 0]).any()


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: Laplace(epsilon=0), "epsilon must be a number"),
        (lambda: Laplace()([1, 2]), "takes an input like 1"),
        (lambda: Laplace()("one"), "takes an input like 1"),
        (lambda: Rappor()(3), "takes 0, 1 or 2"),
    ],
)
def test_bad_input_is_refused(call, message):
    with pytest.raises(LeakageError, match=message):
        call()
