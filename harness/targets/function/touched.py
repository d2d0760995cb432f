"""Noting the paths that a function's calls make or open for writing, wherever they lie.

Python reports those through its audit events. An audit hook cannot be removed, so there is one for the whole process.
It is added when a check first watches a function's files.
"""

import functools
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any

PATH_ARGUMENT = {"open": 0, "os.mkdir": 0, "os.rename": 1, "os.link": 1, "os.symlink": 1, "sqlite3.connect": 0}
WRITING = os.O_WRONLY | os.O_RDWR | os.O_CREAT
MOST_PATHS = 4096

_listening: list[set[str]] = []


@contextmanager
def noting_paths(paths: set[str]) -> Iterator[None]:
    """Add to the set what any thread writes to, for the length of the block."""
    _add_hook()
    _listening.append(paths)
    try:
        yield
    finally:
        _listening[:] = [other for other in _listening if other is not paths]


@functools.cache
def _add_hook() -> None:
    sys.addaudithook(_on_event)


def _on_event(event: str, arguments: tuple[Any, ...]) -> None:
    if event in PATH_ARGUMENT and _listening:
        with suppress(TypeError, ValueError, OSError):  # It may be a descriptor, and a hook that raises stops the call.
            if event != "open" or arguments[2] & WRITING:
                path = os.path.abspath(os.fsdecode(arguments[PATH_ARGUMENT[event]]))  # noqa: PTH100
                for paths in _listening:
                    if len(paths) < MOST_PATHS:
                        paths.add(path)
