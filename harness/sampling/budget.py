"""How much a check may run."""

import math
from dataclasses import dataclass, replace

from pytest_leakage.errors import LeakageError
from pytest_leakage.harness import scope


@dataclass(frozen=True)
class Budget:
    """The most runs and seconds, and whether to stop at the first verdict."""

    runs: int
    seconds: float
    stop_early: bool


def choose_budget(secrets: int, runs: int | None, max_runs: int | None, max_seconds: float | None) -> Budget:
    """An exact number of runs overrides the configured budget."""
    seconds = scope.chosen("max_seconds", max_seconds)
    if runs is not None:
        if max_runs is not None:
            raise LeakageError("runs= takes exactly that many runs and max_runs= at most that many. Give one of them.")
        return Budget(_runs("runs", runs, secrets), seconds if max_seconds else math.inf, stop_early=False)
    most = _runs("max_runs", max_runs, secrets)
    return Budget(most - most % secrets, seconds, stop_early=True)


def _runs(name: str, argument: int | None, secrets: int) -> int:
    runs: int = scope.chosen(name, argument)
    if runs < secrets:
        raise LeakageError(f"with {secrets:,} secrets to run, {name} must be a whole number from {secrets:,} up.")
    return runs


def choose_pair_budget(pairs: int, runs: int | None, max_runs: int | None, max_seconds: float | None) -> Budget:
    """For rounds of two runs, so an odd number of runs is rounded down."""
    budget = choose_budget(1, runs, max_runs, max_seconds)
    if budget.runs < 2 * pairs:
        name = "max_runs" if runs is None else "runs"
        raise LeakageError(f"each pair of neighbours takes two runs, so {name} must be at least {2 * pairs:,}.")
    return replace(budget, runs=budget.runs - budget.runs % 2)
