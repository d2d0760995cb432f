"""Listening to Python's audit events, by which it reports the files and sockets that any thread uses.

A hook cannot be removed, and adds about 0.1 µs to each event, such as a call of `id`. So the process gets a single one,
and only once a check needs it.
"""

import functools
import sys
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from typing import Any

Listener = Callable[[str, tuple[Any, ...]], None]
"""Takes an event's name and arguments, on the thread that caused it. If it raises, so does the audited call."""

_listeners: dict[str, list[Listener]] = {}


@contextmanager
def listening(events: Iterable[str], listener: Listener) -> Iterator[None]:
    """Give these events to the listener, for the length of the block."""
    _add_hook()
    lists = [_listeners.setdefault(event, []) for event in events]
    for listeners in lists:
        listeners.append(listener)
    try:
        yield
    finally:
        for listeners in lists:
            listeners.remove(listener)


@functools.cache
def _add_hook() -> None:
    def hook(event: str, arguments: tuple[Any, ...]) -> None:
        if event in _listeners:
            for listener in _listeners[event].copy():
                listener(event, arguments)

    sys.addaudithook(hook)
