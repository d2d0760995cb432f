"""How much a check may run."""

import math
from dataclasses import dataclass
from numbers import Real

from pytest_leakage.errors import LeakageError
from pytest_leakage.harness import scope
from pytest_leakage.harness.analysis.criteria import whole_number

MAX_RUNS = 100_000_000
MAX_WORKERS = 256


@dataclass(frozen=True)
class Budget:
    runs: int
    seconds: float
    stop_early: bool


def choose_budget(secrets: int, runs: int | None, max_runs: int | None, max_seconds: float | None) -> Budget:
    """An exact number of runs overrides the configured budget."""
    settings = scope.current().settings
    if max_seconds is not None and not (isinstance(max_seconds, Real) and max_seconds > 0):
        raise LeakageError(f"max_seconds must be a number above 0, not {max_seconds!r}.")
    if runs is not None:
        if max_runs is not None:
            raise LeakageError("runs= takes exactly that many runs and max_runs= at most that many. Give one of them.")
        return Budget(_runs("runs", runs, secrets), max_seconds or math.inf, stop_early=False)
    most = _runs("max_runs", settings.max_runs if max_runs is None else max_runs, secrets)
    return Budget(most - most % secrets, max_seconds or settings.max_seconds, stop_early=True)


def _runs(name: str, runs: int, secrets: int) -> int:
    return whole_number(f"with {secrets:,} secrets to run, {name}", runs, secrets, MAX_RUNS)


def choose_workers(workers: int | None) -> int:
    return whole_number("workers", scope.current().settings.workers if workers is None else workers, 1, MAX_WORKERS)
