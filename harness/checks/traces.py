"""The leakage check on runs that were taken earlier, by this tool or another."""

from collections.abc import Sequence
from typing import Any

import msgspec

from pytest_leakage.errors import LeakageError
from pytest_leakage.harness import scope
from pytest_leakage.harness.analysis.criteria import Criteria
from pytest_leakage.harness.checks.argument_types import Bound
from pytest_leakage.harness.checks.criteria import choose_criteria, failable
from pytest_leakage.harness.checks.lifecycle import asserting, check
from pytest_leakage.harness.checks.recorded import Matrix, TableOptions, Traces, read_runs
from pytest_leakage.harness.explain.exact import conclude_exact
from pytest_leakage.harness.explain.result import conclude
from pytest_leakage.harness.metrics import Metric
from pytest_leakage.harness.observers.naming import Observe
from pytest_leakage.harness.observers.view import Ignore
from pytest_leakage.harness.sampling.secrets import labels_for
from pytest_leakage.reports.results.leakage import LeakageResult


@check("leakage")
def analyze_traces(
    traces: Traces,
    *,
    bound: Bound = None,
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

    The secrets may have unequal numbers of runs, in any order. The result says nothing of runs that were left out.

    Args:
        traces: A file that a check saved, another tool's table, or (secret, observation) pairs. A file may also hold a
            channel matrix, which is taken as exact.
        bound: The most that may leak, in bits, or a design to take that from.
        observe: What is seen of a run. In a table it is applied to the text of each cell, and a `Clock` says which
            column holds times.
        ignore: The watched things that may not fail the check.
        strict: Whether to fail as soon as any leak at all is proven.
        repeats: How many runs with one secret the observer sees.
        claim: A sentence for the reports that says what the check is meant to show.
        metric: `"capacity"`, `"min-entropy"` or a `Gain`.
        confidence: The chance that the limits hold the true leakage.
        max_degree: The most parents that an output field may have in the learned network.
        show_outputs: Whether to show output that only one labelled secret gave.
        secret: A table's column of secrets, by name in any letter case or by position from 0. Give `"header"` if each
            column holds the runs of the secret that it is named after.
        columns: The table's observed columns. By default they are all the others.
        header: Whether the table's first row is a header, where that is in doubt.
        seed: A seed for dealing rows into batches. It is 0 by default, so that a file always gives the same figures.

    Returns:
        The result, whatever the verdict. It is true only for a pass.

    Examples:
        >>> analyze_traces([(s, s) for s in (0, 1) for _ in range(50)], bound=0.1).verdict.value
        'fail'
    """
    seed = scope.chosen("seed", seed) or 0
    observe, ignore = scope.chosen("observe", observe), scope.chosen("ignore", ignore)

    def criteria(secrets: Sequence[Any], *, ordered: bool = True) -> Criteria:
        chosen = choose_criteria(bound, metric, confidence, max_degree, strict, repeats, secrets, ordered=ordered)
        return failable(chosen, len(secrets))

    measure = choose_criteria(0, metric, confidence, repeats=repeats)
    shown = scope.chosen("show_outputs", show_outputs)
    found = read_runs(traces, observe, ignore, TableOptions(secret, columns, header), seed, measure, show_outputs=shown)
    if isinstance(found, Matrix):
        if measure.repeats > 1:
            raise LeakageError("a channel matrix is exact for one run. Leave out repeats=.")
        table = found.table
        labels = labels_for(table.secrets)
        return conclude_exact(table.matrix, labels, criteria(table.secrets), found.subject, table.notes)
    result = conclude(found.sample, criteria(found.secrets, ordered=bool(found.saved_in)))
    return msgspec.structs.replace(result, traces=found.saved_in)


assert_traces = asserting(analyze_traces, "assert_traces")
