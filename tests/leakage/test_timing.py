import itertools
import random

import pytest
from programs import compiled

from pytest_leakage import Persistent, Time, measure_leakage
from pytest_leakage.reports.text import describe

COMPARE = """
#include <stdio.h>
#include <stdlib.h>
#define SIZE 200000
static volatile unsigned char key[SIZE], guess[SIZE];
int main(void) {
    char line[32];
    while (fgets(line, sizeof line, stdin)) {
        int wrong = atoi(line), differs = 0;
        guess[wrong] = 1;
        for (int at = 0; at < SIZE && !(EARLY_EXIT && differs); at++) differs |= key[at] ^ guess[at];
        guess[wrong] = 0;
        puts(differs ? "denied" : "granted");
        fflush(stdout);
    }
}
"""
WRONG_AT = {"first byte": 0, "last byte": 199_999}


def test_an_early_exit_fails_and_a_constant_time_comparison_passes(tmp_path):
    early, constant = (Persistent([compiled(tmp_path, COMPARE, f"-DEARLY_EXIT={flag}")]) for flag in (1, 0))
    assert measure_leakage(early, WRONG_AT, bound=0.1, ignore="time", seed=0).passed
    assert measure_leakage(early, WRONG_AT, bound=0.1, observe="stdout,time", seed=0).verdict == "fail"
    result = measure_leakage(constant, WRONG_AT, bound=0.1, observe="stdout,time=100us", seed=0)
    assert result.passed
    assert "time: resolution 100 µs; noise " in describe(result)


@pytest.fixture
def taking(monkeypatch):
    """Makes a target that takes so many nanoseconds on a simulated clock."""
    now = [1]
    monkeypatch.setattr("pytest_leakage.harness.targets.function.calls.perf_counter_ns", lambda: now[0])

    def target(nanoseconds):
        def run(secret):
            now[0] += int(nanoseconds(secret))

        return run

    return target


def test_raw_times_never_pass_even_if_they_repeat(taking):
    result = measure_leakage(taking(lambda secret: 500), [0, 1], bound=0.1, observe="time")
    assert (result.verdict, result.upper) == ("inconclusive", 1)
    assert "resolution" in result.reason
    assert (result.not_observed[0], result.heat_map.outputs) == ("return value", ["time in ns: 500"])


def test_a_leak_cannot_hide_inside_one_tick(taking):
    target = taking(lambda secret: 1100 + 800 * secret)
    assert measure_leakage(target, [0, 1], bound=0.1, observe=Time(1e-6), seed=0).verdict == "fail"


def test_drift_neither_raises_an_alarm_nor_hides_a_leak(taking):
    def drifting(leak):
        runs, coins = itertools.count(), random.Random(0)
        return taking(lambda s: 1000 * (next(runs) > 140) + 1000 * (s if leak else coins.getrandbits(1)))

    options = {"bound": 0.8, "observe": Time(1e-6), "seed": 0, "runs": 256}
    assert measure_leakage(drifting(False), [0, 1], **options).passed
    assert measure_leakage(drifting(True), [0, 1], **options).estimate > 0.9


def test_the_noise_is_reported_and_the_warm_up_left_out(taking):
    runs, coins = itertools.count(), random.Random(0)
    target = taking(lambda secret: 10**9 if next(runs) < 5 else coins.uniform(1000, 3000))
    result = measure_leakage(target, [0, 1], bound=0.1, observe=Time(1e-3), runs=4000, workers=4, seed=0)
    assert result.timing.noise == pytest.approx(1e-6, rel=0.1)
    assert sum(map(sum, result.timing.counts.values())) == 4000
    assert not any("1000" in output for output in result.heat_map.outputs)
