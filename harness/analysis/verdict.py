"""The verdict, and the sentence that explains it."""

import math
from collections.abc import Sequence
from typing import NamedTuple

from pytest_leakage.harness.analysis import outlook
from pytest_leakage.harness.analysis.limits import Limits
from pytest_leakage.harness.analysis.observations import PUBLIC
from pytest_leakage.harness.explain.fields import FieldStudy
from pytest_leakage.harness.stats.capacity import BIT
from pytest_leakage.reports.results.base import Verdict
from pytest_leakage.reports.results.leakage import Guard, Stop
from pytest_leakage.reports.text.leakage import bits

BUDGETS = {
    Stop.MAX_RUNS: "; raise --leakage-max-runs",
    Stop.MAX_SECONDS: "; raise --leakage-max-seconds",
    Stop.MEMORY: ", but the distinct outputs filled the memory allowed; observe less of each run",
}


class Ruling(NamedTuple):
    verdict: Verdict
    reason: str
    more_runs: int | None = None


def rule(
    limits: Limits, estimate: float, guards: Sequence[Guard], stop: Stop, study: FieldStudy, obstacle: str
) -> Ruling:
    """`obstacle` is a reason, known beforehand, why these runs cannot give a pass."""
    bound = limits.criteria.bits
    lower, upper = limits.lower / BIT, limits.upper / BIT
    if bound is None:
        return Ruling(Verdict.INCONCLUSIVE, "No bound was given, so there are figures but no verdict.")
    if lower > bound:
        return Ruling(Verdict.FAIL, f"It leaks at least {bits(lower, 'down')} bits, above the bound of {bound:g}.")
    if alarms := [guard.detail for guard in guards if guard.alarm]:
        return _undecided(f"No number of runs would give a pass, because {'; and '.join(alarms)}.")
    if obstacle:
        return _undecided(obstacle)
    if lower > upper:
        return _undecided(
            "The two limits have crossed, so the program changed during the test; more runs will not help."
        )
    if upper <= bound:
        return Ruling(Verdict.PASS, f"It leaks at most {bits(upper, 'up')} bits, within the bound of {bound:g}.")
    if stop is Stop.NEVER_REPEATS or outlook.never_repeats(limits, 1000 * limits.counts.runs):
        if estimate <= limits.criteria.nats:
            return _undecided(_never_repeats(study))
    elif not bound and not estimate:
        return _undecided("No number of runs can show that a leak is exactly 0. Set a small bound, such as 0.01.")
    more = outlook.more_runs(limits, estimate)
    if more is None:
        return _undecided(
            f"The estimate of {bits(estimate / BIT, 'nearest')} bits is too close to the bound of {bound:g} for any "
            "practical number of runs to settle it. Move the bound, or reduce the leak."
        )
    side = "a fail" if estimate > limits.criteria.nats else "a pass"
    reason = f"Too few runs to tell: about {more:,} more would settle it, likely as {side}{BUDGETS.get(stop, '')}."
    return Ruling(Verdict.INCONCLUSIVE, reason, more)


def _undecided(reason: str) -> Ruling:
    return Ruling(Verdict.INCONCLUSIVE, reason)


def _never_repeats(study: FieldStudy) -> str:
    names = [leak.name for leak in study.leaks() if leak.never_repeats]
    what = f"{', '.join(names[:6])}{' and more' if len(names) > 6 else ''}" if names else "the output as a whole"
    masks = study.masks()
    if PUBLIC in names:
        fix = "Give public= a few values only"
    elif masks and set(masks) <= {"stdout", "stderr", "return value"}:
        calls = [
            f"Mask({', '.join(map(_literal, patterns))}{', stream=' + repr(source) if source == 'stderr' else ''})"
            for source, patterns in masks.items()
        ]
        fix = f"If that tells nothing, mask it: observe={calls[0] if len(calls) == 1 else '[' + ', '.join(calls) + ']'}"
    else:
        fix = (
            'Say what the observer sees, such as observe="length", observe=Number(0.5) or observe=Mask(r"[0-9a-f]{32}")'
        )
    return (
        "No leak above the bound was found, but no number of runs can rule one out while values never repeat in "
        f"{what}. {fix}"
    )


def _literal(pattern: str) -> str:
    return repr(pattern) if "'" in pattern else f"r'{pattern}'"


def cannot_fail(limits: Limits) -> bool:
    return limits.criteria.nats >= math.log(limits.secrets) - 1e-12
