"""Where runs are made: here, or on an executor. Either way they come back in whole rounds, in order."""

import math
from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import Executor, ThreadPoolExecutor
from contextlib import ExitStack, closing, contextmanager
from functools import partial
from time import perf_counter
from typing import Any, NamedTuple, Protocol

from pytest_leakage.harness import cluster
from pytest_leakage.harness.sampling.schedule import Plan, Schedule
from pytest_leakage.harness.targets.base import Mode, Target
from pytest_leakage.harness.targets.children import Children

CHUNK_SECONDS = 0.2
"""Between two looks at the clock and the progress bar."""
MAX_CHUNK_RUNS = 100_000
RUNS_PER_WORKER = 4
WARM_UP_RUNS = 16


class Chunk(NamedTuple):
    plan: Plan
    outcomes: Iterable[Any]
    nanoseconds: list[int]
    """Filled in as `outcomes` is read."""


class Source(Protocol):
    def take(self, runs: int) -> Chunk:
        """About so many runs: fewer if they are slow, more to keep all workers busy."""

    def repeat(self, requests: Sequence[Any]) -> list[Any]:
        """The outcomes of these requests in a session of their own."""

    def finish(self) -> None: ...


@contextmanager
def opened(target: Target, mode: Mode, schedule: Schedule, max_runs: int, executor: Any) -> Iterator[Source]:
    with ExitStack() as stack:
        if executor is None:
            yield stack.enter_context(closing(_Local(target, mode, schedule, max_runs)))
        else:
            if not isinstance(executor, ThreadPoolExecutor):
                target.require_copyable()
            # Threads cannot take signals, so this one listens for the processes that they start.
            stack.enter_context(closing(Children()))
            pool, width = stack.enter_context(cluster.connected(executor))
            yield stack.enter_context(closing(_Remote(target, mode, schedule, max_runs, pool, width)))


def run_alone(target: Target, mode: Mode, requests: Sequence[Any]) -> tuple[list[Any], float]:
    """The outcomes, and the seconds they took."""
    started = perf_counter()
    with closing(target.open(mode)) as session:
        outcomes = list(map(target.detach, session.run(requests)))
        session.finish()
    return outcomes, perf_counter() - started


class _Pace:
    """How many runs fit in a chunk, in whole rounds and within the budget."""

    def __init__(self, schedule: Schedule, max_runs: int, seconds: float) -> None:
        self._schedule = schedule
        self._seconds = seconds
        self._fit = 1.0
        self.left = max_runs

    def plan(self, least: int, most: float) -> Plan:
        secrets = len(self._schedule.secrets.values)
        runs = min(math.ceil(max(least, min(most, self._fit)) / secrets) * secrets, self.left)
        self.left -= runs
        return self._schedule.draw(runs)

    def took(self, runs: int, seconds: float) -> None:
        self._fit = min(runs * self._seconds / max(seconds, 1e-6), 8 * max(runs, self._fit), MAX_CHUNK_RUNS)


class _Local:
    def __init__(self, target: Target, mode: Mode, schedule: Schedule, max_runs: int) -> None:
        self._target = target
        self._mode = mode
        self._schedule = schedule
        self._pace = _Pace(schedule, max_runs, CHUNK_SECONDS)
        self._warm = not mode.timed
        self._stack = ExitStack()
        self._session = self._stack.enter_context(closing(target.open(mode)))

    def take(self, runs: int) -> Chunk:
        if not self._warm:
            deque(self._session.run(self._schedule.draw(WARM_UP_RUNS).requests), maxlen=0)
            self._session.nanoseconds.clear()
            self._warm = True
        plan = self._pace.plan(RUNS_PER_WORKER * self._mode.workers if self._mode.workers > 1 else 1, runs)
        return Chunk(plan, self._paced(plan), self._session.nanoseconds)

    def _paced(self, plan: Plan) -> Iterator[Any]:
        started = perf_counter()
        yield from self._session.run(plan.requests)
        self._pace.took(len(plan.requests), perf_counter() - started)

    def repeat(self, requests: Sequence[Any]) -> list[Any]:
        return run_alone(self._target, self._mode.alone(), requests)[0]

    def finish(self) -> None:
        self._session.finish()
        self.close()

    def close(self) -> None:
        self._stack.close()


class _Remote:
    """A job is a session of its own, so a persistent process is started for each, and they are made longer."""

    def __init__(
        self, target: Target, mode: Mode, schedule: Schedule, max_runs: int, pool: Executor, width: int
    ) -> None:
        self._pool = pool
        self._job = partial(run_alone, target, mode.alone())
        self._pace = _Pace(schedule, max_runs, CHUNK_SECONDS * (10 if target.kind == "persistent" else 1))
        self._plans: deque[Plan] = deque()
        self._least = 256 if target.kind == "persistent" else 1
        self._results = cluster.in_order(pool, width, self._job, self._jobs())

    def _jobs(self) -> Iterator[list[Any]]:
        while self._pace.left:
            self._plans.append(self._pace.plan(self._least, math.inf))
            yield self._plans[-1].requests

    def take(self, runs: int) -> Chunk:
        outcomes, seconds = next(self._results)
        self._pace.took(len(outcomes), seconds)
        return Chunk(self._plans.popleft(), outcomes, [])

    def repeat(self, requests: Sequence[Any]) -> list[Any]:
        return next(cluster.in_order(self._pool, 1, self._job, [requests]))[0]

    def finish(self) -> None:
        self.close()

    def close(self) -> None:
        self._results.close()
