"""The sample in a table that another tool wrote, or in a list of (secret, observation) pairs."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from pytest_leakage.errors import LeakageError
from pytest_leakage.harness.analysis.bets import OPEN_TO_DRIFT, Numbers, is_open_to_drift, numbers_in
from pytest_leakage.harness.analysis.criteria import check_secret_count
from pytest_leakage.harness.analysis.observations import Combinations, Observations
from pytest_leakage.harness.analysis.pairing import is_grouped
from pytest_leakage.harness.analysis.recorder import Recorder
from pytest_leakage.harness.analysis.sample import Coverage, Origin, Sample, Series, with_times
from pytest_leakage.harness.analysis.stopwatch import Stopwatch
from pytest_leakage.harness.guards.base import without_a_target
from pytest_leakage.harness.observers.channels import Whole
from pytest_leakage.harness.observers.clock import Clock, clock_among
from pytest_leakage.harness.observers.naming import Observe
from pytest_leakage.harness.observers.view import MASKED, TIME, Ignore, View
from pytest_leakage.harness.stats.capacity import Floats
from pytest_leakage.harness.stats.counts import Ints
from pytest_leakage.harness.targets.base import Traits
from pytest_leakage.harness.targets.run import EXIT, FILES, RETURNED, STDERR, STDOUT, Run
from pytest_leakage.harness.traces.foreign import TraceTable
from pytest_leakage.harness.traces.time_column import TimeColumn
from pytest_leakage.harness.values import Frozen, freeze, thaw

Columns = dict[str, tuple[Ints, Sequence[Frozen]]]
"""By name, a number for each row and the value that each number stands for."""

VALUES = Traits(channels=(RETURNED,))
GUARDS = tuple(without_a_target("the runs were recorded elsewhere, and the program is not at hand"))
NO_TIMES = np.zeros(0, np.int64)


def value_view(observe: Observe, ignore: Ignore) -> View:
    """The view of runs that are one value each."""
    view = View({"output": Whole(RETURNED)} if observe is None else observe, VALUES, ignore)
    if view.time or any(view.looks_at(channel, functions=False) for channel in (STDERR, EXIT, FILES)):
        raise LeakageError(
            "these traces hold plain values, with no stderr, exit status, files or times of their own, so observe= "
            "(or a configured leakage_observe) cannot name those. Choose columns with columns=; for a column of "
            'times, give observe=Clock(); observe="stdout" sees every value whole.'
        )
    return view


def table_sample(table: TraceTable, view: View | None, origin: Origin, coverage: Coverage) -> Sample:
    """The observation is all the chosen columns together, each whole or as the view sees its cells."""
    check_secret_count(len(origin.labels))
    secret = table.secret.codes.astype(np.int16)
    whole: Columns = {name: (column.codes, column.values) for name, column in table.observed.items()}
    clock = clock_in(view)
    times = TimeColumn(table, clock) if clock else None
    others = {name: column for name, column in whole.items() if not times or name != times.name}
    seen, notes, broken = _seen_by(_without(view, clock) if view and clock else view, others)
    untimed = _joint(secret, seen | ({times.name: times.unread} if times else {}))
    sample = Sample(
        origin, untimed, untimed, coverage, GUARDS, obstacles=(table.doubt,) * bool(table.doubt), broken=broken
    )
    if clock and times:
        stopwatch = Stopwatch(clock, untimed.observations, None)
        stopwatch.add(secret, untimed.output, times.readings)
        sample = with_times(sample, stopwatch)
    if view and others and MASKED in view.watched:
        sample = replace(
            sample,
            coverage=coverage._replace(watched=(MASKED,)),
            watched={MASKED: _joint(secret, others)._replace(beside=untimed.output)},
            watched_runs={MASKED: len(secret)},
        )
    return _of_rows(sample).adding(notes=[*table.notes, *notes])


def clock_in(view: View | None) -> Clock | None:
    """The view's `Clock`, if it has one."""
    found = view and clock_among(view.observers)
    return found[1] if found else None


