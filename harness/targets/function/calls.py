"""Calling a function: timing it, seeing it to its end, and keeping what it gave, printed and logged."""

import copy
import threading
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager, nullcontext
from functools import partial
from itertools import islice
from time import perf_counter_ns
from typing import Any, NamedTuple

from pytest_leakage.errors import LeakageError
from pytest_leakage.harness.targets.base import Inputs, Mode, Session
from pytest_leakage.harness.targets.function.capture import CAPTURE, Sink
from pytest_leakage.harness.targets.function.finishing import CAUGHT, Finisher, Interrupted
from pytest_leakage.harness.targets.function.laziness import is_unfinished, require_finished
from pytest_leakage.harness.targets.function.leftovers import Leftovers
from pytest_leakage.harness.targets.function.logs import noting_muted
from pytest_leakage.harness.targets.function.touched import noting_paths
from pytest_leakage.harness.targets.run import FILES, LOGS, PRINTED, RETURNED, Ending, Run
from pytest_leakage.harness.values import freeze
from pytest_leakage.harness.values.form import PLAIN
from pytest_leakage.harness.values.freezing import message_of

Request = tuple[Inputs, bool]
"""The inputs, and whether each call needs its own copy: a sort in place would erase the secret."""

IMMUTABLE = PLAIN | {float, bool}
EXACT_RUNS = 64
"""After each of the first calls we ask the system whether anything was written below Python's own streams."""
SLOW_NANOSECONDS = 50_000
"""Beside a call that takes so long, always asking costs little."""
BACK_TO_BACK_RUNS = 64
BACK_TO_BACK_NANOSECONDS = 5_000_000
"""At most so many calls are made, or for so long, before their values are looked at."""
REMEMBERED_VALUES = 4096
REMEMBERED_LENGTH = 256
UNCREDITED = (
    "Something was printed or logged that could not be credited to one run. From then on, runs were "
    "watched one at a time."
)


class _Returns(dict[Any, Run]):
    """The run for each plain value, so that a value that comes again costs one look-up."""

    def __missing__(self, value: Any) -> Run:
        run = Run.of(Ending.RETURNED, {RETURNED: value})
        if len(self) < REMEMBERED_VALUES and (type(value) is int or len(value or "") <= REMEMBERED_LENGTH):
            self[value] = run
        return run


def _copied(inputs: Inputs) -> Inputs:
    """A deep copy. A long list of numbers or texts is the usual data set, and needs far less than `deepcopy` does."""
    flat = [part for part in inputs if type(part) is list and IMMUTABLE.issuperset(map(type, part))]
    return copy.deepcopy(inputs, {id(part): part.copy() for part in flat})


class Touched(NamedTuple):
    """What a callable has reached in any of its sessions. A rare branch may do so in only one run of many."""

    paths: set[str]
    """Those that it made or opened for writing."""
    muted_loggers: set[str]
    """Those that it asked for a level that is off."""


