"""From a sample of times to the result of a constant-time check."""

import math

import numpy as np

from pytest_leakage.errors import LeakageError
from pytest_leakage.harness.analysis.criteria import Criteria
from pytest_leakage.harness.analysis.sample import Sample
from pytest_leakage.harness.analysis.tails import RULES_OUT_A_PASS, chance_of_the_tails
from pytest_leakage.harness.analysis.time_limits import TimeLimits
from pytest_leakage.harness.decide import Findings, Standing, settle
from pytest_leakage.harness.explain.advice import BUDGETS
from pytest_leakage.harness.explain.gap import gap_for_a_public_input, gap_in_a_pause, gap_in_times
from pytest_leakage.harness.guards.base import REQUIRED, does_not_apply
from pytest_leakage.harness.guards.times import time_guards
from pytest_leakage.harness.stats.capacity import Floats
from pytest_leakage.harness.stats.shifts import DECILES
from pytest_leakage.reports.results.base import Verdict
from pytest_leakage.reports.results.constant_time import ConstantTimeResult, ShiftLimit
from pytest_leakage.reports.results.leakage import SECONDS, Gap
from pytest_leakage.reports.text.leakage import dependence
from pytest_leakage.reports.text.numbers import amount
from pytest_leakage.tables.text import excerpt

OUTPUT_GUARDS = tuple(does_not_apply(name, "only times are judged, and they may drift") for name in REQUIRED)
ASSUMPTIONS = (
    "The verdict speaks of these secrets, on this machine and under its load at the time.",
    "The secrets ran in a random order, and what one run did has not changed the time of the next.",
)
HOPELESS_RUNS = 100_000_000
STRONG_SIGNS = 0.5
"""With this share of a proof when the runs end, there is no pass. The bet would have gone on at half of it."""
RUNS_TO_SHOW_A_PATH = 25
"""About so many runs must take a path before the bet can prove it, however far its time lies from the rest."""


def conclude_times(
    sample: Sample, criteria: Criteria, within: float | None, followed: TimeLimits | None = None, *, fixed: bool
) -> ConstantTimeResult:
    """Judge a sample that observes a time. Its number of runs is `fixed` if it was chosen before any was seen.

    `followed` spares work, if a live check has kept the limits up to date.
    """
    origin, ticker = sample.origin, sample.ticker
    assert ticker
    with origin.redactor.in_errors():
        if problem := _bad_cell(sample, ticker.readings) or sample.broken or _unusable(ticker.readings):
            raise LeakageError(problem)
    limits = followed or TimeLimits(len(origin.labels), ticker, criteria.risk, sample.untimed)
    limits.finish(sample.untimed, fixed=fixed)
    gap = _proven_gap(sample, limits)
    more_runs = None if gap else _more_runs(limits, within)
    standing = Standing(refuted=dependence(gap)) if gap else _standing(limits, within, more_runs, sample)
    guards = (*OUTPUT_GUARDS, *time_guards(sample, limits, within))
    decision = settle(standing, Findings(criteria, 0, 0, guards, obstacles=sample.obstacles))
    notes = (*sample.notes, *[_unseen_paths(sample)] * (decision.verdict is Verdict.PASS))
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
        notes=tuple(map(origin.redactor.hide_text, notes)),
        assumptions=(*ASSUMPTIONS, *sample.assumptions),
        guards=guards,
    )


def _proven_gap(sample: Sample, limits: TimeLimits) -> Gap | None:
    if limits.bet.proven_at:
        return gap_in_times(sample, limits.bet.proven_at)
    if limits.pauses and (position := limits.pauses.proven) is not None:
        return gap_in_a_pause(sample, limits.pauses, position)
    return gap_for_a_public_input(sample, limits) if limits.proven_at else None


