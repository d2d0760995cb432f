"""Seeing a call to its end. A coroutine or a generator has done nothing yet when its function returns."""

import copy
import dataclasses
import io
import threading
from collections import deque
from collections.abc import AsyncIterator, Awaitable, Callable, Iterator, Mapping
from concurrent.futures import Future, ThreadPoolExecutor
from time import perf_counter_ns
from typing import TYPE_CHECKING, Any

from pytest_leakage.errors import LeakageError
from pytest_leakage.harness.values.form import PLAIN

if TYPE_CHECKING:
    import asyncio

CAUGHT = (Exception, SystemExit)
"""What a function may raise and so give an observation. An interrupt, or pytest's skip, ends the check."""
MAX_ITEMS = 1_000_000
MAX_DEPTH = 8
LAZY = (Awaitable, Iterator, AsyncIterator, Future)
SETTLED = PLAIN | {bool, float}


@dataclasses.dataclass
class Interrupted(Exception):
    """A call that ended in an exception, after a generator had perhaps yielded some items."""

    error: BaseException
    yielded: list[Any] = dataclasses.field(default_factory=list)


class _Endless(BaseException):
    """Passes by the handlers that turn the function's own exceptions into observations."""


def is_unfinished(value: Any, depth: int = 0) -> bool:
    """Whether it is, or holds, something that has yet to be awaited or iterated."""
    if type(value) in SETTLED or isinstance(value, BaseException | io.IOBase):
        return False
    if isinstance(value, LAZY):
        return True
    parts = _parts(value) if depth < MAX_DEPTH else ()
    return not SETTLED.issuperset(map(type, parts)) and any(is_unfinished(part, depth + 1) for part in parts)


def _parts(value: Any) -> Any:
    if isinstance(value, tuple | list | deque):
        return value
    if isinstance(value, Mapping):
        return value.values()
    return getattr(value, "__dict__", {}).values() if dataclasses.is_dataclass(value) else ()


class Finisher:
    """Runs awaitables on an event loop of its own, one for each thread that calls."""

    def __init__(self) -> None:
        self._runners: dict[int, asyncio.Runner] = {}
        self._helper = ThreadPoolExecutor(1)

    def finish(self, value: Any) -> tuple[Any, int]:
        """What the value comes to, and the nanoseconds that took. An iterator comes to a list of its items."""
        started = perf_counter_ns()
        try:
            value = self._finished(value)
        except Interrupted as interrupted:
            value = interrupted
        except CAUGHT as error:
            value = Interrupted(error)
        except _Endless:
            raise LeakageError(
                f"the function yielded more than {MAX_ITEMS:,} items in one run. Return a part of the stream, as "
                "itertools.islice does."
            ) from None
        return value, perf_counter_ns() - started

    def _finished(self, value: Any) -> Any:
        while is_unfinished(value):
            if isinstance(value, Future):
                value = value.result()
            elif isinstance(value, Awaitable):
                value = self._on_loop(_awaited, value)
            elif isinstance(value, AsyncIterator):
                value = self._on_loop(_gathered, value)
            elif isinstance(value, Iterator):
                value = _listed(value)
            else:
                return self._rebuilt(value)
        return value

    def _rebuilt(self, holder: Any) -> Any:
        if isinstance(holder, tuple | list | deque):
            make: Any = getattr(holder, "_make", type(holder))
            return make([self._finished(part) for part in holder])
        if isinstance(holder, Mapping):
            return {key: self._finished(part) for key, part in holder.items()}
        rebuilt = copy.copy(holder)
        vars(rebuilt).update({name: self._finished(part) for name, part in vars(holder).items()})
        return rebuilt

    def _on_loop(self, work: Callable[[Any], Any], value: Any) -> Any:
        import asyncio

        def run() -> Any:
            if (thread := threading.get_ident()) not in self._runners:
                # With a factory, the runner leaves the thread's own current loop as it is.
                self._runners[thread] = asyncio.Runner(loop_factory=asyncio.new_event_loop)
            try:
                return self._runners[thread].run(work(value))
            except asyncio.CancelledError as error:
                raise Interrupted(error) from None

        return self._outside_any_loop(run)

    def _outside_any_loop(self, work: Callable[[], Any]) -> Any:
        """A thread can run only one loop, and a check that is called from a coroutine blocks that coroutine's."""
        import asyncio
        import contextvars

        try:
            asyncio.get_running_loop()
        except RuntimeError:
            pass
        else:
            return self._helper.submit(contextvars.copy_context().run, work).result()
        return work()

    def close(self) -> None:
        """Cancel whatever the function left running."""
        for runner in self._runners.values():
            self._outside_any_loop(runner.close)
        self._helper.shutdown()


async def _awaited(value: Awaitable[Any]) -> Any:
    return await value


async def _gathered(stream: AsyncIterator[Any]) -> list[Any]:
    items: list[Any] = []
    try:
        async for item in stream:
            _keep(items, item)
    except CAUGHT as error:
        raise Interrupted(error, items) from None
    return items


def _listed(stream: Iterator[Any]) -> Any:
    items: list[Any] = []
    try:
        while True:
            _keep(items, next(stream))
    except StopIteration as end:
        return items if end.value is None else (items, end.value)
    except CAUGHT as error:
        raise Interrupted(error, items) from None


def _keep(items: list[Any], item: Any) -> None:
    if len(items) == MAX_ITEMS:
        raise _Endless
    if type(item) not in SETTLED and not is_unfinished(item):
        # A generator may yield one buffer again and again, with new contents each time.
        item = bytes(item) if isinstance(item, memoryview) else _copied(item)
    items.append(item)


def _copied(item: Any) -> Any:
    try:
        return copy.deepcopy(item)
    except Exception:
        return item
