"""From a check's arguments to the runs that were taken earlier: a saved file, another tool's table, or pairs."""

import os
from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import msgspec

from pytest_leakage.errors import LeakageError
from pytest_leakage.harness.analysis.criteria import Criteria
from pytest_leakage.harness.analysis.redaction import Redactor
from pytest_leakage.harness.analysis.sample import Coverage, Origin, Sample
from pytest_leakage.harness.observers.clock import Clock
from pytest_leakage.harness.observers.naming import Observe
from pytest_leakage.harness.observers.view import Ignore, ignored_names
from pytest_leakage.harness.sampling.secrets import labels_for
from pytest_leakage.harness.targets.process.program import sha256
from pytest_leakage.harness.traces.foreign import ChannelTable, read_traces
from pytest_leakage.harness.traces.reader import is_saved
from pytest_leakage.harness.traces.rows import ObservedPairs, clock_in, table_sample, value_view
from pytest_leakage.harness.traces.saved import saved_sample
from pytest_leakage.reports.results.leakage import Subject

Traces = str | os.PathLike[str] | Iterable[tuple[Any, Any]]

TAKEN_AS_TIMES = 'the numbers are taken as times; observe="stdout" would take them as plain values'


class TableOptions(NamedTuple):
    """What the user has said of a table."""

    secret: str | int | None = None
    columns: Sequence[str | int] | None = None
    header: bool | None = None


class Recorded(NamedTuple):
    """Runs, with their secrets."""

    sample: Sample
    secrets: Sequence[Any]
    saved_in: str = ""
    """The file, if one of our checks saved it."""


class Matrix(NamedTuple):
    """A file that holds a channel and no runs."""

    table: ChannelTable
    subject: Subject


def read_runs(
    traces: Traces,
    observe: Observe,
    ignore: Ignore,
    layout: TableOptions,
    seed: int,
    criteria: Criteria,
    *,
    show_outputs: bool = False,
) -> Recorded | Matrix:
    """Read all the runs. `criteria` says whether what a saving check found on runs of its own still holds."""
    path = os.fspath(traces) if isinstance(traces, str | os.PathLike) else None
    if path is not None and not is_saved(path):
        return _read_table(path, observe, ignore, layout, seed)
    if layout != TableOptions():
        raise LeakageError("secret, columns and header are for tables. For saved runs or pairs, use observe=.")
    if path is None:
        pairs = ObservedPairs(traces, value_view(observe, ignore))  # type: ignore[arg-type]
        origin = _origin(Subject("traces", "(secret, observation) pairs"), pairs.secrets, seed)
        return Recorded(pairs.sample(origin), pairs.secrets)
    sample = saved_sample(path, observe, ignore, seed, criteria, show_outputs=show_outputs)
    subject = sample.origin.subject
    subject = msgspec.structs.replace(subject, sha256=subject.sha256 | {path: sha256(path)})
    return Recorded(replace(sample, origin=sample.origin._replace(subject=subject)), sample.origin.labels, path)


def _read_table(path: str, observe: Observe, ignore: Ignore, layout: TableOptions, seed: int) -> Recorded | Matrix:
    view = None if observe is None else value_view(observe, ignore)
    clock, columns = clock_in(view), layout.columns
    if view and clock and isinstance(clock.of, str) and columns is None and len(view.observers) == 1:
        columns = [clock.of]
    table = read_traces(path, secret=layout.secret, columns=columns, header=layout.header, timed=clock is not None)
    subject = Subject("traces", path, {path: sha256(path)})
    if isinstance(table, ChannelTable):
        if view and view.spelled != ["stdout"]:
            raise LeakageError('no observer can be applied to a channel matrix. Leave it out, or pass "stdout".')
        return Matrix(table, subject)
    coverage = Coverage((), ignored_names(ignore), () if columns is None else ("any other column",))
    if view is None and table.holds_times:
        view, table = value_view(Clock(), ignore), replace(table, notes=(*table.notes, TAKEN_AS_TIMES))
    secrets = table.secret.values
    return Recorded(table_sample(table, view, _origin(subject, secrets, seed), coverage), secrets)


def _origin(subject: Subject, secrets: list[Any], seed: int) -> Origin:
    return Origin(subject, labels_for(secrets), {}, Redactor(), seed)
