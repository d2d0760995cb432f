"""The runs of a constant-time check, taken until a dependence is proven, the shift is small, or the budget ends."""

import math
import time
from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from pytest_leakage.errors import LeakageError
from pytest_leakage.harness.analysis.criteria import Criteria
from pytest_leakage.harness.analysis.recorder import Recorder
from pytest_leakage.harness.analysis.sample import Origin, Sample
from pytest_leakage.harness.analysis.time_limits import TimeLimits
from pytest_leakage.harness.observers.view import View
from pytest_leakage.harness.sampling import sources
from pytest_leakage.harness.sampling.budget import Budget
from pytest_leakage.harness.sampling.experiment import LEAST_RUNS_TO_PASS, budget_spent
from pytest_leakage.harness.sampling.schedule import TIMED_CHUNK_RUNS, Schedule
from pytest_leakage.harness.sampling.secrets import Secrets
from pytest_leakage.harness.sampling.trial import WARM_UP_RUNS, Show, choose_mode
from pytest_leakage.harness.targets.base import Target
from pytest_leakage.harness.traces.writer import TraceWriter
from pytest_leakage.reports.results.leakage import Stop

SEARCH_RUNS = 20_000
SEARCH_SECONDS = 10
"""Before a pass, the bet gets so many runs or so much time. The deciles alone would not show a rare slow run."""
DRAWN = "Secrets were drawn within classes; the verdict speaks of the class alone."


@dataclass(frozen=True)
class TimedTrial:
    """All that is chosen before the first run. The view holds a clock and nothing else."""

    target: Target
    secrets: Secrets
    view: View
    criteria: Criteria
    within: float | None
    budget: Budget
    seed: int
    public: Any = None
    save_to: Path | None = None
    expect: Callable[[Any], Any] | None = None

    def sample(self, show: Show) -> tuple[Sample, TimeLimits]:
        """Take the runs. The limits that followed them come too."""
        secrets, count = self.secrets, len(self.secrets.values)
        mode = replace(choose_mode(self.view, 1, None), timed=True, originals=self.expect is not None)
        warm_up, assumptions = math.ceil(WARM_UP_RUNS / count) * count, [DRAWN] * secrets.drawn
        origin = Origin(self.target.subject(), secrets.labels, secrets.parts(), secrets.redactor, self.seed)
        with secrets.redactor.in_errors(), ExitStack() as stack:
            schedule = Schedule(self.target, secrets, self.public, self.seed, alike=True)
            recorder = Recorder(self.view, count, public=schedule.has_public, warm_up=warm_up, expect=self.expect)
            assert recorder.ticker
            limits = TimeLimits(count, recorder.ticker, self.criteria.risk)
            source = stack.enter_context(sources.opened(self.target, mode, schedule, self.budget.runs + warm_up, None))
            header = origin, self.view, self.criteria, warm_up, assumptions
            writer = stack.enter_context(TraceWriter(self.save_to, *header)) if self.save_to else None
            stop = self._run(source, recorder, limits, writer, show)
            source.finish()
            sample = replace(recorder.sample(origin, ()), stop=stop).adding(notes=source.notes, assumptions=assumptions)
            if writer:
                writer.end(sample, (), steady=False)
        return sample, limits

    def _run(
        self, source: sources.Source, recorder: Recorder, limits: TimeLimits, writer: TraceWriter | None, show: Show
    ) -> Stop:
        budget, started = self.budget, time.monotonic()
        while True:
            goal = min(limits.next_look, budget.runs, budget.runs if limits.bet.proven_at else limits.bet.next_look)
            plan, runs, nanoseconds = source.take(min(goal - recorder.runs, TIMED_CHUNK_RUNS))
            runs = writer.passing(plan.secret, runs, plan.public, nanoseconds) if writer else runs
            recorder.add(plan.secret, runs, plan.public, nanoseconds)
            if recorder.runs >= LEAST_RUNS_TO_PASS and (problem := recorder.broken()):
                raise LeakageError(problem)
            if not recorder.runs:
                continue
            limits.follow()
            seconds = time.monotonic() - started
            show(max(recorder.runs / budget.runs, seconds / budget.seconds), f"{recorder.runs:,} runs")
            if budget.stop_early and self._settled(limits, recorder.runs, seconds):
                return Stop.SETTLED
            if spent := budget_spent(budget, recorder, seconds):
                return spent

    def _settled(self, limits: TimeLimits, runs: int, seconds: float) -> bool:
        if limits.bet.proven_at:
            return True
        searched = runs >= SEARCH_RUNS or seconds >= SEARCH_SECONDS
        return searched and runs == limits.runs and limits.limit <= (self.within or -1) and not limits.bet.suspicious
