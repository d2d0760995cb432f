"""The runs of a constant-time check, taken until a dependence is proven, the shift is small, or the budget ends."""

import math
import time
from collections.abc import Callable
from dataclasses import replace

import numpy as np

from pytest_leakage.errors import LeakageError
from pytest_leakage.harness.analysis.bets import SUSPICIOUS
from pytest_leakage.harness.analysis.criteria import Criteria
from pytest_leakage.harness.analysis.time_limits import TimeLimits
from pytest_leakage.harness.sampling.attempt import Attempt, Taken
from pytest_leakage.harness.sampling.experiment import LEAST_RUNS_TO_PASS, budget_spent, take_chunk
from pytest_leakage.harness.sampling.file_probe import Probed
from pytest_leakage.harness.sampling.rehearsal import Rehearsal
from pytest_leakage.harness.sampling.schedule import TIMED_CHUNK_RUNS, Schedule
from pytest_leakage.harness.sampling.sources import Source
from pytest_leakage.harness.sampling.trial import Show, Trial
from pytest_leakage.harness.targets.base import Mode
from pytest_leakage.harness.traces.writer import TraceWriter
from pytest_leakage.reports.results.leakage import Stop

SEARCH_RUNS = 20_000
SEARCH_SECONDS = 10
"""Before a pass, the bet gets so many runs or so much time. The deciles alone would not show a rare slow run."""


class TimingAttempt(Attempt[TimeLimits]):
    """The trial's view holds a clock and nothing else."""

    def __init__(
        self, trial: Trial, rehearsal: Rehearsal, mode: Mode, share: float, show: Show, *, within: float | None
    ) -> None:
        # Nothing is kept for a saved file that the clock does not need: that work would fall between the runs.
        mode = replace(mode.alone(), timed=True, observed=trial.view.observed_channels(), watched=frozenset())
        # Timed runs are never pipelined, so no second attempt needs a share of the risk.
        super().__init__(trial, rehearsal, mode, trial.criteria.share, show)
        recorder = self._recorder
        assert recorder.ticker
        self._limits = TimeLimits(recorder.secrets, recorder.ticker, self._criteria.risk, recorder.untimed())
        self._within = within

    def _take_runs(self, source: Source, writer: TraceWriter | None) -> Taken:
        recorder, limits, budget = self._recorder, self._limits, self._trial.budget
        started, seconds_seen, stop = time.monotonic(), set(), None
        while not stop:
            goal = min(limits.next_look, budget.runs, budget.runs if limits.bet.proven_at else limits.bet.next_look)
            plan, runs, nanoseconds = take_chunk(source, recorder, goal)
            runs = writer.passing(plan.secret, runs, plan.public, nanoseconds) if writer else runs
            recorder.add(plan.secret, runs, plan.public, nanoseconds)
            if recorder.runs >= LEAST_RUNS_TO_PASS and (problem := recorder.broken()):
                raise LeakageError(problem)
            limits.follow(recorder.untimed())
            seconds = time.monotonic() - started
            seconds_seen.add(int(time.time()))
            self._show(max(recorder.runs / budget.runs, seconds / budget.seconds), f"{recorder.runs:,} runs")
            if budget.stop_early and self._settled(seconds):
                stop = Stop.SETTLED
            elif recorder.runs:
                stop = budget_spent(budget, recorder, seconds)
        # No guard on the outputs bears on this verdict.
        return Taken(stop, False, seconds / recorder.runs, seconds_seen, budget.seconds - seconds)

    def _settled(self, seconds: float) -> bool:
        limits, runs = self._limits, self._recorder.runs
        unread = runs >= LEAST_RUNS_TO_PASS and np.isnan(limits.ticker.readings[-TIMED_CHUNK_RUNS:]).any()
        if limits.proven_at or unread:
            return True
        searched = runs >= SEARCH_RUNS or seconds >= SEARCH_SECONDS
        shown = self._within is not None and limits.limit <= self._within
        stuck = limits.step == math.inf
        return searched and runs == limits.runs and (shown or stuck) and limits.evidence <= SUSPICIOUS

    def _watch_files(self, probe: Callable[[Schedule, Criteria, int], Probed]) -> Probed:
        return Probed()
