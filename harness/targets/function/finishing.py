"""Seeing a call to its end. A coroutine or a generator has done nothing yet when its function returns."""

import copy
import dataclasses
import threading
from collections import deque
from collections.abc import AsyncIterator, Awaitable, Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from time import perf_counter_ns
from typing import TYPE_CHECKING, Any

from pytest_leakage.errors import LeakageError
from pytest_leakage.harness.targets.function.laziness import LAZY, SETTLED, is_unfinished
from pytest_leakage.harness.values.freezing import attributes_of, name_of

if TYPE_CHECKING:
    import asyncio

CAUGHT = (Exception, SystemExit)
"""What a function may raise and so give an observation. An interrupt, or pytest's skip, ends the check."""
MAX_ITEMS = 1_000_000
BLOCKED_SECONDS = 30


@dataclasses.dataclass
class Interrupted(Exception):
    """A call that ended in an exception, after a generator had perhaps yielded some items."""

    error: BaseException
    yielded: list[Any] = dataclasses.field(default_factory=list)


class _CannotFinish(BaseException):
    """Passes by the handlers that turn the function's own exceptions into observations."""


class Yielded(list[Any]):
    """The items of an iterator, with its own attributes, and `returned` if a generator returned a value."""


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
        except _CannotFinish as refusal:
            raise LeakageError(str(refusal)) from None
        return value, perf_counter_ns() - started

    def _finished(self, value: Any) -> Any:
        while is_unfinished(value):
            if isinstance(value, Future):
                value = value.result()
            elif (loop := getattr(value, "get_loop", None)) and not loop().is_running():
                value = loop().run_until_complete(value)  # A future of the thread's own loop, as gather() makes.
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
        """A copy of the same type and attributes, with what it holds finished."""
        rebuilt: Any
        if isinstance(holder, tuple):
            rebuilt = tuple.__new__(type(holder), [self._finished(part) for part in holder])
        else:
            rebuilt = copy.copy(holder)
            parts = (
                holder.items()
                if isinstance(holder, dict)
                else enumerate(holder)
                if isinstance(holder, list | deque)
                else ()
            )
            for key, part in parts:
                if is_unfinished(part):
                    rebuilt[key] = self._finished(part)
        for name, part in attributes_of(holder).items():
            with suppress(AttributeError):  # It cannot be set, and came with the copy.
                object.__setattr__(rebuilt, name, self._finished(part))
        return rebuilt

    def if_any_loop(self, work: Callable[[None], Awaitable[None]]) -> None:
        """Run this on the thread's loop, unless no call has needed a loop."""
        if self._runners:
            self._on_loop(work, None)

    def _on_loop(self, work: Callable[[Any], Any], value: Any) -> Any:
        import asyncio

        def run(seconds: float | None = None) -> Any:
            if (thread := threading.get_ident()) not in self._runners:
                # With a factory, the runner leaves the thread's own current loop as it is.
                self._runners[thread] = asyncio.Runner(loop_factory=asyncio.new_event_loop)
            try:
                return self._runners[thread].run(_within(seconds, work(value)))
            except asyncio.CancelledError as error:
                raise Interrupted(error) from None

        return self._outside_any_loop(run, BLOCKED_SECONDS)

    def _outside_any_loop(self, work: Callable[..., Any], *if_inside: Any) -> Any:
        """A thread can run only one loop, and a check that is called from a coroutine blocks that coroutine's."""
        import asyncio
        import contextvars

        try:
            asyncio.get_running_loop()
        except RuntimeError:
            pass
        else:
            return self._helper.submit(contextvars.copy_context().run, work, *if_inside).result()
        return work()

    def close(self) -> None:
        """Cancel whatever the function left running."""
        for runner in self._runners.values():
            self._outside_any_loop(runner.close)
        self._helper.shutdown()


async def _within(seconds: float | None, work: Awaitable[Any]) -> Any:
    import asyncio

    try:
        async with asyncio.timeout(seconds) as limit:
            return await work
    except TimeoutError:
        if not limit.expired():
            raise
    raise _CannotFinish(
        f"a coroutine did not end in {seconds} s. The check blocks the event loop that it was called from, so nothing "
        "on that loop can answer. Call it in a thread, as in await asyncio.to_thread(assert_leakage, ...), or start "
        "what the coroutine needs inside it."
    )


async def _awaited(value: Awaitable[Any]) -> Any:
    return await value


async def _gathered(stream: AsyncIterator[Any]) -> list[Any]:
    items: list[Any] = []
    try:
        async for item in stream:
            _keep(items, item)
    except CAUGHT as error:
        raise Interrupted(error, items) from None
    return _yielded(items, stream)


def _listed(stream: Iterator[Any]) -> Any:
    items: list[Any] = []
    try:
        while True:
            _keep(items, next(stream))
    except StopIteration as end:
        return _yielded(items, stream, end.value)
    except CAUGHT as error:
        raise Interrupted(error, items) from None


def _yielded(items: list[Any], stream: Any, returned: Any = None) -> Yielded:
    whole = Yielded(items)
    kind: type = type(stream)
    if kind.__module__ not in ("builtins", "itertools"):
        own = {name: part for name, part in attributes_of(stream).items() if not isinstance(part, LAZY)}
        vars(whole).update(own, iterator=name_of(kind))
    if returned is not None:
        vars(whole)["returned"] = returned
    return whole


def _keep(items: list[Any], item: Any) -> None:
    if len(items) == MAX_ITEMS:
        raise _CannotFinish(
            f"the function yielded more than {MAX_ITEMS:,} items in one run. Return a part of the stream, as "
            "itertools.islice does."
        )
    if type(item) not in SETTLED and not is_unfinished(item):
        # A generator may yield one buffer again and again, with new contents each time.
        item = bytes(item) if isinstance(item, memoryview) else _copied(item)
    items.append(item)


def _copied(item: Any) -> Any:
    try:
        return copy.deepcopy(item)
    except Exception:
        return item
