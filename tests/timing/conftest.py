import random

import pytest


@pytest.fixture
def taking(monkeypatch):
    """Makes a target that takes so many nanoseconds on a simulated clock, beyond noise, and returns its secret."""
    now, coins = [1], random.Random(0)
    monkeypatch.setattr("pytest_leakage.harness.targets.function.calls.perf_counter_ns", lambda: now[0])

    def target(nanoseconds, step=1):
        def run(secret, *public):
            now[0] += int(coins.gauss(5000, 200) + nanoseconds(secret)) // step * step
            return secret

        return run

    return target
