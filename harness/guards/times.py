"""Signs that times which agree say nothing of the program. Each rules out a constant-time pass, and none a fail."""

import math

import numpy as np

from pytest_leakage.harness.analysis.pairing import is_grouped
from pytest_leakage.harness.analysis.pauses import PauseBets
from pytest_leakage.harness.analysis.sample import Sample
from pytest_leakage.harness.analysis.time_limits import TimeLimits
from pytest_leakage.harness.guards.lockout import LOCKOUT
from pytest_leakage.harness.guards.memory import MEMORY
from pytest_leakage.harness.targets.run import PAUSES
from pytest_leakage.reports.results.leakage import SECONDS, Guard
from pytest_leakage.reports.text.numbers import amount, percent

MOST_FAILED = 0.01
LEAST_RISING_STEPS = 32
FAR_ABOVE_THE_TIMES = 10


def time_guards(sample: Sample, limits: TimeLimits, within: float | None) -> tuple[Guard, ...]:
    """The findings of all these guards, with those that only a live check can make and that its saved runs keep."""
    live = (guard for guard in sample.probes if guard.name in (MEMORY, LOCKOUT, PAUSES))
    return _order(sample), _failures(sample), _duration(limits), _step(limits, within), _unit(limits, within), *live


def pauses_guard(pauses: PauseBets) -> Guard:
    """A live check fails on such a proof. This keeps its saved runs, whose whole times may agree, from passing."""
    if pauses.proven is None:
        return Guard(PAUSES, False, "the pauses within a reply were not shown to depend on the secret")
    return Guard(PAUSES, True, "the pauses within a reply were proven to depend on the secret")


def _order(sample: Sample) -> Guard:
    if is_grouped(sample.observed.secret):
        detail = "the rows were recorded one secret after the other, so they are open to drift: record them mixed"
        return Guard("order", True, detail)
    return Guard("order", False, "the secrets' runs were mixed")


def _failures(sample: Sample) -> Guard:
    """The time of a crash or a time-out is not that of the work, and a leak in the other runs hides behind it."""
    if sample.failed_share > MOST_FAILED:
        fix = "mend that, raise timeout=, or catch an exception that is normal inside the function"
        return Guard("failures", True, f"{percent(sample.failed_share)} of the runs failed: {fix}")
    return Guard("failures", False, "at most 1 run in 100 failed")


def _duration(limits: TimeLimits) -> Guard:
    steps = np.diff(limits.ticker.readings)
    if np.count_nonzero(steps) >= LEAST_RISING_STEPS and (steps >= 0).all():
        fix = "give how long each run took, in the order of the runs"
        return Guard("duration", True, f"the readings only ever rise, as a counter's or a time of day does: {fix}")
    return Guard("duration", False, "the readings were not those of a counter")


def _step(limits: TimeLimits, within: float | None) -> Guard:
    """Readings that agree say nothing of a gap that is smaller than a step of the clock."""
    if limits.step == math.inf:
        fix = "see that it reads the time; if it counts exact cycles, say so with Clock(resolution=1)"
        return Guard("step", True, f"the clock read the same in every run: {fix}")
    if within is not None and limits.step > within:
        step = amount(limits.step, limits.ticker.unit)
        fix = "raise that, time a loop of many calls, or state a finer clock's resolution="
        return Guard("step", True, f"the clock moves in steps of {step}, which is more than within= allows: {fix}")
    return Guard("step", False, "the clock was not seen to be too coarse")


def _unit(limits: TimeLimits, within: float | None) -> Guard:
    """A margin that is meant in nanoseconds or cycles, and is taken as seconds, would let any times pass."""
    ticker = limits.ticker
    usual = max(float(ticker.in_units(np.quantile(np.abs(ticker.readings), 0.9))), limits.step)
    if within is not None and within > max(1, FAR_ABOVE_THE_TIMES * usual):
        unit = "seconds, as in 100e-9 for 100 ns" if ticker.unit == SECONDS else "the clock's own units"
        detail = f"within= is {amount(within, ticker.unit)} and most runs take at most {amount(usual, ticker.unit)}"
        return Guard("unit", True, f"{detail}: give it in {unit}")
    return Guard("unit", False, "within= was not seen to be in another unit than the times")
