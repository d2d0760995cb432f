"""A function that makes many runs in one call."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import AbstractContextManager
from dataclasses import replace
from functools import partial
from itertools import chain
from time import perf_counter_ns
from typing import Any

import msgspec
import numpy as np

from pytest_leakage.errors import LeakageError
from pytest_leakage.harness.stats.counts import Ints
from pytest_leakage.harness.targets.base import UNTIMED, Mode, Session, Traits
from pytest_leakage.harness.targets.function.array_runs import ArrayRuns
from pytest_leakage.harness.targets.function.batch_times import BatchTime, SlowInputs
from pytest_leakage.harness.targets.function.calls import Calls, Request
from pytest_leakage.harness.targets.function.target import Function
from pytest_leakage.harness.targets.run import RETURNED, Ending, Run

Runs = list[Run] | ArrayRuns

OPENING_RUNS = 16
"""At least so many runs have a call each, so that the guards can hold batches against single releases."""
MOST_BATCH_BYTES = 2**26
"""A call is asked for no more rows than fill so much, once their size is known."""
CRASHED = "A batch raised an exception, which counts as one run. From then on each run of that input had its own call."
PRINTED_OR_LOGGED = (
    "A batch printed or logged something. From then on each run of that input had its own call, which is slow; "
    'ignore="printed,logs" avoids that.'
)
SLOW = 'The batches of one input took longer, so further runs had a call each to time them; ignore="time" avoids that.'


class Batched(Function):
    """A function that makes many independent runs in one call, which is far quicker for vectorized code.

    It is a target for checks of leakage and of differential privacy. A batch has no time for each of its runs, and may
    have other noise than a single release. So the first runs have a call each, as do all runs while time is observed
    or looks suspicious, and up to 200,000 more if the batches of one input take longer than those of another. Once a
    batch raises, prints or logs, each further run of that input has a call of its own, so that the event is counted at
    its true rate.

    Args:
        function: It takes the secret, the public input if the check has one, and a number `n`. It returns `n`
            independent outputs, as a list or as a numpy array with `n` rows. Arrays of numbers are by far the quickest.

    Examples:
        >>> measure_leakage(Batched(lambda secret, n: [secret] * n), [0, 1], bound=0.1).verdict.value
        'fail'
    """

    def __init__(self, function: Callable[..., Any]) -> None:
        if not callable(function):
            raise LeakageError(f"Batched takes a function of the secret and n, not a {type(function).__name__}.")
        super().__init__(function)

    @property
    def traits(self) -> Traits:
        # Each call may seed a generator afresh, as a process does that starts, so the replay guard applies.
        return msgspec.structs.replace(super().traits, restartable=True, batched=True)

    def _session(self, mode: Mode, around: Callable[[], AbstractContextManager[Any]] | None = None) -> Session:
        return _Batches(mode, partial(Calls, self.function, touched=self._touched, around=around))


class _Batches(Session):
    def __init__(self, mode: Mode, open_calls: Callable[[Mode], Calls]) -> None:
        super().__init__()
        self._mode = mode
        whole = replace(mode.alone(), observed=mode.observed - {RETURNED}, originals=True, lock_step=False)
        self._calls = open_calls(whole)
        self.notes = self._calls.notes
        self._opening = max(mode.opening_runs, OPENING_RUNS)
        # An observer function asks for lock step in case it reads what a run left behind, but a batch leaves it once.
        self._always_timed = self._timed = mode.timed or (mode.lock_step and not mode.originals)
        self._one_by_one: dict[int, Request] = {}
        self._most_rows = MOST_BATCH_BYTES
        self._watches_time = mode.opening_runs > 0  # Only a check that watches time asks for those.
        self._slow = SlowInputs(self._time_batch)

    def time_every_run(self, wanted: bool) -> None:
        self._timed = wanted or self._always_timed

    def run(self, requests: Sequence[Request]) -> Iterable[Run]:
        started, is_slow = perf_counter_ns(), self._slow.among(requests)
        alone = len(requests) if self._timed or is_slow else min(self._opening, len(requests))
        self._opening = max(self._opening - len(requests), 0)
        groups = [alone + places for places in _places_of_each(requests[alone:])]
        times, batches = self._calls.nanoseconds, []
        times.clear()
        with self._calls.capturing():  # Otherwise each call would redirect the streams anew.
            parts = [self._call(request, 1) for request in requests[:alone]]
            for places in groups:
                request, calls = requests[places[0]], len(times)
                parts += self._runs_of(request, len(places))
                batches.append(BatchTime(request, len(places), sum(times[calls:])))
            if self._watches_time and self._slow.compare(batches):
                self._note(SLOW)
        if is_slow:
            self._slow.spend(alone, perf_counter_ns() - started)
        self.nanoseconds += times[:alone] + [UNTIMED] * (len(requests) - alone)
        made_at = np.empty(len(requests), np.intp)
        made_at[np.concatenate([np.arange(alone), *groups])] = np.arange(len(requests))
        arrays = [part for part in parts if isinstance(part, ArrayRuns)]
        if len(arrays) == len(parts) and len({part.form for part in arrays}) == 1:
            return ArrayRuns(arrays[0].form, np.concatenate([part.rows for part in arrays])[made_at])
        return list(map(list(chain.from_iterable(parts)).__getitem__, made_at.tolist()))

    def _runs_of(self, request: Request, count: int) -> Iterator[Runs]:
        while count:
            runs = self._call(request, 1 if id(request) in self._one_by_one else min(count, self._most_rows))
            count -= len(runs)
            yield runs

    def _call(self, request: Request, count: int) -> Runs:
        """So many runs or, as one that crashes takes the others with it, that one alone."""
        inputs, mutable = request
        (call,) = self._calls.run([((*inputs, count), mutable)])
        if not call.channels:
            return self._outputs(call[3], count)
        self._one_by_one[id(request)] = request  # It is kept, so that no other can take its id.
        self._note(CRASHED if call.ending is Ending.RAISED else PRINTED_OR_LOGGED)
        if call.ending is Ending.RAISED:
            return [call]
        first, *rest = self._outputs(call[3], count)
        return [first.plus(call.channels), *rest]

    def _time_batch(self, request: Request, count: int) -> int:
        inputs, mutable = request
        deque(self._calls.run([((*inputs, min(count, self._most_rows)), mutable)]), maxlen=0)
        return self._calls.nanoseconds.pop()

    def _note(self, note: str) -> None:
        if note not in self.notes:
            self.notes.append(note)

    def _outputs(self, values: Any, count: int) -> Runs:
        is_array = isinstance(values, np.ndarray) and values.ndim > 0
        if not is_array and (isinstance(values, str | bytes) or not isinstance(values, Sequence)):
            raise LeakageError(
                f"the batched function returned a {type(values).__name__}. It must return a list or a numpy array, "
                "with one item or row for each of the n runs."
            )
        if len(values) != count:
            raise LeakageError(
                f"the batched function was asked for {count:,} run{'s' * (count > 1)} and returned {len(values):,}. "
                "It must return one item or row for each of the n runs."
            )
        if is_array:
            self._most_rows = max(MOST_BATCH_BYTES * count // max(values.nbytes, 1), 1)
            if (arrays := ArrayRuns.of(values)) is not None:
                return arrays
            values = values.copy()  # The function may fill the same array again.
        return [Run.returning(value, keep=self._mode.originals) for value in values]

    def close(self) -> None:
        self._calls.close()


def _places_of_each(requests: Sequence[Request]) -> list[Ints]:
    """For each distinct request, in the order in which they first come, where it stands."""
    ids = np.fromiter(map(id, requests), np.uint64, len(requests))
    order = np.argsort(ids, kind="stable")
    groups: list[Ints] = list(np.split(order, np.flatnonzero(np.diff(ids[order])) + 1)) if requests else []
    return sorted(groups, key=lambda places: int(places[0]))
