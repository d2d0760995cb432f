"""The harness's end of the child: start it, give it orders, and say what happened if it dies or hangs."""

import mmap
import os
import select
import signal
import socket
import struct
import sys
import time
from collections.abc import Mapping
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import Any, NamedTuple

import msgspec

from pytest_leakage.errors import LeakageError
from pytest_leakage.harness.targets.native.child.messages import (
    RUNS_BEGUN,
    Instrument,
    Load,
    Order,
    Reply,
    StartInstrument,
    receive,
    send,
)
from pytest_leakage.harness.targets.native.support import for_tracing
from pytest_leakage.harness.targets.process.children import Children
from pytest_leakage.reports.text.escaping import printable

START = (
    "import sys; sys.path.insert(0, sys.argv[1]); import child; del sys.path[0]; "
    "from child.main import serve; serve(sys.argv[2])"
)
POLL_MILLISECONDS = 50
START_SECONDS = 60.0
"""For Python and the instruments to load, on a busy machine."""
LAST_WORDS_BYTES = 4096


class LibraryFunction(NamedTuple):
    """Which function to call, and under what conditions."""

    library: str
    symbol: str
    env: Mapping[str, str]
    timeout: float


class CallFailed(LeakageError):
    """A call crashed or hung. `run` is its place among those of the order, or -1 for one before the first."""

    run = -1


class Child:
    """One process with the library loaded. `path` is the file that holds the function."""

    def __init__(self, function: LibraryFunction, instrument: Instrument) -> None:
        self._function, self._traced = function, instrument is Instrument.TRACER
        with ExitStack() as stack:
            self._children = Children()
            stack.callback(self._children.close)
            folder = self._children.janitor.folder
            progress = stack.enter_context((folder / "progress").open("w+b"))
            progress.truncate(mmap.PAGESIZE)
            self._progress = stack.enter_context(mmap.mmap(progress.fileno(), 0))
            stdout, self._stderr = (stack.enter_context((folder / name).open("a+b")) for name in ("out", "err"))
            ours, theirs = socket.socketpair()
            self._socket = stack.enter_context(ours)
            self._socket.settimeout(None)
            self._replies = stack.enter_context(ours.makefile("rb"))
            env = os.environ | dict(function.env)
            with theirs:
                self._pid = self._children.start(
                    sys.executable,
                    [*map(os.fsencode, (sys.executable, "-P", "-c", START, str(Path(__file__).parent), progress.name))],
                    {os.fsencode(k): os.fsencode(v) for k, v in (for_tracing(env) if self._traced else env).items()},
                    None,
                    (theirs.fileno(), stdout.fileno(), self._stderr.fileno()),
                )
            self._doing, self._seconds = "starting the child process", START_SECONDS
            self.ask(StartInstrument(instrument), None)
            self._doing, self._seconds = f"loading {function.library}", function.timeout
            self.path: str = self.ask(Load(function.library, function.symbol), str)
            self._doing = f"the call of {function.symbol}"
            self.close = stack.pop_all().close

    def ask(self, order: Order, reply_type: Any) -> Any:
        """Give an order and wait for the reply, for as long as no single call outlasts the timeout."""
        before = self._counts()[RUNS_BEGUN]
        try:
            with suppress(ConnectionError), self._socket.makefile("wb") as orders:  # The wait finds out why it died.
                send(orders, order)
            reply = self._wait()
        except CallFailed as failure:
            failure.run = self._counts()[RUNS_BEGUN] - before - 1
            raise
        if reply.refusal:
            raise LeakageError(reply.refusal)
        return msgspec.msgpack.decode(reply.value, type=reply_type)

    def _counts(self) -> tuple[int, ...]:
        return struct.unpack_from("2Q", self._progress)

    def _wait(self) -> Reply:
        counts, since, poller = self._counts(), time.monotonic(), select.poll()
        poller.register(self._socket, select.POLLIN)
        while not poller.poll(POLL_MILLISECONDS):
            if (status := self._children.poll(self._pid)) is not None:  # What it forked may hold the socket open.
                raise self._died(status)
            if counts != (counts := self._counts()):
                since = time.monotonic()
            elif time.monotonic() - since > self._seconds:
                self._children.kill(self._pid)
                raise self._hung()
        try:
            reply: Reply = receive(self._replies, Reply)
        except (EOFError, OSError, msgspec.DecodeError):
            status = self._children.wait(self._pid, self._seconds)
            raise self._died(self._children.kill(self._pid) if status is None else status) from None
        return reply

    def _hung(self) -> CallFailed:
        slower = " A traced call is hundreds of times slower than a plain one." * self._traced
        return CallFailed(
            f"{self._doing} did not return in {self._seconds:g} s. Check its arguments and set-up, or raise timeout= "
            f"if it is only slow.{slower}"
        )

    def _died(self, status: int) -> CallFailed:
        how = f"crashed ({signal.strsignal(-status)})" if status < 0 else f"ended the process with status {status}"
        size = os.fstat(self._stderr.fileno()).st_size
        lines = os.pread(self._stderr.fileno(), LAST_WORDS_BYTES, max(0, size - LAST_WORDS_BYTES)).strip().splitlines()
        # Whole lines only: half of a secret would not be recognised, and so not be redacted.
        said = f" It last printed: {printable(lines[-1])}" if len(lines) > (size > LAST_WORDS_BYTES) else ""
        return CallFailed(
            f"{self._doing} {how}. Check the order and sizes of its arguments, and that the library has had the "
            f"set-up that it needs (init= and setup=).{said}"
        )
