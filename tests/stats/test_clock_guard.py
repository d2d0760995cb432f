"""The clock guard against a simulated clock, so that every phase of the second and speed of the target is tried."""

import random

import numpy as np
import pytest

from pytest_leakage.harness.analysis.observations import Observations
from pytest_leakage.harness.analysis.sample import Series
from pytest_leakage.harness.guards import clock
from pytest_leakage.harness.guards.base import Answer, Prober
from pytest_leakage.harness.targets.base import ClockUse

pytestmark = pytest.mark.real_clock
PHASES = [0.0, 0.3, 0.6, 0.9, 0.98]


class SimulatedTime:
    def __init__(self, now):
        self.now = now

    def time(self):
        return self.now

    def sleep(self, seconds):
        self.now += seconds


def alarms(monkeypatch, program, phase, run_seconds, variety):
    """On a check of 32 runs of two secrets. `program` gives its output from the time."""
    time = SimulatedTime(1000 + phase)
    monkeypatch.setattr(clock, "time", time)

    def repeat(requests):
        return [Answer(time.sleep(run_seconds) or program(time.now), ()) for _ in requests]

    seen, output = {int(time.now)}, []
    for _ in range(8):
        output += [answer.observed for answer in repeat(range(4))]
        seen.add(int(time.now))
    runs = Series(Observations(("output",), []), np.arange(32) % 2, np.array(output))
    prober = Prober(lambda count: list(range(count)), repeat, variety)
    options = {"seconds_seen": seen, "run_seconds": run_seconds, "longest_ticks": 2, "show": lambda *_: None}
    return clock.clock_guard(prober, runs, 2, ClockUse.UNKNOWN, **options).alarm


@pytest.mark.parametrize("variety", [4, 64])
@pytest.mark.parametrize("run_seconds", [0.001, 0.005, 0.008, 0.014, 0.03])
@pytest.mark.parametrize("period", [2, 10])
def test_output_that_follows_the_clock_raises_the_alarm(monkeypatch, period, run_seconds, variety):
    monkeypatch.setattr(clock, "ALARM_SHUFFLES", 199)
    missed = [at for at in PHASES if not alarms(monkeypatch, lambda now: int(now) % period, at, run_seconds, variety)]
    assert missed == []


@pytest.mark.parametrize("variety", [4, 64])
@pytest.mark.parametrize("chance", [0, 0.01, 0.03])
def test_a_rare_output_does_not(monkeypatch, chance, variety):
    coins = random.Random(0)
    for phase in PHASES * 4:
        assert not alarms(monkeypatch, lambda _: int(coins.random() < chance), phase, 0.014, variety)