def _without(view: View, clock: Clock) -> View | None:
    """The view of the other columns, which are seen whole if the clock is the only observer."""
    others = {name: one for name, one in view.observers.items() if one is not clock}
    return View(others, VALUES, view.ignored) if others else None


def _seen_by(view: View | None, columns: Columns) -> tuple[Columns, list[str], str]:
    """What the view sees of each cell, the notes on that, and why the set-up is broken if it is."""
    if view is None:
        return columns, [], ""
    seen: Columns = {}
    notes, broken = [], ""
    for name, (codes, cells) in columns.items():
        recorder = Recorder(view, 1, in_rounds=False)
        recorder.add(np.zeros(len(cells), np.int16), map(Run.returning, cells), None, [])
        observations, _, numbers, _ = recorder.observed()
        notes += [f"In {name}: {note}" for note in recorder.mask_notes()]
        broken = broken or recorder.health.problem(observations.values)
        for index, observer in enumerate(observations.names):
            label = observer.replace(STDOUT, name) if STDOUT in observer else f"{observer} of {name}"
            seen[label] = numbers[codes], [values[index] for values in observations.values]
    return seen, notes, broken


def _joint(secret: Ints, columns: Columns) -> Series:
    rows = Combinations(list(columns.values()))
    return Series(Observations(tuple(columns), rows), secret, rows.output)


class ObservedPairs:
    """(secret, observation) pairs, read once."""

    def __init__(self, pairs: Iterable[tuple[Any, Any]], view: View) -> None:
        if not isinstance(pairs, Iterable):
            raise LeakageError(f"traces must be a path or (secret, observation) pairs, not a {type(pairs).__name__}.")
        numbers: dict[Frozen, int] = {}
        secret: list[int] = []

        def runs() -> Iterator[Run]:
            for pair in pairs:
                if isinstance(pair, str | bytes) or not hasattr(pair, "__len__") or len(pair) != 2:
                    raise LeakageError(f"item {len(secret)} of the traces is not a (secret, observation) pair.")
                secret.append(numbers.setdefault(freeze(pair[0]), len(numbers)))
                yield Run.returning(pair[1], frozen=RETURNED in view.observed_channels(), keep=view.has_functions)

        self._recorder = Recorder(view, 1, in_rounds=False)
        packed = self._recorder.numbered(runs())
        check_secret_count(len(numbers))
        self._recorder.add_numbered(np.array(secret, np.int16), packed, NO_TIMES)
        self.secrets = list(map(thaw, numbers))

    def sample(self, origin: Origin) -> Sample:
        """The pairs as a sample."""
        sample = self._recorder.sample(origin, GUARDS)
        unseen = tuple(name for name in sample.coverage.not_observed if name != TIME)
        return _of_rows(replace(sample, coverage=sample.coverage._replace(not_observed=unseen)))


def _of_rows(sample: Sample) -> Sample:
    """With what must be said of rows that we did not take ourselves."""
    per_secret, notes = np.bincount(sample.observed.secret), []
    if per_secret.min() < per_secret.max() / 2:
        notes.append(
            f"Secrets have {per_secret.min():,} to {per_secret.max():,} rows each. All are used, but the upper limit "
            f"is only as tight as the fewest allow (secret {sample.origin.labels[int(per_secret.argmin())]})."
        )
    series = sample.observed
    numbers = numbers_in(series) if is_grouped(series.secret) else []
    if any(is_open_to_drift(series.secret, _measured(sample, one)) for one in numbers):
        notes.append(OPEN_TO_DRIFT)
    assumption = "No row was left out, and how many each secret has did not depend on its outputs."
    return sample.adding(notes=notes, assumptions=[assumption])


def _measured(sample: Sample, numbers: Numbers) -> Floats:
    """Times are taken before any rounding."""
    ticker = sample.ticker if sample.observed.observations.timed else None
    return ticker.readings if ticker else numbers.of(sample.observed.output)
