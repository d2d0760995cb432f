"""Mechanisms that look private in the outputs of one process, and must not pass."""

import functools
import itertools
import logging
import multiprocessing
import os
import threading
import time
import warnings
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
from hypothesis import strategies as st
from noise import Noise, noisy_count, response

from pytest_leakage import Batched, LeakageError, Number, analyze_dp, measure_dp

check = functools.partial(measure_dp, neighbours=[(0, 1)], epsilon=1.1, tolerance=0.2, max_runs=3000, seed=0)


def alarms(result):
    return {guard.name for guard in result.guards if guard.alarm}


def test_the_honest_twins_pass():
    assert check(response()).passed
    assert check(noisy_count()).passed


def test_forked_workers_that_share_noise_bar_a_pass():
    def mechanism():
        rng = functools.cache(lambda: np.random.default_rng(0))  # It is made at the first release.
        return lambda bit: bit ^ (rng().random() < 0.27)

    result = check(mechanism())
    assert (result.verdict, alarms(result), "forks=False" in result.reason) == ("inconclusive", {"fork"}, True)
    assert check(mechanism(), forks=False).passed
    assert check(mechanism(), tolerance=None).supported_tolerance is None


def with_numpys_global_generator(bit, n):
    return bit ^ (np.random.random(n) < 0.27)


@pytest.mark.filterwarnings("ignore:.*fork")
def test_an_executor_of_forks_is_guarded_whatever_the_user_says():
    with ProcessPoolExecutor(2, multiprocessing.get_context("fork")) as pool:
        result = check(Batched(with_numpys_global_generator), executor=pool, forks=False, epsilon=3, tolerance=0.2)
    assert ("fork" in alarms(result), result.passed) == (True, False)


@pytest.mark.parametrize("trouble", [lambda: os._exit(1), lambda: time.sleep(60)], ids=["dies", "hangs"])
def test_a_fork_that_gives_no_answer_bars_a_pass_and_is_gone(trouble, monkeypatch, tmp_path):
    monkeypatch.setattr("pytest_leakage.harness.sampling.forking.FORK_SECONDS", 1)
    parent, honest = os.getpid(), response()

    def mechanism(bit):
        if os.getpid() != parent:
            (tmp_path / "pid").write_text(str(os.getpid()))
            trouble()
        return honest(bit)

    assert alarms(check(mechanism, ignore="files")) == {"fork"}
    with pytest.raises(ProcessLookupError):
        os.kill(int((tmp_path / "pid").read_text()), 0)


def shared_draw():
    noise = Noise()
    return Batched(lambda count, n: np.full(n, count + noise.geometric(0.01)) > 0)


def spent_budget(runs):
    calls, honest = itertools.count(), response()
    return lambda bit: honest(bit) if next(calls) < runs else 1 / 0


STATEFUL = {
    "caches its answer": lambda: functools.cache(lambda bit: Noise().rng.integers(9)),
    "reseeds in each call": lambda: lambda bit: bit if Noise(4).rng.random() < 0.46 else 0,
    "reseeds in each batch": lambda: Batched(lambda bit, n: bit ^ Noise(1).flips(0.2, n)),
    "shares a draw across a batch": shared_draw,
    "takes turns": lambda: lambda bit, calls=itertools.count(): next(calls) // 2 % 2,  # noqa: B008
    "runs out of budget midway": lambda: spent_budget(1500),
}


@pytest.mark.parametrize("make", STATEFUL.values(), ids=STATEFUL)
def test_runs_that_are_not_independent_never_pass(make):
    result = check(make(), forks=False, tolerance=0.5, max_runs=2000)
    assert not result.passed
    assert result.witness or alarms(result) or "no noise was seen" in result.reason


@pytest.mark.parametrize(
    "mechanism",
    [
        lambda: lambda bit: 1 / 0,
        lambda: lambda bit: {}[bit],
        lambda: Batched(lambda bit: bit),
        lambda: spent_budget(20),
    ],
    ids=["alike", "with the input in the message", "batched", "out of budget at once"],
)
def test_a_mechanism_that_only_crashes_is_a_broken_set_up(mechanism):
    with pytest.raises(LeakageError, match="failed"):
        check(mechanism())


def test_a_mechanism_with_no_noise_is_given_up_once_the_search_is_over(monkeypatch):
    monkeypatch.setattr("pytest_leakage.harness.sampling.dp.attempt.SEARCH_RUNS", 4000)
    result = check(Batched(lambda bit, n: np.zeros(n)), tolerance=None, max_runs=10**8)
    assert (result.verdict, "no noise was seen" in result.reason, result.runs < 10**4) == ("inconclusive", True, True)


