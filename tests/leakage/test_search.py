import random

import pytest
from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.database import InMemoryExampleDatabase
from programs import server

from pytest_leakage import LeakageError, measure_leakage
from pytest_leakage.harness.sampling.search import SearchOutcome

WORDS = st.integers(1, 2**32 - 1)


@pytest.fixture(autouse=True)
def database():
    previous = settings.get_current_profile_name()
    settings.register_profile("search", derandomize=False, database=InMemoryExampleDatabase())
    settings.load_profile("search")
    yield
    settings.load_profile(previous)


def test_a_witness_is_found_in_a_real_program(tmp_path):
    program = server(tmp_path, "print(1 if int(secret) % 256 == 0 else coins.getrandbits(1))")
    result = measure_leakage(program, WORDS, bound=0.1, seed=0)
    assert result.verdict == "fail"
    assert sorted(int(secret) % 256 == 0 for secret in result.secrets) == [False, True]


def test_the_witness_is_shrunk_and_kept_for_the_next_run():
    leaky = [range(10**6 + 1, 2**32)]

    def program(secret):
        return secret in leaky[-1]

    first = measure_leakage(program, WORDS, bound=0.1, seed=0)
    assert first.secrets == ("1", "1000001")
    leaky.append([10**6 + 1])
    assert measure_leakage(program, WORDS, bound=0.1, examples=2, seed=1).secrets == first.secrets


def test_a_pass_says_how_many_secrets_were_tried():
    coins = random.Random(0)
    result = measure_leakage(lambda secret: coins.getrandbits(1), WORDS, bound=0.1, examples=150, seed=0)
    assert result.passed
    assert 100 < result.searched <= 151
    assert f"tried {result.searched} secrets" in result.notes[0]
    assert "no others" in result.notes[0]


def test_the_runs_of_the_search_do_not_decide():
    calls = iter(range(10**9))
    result = measure_leakage(lambda secret: secret * (next(calls) < 374), st.integers(0, 1), bound=0.1, seed=0)
    assert result.passed


@pytest.mark.parametrize("strategy", [st.just(1), st.nothing()])
def test_a_strategy_with_too_few_values_is_an_error(strategy):
    with pytest.raises(LeakageError, match=r"at least two|cannot be searched"):
        measure_leakage(lambda secret: 0, strategy, bound=0.1)


def test_a_witness_that_is_not_cleared_bars_a_pass(monkeypatch):
    monkeypatch.setattr(
        "pytest_leakage.harness.sampling.search.search", lambda *_, **__: SearchOutcome([0, 1], [0, 2], 3)
    )
    coins = random.Random(0)
    result = measure_leakage(lambda s: s == 1 and coins.random() < 0.19, WORDS, bound=0.1, max_runs=600, seed=0)
    assert (result.verdict, result.secrets) == ("inconclusive", ("0", "1"))
