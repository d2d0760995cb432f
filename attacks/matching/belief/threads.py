"""Threads for one call of the matcher. What they compute never depends on how many there are.

While one call has helper threads, other calls in the process run without. The matcher is safe in a forked process,
unless the fork came during compilation.
"""

import os
import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass
from typing import TypeVar

import numba

MOST_THREADS = 4

Result = TypeVar("Result")

_spare_cores = threading.Lock()
"""Held by the one call that may use helper threads. Nobody waits for it, so a fork cannot deadlock on it."""


@dataclass(frozen=True)
class Threads:
    """The calling thread and its helpers, `size` in all."""

    size: int = 1
    helpers: ThreadPoolExecutor | None = None

    def run(self, jobs: Sequence[Callable[[], Result]]) -> list[Result]:
        if self.helpers is None:
            return [job() for job in jobs]
        others = [self.helpers.submit(job) for job in jobs[1:]]
        return [jobs[0](), *(future.result() for future in others)]


@contextmanager
def spare_threads() -> Iterator[Threads]:
    """Helper threads if cores are free, and otherwise the calling thread alone."""
    size = min(MOST_THREADS, numba.config.NUMBA_NUM_THREADS)
    if (limit := os.environ.get("OMP_NUM_THREADS", "")).isdecimal():
        size = min(size, int(limit))
    if size < 2 or not _spare_cores.acquire(blocking=False):
        yield Threads()
        return
    try:
        with ThreadPoolExecutor(size - 1) as helpers:
            yield Threads(size, helpers)
    finally:
        _spare_cores.release()
