"""What `measure_dp` says of mechanisms whose true ε and δ are known."""

import functools
import math
import re
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from noise import Noise, noisy_count, response

from pytest_leakage import Batched, Command, LeakageError, Persistent, analyze_dp, assert_dp, measure_dp
from pytest_leakage.errors import CheckFailed
from pytest_leakage.reports.text import describe

check = functools.partial(measure_dp, neighbours=[(0, 1)], epsilon=1.1, tolerance=0.05, max_runs=10_000, seed=0)


def test_a_pass_says_exactly_what_is_proved():
    result = assert_dp(noisy_count(), [(0, 1), (2, 1), (1, 0)], epsilon=1.1, delta=1e-6, tolerance=0.01, seed=0)
    assert "these 2 pairs of inputs, ε = 1.1, δ = 0.010001 is proved" in result.reason
    assert 0.8 < result.epsilon_lower <= 1
    assert result.delta_upper == max(pair.delta_upper for pair in result.pairs) <= 0.010001
    assert result.runs == sum(pair.runs for pair in result.pairs)
    assert {guard.name for guard in result.guards} >= {"shuffle", "first run", "replay", "clock", "fork"}
    # The true δ(ε) of this noise is (e - e^ε) / (1 + e).
    assert all(point.delta >= (math.e - math.exp(point.epsilon)) / (1 + math.e) for point in result.proved)


def test_a_fail_has_a_witness_that_a_person_can_check():
    result = check(noisy_count(), neighbours=[(0, 1), (5, 8), (1, 2)])
    witness = result.witness
    assert (result.verdict, set(witness.values), set(witness.inputs)) == ("fail", {5, 8}, {"5", "8"})
    assert 1.1 <= result.epsilon_lower <= 3
    assert result.runs < 1000
    negated, test, cut = re.fullmatch(r"(.*)output is (at most|above) (\S+)", witness.event).groups()
    fresh = [value + Noise(1).geometric(1, 100_000) for value in witness.values]
    rates = [((side > float(cut)) == ((test == "above") != bool(negated))).mean() for side in fresh]
    assert rates[0] > math.exp(1.1) * rates[1]
    assert witness.rates == pytest.approx(rates, abs=0.2)
    assert f"in {witness.hits[0]} of {witness.runs} runs" in describe(result)


def test_without_a_tolerance_the_message_gives_a_line_that_passes(tmp_path):
    result = check(noisy_count(), tolerance=None, save_traces=tmp_path / "runs")
    line = re.search(r"would have supported (.*)\.$", result.reason)[1]
    options = {name: float(value) for name, value in (part.split("=") for part in line.split(", "))}
    assert (result.verdict, options["tolerance"]) == ("inconclusive", result.supported_tolerance)
    assert analyze_dp(tmp_path / "runs", **options).passed
    assert not analyze_dp(tmp_path / "runs", **options | {"tolerance": 0.9 * options["tolerance"]}).passed
    with pytest.raises(CheckFailed, match="a pass needs tolerance="):
        assert_dp(noisy_count(), [(0, 1)], epsilon=1.1, max_runs=1000)


def test_a_tolerance_does_not_cut_the_search_for_a_witness_short():
    noise = Noise()

    def rarely_exact(count, n):
        return np.where(noise.rng.random(n) < 1e-3, 1000 + count, count + noise.geometric(1, n))

    assert check(Batched(rarely_exact), max_runs=10**6, max_seconds=3600).verdict == "fail"


@pytest.mark.parametrize(("delta", "verdict"), [(0.01, "fail"), (0.11, "pass")])
def test_delta_is_the_chance_of_giving_the_data_away(delta, verdict):
    noise = Noise()
    mechanism = Batched(lambda bit, n: np.where(noise.rng.random(n) < 0.1, 2 + bit, bit ^ noise.flips(1, n)))
    assert check(mechanism, delta=delta).verdict == verdict


def test_too_few_runs_say_how_many_more_would_do():
    result = check(noisy_count(), tolerance=0.01, max_runs=2000)
    assert result.verdict == "inconclusive"
    assert check(noisy_count(), tolerance=0.01, max_runs=2 * (2000 + result.more_runs)).passed


def test_every_pair_must_have_been_run():
    result = check(noisy_count(), neighbours=[(n, n + 1) for n in range(20)], max_runs=40)
    assert (result.verdict, result.delta_upper) == ("inconclusive", 1)


