"""The runs of a constant-time check, taken until a dependence is proven, the shift is small, or the budget ends."""

import math
import time
from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np

from pytest_leakage.errors import LeakageError
from pytest_leakage.harness.analysis.bets import SUSPICIOUS
from pytest_leakage.harness.analysis.pauses import PauseBets
from pytest_leakage.harness.analysis.sample import Sample
from pytest_leakage.harness.analysis.tails import WORTH_MORE_RUNS, chance_of_the_tails
from pytest_leakage.harness.analysis.time_limits import TimeLimits
from pytest_leakage.harness.guards.lockout import LaterReplies
from pytest_leakage.harness.guards.memory import FirstAndLaterTimes, memory_guard
from pytest_leakage.harness.guards.times import pauses_guard
from pytest_leakage.harness.sampling.apart import Comparison
from pytest_leakage.harness.sampling.attempt import Attempt, SamplingOutcome
from pytest_leakage.harness.sampling.experiment import LEAST_RUNS_TO_PASS, budget_spent, take_chunk
from pytest_leakage.harness.sampling.file_probe import FileFindings
from pytest_leakage.harness.sampling.first_runs import call_again, one_request_each, time_first_runs
from pytest_leakage.harness.sampling.probes import Probes
from pytest_leakage.harness.sampling.rehearsal import Rehearsal
from pytest_leakage.harness.sampling.schedule import TIMED_CHUNK_RUNS
from pytest_leakage.harness.sampling.sources import Source
from pytest_leakage.harness.sampling.trial import Show, Trial
from pytest_leakage.harness.targets.base import Mode
from pytest_leakage.harness.targets.function.caches import FunctionCaches
from pytest_leakage.harness.targets.run import LOGS, PAUSES, PROCESS
from pytest_leakage.harness.traces.writer import TraceWriter
from pytest_leakage.reports.results.leakage import Guard, Stop

SEARCH_RUNS = 20_000
SEARCH_SECONDS = 10
"""Before a pass, the bet gets so many runs or so much time. The deciles alone would not show a rare slow run."""
PAUSES_SHARE = 0.2
"""Of the chance of a wrong fail, what the bets on the pauses within a reply may spend."""


