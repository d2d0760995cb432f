"""Hypothesis's `find`, with both a seed and a memory: its own gives up the database when it is seeded."""

from collections.abc import Callable, Iterable
from typing import Any

import hypothesis
from hypothesis.database import ExampleDatabase
from hypothesis.errors import HypothesisException
from hypothesis.strategies import SearchStrategy

from pytest_leakage.errors import LeakageError


class _Found(Exception):
    pass


class _Shelf(ExampleDatabase):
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
) -> list[Any]:
    """The simplest value that meets the condition, in a list that is empty if none was found."""
    found: list[Any] = []
    database = hypothesis.settings().database if name else None

    @hypothesis.settings(
        max_examples=examples,
        database=database and _Shelf(database, name),
        deadline=None,
        phases=[hypothesis.Phase.reuse, hypothesis.Phase.generate, hypothesis.Phase.shrink],
        report_multiple_bugs=False,
        suppress_health_check=list(hypothesis.HealthCheck),
        verbosity=hypothesis.Verbosity.quiet,
    )
    @hypothesis.seed(seed)
    @hypothesis.given(strategy)
    def look(value: Any) -> None:
        if condition(value):
            found[:] = [value]
            raise _Found

    try:
        look()
    except _Found:
        pass
    except HypothesisException as error:
        raise LeakageError(f"the strategy for the secrets cannot be searched: {error}") from None
    return found
