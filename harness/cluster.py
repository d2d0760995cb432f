"""Spreading jobs over an executor or a Dask cluster, with results in the order the jobs were handed out."""

import math
import os
import time
from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator
from concurrent.futures import BrokenExecutor, Executor, Future, wait
from contextlib import contextmanager
from typing import Any, TypeVar

from pytest_leakage.errors import LeakageError
from pytest_leakage.harness import scope

Job = TypeVar("Job")
Result = TypeVar("Result")

CONNECT_SECONDS = 20
LINGER_SECONDS = 15
POLL_SECONDS = 1
JOBS_PER_WORKER = 3
"""Handed out ahead, so that no worker waits for the oldest job to come back."""


class _DaskExecutor(Executor):
    """Dask keeps a job waiting until a worker comes, however long that takes, so this one sets a limit."""

    def __init__(self, client: Any, options: dict[str, Any], seconds: float) -> None:
        self._client, self._seconds = client, seconds
        # Dask takes equal calls for one unless told that they are impure, and runs must not be copies.
        self._executor: Executor = client.get_executor(**options | {"pure": False})

    def submit(self, function: Callable[..., Result], /, *args: Any, **kwargs: Any) -> Future[Result]:
        return self._executor.submit(function, *args, **kwargs)

    def threads(self) -> int:
        return sum(self._client.nthreads().values())

    def wait_for(self, future: Future[Any]) -> None:
        last_seen = time.monotonic()
        while not wait([future], POLL_SECONDS).done:
            if self.threads():
                last_seen = time.monotonic()
            elif time.monotonic() - last_seen > self._seconds:
                raise LeakageError(
                    f"the last Dask worker has gone, and none came within {self._seconds:g} s. "
                    "Start workers, then run the check again."
                )


def configured(executor: Any) -> Any:
    """The argument, else the configured scheduler address, else None."""
    return scope.current().settings.cluster if executor is None else executor


@contextmanager
def connected(executor: Any, seconds: float = math.inf) -> Iterator[tuple[Executor, int]]:
    """The executor, and how many jobs it runs at once.

    A Dask cluster may be without workers for `seconds` or, if that is no limit, for the configured `max_seconds`.
    """
    if isinstance(executor, str):
        try:
            from distributed import Client
        except ImportError:
            raise LeakageError(
                "a scheduler address needs Dask. Install pytest-leakage with its extra [cluster]."
            ) from None
        try:
            client = Client(executor, timeout=CONNECT_SECONDS, set_as_default=False)
        except (OSError, ValueError) as error:
            raise LeakageError(f"cannot reach a Dask scheduler at {executor}: {error}") from None
        with client, connected(client, seconds) as both:
            yield both
    elif hasattr(executor, "get_executor") or hasattr(executor, "_client"):
        seconds = seconds if math.isfinite(seconds) else scope.chosen("max_seconds")
        pool = _DaskExecutor(getattr(executor, "_client", executor), getattr(executor, "_kwargs", {}), seconds)
        if not (threads := pool.threads()):
            raise LeakageError("the Dask cluster has no workers. Start some, then run the check again.")
        yield pool, threads
    elif hasattr(executor, "submit"):
        yield executor, getattr(executor, "_max_workers", None) or os.cpu_count() or 1
    else:
        raise LeakageError(
            f"executor must be a concurrent.futures executor or a Dask scheduler address, not {executor!r}."
        )


def ordered_map(executor: Any, function: Callable[[Job], Result], jobs: Iterable[Job]) -> Iterator[Result]:
    """Without an executor or a configured cluster, the jobs run here, one by one."""
    executor = configured(executor)
    if executor is None:
        yield from map(function, jobs)
        return
    with connected(executor) as (pool, width):
        yield from in_order(pool, width, function, jobs)


def in_order(
    pool: Executor, width: int, function: Callable[[Job], Result], jobs: Iterable[Job]
) -> Generator[Result, None, None]:
    """Taking results as they finish would favour the fast ones. Dask runs a lost worker's jobs again itself."""
    pending: deque[Future[Result]] = deque()

    def oldest() -> Result:
        if isinstance(pool, _DaskExecutor):
            pool.wait_for(pending[0])
        return pending.popleft().result()

    try:
        for job in jobs:
            pending.append(pool.submit(function, job))
            if len(pending) >= JOBS_PER_WORKER * width:
                yield oldest()
        while pending:
            yield oldest()
    except Exception as error:
        if isinstance(error, BrokenExecutor) or type(error).__name__ == "KilledWorker":
            raise LeakageError(
                "workers died and the executor gave up on their runs, none of which was counted. If the target "
                "itself kills its worker, run it as a Command, where a crash is an observation."
            ) from error
        if "pickle" in str(error).lower() or "get local object" in str(error):
            raise LeakageError(
                f"a job cannot be sent to a worker: {error}. Define functions at module level."
            ) from error
        raise
    finally:
        # Jobs that have begun still have processes running.
        wait([future for future in pending if not future.cancel()], LINGER_SECONDS)
