"""Catching what functions print, log and warn of, and crediting it to the call that did so.

The streams and the logging module belong to the whole process, so there is one `CAPTURE` for all threads. What is
printed or logged still goes where it would have gone.
"""

import sys
import threading
import time
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from typing import Any

from pytest_leakage.harness.targets.function.logs import catching_logs, catching_warnings
from pytest_leakage.harness.targets.function.streams import DESCRIPTORS, Descriptors, StandInStream
from pytest_leakage.harness.targets.run import LOGS

TURNS_SECONDS = 10
"""Calls go one at a time for so long after output came that needed it. The jobs of an executor come and go."""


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
        self.from_other_threads = 0
        """How many pieces have come from threads that were making no call."""
        self._turns_until = 0.0
        self._lock = threading.Lock()
        self._turn = threading.RLock()
        self._users: Counter[Callable[[], Any]] = Counter()
        self._undo: dict[Callable[[], Any], ExitStack] = {}
        self._owner: int | None = None
        self._sinks: dict[int, Sink] = {}
        self._uncredited = Sink()
        self._descriptors: list[Descriptors] = []

    @property
    def wants_turns(self) -> bool:
        """Whether calls overlap and give output that does not say which it is from, so that they must take turns."""
        return time.monotonic() < self._turns_until

    def _anonymous(self) -> Sink:
        """Where output goes that does not come from a thread which is making a call."""
        sinks = list(self._sinks.values())
        if len(sinks) == 1:
            return sinks[0]
        if sinks:
            self._turns_until = time.monotonic() + TURNS_SECONDS
        return self._sinks.get(self._owner or 0, self._uncredited)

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

    def credit(self) -> bool:
        """Credit what has been written below Python's streams, and say whether there was anything."""
        found = [(each.channel, written) for each in self._descriptors if (written := each.take())]
        if found:
            self._anonymous().extend(found)
        return bool(found)

    def take_uncredited(self) -> bool:
        """Whether anything was written that no call could be credited with."""
        if not self._sinks:
            self.credit()
        return bool(self._uncredited.take())

    def add(self, channel: str, piece: bytes) -> None:
        """Credit a piece to this thread's call or, if this thread is making none, to the only call."""
        if piece:
            sink = self._sinks.get(threading.get_ident())
            (self._anonymous() if sink is None else sink).append((channel, piece))
            self.from_other_threads += sink is None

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

    @contextmanager
    def _logs(self) -> Iterator[None]:
        def add(line: str) -> None:
            self.add(LOGS, line.encode(errors="backslashreplace"))

        with catching_logs(add), catching_warnings(add):
            yield


CAPTURE = Capture()
