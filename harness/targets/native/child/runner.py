"""Laying out a run: the same buffers, filled in the same way, whatever the secret."""
# ruff: noqa: TID251

import ctypes
import mmap
import os
import time
from collections.abc import Callable

from .library import Library
from .messages import (
    MAX_ARGUMENTS,
    MAX_BUFFER_BYTES,
    RUNS_BEGUN,
    ArgumentSource,
    CallList,
    CallResult,
    PlannedCall,
    Refusal,
    Request,
)

MARGIN = bytes(64)
"""After each buffer. It ends a string, and shows a write past the end."""
MAX_PRINTED_BYTES = 2**24
REACH_BYTES = 2**16
STAGGER_BYTES = 256
"""So that the buffers do not all compete for one set of the cache."""

Caller = Callable[[int, list[int]], int]
"""Calls the function at an address with these words, and gives the word that it returns."""

_PROTOTYPE = ctypes.CFUNCTYPE(ctypes.c_uint64, *[ctypes.c_uint64] * MAX_ARGUMENTS)


def call_directly(function: int, arguments: list[int]) -> int:
    """The plain `Caller`. A C function ignores arguments beyond its own."""
    returned: int = _PROTOTYPE(function)(*arguments, *[0] * (MAX_ARGUMENTS - len(arguments)))
    return returned


class RoughStopwatch:
    """`call` is a `Caller`, after which `nanoseconds` says how long it took, with the way there and back."""

    def call(self, function: int, arguments: list[int]) -> int:
        """Call the function, and give the word that it returns."""
        started = time.perf_counter_ns()
        returned = call_directly(function, arguments)
        self.nanoseconds = time.perf_counter_ns() - started
        return returned


class Buffer:
    """Memory at a fixed address, for contents of any length."""

    def __init__(self, number: int) -> None:
        self._start = number * STAGGER_BYTES % mmap.PAGESIZE
        self._memory = mmap.mmap(-1, MAX_BUFFER_BYTES + 2 * mmap.PAGESIZE, mmap.MAP_PRIVATE)
        self.address = ctypes.addressof(ctypes.c_char.from_buffer(self._memory)) + self._start
        self.size = 0

    def fill(self, contents: bytes) -> None:
        """Put these bytes in, and leave nothing of longer ones before them."""
        padded = contents.ljust(max(self.size, len(contents)) + len(MARGIN), b"\0")
        self._memory[self._start : self._start + len(padded)] = padded
        self.size = len(contents)

    def contents(self) -> bytes:
        """What it holds now."""
        return self._memory[self._start : self._start + self.size]

    def surroundings(self) -> range:
        """The values of a register from which an instruction could reach it, with any constant that a compiler adds."""
        return range(self.address - REACH_BYTES, self.address + self.size + REACH_BYTES)

    def overflowed(self) -> bool:
        """Whether something was written just past its end."""
        end = self._start + self.size
        return self._memory[end : end + len(MARGIN)] != MARGIN


class CallRunner:
    """Makes the calls of each request."""

    def __init__(self, library: Library, progress: memoryview) -> None:
        self.buffers: list[Buffer] = []
        self._library, self._progress = library, progress
        self._once: CallList | None = None
        self._kept: list[Buffer] = []
        self._results: list[int] = []

    def set_up(self, request: Request) -> None:
        """Make the calls that are made once, unless that has been done."""
        if self._once is not None:
            return
        self._once = request.once
        self._fill(self._kept, request.once.buffers)
        for invocation in request.once.invocations:
            self._results.append(self._call(invocation, call_directly))
        self._fill(self.buffers, request.each.buffers)
        self._library.allocate_thread_storage()

    def warm_up(self, request: Request) -> None:
        """Before the first run, `set_up`, and make a run for whatever the library sets up late."""
        if self._once is None:
            self.set_up(request)
            self._run(request, call_directly, call_directly)
            self._library.allocate_thread_storage()

    def run(self, request: Request, caller: Caller, setup_caller: Caller = call_directly) -> CallResult:
        """One run, with `caller` for the function under test."""
        self._progress[RUNS_BEGUN] += 1
        if request.once != self._once:
            raise Refusal(
                "a Call that is an argument is made only once, so its own arguments cannot change with the secret. "
                "Make the object once, and put the secret into it with setup=."
            )
        return self._run(request, caller, setup_caller)

    def _run(self, request: Request, caller: Caller, setup_caller: Caller) -> CallResult:
        *setup, tested = request.each.invocations
        given = request.each.buffers
        self._fill(self.buffers, given)
        if setup:
            for invocation in setup:
                self._call(invocation, setup_caller)
            self._printed()
        returned = self._call(tested, caller)
        for buffer in (*self.buffers[: len(given)], *self._kept):
            if buffer.overflowed():
                raise Refusal(
                    f"a call wrote past the end of a buffer of {buffer.size:,} bytes. Make the buffer larger, or "
                    "correct the length that goes with it."
                )
        changed = [number for number in request.inputs if self.buffers[number].contents() != given[number]]
        outputs = tuple(self.buffers[number].contents() for number in sorted((*request.outputs, *changed)))
        return CallResult(returned, outputs, *self._printed())

    @staticmethod
    def _fill(buffers: list[Buffer], contents: tuple[bytes, ...]) -> None:
        buffers += map(Buffer, range(len(buffers), len(contents)))
        for buffer, content in zip(buffers, contents, strict=False):
            buffer.fill(content)

    def _call(self, invocation: PlannedCall, caller: Caller) -> int:
        words = [self._word(source, number) for source, number in invocation.arguments]
        return caller(self._library.address(invocation.function), words)

    def _word(self, source: ArgumentSource, number: int) -> int:
        if source is ArgumentSource.BUFFER:
            return self.buffers[number].address
        if source is ArgumentSource.INTEGER:
            return number
        return self._kept[number].address if source is ArgumentSource.KEPT else self._results[number]

    def _printed(self) -> tuple[bytes, bytes]:
        self._library.flush()
        return _emptied(1), _emptied(2)


def _emptied(stream: int) -> bytes:
    """What the file behind stdout or stderr held."""
    size = os.lseek(stream, 0, os.SEEK_END)
    if not size:
        return b""
    if size > MAX_PRINTED_BYTES:
        raise Refusal(f"one call printed more than {MAX_PRINTED_BYTES:,} bytes. See that it is not looping.")
    text = os.pread(stream, size, 0)
    os.ftruncate(stream, 0)
    return text