def test_the_low_bits_of_floats_are_seen_by_default():
    def laplace():
        noise = Noise()
        return Batched(lambda count, n: count + noise.rng.laplace(0, 1, n))

    result = check(laplace())
    assert (result.verdict, result.runs < 1000, "lowest set bit" in result.witness.event) == ("fail", True, True)
    assert "seldom repeat" in check(laplace(), low_bits=False).reason


SHAPES = {
    "text": lambda value: f"about {value:.3f} people",
    "json": lambda value: b'{"n": %.3f}' % value,
    "dict": lambda value: {"id": 7, "mean": [round(value, 3)]},
    "ragged": lambda value: [0] * max(int(value) + 5, 0),
    "array": lambda value: np.array([[1, 2], [3, round(value, 3)]]),
    "wide array": lambda value: np.append(np.zeros(1000), round(value, 3)),
    "word": lambda value: "many" if value > 0.5 else "few",
    "huge": lambda value: 10**400 * (value > 0.5),
    "nothing or not": lambda value: None if value > 0.5 else 0,
    "nan": lambda value: math.nan if value > 0.5 else 0.0,
    "type alone": lambda value: 0.0 if value > 0.5 else 0,
    "binary": lambda value: bytes([0, min(max(int(value * 10) + 128, 0), 255)]),
    "crash": lambda value: 1 // (value > 0.5),
}


@pytest.mark.parametrize("shape", SHAPES.values(), ids=SHAPES)
def test_too_little_noise_is_refuted_in_any_kind_of_output(shape):
    noise = Noise()
    result = check(lambda count: shape(count + noise.rng.laplace(0, 0.3)), low_bits=False, ignore="time")
    assert result.verdict == "fail"
    assert result.witness.rates[0] > math.exp(1.1) * result.witness.rates[1]


def test_a_program_is_a_mechanism():
    code = "import sys, random\nfor line in sys.stdin: print(int(line) ^ (random.random() < 0.27), flush=True)"
    assert check(Persistent([sys.executable, "-I", "-S", "-c", code])).passed
    assert check(Command(["echo", "{secret}"])).witness.rates == (1, 0)


def test_an_observer_narrows_what_is_seen():
    def mechanism(bit, noisy=response()):  # noqa: B008
        return {"noisy": noisy(bit), "true": bit}

    assert check(mechanism).verdict == "fail"
    assert check(mechanism, observe=lambda reply: reply["noisy"], max_runs=3000, tolerance=0.2).passed


def test_an_executor_gives_the_same_verdicts():
    with ThreadPoolExecutor(1) as pool:
        assert check(noisy_count(), neighbours=[(0, 1), (1, 2)], executor=pool, max_runs=100_000).passed
        assert set(check(noisy_count(), neighbours=[(0, 1), (1, 4)], executor=pool).witness.values) == {1, 4}


def test_labelled_inputs_stay_out_of_the_result():
    result = check(lambda name: f"hello {name}", neighbours={"patient": ("Annabel Lee", "Roderick Usher")})
    assert set(result.witness.inputs) == {"patient (first)", "patient (second)"}
    assert not re.search("Annabel|Usher", describe(result) + repr(result.stored()))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"neighbours": []}, "no pairs of neighbours"),
        ({"neighbours": [(0, 1), (2, 2)]}, "inputs of pair 2 are equal"),
        ({"neighbours": [(np.ones(3), np.ones(3))]}, "inputs of pair 1 are equal"),
        ({"neighbours": [0, 1]}, "must be a pair of inputs.* a single int"),
        ({"neighbours": [(0, 1, 2)]}, "has 3 items"),
        ({"neighbours": None}, "neighbours must be a list"),
        ({"neighbours": [(iter([0]), iter([1]))]}, "is an iterator"),
        ({"neighbours": ((n, n + 1) for n in range(10**12))}, "more than 1,000 pairs"),
        ({"epsilon": None}, "no ε"),
        ({"epsilon": -1}, "epsilon must be"),
        ({"epsilon": math.nan}, "epsilon must be"),
        ({"epsilon": 1e6}, "epsilon must be"),
        ({"delta": 1}, "delta must be"),
        ({"delta": -0.1}, "delta must be"),
        ({"tolerance": 0}, "tolerance must be"),
        ({"delta": 0.5, "tolerance": 0.5}, "add up to 1"),
        ({"max_runs": 1}, "max_runs must be at least 2"),
        ({"ignore": "echo"}, "the very leak"),
        ({"bound": 1}, "no argument 'bound'"),
    ],
)
def test_bad_input_is_a_short_error_that_names_the_cause(options, message):
    with pytest.raises(LeakageError, match=message):
        check(response(), **options)
