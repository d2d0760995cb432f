"""Redirecting stdout and stderr, at the level of Python's streams and at that of the file descriptors."""

import ctypes
import io
import os
import sys
import tempfile
import threading
from collections.abc import Callable
from contextlib import AbstractContextManager, suppress
from functools import cache
from typing import Any

from pytest_leakage.harness.targets.run import PRINTED, STDERR, STDOUT

DESCRIPTORS = {STDOUT: 1, STDERR: 2}


class Descriptors(AbstractContextManager["Descriptors"]):
    """Redirects a stream's file descriptors, for child processes, C code and older references to the stream."""

    def __init__(self, name: str, stream: Any) -> None:
        self.channel = PRINTED[name]
        self._buffered = [stream, getattr(sys, f"__{name}__")]
        self._lock = threading.Lock()
        self._read = 0
        self._flush()
        self._file = tempfile.TemporaryFile(buffering=0)  # noqa: SIM115
        self.saved: dict[int, int] = {}
        """For each descriptor, a duplicate that leads where it led."""
        self.own: int | None = None
        """The descriptor that the Python stream writes to, if it has one."""
        with suppress(AttributeError, OSError, ValueError):
            self.own = stream.fileno()
        for descriptor in dict.fromkeys([DESCRIPTORS[name], *([] if self.own is None else [self.own])]):
            with suppress(OSError):  # It may be closed.
                self.saved[descriptor] = os.dup(descriptor)
                os.dup2(self._file.fileno(), descriptor, os.get_inheritable(descriptor))

    def _flush(self) -> None:
        for stream in self._buffered:
            try:  # noqa: SIM105 - this runs for every call, and suppress() costs more than the flush
                stream.flush()
            except (AttributeError, OSError, ValueError):
                pass
        _flush_c_streams()(None)

    def take(self) -> bytes:
        """What has been written since the last time. It is passed on to where it was meant to go."""
        self._flush()
        with self._lock:
            written = b""
            while piece := os.pread(self._file.fileno(), 2**16, self._read):
                written += piece
                self._read += len(piece)
        if written and self.saved:
            self.pass_on(next(iter(self.saved)), written)
        return written

    def pass_on(self, descriptor: int, data: bytes) -> None:
        """Write to where a descriptor led before."""
        with suppress(OSError, KeyError), open(self.saved[descriptor], "wb", closefd=False) as out:
            out.write(data)

    def __exit__(self, *_: object) -> None:
        self.take()
        for descriptor, saved in self.saved.items():
            os.dup2(saved, descriptor, os.get_inheritable(descriptor))
            os.close(saved)
        self._file.close()


@cache
def _flush_c_streams() -> Any:
    return ctypes.CDLL(None).fflush


class StandInStream(io.TextIOBase):
    """Stands in for sys.stdout or sys.stderr. A logging handler may keep it, so it goes on working once released."""

    def __init__(self, add: Callable[[str, bytes], None], name: str, original: Any, descriptors: Descriptors) -> None:
        self._add = add
        self._name = name
        self._original = original
        self._descriptors: Descriptors | None = descriptors

    def release(self) -> None:
        """From now on, only pass text on."""
        self._descriptors = None

    def write(self, text: str) -> int:
        if (descriptors := self._descriptors) is None:
            return int(self._original.write(text))
        data = str.encode(text, errors="backslashreplace")
        self._add(descriptors.channel, data)
        if descriptors.own is not None:
            descriptors.pass_on(descriptors.own, data)
        elif self._original is not None:
            self._original.write(text)
        return len(text)

    def fileno(self) -> int:
        return DESCRIPTORS[self._name]

    def writable(self) -> bool:
        return True

    @property
    def encoding(self) -> str:  # type: ignore[override]
        return "utf-8"

    @property
    def errors(self) -> str:  # type: ignore[override]
        return "backslashreplace"

    @property
    def buffer(self) -> Any:
        return open(self.fileno(), "wb", buffering=0, closefd=False)

    def __getattr__(self, name: str) -> Any:
        return getattr(self._original, name)
