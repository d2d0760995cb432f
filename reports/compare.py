"""Which checks have moved since an earlier run."""

import math
from collections.abc import Iterator, Sequence

from pytest_leakage.reports import summary
from pytest_leakage.reports.results.audit import Audit, Change
from pytest_leakage.reports.results.base import CheckResult
from pytest_leakage.reports.results.dp import DpResult
from pytest_leakage.reports.results.graph import GraphResult
from pytest_leakage.reports.results.leakage import LeakageResult

STANDARD_ERRORS = 3
"""By how much two shares of people named must differ, on top of the spread between trials."""
ROUNDING_BITS = 1e-6
"""An exact channel has limits so close together that another machine's arithmetic could part them."""


def moved_apart(earlier: Audit, checks: Sequence[CheckResult]) -> tuple[Change, ...]:
    """The checks of `earlier` that have moved, changed verdict or vanished, those for the worse first."""
    latest = {check.id: check for check in checks}
    changes = []
    for before in earlier.checks:
        if found := list(_differences(before, latest.get(before.id))):
            worse, details = zip(*found, strict=True)
            changes.append(Change(before.id, any(worse), "; ".join(details)))
    return tuple(sorted(changes, key=lambda change: not change.worse))


def _differences(before: CheckResult, now: CheckResult | None) -> Iterator[tuple[bool, str]]:
    """For each way in which a check differs: whether it is for the worse, and a clause that says how."""
    if now is None:
        yield True, f"it did not run this time; its verdict was {before.verdict}"
        return
    if now.verdict is not before.verdict:
        worse = summary.WORST_FIRST.index(now.verdict) < summary.WORST_FIRST.index(before.verdict)
        yield worse, f"the verdict went from {before.verdict} to {now.verdict}"
        if before.bound != now.bound and None not in (before.bound, now.bound):
            yield False, f"the bound went from {summary.allowed(before)} to {summary.allowed(now)}"
    rise, fall = _clearly_above(now, before), _clearly_above(before, now)
    if rise or fall:
        figures = f"it was {summary.measured(before)}, and is now {summary.measured(now)}"
        yield rise, f"the figure {'rose' if rise else 'fell'}: {figures}"


def _clearly_above(high: CheckResult, low: CheckResult) -> bool:
    match high, low:
        case LeakageResult(), LeakageResult() if high.metric == low.metric:
            return high.lower > low.upper + ROUNDING_BITS
        case DpResult(), DpResult():
            return any(one.epsilon >= low.epsilon and one.delta >= low.delta_upper for one in high.refuted)
        case GraphResult(), GraphResult():
            error = math.hypot(_standard_error(high), _standard_error(low))
            margin = STANDARD_ERRORS * error + max(_spread(high), _spread(low))
            return high.reidentified - low.reidentified > margin
    return False


def _standard_error(check: GraphResult) -> float:
    return math.sqrt(check.reidentified * (1 - check.reidentified) / max(check.common, 1))


def _spread(check: GraphResult) -> float:
    best = [score.trials for score in check.attackers if score.name == check.attacker]
    return max((max(trials) - min(trials) for trials in best if trials), default=0.0)
