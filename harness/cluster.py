"""Spreading jobs over an executor or a Dask cluster, with results in the order the jobs were handed out."""

import os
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
JOBS_PER_WORKER = 3
"""Handed out ahead, so that no worker waits for the oldest job to come back."""


def configured(executor: Any) -> Any:
    return scope.current().settings.cluster if executor is None else executor


@contextmanager
def connected(executor: Any) -> Iterator[tuple[Executor, int]]:
    """The executor, and how many jobs it runs at once."""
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
        with client, connected(client) as both:
            yield both
    elif hasattr(executor, "get_executor") or hasattr(executor, "_client"):
        client = getattr(executor, "_client", executor)
        threads = sum(client.nthreads().values())
        if not threads:
            raise LeakageError("the Dask cluster has no workers. Start some, then run the check again.")
        # Dask takes equal calls for one unless told that they are impure, and runs must not be copies.
        yield client.get_executor(**getattr(executor, "_kwargs", {}) | {"pure": False}), threads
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
    try:
        for job in jobs:
            pending.append(pool.submit(function, job))
            if len(pending) >= JOBS_PER_WORKER * width:
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()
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
