"""Writing a file so that a crash never leaves half of it."""

import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

from pytest_leakage.errors import LeakageError


def is_special(path: Path) -> bool:
    """Whether the path leads to a pipe or a device, which can be written to but must not be replaced."""
    return path.exists() and not path.is_file() and not path.is_dir()


@contextmanager
def replacing(path: str | os.PathLike[str]) -> Iterator[BinaryIO]:
    """Open a draft that takes the place of `path` only once the block has finished.

    A file that exists keeps its mode, and a symbolic link, pipe or device is written through.
    """
    try:
        if is_special(Path(path)):
            with Path(path).open("wb") as stream:
                yield stream
            return
        target = Path(os.path.realpath(path))
        draft = target.with_name(f".{target.name}.{os.getpid()}.part")
        target.parent.mkdir(parents=True, exist_ok=True)
        try:
            with draft.open("wb") as stream:
                if target.is_file():
                    shutil.copymode(target, draft)
                yield stream
            draft.replace(target)
        finally:
            draft.unlink(missing_ok=True)
    except OSError as error:
        raise LeakageError(f"cannot write {os.fspath(path)}: {error.strerror}. Choose another path.") from error
