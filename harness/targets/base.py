"""What the sampler asks of a target."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Any

from pytest_leakage.reports.results.leakage import Subject

Inputs = tuple[Any, ...]
"""(secret,), or (secret, public) when the check has a public input."""


@dataclass(frozen=True)
class Mode:
    """What the observer needs from the way runs are made."""

    workers: int = 1
    timed: bool = False
    stderr: bool = True
    files: bool = False
    lock_step: bool = False
    """Start no request until the previous one has been answered and observed."""

    def alone(self) -> "Mode":
        return replace(self, workers=1)


class NeedsLockStep(Exception):
    """Something happened while requests were pipelined that cannot be credited to one of them."""


class Session(ABC):
    """A target that is ready to run. Closing it leaves nothing running."""

    def __init__(self) -> None:
        self.nanoseconds: list[int] = []
        """In timed mode, how long each run took. The caller empties it."""

    @abstractmethod
    def run(self, requests: Sequence[Any]) -> Iterable[Any]:
        """One outcome for each request, in order."""

    def finish(self) -> None:  # noqa: B027
        """Raise if the runs so far cannot be trusted."""

    @abstractmethod
    def close(self) -> None: ...


class Target(ABC):
    kind: str
    ok_exits: tuple[int, ...] = (0,)

    def set_up(self) -> None:  # noqa: B027
        """Get ready for a check, or raise if there is nothing to run."""

    def require_copyable(self) -> None:  # noqa: B027
        """Raise if copies of this target, in other processes, would not run independently."""

    def may_seed_from_clock(self) -> bool:
        return False

    def varies(self) -> bool:
        """Whether the same inputs may give another request next time, as when a function draws a nonce."""
        return False

    def takes_public(self) -> bool:
        return True

    def detach(self, outcome: Any) -> Any:
        """An outcome that later runs cannot change."""
        return outcome

    @abstractmethod
    def subject(self) -> Subject: ...

    @abstractmethod
    def prepare(self, inputs: Inputs) -> Any:
        """The request that carries these inputs. It can be sent many times."""

    @abstractmethod
    def open(self, mode: Mode) -> Session: ...