def _unseen_paths(sample: Sample) -> str:
    """What a pass on so many runs leaves open."""
    rarest = int(float(f"{np.bincount(sample.observed.secret).min() / RUNS_TO_SHOW_A_PATH:.2g}"))
    return (
        f"A slow or quick path that fewer than 1 in {max(rarest, 10):,} of a secret's runs take may have gone unseen."
    )


def _too_few(limits: TimeLimits, sample: Sample) -> str:
    """Why there is no limit on the shift, as the end of a sentence."""
    runs, budget = np.bincount(sample.observed.secret), BUDGETS.get(sample.stop, "")
    if (public := len(limits.public_inputs.numbering)) > 1:
        return f" for each of {public:,} public inputs. List a few of them as public=, or take more runs{budget}"
    if runs.min() < runs.max() / 2:
        return f": the secret {sample.origin.labels[int(runs.argmin())]} has only {runs.min():,}"
    return budget


def _bad_cell(sample: Sample, readings: Floats) -> str:
    """The first cell of a table that holds no time, as a sentence; or nothing."""
    missing = np.flatnonzero(np.isnan(readings))
    if not len(missing) or len(sample.untimed.output) != len(readings):
        return ""
    cell = sample.untimed.observations.values[sample.untimed.output[missing[0]]][0]
    if not isinstance(cell, str):
        return ""
    return (
        f"the Clock found no number in {len(missing):,} of {len(readings):,} runs, first in run {missing[0] + 1:,}, "
        f"whose cell holds {excerpt(cell)}. No run may be left out, so each cell must hold a plain number, with no "
        "unit and no mark for thousands. Remove any row that is not a run."
    )


def _unusable(readings: Floats) -> str:
    """Why these times can give no verdict; or nothing."""
    if len(missing := np.flatnonzero(np.isnan(readings))):
        return (
            f"the Clock found no number in {len(missing):,} of {len(readings):,} runs, first in run "
            f"{missing[0] + 1:,}. No run may be left out, so each must give a plain number."
        )
    return "" if readings.any() else "every time is 0, so the clock does not run or is too coarse. Use a finer one."


def _standing(limits: TimeLimits, within: float | None, more_runs: int | None, sample: Sample) -> Standing:
    budget = BUDGETS.get(sample.stop, "")
    unit, start = limits.ticker.unit, "No dependence on the secret was found"
    if not limits.shifts or not math.isfinite(limits.limit):
        return Standing(doubt=f"{start}, but there are too few runs to bound the shift{_too_few(limits, sample)}.")
    shift = f"the times differ by at most {amount(limits.limit, unit, 'up')} at the median and the deciles"
    if within is None:
        units = "seconds" if unit == SECONDS else "the clock's units"
        return Standing(doubt=f"{start}, and {shift}. For a pass, say what shift is harmless: within=, in {units}.")
    lopsided = chance_of_the_tails(limits.ticker.secret, limits.ticker.readings) < RULES_OUT_A_PASS
    if limits.limit <= within and (limits.evidence > STRONG_SIGNS or lopsided):
        return Standing(doubt=f"{start}, and {shift}. But there are strong signs of a leak, so take more runs{budget}.")
    if limits.limit <= within:
        return Standing(shown=f"{start}, and {shift}, within {amount(within, unit)}.")
    advice = "Raise within=, or time it with less noise"
    if more_runs:
        advice = f"About {more_runs:,} more runs may settle it{budget}"
    return Standing(doubt=f"{start}, and {shift}, which is not within {amount(within, unit)}. {advice}.")


def _more_runs(limits: TimeLimits, within: float | None) -> int | None:
    """The limit shrinks with the root of the runs, if the times do not differ."""
    if within is None or limits.limit <= within or limits.step > within or limits.limit == math.inf:
        return None
    more = limits.runs * (min(limits.limit / within, HOPELESS_RUNS) ** 2 - 1)
    return int(float(f"{max(more, limits.runs / 4):.2g}")) if 0 < more < HOPELESS_RUNS else None
