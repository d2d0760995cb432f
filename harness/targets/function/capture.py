"""Catching what functions print, log and warn of, and crediting it to the call that did so.

The streams and the logging module belong to the whole process, so there is one `CAPTURE` for all threads. What is
printed or logged still goes where it would have gone.
"""

import logging
import sys
import threading
import traceback
import warnings
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from typing import Any

from pytest_leakage.harness.targets.function.streams import DESCRIPTORS, Descriptors, StandInStream
from pytest_leakage.harness.targets.run import LOGS

STANDARD_FIELDS = frozenset(vars(logging.makeLogRecord({}))) | {"message", "asctime"}


class Sink(list[tuple[str, bytes]]):
    """Pieces of channels that belong to the call that one thread is making."""

    def take(self) -> dict[str, bytes]:
        """The channels, whole. The sink is empty afterwards."""
        pieces: dict[str, list[bytes]] = {}
        for channel, piece in self:
            pieces.setdefault(channel, []).append(piece)
        self.clear()
        return {channel: b"".join(pieces[channel]) for channel in sorted(pieces)}


class Capture:
    """Process-wide redirections, which stay in place for as long as any session needs them."""

    def __init__(self) -> None:
        self.wants_turns = False
        """Whether calls that overlapped wrote below Python's streams, so that they must now go one at a time."""
        self._lock = threading.Lock()
        self._turn = threading.RLock()
        self._users: Counter[Callable[[], Any]] = Counter()
        self._undo: dict[Callable[[], Any], ExitStack] = {}
        self._owner: int | None = None
        self._sinks: dict[int, Sink] = {}
        self._uncredited = Sink()
        self._descriptors: list[Descriptors] = []

    @contextmanager
    def installed(self, *, printed: bool, logs: bool) -> Iterator[None]:
        """Redirect the streams, the logs, both or neither, for the length of the block."""
        parts: list[Callable[[], Any]] = [self._streams] * printed
        parts += [self._logs] * logs
        with self._lock:
            for part in parts:
                if not self._users[part]:
                    self._undo[part] = stack = ExitStack()
                    stack.enter_context(part())
                self._users[part] += 1
        try:
            yield
        finally:
            with self._lock:
                for part in reversed(parts):
                    self._users[part] -= 1
                    if not self._users[part]:
                        self._undo.pop(part).close()

    @contextmanager
    def sink(self) -> Iterator[Sink]:
        """Where this thread's output goes for the length of the block."""
        thread, sink = threading.get_ident(), Sink()
        outer = self._sinks.get(thread)
        self._sinks[thread] = sink
        try:
            yield sink
        finally:
            if outer is None:
                del self._sinks[thread]
            else:
                self._sinks[thread] = outer

    @contextmanager
    def turn(self) -> Iterator[None]:
        """Be the only call, so that whatever any thread or library writes meanwhile belongs to it."""
        with self._turn:
            self._owner = threading.get_ident()
            try:
                yield
            finally:
                self._owner = None

    def credit(self, sink: Sink) -> bool:
        """Add what has been written below Python's streams to the call that just ended, if it was the only one.

        Returns whether there was anything.
        """
        found = False
        for descriptors in self._descriptors:
            if written := descriptors.take():
                alone = len(self._sinks) == 1 or self._owner == threading.get_ident()
                (sink if alone else self._uncredited).append((descriptors.channel, written))
                self.wants_turns |= not alone
                found = True
        return found

    def take_uncredited(self) -> bool:
        """Whether anything was written that no call could be credited with."""
        if not self._sinks:
            self.credit(self._uncredited)
        return bool(self._uncredited.take())

    def add(self, channel: str, piece: bytes) -> None:
        """Credit a piece to this thread's call or, if this thread is making none, to the only call."""
        sink = self._sinks.get(threading.get_ident())
        if sink is None:
            sinks = list(self._sinks.values())
            sink = sinks[0] if len(sinks) == 1 else self._sinks.get(self._owner or 0, self._uncredited)
        if piece:
            sink.append((channel, piece))

    @contextmanager
    def _streams(self) -> Iterator[None]:
        with ExitStack() as stack:
            for name in DESCRIPTORS:
                original = getattr(sys, name)
                descriptors = stack.enter_context(Descriptors(name, original))
                self._descriptors.append(descriptors)
                stack.callback(self._descriptors.remove, descriptors)
                stream = StandInStream(self.add, name, original, descriptors)
                setattr(sys, name, stream)
                stack.callback(setattr, sys, name, original)
                stack.callback(stream.release)
            yield
        self.wants_turns = False

    @contextmanager
    def _logs(self) -> Iterator[None]:
        enabled, call_handlers = logging.Logger.isEnabledFor, logging.Logger.callHandlers

        def call(logger: logging.Logger, record: logging.LogRecord) -> None:
            self.add(LOGS, _described(record).encode(errors="backslashreplace"))
            if enabled(logger, record.levelno):
                call_handlers(logger, record)

        def warn(message: Warning | str, category: type[Warning], *_: Any, **__: Any) -> None:
            self.add(LOGS, f"{category.__name__}: {message}\n".encode(errors="backslashreplace"))

        # A handler would miss loggers that do not propagate, and levels that are switched off only in tests.
        logging.Logger.isEnabledFor = lambda logger, level: True  # type: ignore[assignment]
        logging.Logger.callHandlers = call  # type: ignore[assignment]
        try:
            with warnings.catch_warnings(action="always"):
                warnings.showwarning = warn
                yield
        finally:
            logging.Logger.isEnabledFor = enabled  # type: ignore[method-assign]
            logging.Logger.callHandlers = call_handlers  # type: ignore[method-assign]


def _described(record: logging.LogRecord) -> str:
    """A record without its time, process and thread."""
    try:
        message = record.getMessage()
    except Exception:
        message = f"{record.msg!r} {record.args!r}"
    extra = "".join(f" {name}={value!r}" for name, value in vars(record).items() if name not in STANDARD_FIELDS)
    error = record.exc_info and record.exc_info[1]
    cause = "".join(traceback.format_exception(error)) if error else ""
    return f"{record.levelname} {record.name}: {message}{extra}\n{cause}"


CAPTURE = Capture()
