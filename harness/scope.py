"""What a check takes from its surroundings, and where its result goes.

Outside pytest the scope holds the defaults and discards results. The plugin swaps in one per test.
This module imports only the standard library, as the plugin loads it for every test.
"""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, TextIO

from pytest_leakage.harness.options import OPTIONS, Settings

if TYPE_CHECKING:
    from pytest_leakage.reports.results.base import CheckResult


@dataclass
class Scope:
    """The surroundings of the checks of one test."""

    settings: Settings = field(default_factory=Settings)
    test_id: str = ""
    rerun: Callable[[], str] = str
    """Gives the command line that runs the current test again, less its seed."""
    progress: TextIO | None = None
    """A terminal to draw progress bars on."""
    publish: Callable[["CheckResult"], None] = lambda result: None
    checks: int = 0
    redact_with: Callable[[Callable[[str], str]], None] = lambda hide: None
    """Takes a function that hides a check's labelled secrets, for text that pytest itself is about to show."""
    folders: Callable[[], list[str]] = list
    """Gives the temporary folders that the current test has to itself."""
    own_files: tuple[str, ...] = ()
    """The files that pytest's output and its log go to."""


# A stack and not a context variable, so that checks in a test's own threads are reported too.
_scopes = [Scope()]


def current() -> Scope:
    """The scope of the running test, or the one outside all tests."""
    return _scopes[-1]


def own_files() -> list[str]:
    """The `own_files` of every scope that has been entered, as pytest goes on writing to those of the outer ones."""
    return [path for scope in _scopes for path in scope.own_files]


def chosen(name: str, argument: Any = None) -> Any:
    """The value of an option: the check's own argument, else the configured value, else the default."""
    if argument is None:
        return getattr(current().settings, name, OPTIONS[name].default)
    return OPTIONS[name].checked(argument)


@contextmanager
def entered(scope: Scope) -> Iterator[Scope]:
    """Make a scope the current one for the length of the block."""
    _scopes.append(scope)
    try:
        yield scope
    finally:
        _scopes.pop()
