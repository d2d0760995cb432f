"""One live check from start to end: open the target, sample it, run the guards, conclude."""

from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, NamedTuple

from pytest_leakage.errors import LeakageError
from pytest_leakage.harness.analysis.conclusion import Circumstances, conclude_runs
from pytest_leakage.harness.analysis.criteria import Criteria
from pytest_leakage.harness.analysis.limits import Limits
from pytest_leakage.harness.analysis.log import Log
from pytest_leakage.harness.observers.view import View
from pytest_leakage.harness.sampling import clock, sources
from pytest_leakage.harness.sampling.budget import Budget
from pytest_leakage.harness.sampling.experiment import Experiment
from pytest_leakage.harness.sampling.replay import replay_guard
from pytest_leakage.harness.sampling.schedule import Schedule
from pytest_leakage.harness.sampling.secrets import Secrets
from pytest_leakage.harness.scope import Settings
from pytest_leakage.harness.targets.base import Mode, NeedsLockStep, Target
from pytest_leakage.harness.traces.writer import TraceWriter
from pytest_leakage.reports.results.leakage import Guard, LeakageResult

RESTART_SHARE = 0.1
"""Of the allowed error, what is kept back for a second attempt in lock step."""


class Sample(NamedTuple):
    limits: Limits
    log: Log
    known: Circumstances


@dataclass(frozen=True)
class Trial:
    target: Target
    secrets: Secrets
    view: View
    criteria: Criteria
    budget: Budget
    seed: int
    workers: int = 1
    public: Any = None
    executor: Any = None
    save_to: Path | None = None

    @property
    def mode(self) -> Mode:
        return choose_mode(self.view, self.workers, self.executor, saving=self.save_to is not None)

    def result(self, show: Callable[[float, str], None]) -> LeakageResult:
        with self.secrets.redactor.in_errors():
            return conclude_runs(*self.sample(show))

    def sample(self, show: Callable[[float, str], None]) -> Sample:
        mode, share = self.mode, self.criteria.share
        if self.target.kind != "persistent" or mode.lock_step or mode.timed:
            return self._attempt(mode, share, show)
        try:
            return self._attempt(mode, share * (1 - RESTART_SHARE), show)
        except NeedsLockStep:
            # Running only the troubled stretch again would thin out the rare events that troubled it.
            sample = self._attempt(replace(mode, lock_step=True), share * RESTART_SHARE, show)
            sample.known.notes.append(
                "The program wrote to stderr, stalled or ended while requests were pipelined, so the check "
                "started again with one request at a time."
            )
            return sample

    def _attempt(self, mode: Mode, share: float, show: Callable[[float, str], None]) -> Sample:
        secrets, count = self.secrets, len(self.secrets.values)
        schedule = Schedule(self.target, secrets, self.public, self.seed)
        log = Log(self.view, count, self.target.ok_exits, public=schedule.has_public)
        limits = Limits(count, log.observations, replace(self.criteria, share=share))
        known = Circumstances(
            self.target.subject(),
            secrets.labels,
            parts=secrets.parts(),
            redactor=secrets.redactor,
            seed=self.seed,
        )
        if secrets.drawn:
            known.assumptions.append("Secrets were drawn within classes; the verdict speaks of the class alone.")
        if mode.workers > 1 or self.executor is not None:
            known.assumptions.append("Runs were made side by side, and share no file or port.")
        with ExitStack() as stack:
            source = stack.enter_context(sources.opened(self.target, mode, schedule, self.budget.runs, self.executor))
            writer = self.save_to and stack.enter_context(TraceWriter(self.save_to, self.target, self.view, known))
            record = writer.record if writer else lambda chunk: chunk
            known.stop = Experiment(source, log, limits, self.budget, record).run(show)
            limits.finish()
            leaks = limits.lower > self.criteria.nats and self.criteria.bits is not None
            if not leaks:
                log.require_success()
            source.finish()
            # Saved runs may later be held to a bound that they pass.
            may_pass = writer or self.criteria.bits is None or limits.upper <= self.criteria.nats
            if may_pass and self.view.program:
                known.guards += self._probe(source, schedule, log, limits, show)
        return Sample(limits, log, known)

    def _probe(
        self,
        source: sources.Source,
        schedule: Schedule,
        log: Log,
        limits: Limits,
        show: Callable[[float, str], None],
    ) -> list[Guard]:
        """The guards that need runs of their own."""
        secret, output = limits.runs()
        if log.is_deterministic(limits.secrets, secret, output):
            seconds = min(self.budget.seconds, Settings.max_seconds)
            ticks = clock.ticks_to_watch(limits, seconds, suspect=self.target.may_seed_from_clock())
            return [clock.clock_guard(source, schedule, log, ticks, show)] if ticks else []
        if self.target.kind == "persistent":
            return [replay_guard(source, schedule, log, secret, log.without_time(output))]
        return []


def choose_mode(view: View, workers: int, executor: Any, *, saving: bool) -> Mode:
    if view.time and executor is not None:
        raise LeakageError("time is measured one run at a time on this machine. Leave out the executor or cluster.")
    return Mode(
        workers=1 if view.time else workers,
        timed=view.time is not None,
        stderr=saving or view.looks_at("stderr"),
        files=view.looks_at("files", functions=False),
        lock_step=not view.pure,
    )