def test_data_that_never_arrives_bars_a_pass_unless_that_is_the_claim():
    honest = response()
    result = check(lambda bit: honest(0))
    assert (result.verdict, "data reaches the mechanism" in result.reason) == ("inconclusive", True)
    assert check(lambda bit: honest(0), tolerance=None).supported_tolerance is None
    assert check(lambda bit: honest(0), epsilon=0).passed


def test_a_small_epsilon_passes_though_no_dependence_shows():
    result = check(noisy_count(0.01), epsilon=0.011, tolerance=0.3, max_runs=20_000, ignore="time")
    assert (result.passed, "if the data never reached" in result.notes[-1]) == (True, True)


def test_a_dependence_that_delta_covers_allows_a_pass():
    noise = Noise()
    result = check(Batched(lambda count, n: noise.rng.random(n) < 0.05 * count), delta=0.05, ignore="time")
    assert (result.passed, result.epsilon_lower, result.notes) == (True, 0, ())


@pytest.mark.parametrize("kind", [list, np.array])
def test_a_mechanism_that_changes_its_input_gets_it_afresh(kind):
    def mechanism(data):
        first, data[0] = int(data[0]), 0
        return first

    assert check(mechanism, neighbours=[(kind([0, 5]), kind([1, 5]))]).witness.rates == (1, 0)


class Table:
    def __init__(self, count, lock=None):
        self.count, self.lock = count, lock


@pytest.mark.parametrize(
    "neighbours",
    [
        lambda: [(Table(0), Table(1))],
        lambda: [(Table(0, threading.Lock()), Table(1, threading.Lock()))],
        lambda: st.builds(lambda: (Table(0, "a"), Table(1, "b"))),
    ],
    ids=["plain", "with a lock", "in a search"],
)
def test_an_input_that_cannot_be_copied_must_not_change(neighbours):
    def mechanism(table, honest=response()):  # noqa: B008
        count, table.count = table.count, 0
        return honest(count)

    with pytest.raises(LeakageError, match="changed the input"):
        check(mechanism, neighbours=neighbours())


