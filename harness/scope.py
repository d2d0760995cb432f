"""What a check takes from its surroundings, and where its result goes.

Outside pytest the scope holds the defaults and discards results. The plugin swaps in one per test.
This module imports only the standard library, as the plugin loads it for every test.
"""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any, TextIO

if TYPE_CHECKING:
    from pytest_leakage.reports.results.base import CheckResult


@dataclass(frozen=True)
class Settings:
    """Defaults for the arguments that a check leaves out."""

    bound: Any = None
    confidence: float = 0.99
    max_runs: int = 1_000_000
    max_seconds: float = 300.0
    seed: int | None = None
    workers: int = 1
    observe: Any = None
    metric: str = "capacity"
    max_reidentified: float | None = None
    save_traces: Path | None = None
    cluster: str | None = None


@dataclass
class Scope:
    settings: Settings = field(default_factory=Settings)
    test_id: str = ""
    rerun: Callable[[], str] = str
    """Gives the command line that runs the current test again, less its seed."""
    progress: TextIO | None = None
    """A terminal to draw progress bars on."""
    publish: Callable[["CheckResult"], None] = lambda result: None
    checks: int = 0


# A stack and not a context variable, so that checks in a test's own threads are reported too.
_scopes = [Scope()]


def current() -> Scope:
    return _scopes[-1]


@contextmanager
def entered(scope: Scope) -> Iterator[Scope]:
    _scopes.append(scope)
    try:
        yield scope
    finally:
        _scopes.pop()
