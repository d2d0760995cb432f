"""The sample in a table that another tool wrote, or in a list of (secret, observation) pairs."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from pytest_leakage.errors import LeakageError
from pytest_leakage.harness.analysis.criteria import check_secret_count
from pytest_leakage.harness.analysis.observations import Combinations, Observations
from pytest_leakage.harness.analysis.recorder import Recorder
from pytest_leakage.harness.analysis.sample import Coverage, Origin, Sample, Series
from pytest_leakage.harness.guards.base import without_a_target
from pytest_leakage.harness.observers.channels import Whole
from pytest_leakage.harness.observers.naming import Observe
from pytest_leakage.harness.observers.view import MASKED, TIME, Ignore, View
from pytest_leakage.harness.stats.counts import Ints
from pytest_leakage.harness.targets.base import Traits
from pytest_leakage.harness.targets.run import EXIT, FILES, RETURNED, STDERR, STDOUT, Run
from pytest_leakage.harness.traces.foreign import TraceTable
from pytest_leakage.harness.values import Frozen, freeze, thaw

VALUES = Traits(channels=(RETURNED,))
GUARDS = tuple(without_a_target("the runs were recorded elsewhere, and the program is not at hand"))
NO_TIMES = np.zeros(0, np.int64)
UNCONFIRMED = (
    "The table holds only numbers and has no header, so its first column may not be the secret; each column could "
    "hold one secret's outputs. If it is the secret, confirm that with secret=0 or --leakage-secret-column=0."
)


def value_view(observe: Observe, ignore: Ignore) -> View:
    """The view of runs that are one value each."""
    view = View({"output": Whole(RETURNED)} if observe is None else observe, VALUES, ignore)
    if view.time or any(view.looks_at(channel, functions=False) for channel in (STDERR, EXIT, FILES)):
        raise LeakageError(
            "these traces hold plain values, with no stderr, exit status, files or times of their own, so observe= "
            "(or a configured leakage_observe) cannot name those. Choose columns with columns=; for a column of "
            'times, state its resolution with observe=Number(...); observe="stdout" sees every value whole.'
        )
    return view


def table_sample(table: TraceTable, view: View | None, origin: Origin, coverage: Coverage) -> Sample:
    """The observation is all the chosen columns together, each whole or as the view sees its cells."""
    check_secret_count(len(origin.labels))
    secret = table.secret.codes.astype(np.int16)
    whole = {name: (column.codes, column.values) for name, column in table.observed.items()}
    seen: dict[str, tuple[Ints, Sequence[Frozen]]] = dict(whole) if view is None else {}
    notes, broken = list(table.notes), ""
    for name, (codes, cells) in whole.items() if view else ():
        assert view
        recorder = Recorder(view, len(origin.labels), in_rounds=False)
        recorder.add(np.zeros(len(cells), np.int16), map(Run.returning, cells), None, [])
        observations, _, numbers, _ = recorder.observed()
        notes += [f"In {name}: {note}" for note in recorder.mask_notes()]
        broken = broken or recorder.health.problem(observations.values)
        for index, observer in enumerate(observations.names):
            label = observer.replace(STDOUT, name) if STDOUT in observer else f"{observer} of {name}"
            seen[label] = numbers[codes], [values[index] for values in observations.values]
    observed = _joint(secret, seen)
    watched = (
        {MASKED: _joint(secret, whole)._replace(beside=observed.output)} if view and MASKED in view.watched else {}
    )
    sample = Sample(
        origin,
        observed,
        observed,
        coverage._replace(watched=tuple(watched)),
        GUARDS,
        watched=watched,
        watched_runs=dict.fromkeys(watched, len(secret)),
        obstacles=(UNCONFIRMED,) * table.secret_in_doubt,
        broken=broken,
    )
    return _of_rows(sample).adding(notes=notes)


def _joint(secret: Ints, columns: dict[str, Any]) -> Series:
    rows = Combinations(list(columns.values()))
    return Series(Observations(tuple(columns), rows), secret, rows.output)


class Pairs:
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
    assumption = "No row was left out, and how many each secret has did not depend on its outputs."
    return sample.adding(notes=notes, assumptions=[assumption])