SIDES = {
    "time": lambda: time.sleep(0.003),
    "printed": lambda: print("large"),
    "logs": lambda: logging.getLogger("mechanism").debug("large"),
    "logs, by a warning": lambda: warnings.warn("large", stacklevel=1),
    "files": lambda: Path("audit.txt").write_text(str(time.time_ns())),
}


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("batched", [False, True])
@pytest.mark.parametrize("side", SIDES)
def test_what_is_watched_can_break_the_claim_unless_it_is_ignored(side, batched, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    name, noise = side.partition(",")[0], Noise()

    def mechanism(bit, n=None):
        if bit:
            SIDES[side]()
        return bit ^ noise.flips(1, n)

    target, others = Batched(mechanism) if batched else mechanism, ["time"] * (name != "time")
    result = check(target, ignore=others, max_runs=600, tolerance=0.5)
    assert (result.verdict, result.leaks_through, result.delta_upper) == ("fail", name, 1)
    assert check(target, ignore=[name, *others], epsilon=2, max_runs=300, tolerance=0.5).passed


@pytest.mark.parametrize("side", ["time", "logs", "files"])
def test_what_is_watched_bars_a_pass_where_epsilon_is_too_large_for_a_proof(side, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    honest = response()

    def mechanism(bit):
        if bit and (side != "files" or honest(1)):  # A whole bit in the files would be a proof.
            SIDES[side]()
        return honest(bit)

    result = check(mechanism, epsilon=12, max_runs=300, tolerance=0.3, ignore=["time"] * (side != "time"))
    assert (result.verdict, result.delta_upper < 0.3, side in result.reason) == ("inconclusive", True, True)
    assert ([watch.name for watch in result.watches if watch.too_short], result.proved) == ([side], ())


@pytest.mark.parametrize(("mechanism_epsilon", "claim"), [(1, 1.1), (1, 12), (3, 3.3)])
def test_a_log_that_adds_nothing_to_the_output_allows_a_pass(mechanism_epsilon, claim):
    noise = Noise()

    def mechanism(bit):
        released = bit ^ int(noise.flips(mechanism_epsilon))
        logging.getLogger("mechanism").debug("request %d gave %d", noise.rng.integers(10**9), released)
        return released

    assert check(mechanism, epsilon=claim, tolerance=0.4, max_runs=2000, ignore="time").passed


def test_a_file_is_held_to_the_claim_and_not_only_to_its_bits(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    noise = Noise()

    def mechanism(bit):
        if bit and noise.rng.random() < 0.25:  # 0.14 bits, where the claim allows 0.19.
            Path("audit.txt").write_text("large")
        return int(noise.flips(0))

    result = check(mechanism, max_runs=1000, ignore="time", save_traces="runs.traces")
    assert (result.leaks_through, result.witness.inputs, result.witness.hits[1]) == ("files", ("1", "0"), 0)
    assert "the files that it writes" in analyze_dp("runs.traces").reason
    assert analyze_dp("runs.traces", epsilon=0, tolerance=0.4, ignore="time,files").passed


def test_files_that_met_one_claim_do_not_vouch_for_a_stricter_one(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    output, written = response(1), response(0.1, seed=1)

    def mechanism(bit):
        if written(bit):
            Path("audit.txt").write_text("large")
        return output(bit)

    assert check(mechanism, epsilon=1.5, max_runs=300, tolerance=0.5, ignore="time", save_traces="runs.traces").passed
    assert analyze_dp("runs.traces", epsilon=2).passed
    assert "the files that it writes" in analyze_dp("runs.traces", epsilon=1.2, tolerance=0.7).reason


def test_a_single_release_must_be_as_private_as_a_batch():
    noise = Noise()
    result = check(Batched(lambda count, n: count + noise.geometric(2 / min(n, 2), n)), ignore="time")
    assert result.verdict == "fail"


def test_every_job_of_an_executor_counts_a_log_at_its_true_rate():
    def mechanism(bit, n, noise=Noise()):  # noqa: B008
        for _ in range(noise.rng.binomial(n, 0.02 * bit)):
            logging.getLogger("mechanism").debug("large")
        return bit ^ noise.flips(1, n)

    with ThreadPoolExecutor(1) as pool:
        result = check(Batched(mechanism), executor=pool, max_runs=30_000, max_seconds=3600, ignore="time")
    assert result.leaks_through == "logs"


def test_a_rare_log_breaks_the_claim_though_it_leaks_few_bits():
    noise = Noise()

    def mechanism(bit):
        if bit and noise.rng.random() < 0.02:
            logging.getLogger("mechanism").debug("large")
        return bit ^ int(noise.flips())

    assert check(mechanism, max_runs=50_000, max_seconds=3600).leaks_through == "logs"


@pytest.mark.parametrize("fresh_words", [False, True])
def test_a_log_that_the_first_runs_lack_is_still_held_to_the_tolerance(fresh_words, monkeypatch):
    monkeypatch.setattr("pytest_leakage.harness.stats.dp.learning.SAMPLE", 100)
    noise, calls = Noise(), itertools.count()

    def mechanism(bit):
        call = next(calls)
        if call > 1000 and bit and noise.rng.random() < 0.04:
            logging.getLogger("mechanism").debug("large" + "!" * call * fresh_words)
        return bit ^ int(noise.flips(0.5))

    result = check(mechanism, tolerance=0.01, max_runs=8000, max_seconds=3600, ignore="time")
    assert (result.passed, "its logs" in result.reason) == (False, True)


def test_logs_and_time_are_watched_beyond_the_runs_that_a_leakage_check_watches(monkeypatch):
    monkeypatch.setattr("pytest_leakage.harness.analysis.recorder.WATCHED_RUNS", 500)
    calls, honest = itertools.count(), response()

    def mechanism(bit):
        if next(calls) > 1000:
            logging.getLogger("mechanism").debug("the budget is low at %d", bit)
        return honest(bit)

    result = check(mechanism)
    assert (result.passed, [watch.runs for watch in result.watches if watch.name == "time"]) == (False, [result.runs])


def test_a_log_that_leaks_only_beside_the_output_breaks_the_claim():
    noise = Noise()

    def mechanism(bit):
        flip = int(noise.flips(0))
        logging.getLogger("mechanism").debug("flipped %d", flip)
        return bit ^ flip

    assert check(mechanism).leaks_through == "logs"


def test_what_an_observer_rounds_away_is_watched():
    def mechanism(count, noise=Noise()):  # noqa: B008
        return count + int(noise.geometric()) + 0.125 * count

    assert check(mechanism, observe=Number(1)).leaks_through == "masked"
    assert check(mechanism, observe=Number(1), ignore="masked").passed
