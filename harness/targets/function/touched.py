"""Noting the paths that a function's calls make or open for writing, wherever they lie."""

import os
from contextlib import AbstractContextManager, suppress
from typing import Any

from pytest_leakage.harness.targets.audit import listening

PATH_ARGUMENT = {"open": 0, "os.mkdir": 0, "os.rename": 1, "os.link": 1, "os.symlink": 1, "sqlite3.connect": 0}
"""For each audit event that may make a file, which of its arguments is the path."""
WRITING = os.O_WRONLY | os.O_RDWR | os.O_CREAT
MOST_PATHS = 4096


def noting_paths(paths: set[str]) -> AbstractContextManager[None]:
    """Add to the set what any thread writes to, for the length of the block."""

    def note(event: str, arguments: tuple[Any, ...]) -> None:
        with suppress(TypeError, ValueError, OSError):  # It may be a descriptor.
            if len(paths) < MOST_PATHS and (event != "open" or arguments[2] & WRITING):
                paths.add(os.path.abspath(os.fsdecode(arguments[PATH_ARGUMENT[event]])))  # noqa: PTH100

    return listening(PATH_ARGUMENT, note)
