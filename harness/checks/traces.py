"""The leakage check on runs that were taken earlier, by this tool or another."""

import os
from collections.abc import Iterable, Sequence
from typing import Any

import msgspec

from pytest_leakage.errors import LeakageError
from pytest_leakage.harness import scope
from pytest_leakage.harness.analysis.criteria import Criteria
from pytest_leakage.harness.analysis.redaction import Redactor
from pytest_leakage.harness.analysis.sample import Coverage, Origin
from pytest_leakage.harness.checks.criteria import choose_criteria, failable
from pytest_leakage.harness.checks.lifecycle import check, require_pass
from pytest_leakage.harness.explain.exact import conclude_exact
from pytest_leakage.harness.explain.result import conclude
from pytest_leakage.harness.metrics import Metric
from pytest_leakage.harness.observers.naming import Observe
from pytest_leakage.harness.observers.view import Ignore, ignored_names
from pytest_leakage.harness.sampling.secrets import labels_for
from pytest_leakage.harness.targets.process.program import sha256
from pytest_leakage.harness.traces.foreign import ChannelTable, read_traces
from pytest_leakage.harness.traces.reader import is_saved
from pytest_leakage.harness.traces.rows import Pairs, table_sample, value_view
from pytest_leakage.harness.traces.saved import saved_sample
from pytest_leakage.reports.results.leakage import LeakageResult, Subject

Traces = str | os.PathLike[str] | Iterable[tuple[Any, Any]]


@check("leakage")
def analyze_traces(
    traces: Traces,
    *,
    bound: Any = None,
    observe: Observe = None,
    ignore: Ignore = None,
    strict: bool | None = None,
    repeats: int | None = None,
    claim: str | None = None,
    metric: Metric | str | None = None,
    confidence: float | None = None,
    secret: str | int | None = None,
    columns: Sequence[str | int] | None = None,
    header: bool | None = None,
    max_degree: int | None = None,
    show_outputs: bool | None = None,
    seed: int | None = None,
) -> LeakageResult:
    """Bound the leakage shown by runs that were taken earlier, using all of them.

    The result says nothing of runs that were left out. Arguments that are not listed here are those of
    `measure_leakage`.

    Args:
        traces: a file that a check saved, another tool's table or channel matrix, or (secret, observation) pairs.
        observe: for a table, it is applied to the text of each cell.
        secret: a table's column of secrets, by name or by position from 0.
        columns: its observed columns; by default, all the others.
        header: whether its first row is a header, where that is in doubt.
        seed: deals rows that are not in rounds into batches. It is 0 by default, so a file always gives one result.

    Returns:
        The result, whatever the verdict. It is true only for a pass.

    >>> analyze_traces([(s, s) for s in (0, 1) for _ in range(50)], bound=0.1).verdict.value
    'fail'
    """
    seed = scope.chosen("seed", seed) or 0
    observe, ignore = scope.chosen("observe", observe), scope.chosen("ignore", ignore)

    def criteria(secrets: Sequence[Any]) -> Criteria:
        return failable(choose_criteria(bound, metric, confidence, max_degree, strict, repeats, secrets), len(secrets))

    def origin(subject: Subject, secrets: list[Any]) -> Origin:
        return Origin(subject, labels_for(secrets), {}, Redactor(), seed)

    path = os.fspath(traces) if isinstance(traces, str | os.PathLike) else None
    if path is not None and not is_saved(path):
        table = read_traces(path, secret=secret, columns=columns, header=header)
        subject = Subject("traces", path, {path: sha256(path)})
        view = None if observe is None else value_view(observe, ignore)
        if isinstance(table, ChannelTable):
            if scope.chosen("repeats", repeats) > 1:
                raise LeakageError("a channel matrix is exact for one run. Leave out repeats=.")
            if view and view.spelled != ["stdout"]:
                raise LeakageError('no observer can be applied to a channel matrix. Leave it out, or pass "stdout".')
            result = conclude_exact(
                table.matrix, labels_for(table.secrets), criteria(table.secrets), subject, table.notes
            )
        else:
            coverage = Coverage((), ignored_names(ignore), () if columns is None else ("any other column",))
            sample = table_sample(table, view, origin(subject, table.secret.values), coverage)
            result = conclude(sample, criteria(table.secret.values))
    elif (secret, columns, header) != (None, None, None):
        raise LeakageError("secret, columns and header are for tables. For saved runs or pairs, use observe=.")
    elif path is not None:
        measure = choose_criteria(0, metric, confidence, repeats=repeats)
        sample = saved_sample(
            path, observe, ignore, seed, measure, show_outputs=scope.chosen("show_outputs", show_outputs)
        )
        result = conclude(sample, criteria(sample.origin.labels))
        subject = msgspec.structs.replace(result.subject, sha256=result.subject.sha256 | {path: sha256(path)})
        result = msgspec.structs.replace(result, subject=subject, traces=path)
    else:
        pairs = Pairs(traces, value_view(observe, ignore))  # type: ignore[arg-type]
        sample = pairs.sample(origin(Subject("traces", "(secret, observation) pairs"), pairs.secrets))
        result = conclude(sample, criteria(pairs.secrets))
    return result


def assert_traces(traces: Traces, **options: Any) -> LeakageResult:
    """`analyze_traces`, failing the test unless the verdict is a pass."""
    __tracebackhide__ = True
    return require_pass(analyze_traces(traces, **options))
