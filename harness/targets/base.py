"""What the sampler asks of a target, and what a target declares about itself."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from enum import IntEnum
from typing import IO, Any, NamedTuple

import msgspec

from pytest_leakage.harness.targets.run import PROCESS, Run
from pytest_leakage.reports.results.leakage import Subject

Inputs = tuple[Any, ...]
"""(secret,), or (secret, public) when the check has a public input."""

UNTIMED = -1
"""In place of the nanoseconds of a run that overlapped others, so that it has no time of its own."""


class Traits(msgspec.Struct, frozen=True, kw_only=True):
    """What a target is. Whatever it leaves out gets the strictest guards."""

    channels: tuple[str, ...] = PROCESS
    """What is observed by default."""
    side_channels: tuple[str, ...] = ()
    """What else its runs can hold, which is watched by default."""
    ok_exits: tuple[int, ...] = (0,)
    long_lived: bool = True
    """Whether many runs share one process, and so one stream of coins."""
    restartable: bool = True
    """Whether a session can start that process afresh. It must if its mode is `fresh`."""
    pipelined: bool = False
    """Whether requests may go ahead of replies, unless the mode says otherwise."""
    one_at_a_time: bool = False
    """Whether runs that overlapped would disturb each other."""
    batched: bool = False
    """Whether a session may give many runs as one array."""


class ClockUse(IntEnum):
    """What is known of whether a target's outputs could follow the clock."""

    NEVER = 0
    UNKNOWN = 1
    READS = 2
    SEEDS = 3
    """It shows signs of seeding its coins from the clock."""


class CodeSigns(NamedTuple):
    """What a look at a target's code or calls has shown. It decides only how long guards and watches look."""

    clock: ClockUse = ClockUse.UNKNOWN
    writes_files: bool = True
    modules: frozenset[str] = frozenset()
    """The modules whose code ran in a function's calls, apart from well-known libraries."""
    muted_loggers: frozenset[str] = frozenset()
    """The loggers that a function's calls asked for a level that is switched off."""
    sends: bool = False
    """Whether a function's calls sent something through a socket."""


@dataclass(frozen=True)
class Mode:
    """What a check needs from the way runs are made."""

    observed: frozenset[str] = frozenset(PROCESS)
    """The channels that must be credited to their run without fail."""
    watched: frozenset[str] = frozenset()
    """Further channels to keep, for as many runs as is cheap."""
    workers: int = 1
    timed: bool = False
    """Whether time is observed. Runs are timed either way, but then with no short cuts."""
    lock_step: bool = False
    """Start no request until the previous one has been answered and observed."""
    opening_runs: int = 0
    """At least so many runs go in lock step before any is pipelined."""
    originals: bool = False
    """Keep the very objects that a function returns, for the user's own functions."""
    fresh: bool = False
    """Whether the session must have a new process, even of a server that other sessions share."""
    after_setup: Callable[[], object] | None = None
    """Called between the user's set-up and its run, so that what the set-up did is not credited to the run."""

    def alone(self) -> "Mode":
        """The same with one worker."""
        return replace(self, workers=1)


class NeedsLockStep(Exception):
    """Something happened while requests were pipelined that cannot be credited to one of them."""


class Session(ABC):
    """A target that is ready to run. Closing it leaves nothing running."""

    def __init__(self) -> None:
        self.nanoseconds: list[int] = []
        """How long each run took, or `UNTIMED`. The caller empties it."""
        self.notes: list[str] = []
        """What the result must say of how the runs were made."""

    @abstractmethod
    def run(self, requests: Sequence[Any]) -> Iterable[Run]:
        """One run for each request, in order."""

    def run_in_turn(self, requests: Iterator[Any], count: int) -> Iterable[Run]:
        """One run for each of `count` requests, of which none is taken until the run before it has ended."""
        return (run for request in requests for run in list(self.run([request])))

    def time_every_run(self, wanted: bool) -> None:  # noqa: B027
        """Say whether every run must have a time of its own from now on, even if that is slower."""

    def finish(self) -> None:  # noqa: B027
        """Raise if the runs so far cannot be trusted."""

    @abstractmethod
    def close(self) -> None:
        """End all that the session started."""


class Target(ABC):
    """Something that can be run on a secret."""

    @property
    def traits(self) -> Traits:
        """What this target is."""
        return Traits()

    def set_up(self) -> None:  # noqa: B027
        """Get ready for a check, or raise if there is nothing to run."""

    def require_copyable(self) -> None:  # noqa: B027
        """Raise if copies of this target, in other processes, would not run independently."""

    def code_signs(self, requests: Sequence[Any]) -> CodeSigns:
        """Whether it may read the clock or write files. It may make these requests to find out."""
        return CodeSigns()

    def folders(self) -> list[str]:
        """Where a run could leave files that its `Run` does not hold."""
        return []

    def paths_written(self) -> list[str]:
        """What its runs are known to have made or opened for writing, in those folders or elsewhere."""
        return []

    def paths_held_open(self) -> list[str]:
        """The files that its runs could write to without opening them."""
        return []

    def file_buffers(self) -> list[IO[Any]]:
        """Files that this process has open for the target, and that may hold back what was written to them."""
        return []

    def varies(self) -> bool:
        """Whether the same inputs may give another request next time, as when a function draws a nonce."""
        return False

    def require_secret(self) -> None:  # noqa: B027
        """Raise if the secret would not reach it. This is not asked if there is a set-up, which may carry it."""

    def takes_public(self) -> bool:
        """Whether a public input would reach it."""
        return True

    def sent(self, request: Any) -> Any:
        """A hashable that is equal for two requests only if the target cannot tell them apart."""
        return request

    def detach(self, run: Run) -> Run:
        """A run that later runs cannot change."""
        return run

    @abstractmethod
    def subject(self) -> Subject:
        """How reports name it."""

    @abstractmethod
    def prepare(self, inputs: Inputs) -> Any:
        """The request that carries these inputs. It can be sent many times."""

    @abstractmethod
    def open(self, mode: Mode) -> Session:
        """Start a session."""
