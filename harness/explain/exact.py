"""The result for a channel matrix, which is taken as exact and needs no statistics."""

from collections.abc import Sequence

import msgspec
from numpy.typing import ArrayLike

from pytest_leakage.harness.analysis.criteria import Criteria
from pytest_leakage.harness.decide import Findings, decide
from pytest_leakage.harness.explain.bayes_risk import at_equal_odds
from pytest_leakage.harness.explain.result import described
from pytest_leakage.harness.guards.base import REQUIRED, does_not_apply
from pytest_leakage.reports.results.leakage import Interval, LeakageResult, Stop, Subject

ROUNDING = 1e-12


def conclude_exact(
    matrix: ArrayLike, labels: Sequence[str], criteria: Criteria, subject: Subject, notes: Sequence[str]
) -> LeakageResult:
    """Judge a matrix that has a row of output probabilities for each secret."""
    low, high = criteria.metric.exact(matrix)
    guards = [does_not_apply(name, "a matrix holds no runs") for name in REQUIRED]
    decision = decide(Findings(criteria, max(low - ROUNDING, 0), max(high - ROUNDING, 0), guards))
    leak = Interval(low, low, high)
    return LeakageResult(
        verdict=decision.verdict,
        reason=decision.reason or "The channel's leakage equals the bound to nine places. Move the bound.",
        **described(criteria),
        **msgspec.structs.asdict(leak),
        runs=0,
        confidence=1.0,
        stop=Stop.EXACT,
        subject=subject,
        secrets=tuple(labels),
        notes=tuple(notes),
        assumptions=("The matrix holds exact probabilities. Frequencies from runs need the runs themselves.",),
        bayes_risk=at_equal_odds(leak, len(labels)) if criteria.metric.has_bayes_risk else None,
    )
