"""What every ready observer is."""

import math
from abc import ABC, abstractmethod
from typing import Any

from pytest_leakage.errors import LeakageError
from pytest_leakage.harness.option_kinds import is_number
from pytest_leakage.harness.targets.run import STDERR, STDOUT, Run
from pytest_leakage.harness.values import Frozen, thaw


class Observer(ABC):
    """A function of a run's channels and of nothing else, so it need not be called twice on equal runs."""

    name: str
    """What reports call it."""
    channel: str = STDOUT
    """The channel that it looks at."""
    spelled: str | None = None
    """The name that gives the same observer, if there is one."""
    takes_out = False
    """Whether it removes something on the user's word that it tells nothing. That is then watched."""

    @abstractmethod
    def see(self, run: Run) -> Frozen:
        """What it sees of a run."""

    def split(self, run: Run) -> tuple[Frozen, Frozen]:
        """What it sees of a run, and what it took out."""
        return self.see(run), None

    def __call__(self, outcome: Any) -> Any:
        """What it sees of a `Run` or of a function's return value, as plain data."""
        return thaw(self.see(outcome if isinstance(outcome, Run) else Run.returning(outcome)))


def stream_named(stream: str) -> str:
    """The channel, if it is one of the two streams."""
    if stream not in (STDOUT, STDERR):
        raise LeakageError(f"stream must be 'stdout' or 'stderr', not {stream!r}.")
    return stream


def positive(resolution: float) -> float:
    """The resolution, if it is a number above 0."""
    if not is_number(resolution) or not 0 < resolution < math.inf:
        raise LeakageError(f"a resolution must be a number above 0, not {resolution!r}.")
    return resolution


def unreadable(problem: str, whole: Frozen) -> Frozen:
    """The observation for a value that is not what the observer expected."""
    return "list", "tuple", problem, whole
