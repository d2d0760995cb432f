"""Numbering the outcomes of runs by what the observer sees of them."""

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from pytest_leakage.errors import LeakageError
from pytest_leakage.harness.analysis.observations import PUBLIC, Numbering, Observations
from pytest_leakage.harness.analysis.stopwatch import Stopwatch
from pytest_leakage.harness.observers.frozen import Frozen, freeze, size_of
from pytest_leakage.harness.observers.ready import FilesWritten, Observer
from pytest_leakage.harness.observers.view import View
from pytest_leakage.harness.stats.counts import Counts, Ints
from pytest_leakage.harness.targets.run import Ending, Run

MAX_BYTES = 2**30
"""For the distinct observations of one check."""
REMEMBERED_OUTCOMES = 2**17
REMEMBERED_BYTES = 1024
HOPELESS_TIME_OUTS = 8
MOST_FAILING = 0.95
NO_FILES = freeze({})


class Log(dict[Run, int]):
    """As a dict, it remembers the numbers of outcomes that it has seen, which spares observing them again."""

    def __init__(self, view: View, secrets: int, ok_exits: Sequence[int], *, public: bool) -> None:
        self.view = view
        self.bytes = 0
        self.succeeded = False
        self.failure: Run | None = None
        """The first run that crashed, timed out or ended with a status that is not ok."""
        self.runs = self.failures = 0
        self.with_stderr: set[int] = set()
        """Observations of a persistent process's replies that came with stderr, which may be its start-up."""
        self.wrote_files = False
        self._ok_exits = ok_exits
        self._time_outs_left = min(secrets, HOPELESS_TIME_OUTS)
        self._numbers = Numbering()
        self.untimed = Observations((*view.observers, *([PUBLIC] if public else [])), self._numbers.listed)
        self.stopwatch = Stopwatch(view.time, self.untimed, secrets) if view.time else None
        self.observations = self.stopwatch.observations if self.stopwatch else self.untimed

    def add(self, outcomes: Iterable[Any], public: Sequence[Frozen] | None, nanoseconds: list[int]) -> Ints:
        """The number of each run's observation. `nanoseconds` is read after the outcomes, and emptied."""
        if public is not None:
            numbers = map(self._number, outcomes, public)
        else:
            numbers = map(self.__getitem__ if self.view.pure and self.view.program else self._number, outcomes)
        output: Ints = np.fromiter(numbers, np.int32)
        self.runs += len(output)
        if self.stopwatch:
            output = self.stopwatch.add(output, np.array(nanoseconds, np.int64))
            nanoseconds.clear()
        return output

    def without_time(self, output: Ints) -> Ints:
        """What the guards look at: time always drifts, and is allowed for by the stopwatch."""
        return self.stopwatch.untimed_outputs() if self.stopwatch else output

    def is_deterministic(self, secrets: int, secret: Ints, output: Ints) -> bool:
        """Whether each secret, with each public input, gave a single output apart from time."""
        counts = Counts.of(secrets, secret, self.without_time(output))
        if PUBLIC not in self.untimed.names:
            return len(counts.keys) == secrets < counts.runs
        public = (self.untimed.values[code][-1] for code in counts.output.tolist())
        return len(counts.keys) == len(set(zip(counts.secret.tolist(), public, strict=True))) < counts.runs

    def __missing__(self, run: Run) -> int:
        failures = self.failures
        number = self._number(run)
        small = len(run.stdout) + len(run.stderr) <= REMEMBERED_BYTES and not run.files
        if small and self.failures == failures and len(self) < REMEMBERED_OUTCOMES:
            self[run] = number
        return number

    def _number(self, outcome: Any, *public: Frozen) -> int:
        if type(outcome) is Run:
            self._note_health(outcome)
        elif outcome is not None or self.view.time or not self.view.pure:
            self.succeeded = True
        observation = self.view.see(outcome) + public
        known = len(self._numbers)
        number = self._numbers[observation]
        if number == known:
            self.bytes += 100 + size_of(observation)
            if type(outcome) is Run and outcome.stderr and outcome.ending is Ending.REPLIED:
                self.with_stderr.add(number)
        return number

    def _note_health(self, run: Run) -> None:
        self.wrote_files |= bool(run.files)
        answered = run.ending in (Ending.REPLIED, Ending.QUIT) and run.stdout.endswith(b"\n")
        if answered or (run.ending is Ending.EXITED and run.exit in self._ok_exits):
            self.succeeded = True
            return
        self.failure = self.failure or run
        self.failures += 1
        self._time_outs_left -= run.timed_out
        if not self._time_outs_left and not self.succeeded:
            self.require_success()

    def require_success(self) -> None:
        """A program that never ran leaks nothing, and must not pass for that."""
        if self.succeeded and self.failures <= MOST_FAILING * self.runs:
            return
        if not self.failure:
            raise LeakageError(
                "the function returned None on every run, so there is nothing to observe. Return what the "
                "observer would see; what it prints is not captured."
            )
        advice = {
            Ending.EXITED: f"Correct the command; if that status is normal, list it in ok_exits=[{self.failure.exit}].",
            Ending.TIMED_OUT: "Raise timeout= if the program is slow; see that it does not wait for more input.",
            Ending.RAISED: "Correct the function; if that is normal, catch the exception and return it as text.",
        }.get(self.failure.ending, "The program must answer each line with a line, until stdin ends.")
        which = f"{self.failures:,} of {self.runs:,} runs" if self.succeeded else "every run"
        raise LeakageError(f"{which} failed ({self.failure.summary()}). {advice}")

    def require_sight(self) -> None:
        """Nor must an observer pass a program by looking in the wrong place."""
        for index, (name, observer) in enumerate(self.view.observers.items()):
            if not isinstance(observer, Observer) and all(seen[index] is None for seen in self._numbers):
                raise LeakageError(f"the function {name} in observe= returned None on every run. Return what it sees.")
            if isinstance(observer, FilesWritten) and all(seen[index] == NO_FILES for seen in self._numbers):
                raise LeakageError(
                    f"no run left a file that matches {observer.pattern} in its fresh directory. Correct the "
                    "pattern, or have the program write to a relative path."
                )
