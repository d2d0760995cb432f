"""Design bounds and conformance, through the functions that users call."""

from itertools import cycle
from math import log2
from random import Random

import msgspec
import pytest
from seeded_protocols import seeded

from pytest_leakage import (
    CheckFailed,
    Design,
    LeakageError,
    Persistent,
    assert_conformance,
    measure_conformance,
    measure_leakage,
)
from pytest_leakage.harness.checks.design import resolve_bound
from pytest_leakage.harness.metrics import CAPACITY, MIN_ENTROPY
from pytest_leakage.protocols import Channel, Crowds, Dining, RandomizedResponse, ThresholdMix, UnaryEncoding
from pytest_leakage.reports.text import describe

FLIP = [[0.75, 0.25], [0.25, 0.75]]


@pytest.mark.parametrize(("fault", "verdict"), [(None, "pass"), ("uncleared", "fail")])
def test_unary_encoding_against_its_own_specification(fault, verdict):
    program, specification = seeded(UnaryEncoding(fault=fault)), UnaryEncoding()
    result = measure_leakage(program, range(4), bound=specification, seed=0)
    assert result.verdict == verdict
    assert result.bound == pytest.approx(0.0335 * 1.05 + 0.005, abs=1e-4)
    assert "UnaryEncoding(epsilon=0.5" in result.bound_source
    assert measure_conformance(program, specification, tolerance=0.1, seed=0).verdict == verdict


def test_a_bound_follows_the_metric_and_the_secrets_tried():
    assert resolve_bound(Design(FLIP, tolerance=0.01), MIN_ENTROPY)[0] == pytest.approx(log2(1.5) + 0.01)
    # Two senders who are always named leak 1 bit: within the whole crowd's 1.02, far above those two's.
    assert measure_leakage(str, [0, 1], bound=Crowds(100, 10, 0.8), seed=0).verdict == "fail"


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda: Design(Dining(), tolerance=0), "above 0"),
        (lambda: resolve_bound([[0.5, 0.4], [0, 1]], CAPACITY), "sums to 0.9"),
        (lambda: resolve_bound(Dining, CAPACITY), r"Dining\(\)"),
        (lambda: measure_leakage(abs, [0, 1], bound="0.1"), "must be a number of bits"),
        (lambda: resolve_bound(Dining(), CAPACITY, ["a", "b"]), "cannot match 2 secrets"),
        (lambda: measure_conformance(str, [[0.5, 0.4], [0, 1]]), "sums to 0.9"),
        (lambda: measure_conformance(str, FLIP, tolerance=5), "tolerance must"),
        (lambda: measure_conformance(str, FLIP, confidence=1), "confidence must"),
        (lambda: measure_conformance(str, FLIP, runs=1), "runs must"),
    ],
)
def test_bad_input_is_named(call, cause):
    with pytest.raises(LeakageError, match=cause):
        call()


def test_a_real_program_conforms_and_the_pass_says_what_could_hide():
    design = Dining(heads=0.7)
    result = measure_conformance(Persistent(design.argv), design, confidence=1 - 1e-9)
    # The program's coins are its own, so once in a thousand runs an independence guard objects.
    if "not independent" not in result.reason:
        assert result.passed
        assert "could have hidden" in describe(result)
    assert result.p_value > 1e-9
    assert 0 < result.distance_limit <= 0.05
    assert msgspec.json.decode(msgspec.json.encode(result), type=type(result)) == result


def test_a_mismatch_names_the_secret_and_output():
    with pytest.raises(CheckFailed, match=r"differs most: secret 1 gives [01] in .* the model says [27]5%"):
        assert_conformance(seeded(RandomizedResponse(fault="coin-lie")), RandomizedResponse(), seed=0)


def test_a_mismatch_within_the_tolerance_still_fails():
    result = measure_conformance(seeded(ThresholdMix(fault="naive-shuffle")), ThresholdMix(), tolerance=0.1, seed=0)
    assert (result.verdict, result.distance_limit < 0.11) == ("fail", True)


def test_a_program_that_leaks_as_much_but_differently_fails():
    assert measure_conformance(seeded(RandomizedResponse(0.25)), FLIP, runs=200, seed=0).verdict == "fail"


def test_too_few_runs_never_pass_and_say_how_many_would():
    program = seeded(RandomizedResponse())
    result = measure_conformance(program, FLIP, runs=100, seed=0)
    assert result.verdict == "inconclusive"
    advised = int(result.reason.partition("runs=")[2].removesuffix("."))
    assert measure_conformance(program, FLIP, runs=advised, seed=0).passed


def test_the_right_shares_from_a_counter_never_pass():
    turns = [cycle("0001"), cycle("0111")]
    result = measure_conformance(lambda secret: next(turns[secret]), FLIP, tolerance=0.2, seed=0)
    assert result.verdict == "inconclusive"
    assert "not independent" in result.reason


def test_two_spellings_of_an_output_are_not_merged():
    assert measure_conformance([0, "0"].__getitem__, [[1], [1]], runs=100, seed=0).verdict == "fail"


def test_outputs_that_never_repeat():
    coins = Random(0)
    result = measure_conformance(lambda secret: coins.random(), FLIP, runs=500, seed=0)
    assert (result.verdict, result.distance_limit) == ("fail", 1)
    assert "spelled differently" in result.reason


def test_a_labelled_secret_appears_only_by_label():
    model = Channel(["alice", "bob"], ["ok"], [[1], [1]])
    secrets = {"bob": "hunter2\x1b", "alice": "swordfish"}
    result = measure_conformance(lambda word: word if "hunter" in word else "ok", model, secrets, runs=60, seed=0)
    assert (result.differences[0].secret, result.differences[0].output) == ("bob", "<bob>")
    assert b"hunter" not in msgspec.json.encode(result)
