"""Where runs are made: here, or on an executor. Either way they come back in whole rounds, in order."""

import math
import multiprocessing
import os
import sys
from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import Executor, ThreadPoolExecutor
from contextlib import ExitStack, closing, contextmanager
from dataclasses import replace
from functools import partial
from itertools import chain
from time import perf_counter
from typing import Any, NamedTuple, Protocol

from pytest_leakage.harness import cluster
from pytest_leakage.harness.sampling.pairs import PairSchedule
from pytest_leakage.harness.sampling.schedule import Plan, Schedule
from pytest_leakage.harness.targets.base import Mode, Session, Target
from pytest_leakage.harness.targets.folders import FileBaseline
from pytest_leakage.harness.targets.function.array_runs import ArrayRuns
from pytest_leakage.harness.targets.process.children import Children
from pytest_leakage.harness.targets.run import Run

CHUNK_SECONDS = 0.2
"""Between two looks at the clock and the progress bar."""
MAX_CHUNK_RUNS = 100_000
RUNS_PER_WORKER = 4
FORKING_STARTS = ("fork", "forkserver")


class Chunk(NamedTuple):
    """Some whole rounds."""

    plan: Plan
    runs: Iterable[Run]
    nanoseconds: list[int]
    """Filled in as `runs` is read."""


class Source(Protocol):
    """Makes the runs of one check."""

    notes: list[str]
    """What the result must say of how they were made."""
    forked: bool
    """Whether some were made by workers that are forks, which may have inherited one generator."""

    def take(self, runs: int) -> Chunk:
        """About so many runs: fewer if they are slow, more to keep all workers busy."""

    def repeat(self, requests: Sequence[Any]) -> Iterable[Run]:
        """The runs for these requests in a session of their own."""

    def time_every_run(self, wanted: bool) -> None:
        """Say whether every run must have a time of its own from now on."""

    def finish(self) -> None:
        """Raise if the runs cannot be trusted, and make no more."""


@contextmanager
def opened(
    target: Target,
    mode: Mode,
    schedule: Schedule | PairSchedule,
    max_runs: int,
    executor: Any,
    seconds: float = math.inf,
    baseline: FileBaseline | None = None,
) -> Iterator[Source]:
    """A source that is closed when the block ends. A cluster may be without workers for `seconds`."""
    with ExitStack() as stack:
        if executor is None:
            yield stack.enter_context(closing(_Local(target, mode, schedule, max_runs, baseline)))
        else:
            if not isinstance(executor, ThreadPoolExecutor):
                target.require_copyable()
            # Threads cannot take signals, so this one listens for the processes that they start.
            stack.enter_context(closing(Children()))
            pool, width = stack.enter_context(cluster.connected(executor, seconds))
            yield stack.enter_context(closing(_Remote(target, mode, schedule, max_runs, pool, width)))


class _Job(NamedTuple):
    runs: list[Run] | ArrayRuns
    nanoseconds: list[int]
    notes: list[str]
    seconds: float
    forked: bool = False


def run_alone(target: Target, mode: Mode, requests: Sequence[Any]) -> _Job:
    """Make these runs in a session of their own."""
    started = perf_counter()
    with closing(target.open(mode)) as session:
        made = session.run(requests)
        runs = made if isinstance(made, ArrayRuns) else list(map(target.detach, made))
        session.finish()
    return _Job(runs, session.nanoseconds, session.notes, perf_counter() - started)


def runs_in_turn(target: Target, mode: Mode, requests: Sequence[Any]) -> Iterator[Run]:
    """Runs in a session of their own. In lock step none is made before the last has been taken, and so observed."""
    with closing(target.open(mode)) as session:
        made = map(target.detach, session.run(requests))
        yield from made if mode.lock_step else list(made)
        session.finish()


def run_plan(target: Target, session: Session, plan: Plan, baseline: FileBaseline | None) -> Iterable[Run]:
    """The runs of a plan. If files are watched and these are the check's first runs, their times are noted.

    That is left out with public inputs, since a cache of those tells nothing.
    """
    if not baseline or baseline.first_ends_ns or plan.public or target.traits.batched or not target.folders():
        return session.run(plan.requests)
    return baseline.run_first_round(session, plan.requests)


def _run_job(target: Target, sender: int, job: tuple[Mode, Sequence[Any]]) -> _Job:
    forked = os.getpid() != sender and multiprocessing.get_start_method(allow_none=True) in FORKING_STARTS
    return run_alone(target, *job)._replace(forked=forked)