class Calls(Session):
    """A session of a callable, which adds to `touched`. `around` is entered for each call."""

    def __init__(
        self,
        function: Callable[..., Any],
        mode: Mode,
        touched: Touched,
        around: Callable[[], AbstractContextManager[Any]] | None = None,
    ) -> None:
        super().__init__()
        self._function = function
        self._mode = mode
        self._around = around or nullcontext
        self._noting = partial(noting_paths, touched.paths) if FILES in mode.watched else nullcontext
        self._muted = partial(noting_muted, touched.muted_loggers) if LOGS in mode.watched else nullcontext
        self._frozen = RETURNED in mode.observed
        self._printed = not (mode.observed | mode.watched).isdisjoint(PRINTED.values())
        self._logs = LOGS in mode.observed | mode.watched
        self._captures = self._printed or self._logs
        self._alone = threading.current_thread() is threading.main_thread()
        self._exact = not mode.observed.isdisjoint(PRINTED.values())
        """Whether what is written below Python's streams is credited call by call, which needs one call at a time."""
        self._quick = self._frozen and not mode.originals and around is None
        self._back_to_back = mode.timed and not (self._frozen or self._captures or around)
        self._calls = 0
        self._returns = _Returns()
        self._finisher = Finisher()
        self._leftovers = Leftovers()
        self._threads = ThreadPoolExecutor(mode.workers) if mode.workers > 1 else None

    def run(self, requests: Sequence[Request]) -> Iterable[Run]:
        if self._mode.lock_step and not self._threads:
            return (run for request in requests for run in self._captured([request], 1))
        return self._captured(requests, len(requests))

    def run_in_turn(self, requests: Iterator[Request], count: int) -> Iterable[Run]:
        return self._captured(requests, count) if self._back_to_back else super().run_in_turn(requests, count)

    def capturing(self) -> AbstractContextManager[None]:
        """Keep the streams and the logs redirected, as far as the mode needs, for the length of a block."""
        return CAPTURE.installed(printed=self._printed, logs=self._logs)

    def _captured(self, requests: Iterable[Request], count: int) -> list[Run]:
        runs: list[Any] = [None] * count
        times = [0] * count
        numbered = enumerate(requests)
        with self.capturing(), self._noting(), self._muted():
            if self._threads and not self._exact:
                waiting = iter(list(numbered))
                jobs = [self._threads.submit(self._work, waiting, runs, times) for _ in range(self._mode.workers)]
                try:
                    for job in jobs:
                        job.result()
                finally:
                    list(waiting)  # After an error, leave the other workers nothing to do.
            else:
                if self._back_to_back:
                    self._work_back_to_back(numbered, runs, times)
                self._work(numbered, runs, times)
            if self._captures and CAPTURE.take_uncredited() and not self._exact:
                self._exact = True
                self.notes.append(UNCREDITED)
        self.nanoseconds += times
        self._calls += count
        return runs

    def _work(self, waiting: Iterator[tuple[int, Request]], runs: list[Run], times: list[int]) -> None:
        function, returns, clock = self._function, self._returns, perf_counter_ns
        ask_until = EXACT_RUNS - self._calls if self._captures else 0
        slow = SLOW_NANOSECONDS if self._captures else float("inf")
        turns = self._exact or (self._captures and CAPTURE.wants_turns)
        quick = self._quick and not turns
        with CAPTURE.sink() as sink:
            for index, (inputs, mutable) in waiting:
                if mutable:
                    inputs = _copied(inputs)
                if not quick:
                    with CAPTURE.turn() if turns else nullcontext():
                        runs[index], times[index] = self._call(inputs, sink)
                    continue
                # The same steps as in `_call`, in line: for a quick function, they are most of a check's time.
                started = clock()
                try:
                    value = function(*inputs)
                except CAUGHT as error:
                    value = Interrupted(error)
                times[index] = taken = clock() - started
                if type(value) in PLAIN and not sink and taken < slow and index >= ask_until:
                    runs[index] = returns[value]
                else:
                    runs[index], more = self._ended(value, sink, ask=taken >= slow or index < ask_until)
                    times[index] += more

    def _work_back_to_back(self, waiting: Iterator[tuple[int, Request]], runs: list[Run], times: list[int]) -> None:
        """Make calls with nothing between them that depends on their values, which would show in the next one's time.

        It stops once a value turns out to hold work, as that must be done before the next call.
        """
        function, clock = self._function, perf_counter_ns
        with CAPTURE.sink() as sink:
            while self._back_to_back:
                values, deadline = {}, clock() + BACK_TO_BACK_NANOSECONDS
                for index, (inputs, mutable) in islice(waiting, BACK_TO_BACK_RUNS if self._calls else 1):
                    if mutable:
                        inputs = _copied(inputs)
                    started = clock()
                    try:
                        value = function(*inputs)
                    except CAUGHT as error:
                        value = Interrupted(error)
                    times[index], values[index] = clock() - started, value
                    del value  # Or the next call would be charged with letting go of it.
                    if started > deadline:
                        break
                if not values:
                    return
                for index, given in values.items():
                    self._back_to_back &= not is_unfinished(given)
                    runs[index], more = self._ended(given, sink, ask=False)
                    times[index] += more

    def _call(self, inputs: Inputs, sink: Sink) -> tuple[Run, int]:
        with self._around():
            started = perf_counter_ns()
            try:
                value = self._function(*inputs)
            except CAUGHT as error:
                value = Interrupted(error)
            taken = perf_counter_ns() - started
        run, more = self._ended(value, sink, ask=self._captures)
        return run, taken + more

    def _ended(self, value: Any, sink: Sink, *, ask: bool) -> tuple[Run, int]:
        """The run of a call that gave this value, and the nanoseconds that it still took to finish."""
        more = 0
        if is_unfinished(value):
            with self._around():
                value, more = self._finisher.finish(value)
            ask = self._captures
        if isinstance(value, Interrupted):
            run = self._raised(value)
        elif self._quick and type(value) in PLAIN:
            run = self._returns[value]
        else:
            if not self._frozen and (self._mode.timed or not self._mode.originals):
                require_finished(value)
            run = Run.returning(value, frozen=self._frozen, keep=self._mode.originals)
        if ask:
            self._await_late_output(sink)
        return run.plus(sink.take()) if sink else run, more

    def _await_late_output(self, sink: Sink) -> None:
        leftovers = self._leftovers
        self._finisher.if_any_loop(leftovers.await_tasks)
        if self._mode.workers == 1 and self._alone:
            leftovers.await_threads()
        below_python = CAPTURE.credit()
        self._exact |= below_python or leftovers.lasting_thread_speaks
        if sink:
            leftovers.note_output(below_python=below_python)

    def _raised(self, interrupted: Interrupted) -> Run:
        error = interrupted.error
        try:
            whole = freeze((interrupted.yielded, error) if interrupted.yielded else error)
        except LeakageError as refusal:
            raise LeakageError(
                f"the function raised {type(error).__name__}: {message_of(error)}, which holds more than plain data "
                f"({refusal}) Catch it, and return what the observer would see."
            ) from None
        return Run.of(Ending.RAISED, {RETURNED: whole})

    def close(self) -> None:
        if self._threads:
            self._threads.shutdown(cancel_futures=True)
        self._finisher.close()
