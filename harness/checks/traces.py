"""The leakage check on runs that were taken earlier, by this tool or another."""

import os
from collections.abc import Iterable, Sequence
from typing import Any

import msgspec
import numpy as np

from pytest_leakage.errors import LeakageError
from pytest_leakage.harness import scope
from pytest_leakage.harness.analysis.conclusion import Circumstances
from pytest_leakage.harness.analysis.criteria import Criteria, check_secret_count, choose_criteria
from pytest_leakage.harness.analysis.exact import conclude_exact
from pytest_leakage.harness.analysis.log import Log
from pytest_leakage.harness.analysis.observations import Combinations, Observations
from pytest_leakage.harness.checks.lifecycle import check, choose_seed, require_pass
from pytest_leakage.harness.observers.frozen import Frozen, freeze, thaw
from pytest_leakage.harness.observers.ready import Stream
from pytest_leakage.harness.observers.view import Observe, View
from pytest_leakage.harness.sampling.secrets import labels_for
from pytest_leakage.harness.targets.program import sha256
from pytest_leakage.harness.traces.foreign import ChannelTable, TraceTable, read_traces
from pytest_leakage.harness.traces.reader import is_saved
from pytest_leakage.harness.traces.recorded import analyze_rows, analyze_saved
from pytest_leakage.reports.results.leakage import LeakageResult, Subject

Traces = str | os.PathLike[str] | Iterable[tuple[Any, Any]]


@check("leakage")
def analyze_traces(
    traces: Traces,
    *,
    bound: Any = None,
    observe: Observe = None,
    metric: str | None = None,
    confidence: float | None = None,
    secret: str | int | None = None,
    columns: Sequence[str | int] | None = None,
    header: bool | None = None,
    max_degree: int = 3,
    seed: int | None = None,
) -> LeakageResult:
    """Bound the leakage shown by a trace file, or by (secret, observation) pairs, using all of them.

    For a table, `secret` and `columns` choose columns by name or by position from 0, and `observe` is
    applied to each cell's text. The result says nothing of runs that were left out of the file.

    >>> analyze_traces([(s, s) for s in (0, 1) for _ in range(50)], bound=0.1).verdict.value
    'fail'
    """
    # The seed only deals the rows into batches. A fixed one lets anyone get the same figures from the same file.
    seed = choose_seed(scope.current().settings.seed or 0 if seed is None else seed)

    def criteria(secrets: Any = None) -> Criteria:
        return choose_criteria(bound, metric, confidence, max_degree, secrets)

    if isinstance(traces, str | os.PathLike) and not is_saved(traces):
        table = read_traces(traces, secret=secret, columns=columns, header=header)
        subject = Subject("traces", os.fspath(traces), {os.fspath(traces): sha256(traces)})
        if isinstance(table, ChannelTable):
            return conclude_exact(table.matrix, labels_for(list(table.secrets)), criteria(), subject, table.notes)
        known = Circumstances(subject, labels_for(table.secret.values), notes=list(table.notes), seed=seed)
        if columns is not None:
            known.not_observed = ("any other column",)
        return _analyze_table(table, observe, criteria(table.secret.values), known)
    if (secret, columns, header) != (None, None, None):
        raise LeakageError("secret, columns and header are for tables. For saved runs or pairs, use observe=.")
    if isinstance(traces, str | os.PathLike):
        result = analyze_saved(traces, criteria, observe, seed)
        hashes = result.subject.sha256 | {os.fspath(traces): sha256(traces)}
        subject = msgspec.structs.replace(result.subject, sha256=hashes)
        return msgspec.structs.replace(result, subject=subject, traces=os.fspath(traces))
    secrets, secret_codes, log, output = _number_pairs(traces, _value_view(observe))
    known = Circumstances(Subject("traces", "(secret, observation) pairs"), labels_for(secrets), seed=seed)
    log.require_sight()
    return analyze_rows(secret_codes, output, log.observations, criteria(secrets), known)


def assert_traces(traces: Traces, **options: Any) -> LeakageResult:
    """`analyze_traces`, failing the test unless the verdict is a pass."""
    __tracebackhide__ = True
    return require_pass(analyze_traces(traces, **options))


def _value_view(observe: Observe) -> View:
    view = View({"output": Stream("stdout")} if observe is None else observe, program=False)
    if view.time or any(view.looks_at(part, functions=False) for part in ("stderr", "exit status", "files")):
        raise LeakageError(
            "these traces hold plain values, with no stderr, exit status, files or times of their own. Choose "
            "columns with columns=; for a column of times, state its resolution with observe=Number(...)."
        )
    return view


def _analyze_table(table: TraceTable, observe: Observe, criteria: Criteria, known: Circumstances) -> LeakageResult:
    check_secret_count(len(known.labels))
    names: list[str] = []
    seen: list[tuple[Any, Sequence[Frozen]]] = []
    for name, column in table.observed.items():
        if observe is None:
            names.append(name)
            seen.append((column.codes, column.values))
            continue
        log = Log(_value_view(observe), len(known.labels), (), public=False)
        codes = log.add(column.values, None, [])[column.codes]
        log.require_sight()
        for index, observer in enumerate(log.observations.names):
            names.append(observer.replace("stdout", name) if "stdout" in observer else f"{observer} of {name}")
            seen.append((codes, [values[index] for values in log.observations.values]))
    rows = Combinations(seen)
    return analyze_rows(table.secret.codes, rows.output, Observations(tuple(names), rows), criteria, known)


def _number_pairs(pairs: Iterable[tuple[Any, Any]], view: View) -> tuple[list[Any], Any, Log, Any]:
    numbers: dict[Frozen, int] = {}
    secret: list[int] = []

    def observations() -> Iterable[Any]:
        for pair in pairs:
            if isinstance(pair, str | bytes) or not hasattr(pair, "__len__") or len(pair) != 2:
                raise LeakageError(f"item {len(secret)} of the traces is not a (secret, observation) pair.")
            secret.append(numbers.setdefault(freeze(pair[0]), len(numbers)))
            yield pair[1]

    if not isinstance(pairs, Iterable):
        raise LeakageError(f"traces must be a path or (secret, observation) pairs, not a {type(pairs).__name__}.")
    log = Log(view, 0, (0,), public=False)
    output = log.add(observations(), None, [])
    check_secret_count(len(numbers))
    return list(map(thaw, numbers)), np.array(secret), log, output
