"""The verdict on a channel matrix, which is taken as exact and needs no statistics."""

from collections.abc import Sequence

import msgspec
from numpy.typing import ArrayLike

from pytest_leakage.harness.analysis.bayes_risk import at_equal_odds
from pytest_leakage.harness.analysis.criteria import Criteria
from pytest_leakage.harness.stats.capacity import channel_capacity, min_entropy_leakage
from pytest_leakage.reports.results.base import Verdict
from pytest_leakage.reports.results.leakage import Interval, LeakageResult, Stop, Subject
from pytest_leakage.reports.text.leakage import bits

ROUNDING = 1e-12


def conclude_exact(
    matrix: ArrayLike, labels: Sequence[str], criteria: Criteria, subject: Subject, notes: Sequence[str]
) -> LeakageResult:
    if criteria.metric == "capacity":
        found = channel_capacity(matrix)
        leak = Interval(found.bits, found.bits, found.bits + found.gap)
    else:
        leak = Interval(*[min_entropy_leakage(matrix)] * 3)
    bound, amount = criteria.bits, bits(leak.estimate, "nearest")
    if bound is None:
        verdict, reason = Verdict.INCONCLUSIVE, f"The channel leaks {amount} bits; no bound was given."
    elif leak.upper <= bound + ROUNDING:
        verdict, reason = Verdict.PASS, f"The channel leaks {amount} bits, within the bound of {bound:g}."
    elif leak.lower > bound:
        verdict, reason = Verdict.FAIL, f"The channel leaks {amount} bits, above the bound of {bound:g}."
    else:
        verdict, reason = (
            Verdict.INCONCLUSIVE,
            "The channel's leakage equals the bound to nine places. Move the bound.",
        )
    return LeakageResult(
        verdict=verdict,
        reason=reason,
        bound=bound,
        bound_source=criteria.bound_source,
        **msgspec.structs.asdict(leak),
        runs=0,
        metric=criteria.metric,
        confidence=1.0,
        stop=Stop.EXACT,
        subject=subject,
        secrets=tuple(labels),
        notes=tuple(notes),
        assumptions=("The matrix holds exact probabilities. Frequencies from runs need the runs themselves.",),
        bayes_risk=at_equal_odds(leak, len(labels)) if criteria.metric == "min-entropy" else None,
    )
