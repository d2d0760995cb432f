"""Telling whether a returned value still holds work to do."""

import dataclasses
import inspect
import io
from collections import deque
from collections.abc import AsyncIterator, Awaitable, Iterator
from concurrent.futures import Future
from contextlib import suppress
from functools import cached_property, lru_cache, partial
from types import FunctionType, SimpleNamespace
from typing import Any

from pytest_leakage.errors import LeakageError
from pytest_leakage.harness.values.form import PLAIN
from pytest_leakage.harness.values.freezing import attributes_of
from pytest_leakage.harness.values.responses import read_response

MAX_DEPTH = 8
LAZY = (Awaitable, Iterator, AsyncIterator, Future)
SETTLED = PLAIN | {bool, float}
MOST_SEARCHED = 2000


def is_unfinished(value: Any, depth: int = 0) -> bool:
    """Whether it is, or holds, something that has yet to be awaited or iterated."""
    if type(value) in SETTLED or isinstance(value, BaseException | io.IOBase):
        return False
    if isinstance(value, LAZY):
        return True
    parts = _parts(value) if depth < MAX_DEPTH else ()
    return not SETTLED.issuperset(map(type, parts)) and any(is_unfinished(part, depth + 1) for part in parts)


def _parts(value: Any, *, any_object: bool = False) -> Any:
    if type(value) in (tuple, list, dict):
        return value.values() if isinstance(value, dict) else value
    items = value.values() if isinstance(value, dict) else value if isinstance(value, tuple | list | deque) else None
    if items is None and not (any_object or dataclasses.is_dataclass(value) or isinstance(value, SimpleNamespace)):
        return ()
    return [*(items or ()), *attributes_of(value).values()]


def require_finished(value: Any) -> None:
    """Raise if an object that is not looked at still holds work to do, which its time would then leave out."""
    if type(value) in SETTLED:
        return
    if _puts_work_off(value):
        raise LeakageError(
            f"the function returned a {type(value).__name__} whose work is not done until it is called or used, so its "
            "time would say nothing. Use it inside the function or, if only its making is to be timed, return nothing."
        )
    waiting, seen = [value], {id(value)}
    for part in waiting:
        if type(part) in SETTLED or isinstance(part, type | BaseException) or inspect.ismodule(part):
            continue
        stream = getattr(type(part), "__iter__", None) or getattr(type(part), "__aiter__", None)
        streams = inspect.isgeneratorfunction(stream) or inspect.isasyncgenfunction(stream)
        frame = getattr(part, "gi_frame", None) if inspect.isgenerator(part) else None
        lazy = inspect.iscoroutine(part) or inspect.isasyncgen(part) or (streams and part is value)
        if (frame and inspect.getgeneratorstate(part) == inspect.GEN_CREATED) or (
            lazy and not hasattr(part, "__len__")
        ):
            raise LeakageError(
                f"the function returned a {type(value).__name__} whose work is not done until it is read or awaited, "
                "so its time would say nothing. Read it to its end inside the function."
            )
        with suppress(Exception):  # A proxy for Flask's request refuses to be looked at once the request is over.
            for inner in _parts(part, any_object=True) if len(seen) < MOST_SEARCHED else ():
                if type(inner) not in SETTLED and id(inner) not in seen:
                    seen.add(id(inner))
                    waiting.append(inner)


def _puts_work_off(value: Any, depth: int = 0) -> bool:
    """Whether it is a function or a lazy object, or a plain container of one.

    The inner parts of other objects are not judged so, as they hold callbacks and caches of all sorts.
    """
    kind: Any = type(value)  # Asking a lazy proxy for its class would make it do its work.
    if kind in SETTLED or issubclass(kind, (type, BaseException)):
        return False
    if issubclass(kind, (set, frozenset)):  # The harness finishes nothing in a set, which could not hold the result.
        return depth < MAX_DEPTH and any(is_unfinished(part) or _puts_work_off(part, depth + 1) for part in value)
    if issubclass(kind, (tuple, list, deque, dict)):
        return depth < MAX_DEPTH and any(_puts_work_off(part, depth + 1) for part in _parts(value))
    held = attributes_of(value)
    lazy = any(name not in held for name in _cached_properties(kind)) or any(map(_is_thunk, held.values()))
    return (lazy or (callable(value) and not _is_called_with_more(kind))) and read_response(value) is None


def _is_called_with_more(kind: Any) -> bool:
    """Such an object is an ordinary one, as a web framework's response is."""
    return type(kind.__call__) is FunctionType and kind.__call__.__code__.co_argcount > 1


@lru_cache(maxsize=1024)
def _cached_properties(kind: type) -> list[str]:
    return [name for base in kind.__mro__ for name, part in vars(base).items() if isinstance(part, cached_property)]


def _is_thunk(value: Any) -> bool:
    """Whether it is a function that carries all that it needs."""
    if type(value) is FunctionType:
        return bool(value.__closure__) and not value.__code__.co_argcount
    return type(value) is partial
