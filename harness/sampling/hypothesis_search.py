"""Hypothesis's `find`, with both a seed and a memory: its own gives up the database when it is seeded."""

from collections.abc import Callable, Iterable
from typing import Any

import hypothesis
from hypothesis.database import ExampleDatabase
from hypothesis.errors import HypothesisException
from hypothesis.strategies import SearchStrategy

from pytest_leakage.errors import LeakageError


class _WitnessFound(Exception):
    pass


class _GivenUp(BaseException):
    """Hypothesis takes an `Exception` for a failure to shrink, and lets this pass. It may carry an error to raise."""


class _CheckDatabase(ExampleDatabase):
    """One check's part of a database. Hypothesis keys by test function, and all checks share ours."""

    def __init__(self, database: ExampleDatabase, name: str) -> None:
        super().__init__()
        self._database = database
        self._prefix = name.encode(errors="replace")

    def save(self, key: bytes, value: bytes) -> None:
        self._database.save(self._prefix + key, value)

    def fetch(self, key: bytes) -> Iterable[bytes]:
        return self._database.fetch(self._prefix + key)

    def delete(self, key: bytes, value: bytes) -> None:
        self._database.delete(self._prefix + key, value)


def find(
    strategy: SearchStrategy[Any],
    condition: Callable[[Any], bool],
    *,
    examples: int,
    seed: int,
    name: str = "",
    give_up: Callable[[], bool] = bool,
) -> list[Any]:
    """The simplest value that meets the condition, in a list that is empty if none was found.

    Once `give_up` says so, the simplest so far is taken.
    """
    found: list[Any] = []
    database = hypothesis.settings().database if name else None

    @hypothesis.settings(
        max_examples=examples,
        database=database and _CheckDatabase(database, name),
        deadline=None,
        phases=[hypothesis.Phase.reuse, hypothesis.Phase.generate, hypothesis.Phase.shrink],
        report_multiple_bugs=False,
        suppress_health_check=list(hypothesis.HealthCheck),
        verbosity=hypothesis.Verbosity.quiet,
    )
    @hypothesis.seed(seed)
    @hypothesis.given(strategy)
    def look(value: Any) -> None:
        if give_up():
            raise _GivenUp
        try:
            met = condition(value)
        except LeakageError as error:
            raise _GivenUp(error) from None
        if met:
            found[:] = [value]
            raise _WitnessFound

    try:
        look()
    except (_WitnessFound, _GivenUp) as end:
        if end.args:
            raise end.args[0] from None
    except HypothesisException as error:
        raise LeakageError(f"the strategy cannot be searched: {error}") from None
    return found
