"""Taking orders on stdin, which is a socket, until it closes."""
# ruff: noqa: TID251

import gc
import mmap
import os
import resource
from collections.abc import Iterator
from functools import cached_property
from itertools import islice
from operator import itemgetter
from pathlib import Path
from typing import TYPE_CHECKING, Any

import msgspec

from .first_use import from_first_use, ways_taken
from .library import Library, holder, signal_handlers
from .messages import (
    CallResult,
    DigestReads,
    Escapes,
    ForceConditions,
    Instruction,
    Instrument,
    Load,
    Locate,
    MarkReads,
    Refusal,
    Reply,
    Request,
    StartInstrument,
    TimeRuns,
    Trace,
    Traced,
    TraceMode,
    TraceRuns,
    Unseen,
    receive,
    send,
)
from .runner import CallRunner, RoughStopwatch

if TYPE_CHECKING:
    from .reads import BytesRead, ValuesRead
    from .tracer import Tracer

SAMPLED_VALUES = 32

AnyOrder = StartInstrument | Load | TimeRuns | TraceRuns | ForceConditions | MarkReads | DigestReads | Locate | Escapes


class Worker:
    """Carries out orders. Each instrument is imported when it is first needed, as timing needs no extra."""

    def __init__(self, progress: memoryview) -> None:
        self._progress = progress
        self._code: dict[int, bytes] = {}
        self._steps_of_first_calls = 0

    def do(self, order: AnyOrder) -> Any:
        """The value to reply with."""
        match order:
            case StartInstrument():
                return self._start(order.instrument)
            case Load():
                self._library = library = Library(order.library, apart=self._traced)
                self._runner = CallRunner(library, self._progress)
                return library.file_of(order.function)
            case TimeRuns():
                return self._time(order)
            case TraceRuns():
                return self._record(order)
            case ForceConditions():
                return self._force(order)
            case MarkReads():
                return self._bytes_read.of(order.request, with_setup=order.with_setup)
            case DigestReads():
                return self._values_read.of(order.request)
            case Locate():
                return list(map(self._instruction, order.addresses))
            case Escapes():
                threads = len(list(Path("/proc/self/task").iterdir())) - 1
                handled = sorted(int(number) for number, _ in signal_handlers().items() - self._own_handlers.items())
                return Unseen(self._tracer.unseen_system_calls, threads, handled, self._steps_of_first_calls)

    def _start(self, instrument: Instrument) -> None:
        self._traced = instrument is Instrument.TRACER
        self._stopwatch: Any = RoughStopwatch()
        if instrument is Instrument.TRACER:
            from .tracer import Tracer

            self._tracer, self._own_handlers = Tracer(self._progress, self._code), signal_handlers()
        elif instrument is Instrument.STOPWATCH:
            from .stopwatch import CompiledStopwatch

            self._stopwatch = CompiledStopwatch()

    def _time(self, order: TimeRuns) -> list[tuple[CallResult, int]]:
        stopwatch = self._stopwatch
        self._runner.warm_up(order.requests[0])
        return [(self._runner.run(request, stopwatch.call), stopwatch.nanoseconds) for request in order.requests]

    def _record(self, order: TraceRuns) -> list[Traced]:
        import hashlib

        runs = []
        for request in order.requests:
            answer, trace = self._traced_run(request, order.mode)
            kept = whole = msgspec.msgpack.encode(trace)
            if order.skipped:
                # By site, as a branch that is skipped may decide the order of the others.
                steps = (step for step in _steps(trace) if step[0] not in order.skipped)
                kept = msgspec.msgpack.encode(sorted(steps, key=itemgetter(0)))
            digest = hashlib.sha256(kept).digest()
            unexpected = order.expected not in (b"", digest)
            values = (value for site, value in _steps(trace) if site in order.sampled) if order.sampled else ()
            sent = whole if order.whole or unexpected else b""
            runs.append(Traced(answer, digest, len(trace) // 2, sent, list(islice(values, SAMPLED_VALUES))))
            if unexpected:
                break
        return runs

    def _traced_run(self, request: Request, mode: TraceMode) -> tuple[CallResult, Trace]:
        tracer = self._tracer_for(mode)
        if TraceMode.FIRST_CALLS not in mode:
            self._runner.warm_up(request)
            return self._runner.run(request, tracer.call), tracer.trace
        from .forks import in_a_fork

        self._runner.set_up(request)
        answer, trace, unseen, steps = in_a_fork(lambda: self._first_calls(request, tracer, mode), self._code)
        tracer.unseen_system_calls |= unseen
        self._steps_of_first_calls = steps
        return answer, trace

    def _first_calls(
        self, request: Request, tracer: "Tracer", mode: TraceMode
    ) -> tuple[CallResult, Trace, dict[int, int], int]:
        """With their unseen system calls and their steps, as `Unseen` has them."""
        tracer.in_first_calls, trace = True, Trace()
        for _ in range(2):
            answer = self._runner.run(request, tracer.call)
            trace += tracer.trace
        steps = len(trace) // 2
        if TraceMode.FROM_BUFFERS in mode:
            trace = from_first_use(trace, self._runner.buffers)
        self._runner.run(request, tracer.call)
        return answer, trace, tracer.unseen_system_calls, steps * bool(ways_taken(trace) - ways_taken(tracer.trace))

    def _force(self, order: ForceConditions) -> list[bytes]:
        from .forcing import ForcingTracer

        self._tracer = tracer = ForcingTracer(self._progress, self._code, self._library.freeing_functions(), order.call)
        return list(map(msgspec.msgpack.encode, tracer.partings(self._runner, order.requests, order.skipped)))

    def _instruction(self, address: int) -> Instruction:
        path, offset = holder(address)
        return Instruction(self._tracer.disassembled(address, offset), path, offset)

    def _tracer_for(self, mode: TraceMode) -> "Tracer":
        """A new one unless the last was of the same kind: PyQBDI frees one tracer's callbacks when another is made."""
        from .conditions import ConditionTracer
        from .tracer import Tracer

        if TraceMode.CONDITIONS in mode and type(self._tracer) is not ConditionTracer:
            self._tracer = ConditionTracer(self._progress, self._code, self._library.freeing_functions())
        elif TraceMode.CONDITIONS not in mode and type(self._tracer) is not Tracer:
            self._tracer = Tracer(self._progress, self._code)
        return self._tracer

    @cached_property
    def _bytes_read(self) -> "BytesRead":
        from .reads import BytesRead

        return BytesRead(self._runner)

    @cached_property
    def _values_read(self) -> "ValuesRead":
        from .reads import ValuesRead

        return ValuesRead(self._runner)


def _steps(trace: Trace) -> Iterator[tuple[Any, int | bytes]]:
    return zip(trace[::2], trace[1::2], strict=True)


def serve(progress_file: str) -> None:
    """Answer orders. The file holds the counts by which the parent tells slow from stuck."""
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))  # A core file would hold the secrets.
    gc.disable()
    orders, replies = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(0), "wb")
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    with Path(progress_file).open("r+b") as file:
        worker = Worker(memoryview(mmap.mmap(file.fileno(), 0)).cast("Q"))
    while True:
        try:
            value, refusal = worker.do(receive(orders, AnyOrder)), ""
        except Refusal as error:
            value, refusal = None, str(error)
        except EOFError:
            os._exit(0)
        send(replies, Reply(msgspec.Raw(msgspec.msgpack.encode(value)), refusal))
