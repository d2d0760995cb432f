"""From a sample of times to the result of a constant-time check."""

import math

import numpy as np

from pytest_leakage.errors import LeakageError
from pytest_leakage.harness.analysis.criteria import Criteria
from pytest_leakage.harness.analysis.pairing import is_grouped
from pytest_leakage.harness.analysis.sample import Sample
from pytest_leakage.harness.analysis.time_limits import TimeLimits
from pytest_leakage.harness.decide import Findings, Standing, settle
from pytest_leakage.harness.explain.advice import BUDGETS
from pytest_leakage.harness.explain.gap import gap_in_times
from pytest_leakage.harness.guards.base import REQUIRED, does_not_apply
from pytest_leakage.harness.stats.capacity import Floats
from pytest_leakage.harness.stats.shifts import DECILES
from pytest_leakage.reports.results.constant_time import ConstantTimeResult, ShiftLimit
from pytest_leakage.reports.results.leakage import SECONDS, Guard, Stop
from pytest_leakage.reports.text.leakage import amount, dependence

OUTPUT_GUARDS = tuple(does_not_apply(name, "only times are judged, and they may drift") for name in REQUIRED)
ASSUMPTIONS = (
    "The verdict speaks of these secrets, on this machine and under its load at the time.",
    "The secrets ran in a random order, and what one run did has not changed the time of the next.",
)
HOPELESS_RUNS = 100_000_000


def conclude_times(
    sample: Sample, criteria: Criteria, within: float | None, followed: TimeLimits | None = None, *, fixed: bool
) -> ConstantTimeResult:
    """Judge a sample that observes a time. Its number of runs is `fixed` if it was chosen before any was seen.

    `followed` spares work, if a live check has kept the limits up to date.
    """
    origin, ticker = sample.origin, sample.ticker
    assert ticker
    with origin.redactor.in_errors():
        if problem := sample.broken or _unusable(ticker.readings):
            raise LeakageError(problem)
    limits = followed or TimeLimits(len(origin.labels), ticker, criteria.risk)
    limits.finish(fixed=fixed)
    gap = gap_in_times(sample, limits.bet.proven_at) if limits.bet.proven_at else None
    more_runs = None if gap else _more_runs(limits, within)
    standing = Standing(refuted=dependence(gap)) if gap else _standing(limits, within, more_runs, sample.stop)
    guards = (*OUTPUT_GUARDS, _order_guard(sample), _step_guard(limits, within))
    decision = settle(standing, Findings(criteria, 0, 0, guards, obstacles=sample.obstacles))
    found = limits.shifts if math.isfinite(limits.limit) else None
    return ConstantTimeResult(
        verdict=decision.verdict,
        reason=decision.reason,
        bound=within,
        seed=origin.seed,
        subject=origin.redacted_subject(),
        secrets=tuple(origin.labels),
        runs=len(ticker.secret),
        confidence=criteria.confidence,
        stop=sample.stop,
        unit=ticker.unit,
        gap=gap,
        shift_limit=limits.limit if found else None,
        shifts=tuple(map(ShiftLimit, DECILES, found.estimates.tolist(), found.limits.tolist())) if found else (),
        timing=ticker.timing(origin.labels),
        more_runs=more_runs,
        notes=tuple(map(origin.redactor.hide_text, sample.notes)),
        assumptions=(*ASSUMPTIONS, *sample.assumptions),
        guards=guards,
    )


def _unusable(readings: Floats) -> str:
    """Why these times can give no verdict; or nothing."""
    if len(missing := np.flatnonzero(np.isnan(readings))):
        return (
            f"the Clock found no number in {len(missing):,} of {len(readings):,} runs, first in run "
            f"{missing[0] + 1:,}. No run may be left out, so have each one give a plain number."
        )
    return "" if readings.any() else "every time is 0, so the clock does not run or is too coarse. Use a finer one."


def _standing(limits: TimeLimits, within: float | None, more_runs: int | None, stop: Stop) -> Standing:
    unit, start = limits.ticker.unit, "No dependence on the secret is proven"
    if not limits.shifts or not math.isfinite(limits.limit):
        return Standing(doubt=f"{start}, but there are too few runs to bound the shift{BUDGETS.get(stop, '')}.")
    shift = f"the times differ by at most {amount(limits.limit, unit, 'up')} at the median and the deciles"
    if within is None:
        units = "seconds" if unit == SECONDS else "the clock's units"
        return Standing(doubt=f"{start}, and {shift}. For a pass, say what shift is harmless: within=, in {units}.")
    if limits.limit <= within:
        return Standing(shown=f"{start}, and {shift}, within {amount(within, unit)}.")
    advice = "Raise within=, or time it with less noise"
    if more_runs:
        advice = f"About {more_runs:,} more runs may settle it{BUDGETS.get(stop, '')}"
    return Standing(doubt=f"{start}, and {shift}, which is not within {amount(within, unit)}. {advice}.")


def _more_runs(limits: TimeLimits, within: float | None) -> int | None:
    """The limit shrinks with the root of the runs, if the times do not differ."""
    if within is None or limits.limit <= within or limits.step > within:
        return None
    more = limits.runs * (min(limits.limit / within, HOPELESS_RUNS) ** 2 - 1)
    return int(float(f"{max(more, limits.runs / 4):.2g}")) if 0 < more < HOPELESS_RUNS else None


def _order_guard(sample: Sample) -> Guard:
    if is_grouped(sample.observed.secret):
        detail = "the rows were recorded one secret after the other, so they are open to drift: record them mixed"
        return Guard("order", True, detail)
    return Guard("order", False, "the secrets' runs were mixed")


def _step_guard(limits: TimeLimits, within: float | None) -> Guard:
    """Readings that agree say nothing of a gap that is smaller than a step of the clock."""
    if within is not None and limits.step > within:
        step = amount(limits.step, limits.ticker.unit)
        fix = "raise that, time a loop of many calls, or state a finer clock's resolution="
        return Guard("step", True, f"the clock moves in steps of {step}, which is more than within= allows: {fix}")
    return Guard("step", False, "the clock was not seen to be too coarse")