class _Pace:
    """How many runs fit in a chunk, in whole rounds and within the budget."""

    def __init__(self, schedule: Schedule | PairSchedule, max_runs: int, seconds: float) -> None:
        self._schedule = schedule
        self._seconds = seconds
        self._fit = 1.0
        self.left = max_runs

    def plan(self, least: int, most: float) -> Plan:
        if isinstance(self._schedule, PairSchedule):
            # An executor's jobs are planned ahead, and long ones would spend the budget on a pair that was a guess.
            size, most = 2, min(most, 2 * self._schedule.rounds)
        else:
            size = len(self._schedule.secrets.values)
        runs = min(math.ceil(max(least, min(most, self._fit)) / size) * size, self.left)
        self.left -= runs
        return self._schedule.draw(runs)

    def took(self, runs: int, seconds: float) -> None:
        self._fit = min(runs * self._seconds / max(seconds, 1e-6), 8 * max(runs, self._fit), MAX_CHUNK_RUNS)


class _Local:
    forked = False

    def __init__(
        self,
        target: Target,
        mode: Mode,
        schedule: Schedule | PairSchedule,
        max_runs: int,
        baseline: FileBaseline | None,
    ) -> None:
        self._target, self._baseline = target, baseline
        self._mode = mode
        self._pace = _Pace(schedule, max_runs, CHUNK_SECONDS)
        self._stack = ExitStack()
        self._session = self._stack.enter_context(closing(target.open(mode)))
        self.notes = self._session.notes

    def take(self, runs: int) -> Chunk:
        plan = self._pace.plan(RUNS_PER_WORKER * self._mode.workers if self._mode.workers > 1 else 1, runs)
        ending = self._paced(len(plan.requests), perf_counter())
        made = run_plan(self._target, self._session, plan, self._baseline)
        if isinstance(made, ArrayRuns):
            deque(ending, maxlen=0)
            return Chunk(plan, made, self._session.nanoseconds)
        return Chunk(plan, chain(made, ending), self._session.nanoseconds)

    def _paced(self, runs: int, started: float) -> Iterator[Run]:
        """Yields nothing. It comes last in a chain, and so runs once the chunk has been read."""
        self._pace.took(runs, perf_counter() - started)
        yield from ()

    def time_every_run(self, wanted: bool) -> None:
        self._session.time_every_run(wanted)

    def repeat(self, requests: Sequence[Any]) -> Iterable[Run]:
        return runs_in_turn(self._target, self._mode.alone(), requests)

    def finish(self) -> None:
        self._session.finish()
        self.close()

    def close(self) -> None:
        self._stack.close()


class _Remote:
    """A job is a session of its own, so a persistent process is started for each, and they are made longer."""

    def __init__(
        self, target: Target, mode: Mode, schedule: Schedule | PairSchedule, max_runs: int, pool: Executor, width: int
    ) -> None:
        self.notes: list[str] = []
        self.forked = False
        self._pool, self._batched = pool, target.traits.batched
        self._mode = mode.alone()
        self._job = partial(_run_job, target, os.getpid())
        costly_start = target.traits.long_lived and target.traits.restartable
        self._pace = _Pace(schedule, max_runs, CHUNK_SECONDS * (10 if costly_start else 1))
        self._plans: deque[Plan] = deque()
        self._least = 256 if costly_start else 1
        self._results = cluster.in_order(pool, width, self._job, self._jobs())

    def _jobs(self) -> Iterator[tuple[Mode, Sequence[Any]]]:
        while self._pace.left:
            self._plans.append(self._pace.plan(self._least, math.inf))
            yield self._mode, self._plans[-1].requests

    def take(self, runs: int) -> Chunk:
        job = next(self._results)
        self._pace.took(len(job.runs), job.seconds)
        self.notes += [note for note in job.notes if note not in self.notes]
        self.forked |= job.forked
        if self._batched and job.notes:
            # A batch that crashed or logged counts once, however often it did. Every job would begin with such a batch.
            self.time_every_run(True)
        return Chunk(self._plans.popleft(), job.runs, job.nanoseconds)

    def time_every_run(self, wanted: bool) -> None:
        # Jobs are sent ahead, so once they are timed they stay so.
        if wanted:
            self._mode = replace(self._mode, lock_step=True, opening_runs=sys.maxsize)

    def repeat(self, requests: Sequence[Any]) -> list[Run]:
        return list(next(cluster.in_order(self._pool, 1, self._job, [(self._mode, requests)])).runs)

    def finish(self) -> None:
        self.close()

    def close(self) -> None:
        self._results.close()
