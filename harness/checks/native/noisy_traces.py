"""Traces that change from call to call are a channel from the secret, and are held to the leakage limits."""

import math
import random
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

from pytest_leakage.harness.analysis.criteria import Criteria
from pytest_leakage.harness.checks.criteria import failable
from pytest_leakage.harness.decide import Standing
from pytest_leakage.harness.observers.view import TIME, View
from pytest_leakage.harness.sampling.budget import Budget
from pytest_leakage.harness.sampling.leakage import leakage_result
from pytest_leakage.harness.sampling.secrets import Secrets
from pytest_leakage.harness.sampling.trial import Trial
from pytest_leakage.harness.targets.native.channel import (
    SCREENING_RUNS,
    SHARE_SEEN,
    TraceChannel,
    ever_repeats,
    most_telling,
    most_unusual,
    noise_left_out,
)
from pytest_leakage.harness.targets.native.search import TraceSearch, TriedSecret
from pytest_leakage.reports.results.base import Verdict
from pytest_leakage.reports.results.instruction_trace import TraceDifference
from pytest_leakage.reports.results.leakage import Guard, Interval, LeakageResult, Stop
from pytest_leakage.reports.text.instruction_trace import named
from pytest_leakage.reports.text.numbers import bits

FEW_SECRETS = 8
"""A leak that most secrets have shows soonest on a few of them, so those are measured first."""
UNUSUAL_SECRETS = 8
"""Then so many more are added, for a leak that few secrets have."""
RUNS_WITH_NO_REPEAT = 4000
"""Traces that never repeat cannot pass, so they get only the runs that show a plain leak."""
SMALLEST_LEAK_SOUGHT = 0.05
"""In bits, if there is no bound."""
CHANGES = "The trace of one secret changes from call to call, as when a function draws random numbers or keeps state"


class Measured(NamedTuple):
    """What the limits say of noisy traces."""

    standing: Standing
    guards: Sequence[Guard] = ()
    leakage: Interval | None = None
    difference: TraceDifference | None = None


@dataclass(frozen=True)
class NoisyTraces:
    """The measurement that follows a search which found noise and no steady difference."""

    search: TraceSearch
    criteria: Criteria
    deadline: float
    max_runs: int
    rng: random.Random
    show: Callable[[float, str], None]

    def measure(self, tried: Sequence[TriedSecret]) -> Measured:
        """Refute the claim on any proven leak. Show it only if there is a bound, and the upper limit is within it."""
        bound, measured = self.criteria.bits, list(tried[:FEW_SECRETS])
        if bound and len(measured) > 1:
            failable(self.criteria, len(measured))
        repeats = ever_repeats(self.search, (time.monotonic() + self.deadline) / 2)
        result = self._limits(measured, math.inf if repeats else RUNS_WITH_NO_REPEAT)
        if result is not None and result.passed and len(tried) > FEW_SECRETS:
            unusual = most_unusual(self.search, tried[FEW_SECRETS:], self.deadline, self.max_runs)[:UNUSUAL_SECRETS]
            measured += unusual
            result = self._limits(measured, math.inf) if unusual else None
        if result is None:
            doubt = f"{CHANGES}, and the budget ended before that was measured. Raise max_seconds= or max_runs=."
            return Measured(Standing(doubt=doubt))
        leakage = Interval(result.lower, result.estimate, min(result.upper / SHARE_SEEN, math.log2(len(measured))))
        difference = None
        if result.verdict is Verdict.FAIL:
            difference = most_telling(self.search, measured, self.rng)
            where = f", at {named(difference.place)}" if difference else ""
            standing = Standing(refuted=f"{CHANGES}, and it leaks at least {bits(result.lower, 'down')} bits{where}.")
        elif result.passed and (way := noise_left_out(self.search, measured, self.deadline, self.max_runs)):
            standing = Standing(doubt=_left_out(named(self.search.locate(way)[1][0])))
        elif result.passed and bound:
            limit = f"It leaks at most {bits(leakage.upper, 'up')} bits, within the bound of {bound:g}."
            standing = Standing(shown=f"{CHANGES}. {limit}{_covered(len(measured), len(tried))}")
        else:
            standing = Standing(doubt=f"{CHANGES}. No leak is proven. {_advice(result)}")
        return Measured(standing, result.guards, leakage, difference)

    def _limits(self, candidates: Sequence[TriedSecret], most_runs: float) -> LeakageResult | None:
        """On fresh runs, with half of the allowed error; or None if there is no budget for any."""
        count, seconds = len(candidates), self.deadline - time.monotonic()
        rounds = int(min(most_runs, (self.max_runs - self.search.runs) // 2)) // count
        if count < 2 or rounds < 1 or seconds <= 0:
            return None
        seen_bits = (self.criteria.bits or SMALLEST_LEAK_SOUGHT) * SHARE_SEEN
        criteria = replace(self.criteria, bits=seen_bits, strict=True, share=0.5)
        channel = TraceChannel(self.search, candidates, self.rng)
        view, budget = View(None, channel.traits, TIME), Budget(rounds * count, seconds, stop_early=True)
        trial = Trial(channel, Secrets(range(count)), view, criteria, budget, self.rng.getrandbits(32))
        return leakage_result(trial, self.show)


def _covered(measured: int, tried: int) -> str:
    if measured == tried:
        return ""
    return (
        f" That limit covers {measured} of the {tried:,} secrets: the first {FEW_SECRETS}, and those that differed "
        f"most in {SCREENING_RUNS} calls each."
    )


def _left_out(place: str) -> str:
    return (
        f"The trace changed at {place} while the secrets were first tried, but not when they were run again, so no "
        "limit covers it. If the function keeps a cache or other state, clear that with setup=; or raise max_seconds=."
    )


def _advice(result: LeakageResult) -> str:
    if result.passed:
        return "Such traces can never be shown to leak nothing at all, so say how many bits they may, as in bound=0.1."
    if result.stop is Stop.NEVER_REPEATS or 2 * result.distinct_outputs > result.runs:
        return (
            "The traces hardly ever repeat, so no number of runs can rule one out. Trace the part that comes after "
            "the random numbers are drawn, with those as a fixed argument, or time the function instead."
        )
    return result.reason