class TimingAttempt(Attempt[TimeLimits]):
    """The trial's view holds a clock and nothing else."""

    def __init__(
        self, trial: Trial, rehearsal: Rehearsal, mode: Mode, share: float, show: Show, *, within: float | None
    ) -> None:
        # Nothing is kept for a saved file that the clock does not need: that work would fall between the runs.
        pauses = frozenset({PAUSES}.intersection(trial.target.traits.side_channels))
        observed = trial.view.observed_channels()
        if trial.target.traits.channels == PROCESS:
            # A program that times itself leaves its pipes out of the claim. Any other's pauses are taken exactly.
            pauses = pauses if trial.view.time else frozenset()
            observed |= pauses
        mode = replace(mode.alone(), timed=True, observed=observed, watched=pauses)
        # Timed runs are never pipelined, so no second attempt needs a share of the risk.
        super().__init__(trial, rehearsal, mode, trial.criteria.share, show)
        recorder = self._recorder
        assert recorder.ticker
        risk, for_pauses = self._criteria.risk, self._criteria.risk * PAUSES_SHARE * bool(pauses)
        self._limits = TimeLimits(recorder.secrets, recorder.ticker, risk - for_pauses, recorder.untimed())
        self._limits.pauses = PauseBets(recorder.secrets, for_pauses, self._warm_up) if pauses else None
        self._within = within
        self._guards: list[Guard] = []

    def run(self) -> tuple[Sample, TimeLimits]:
        sample, limits = super().run()
        return replace(sample, probes=tuple(self._guards)), limits

    def _own_guards(self, probes: Probes) -> list[Guard]:
        return self._guards

    def _take_runs(self, source: Source, writer: TraceWriter | None) -> SamplingOutcome:
        trial, limits = self._trial, self._limits
        is_function = LOGS in trial.target.traits.side_channels
        keeping = replace(self._mode, originals=True) if is_function else self._mode
        # Without `within` there is no pass to rule out, unless saved runs are given one later.
        requests = one_request_each(trial) if self._within or writer else {}
        first_runs = time_first_runs(trial, keeping, requests) if requests else []
        replies = LaterReplies({} if trial.expect else {one.secret: one.reply for one in first_runs})
        caches = FunctionCaches() if first_runs and is_function else None
        taken = self._take_rounds(source, writer, None if is_function else replies)
        if limits.pauses:
            limits.pauses.follow(limits.ticker.secret, to_the_end=True)
            self._guards.append(pauses_guard(limits.pauses))
        if first_runs and not limits.proven_at:
            self._guards.append(self._memory_guard(requests, first_runs, caches))
            if is_function:
                call_again(trial, keeping, replies)
            self._guards.append(replies.guard())
        return taken

    def _memory_guard(
        self, requests: dict[int, Any], first_runs: list[FirstAndLaterTimes], caches: FunctionCaches | None
    ) -> Guard:
        trial, sessions = self._trial, [first_runs]
        if trial.target.traits.restartable and trial.target.traits.long_lived:
            # In a new process, the secret that warmed the target up can have a first run that says something.
            sessions.append(time_first_runs(trial, replace(self._mode, fresh=True), dict(reversed(requests.items()))))
        half_the_rounds = self._recorder.runs / self._recorder.secrets / 2
        holding = caches.holding(trial.secrets.examples(), half_the_rounds) if caches else []
        return memory_guard(sessions, holding, self._limits.ticker, self._within or 0)

    def _take_rounds(self, source: Source, writer: TraceWriter | None, replies: LaterReplies | None) -> SamplingOutcome:
        recorder, limits, budget = self._recorder, self._limits, self._trial.budget
        started, seconds_seen, stop = time.monotonic(), set(), None
        while not stop:
            goal = min(limits.next_look, budget.runs, budget.runs if limits.bet.proven_at else limits.bet.next_look)
            plan, runs, nanoseconds = take_chunk(source, recorder, goal)
            if replies:
                replies.add(plan.secret.tolist(), runs := list(runs))
            if limits.pauses:
                limits.pauses.add(runs := list(runs))
            runs = writer.passing(plan.secret, runs, plan.public, nanoseconds) if writer else runs
            recorder.add(plan.secret, runs, plan.public, nanoseconds)
            if recorder.runs >= LEAST_RUNS_TO_PASS and (problem := recorder.broken()):
                raise LeakageError(problem)
            limits.follow(recorder.untimed())
            if limits.pauses:
                limits.pauses.follow(limits.ticker.secret)
            seconds = time.monotonic() - started
            seconds_seen.add(int(time.time()))
            self._show(max(recorder.runs / budget.runs, seconds / budget.seconds), f"{recorder.runs:,} runs")
            if budget.stop_early and self._settled(seconds):
                stop = Stop.SETTLED
            elif recorder.runs:
                stop = budget_spent(budget, recorder, seconds)
        # No guard on the outputs bears on this verdict.
        return SamplingOutcome(stop, False, seconds / recorder.runs, seconds_seen, budget.seconds - seconds)

    def _settled(self, seconds: float) -> bool:
        limits, runs = self._limits, self._recorder.runs
        unread = runs >= LEAST_RUNS_TO_PASS and np.isnan(limits.ticker.readings[-TIMED_CHUNK_RUNS:]).any()
        if limits.proven_at or unread:
            return True
        searched = runs >= SEARCH_RUNS or seconds >= SEARCH_SECONDS
        shown = self._within is not None and limits.limit <= self._within
        stuck = limits.step == math.inf
        quiet = searched and runs == limits.runs and (shown or stuck) and limits.evidence <= SUSPICIOUS
        return quiet and chance_of_the_tails(limits.ticker.secret, limits.ticker.readings) > WORTH_MORE_RUNS

    def _watch_files(self, probe: Callable[[Comparison], FileFindings]) -> FileFindings:
        return FileFindings()
