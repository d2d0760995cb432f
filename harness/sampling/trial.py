"""One live check from start to end: open the target, take runs, probe it, and give the sample."""

import math
import time
from collections.abc import Callable, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from pytest_leakage.errors import LeakageError
from pytest_leakage.harness.analysis.all_limits import AllLimits
from pytest_leakage.harness.analysis.criteria import Criteria
from pytest_leakage.harness.analysis.recorder import Recorder
from pytest_leakage.harness.analysis.sample import Origin, Sample
from pytest_leakage.harness.explain.result import conclude
from pytest_leakage.harness.guards import clock
from pytest_leakage.harness.guards.base import ONE_OUTPUT_EACH, Answer, Prober, replay_excuse
from pytest_leakage.harness.guards.replay import replay_guard
from pytest_leakage.harness.observers.view import TIME, View
from pytest_leakage.harness.options import OPTIONS
from pytest_leakage.harness.sampling import sources
from pytest_leakage.harness.sampling.budget import Budget
from pytest_leakage.harness.sampling.experiment import Experiment
from pytest_leakage.harness.sampling.file_probe import FileProbe, Probed
from pytest_leakage.harness.sampling.schedule import Schedule
from pytest_leakage.harness.sampling.secrets import Secrets
from pytest_leakage.harness.targets.base import Habits, Mode, NeedsLockStep, Target
from pytest_leakage.harness.targets.folders import writes_so_far
from pytest_leakage.harness.targets.run import FILES, RETURNED, STDERR
from pytest_leakage.harness.traces.writer import TraceWriter, also_saved
from pytest_leakage.reports.results.leakage import Guard, LeakageResult

RESTART_SHARE = 0.1
"""Of the allowed error, what is kept back for a second attempt in lock step."""
WARM_UP_RUNS = 16
TIMED_ROUNDS = 8
"""So many rounds have times of their own before any request is pipelined."""
POOL_RUNS, VARIED_POOL_RUNS = 4, 64
"""Requests for a guard to try: at least one round, and more where public inputs or secrets are drawn."""
TRACING_SECONDS = 0.5
WORTH_A_SEARCH_SECONDS = 0.5
"""After runs that took so long, folders are searched for files even if the target shows no sign of writing any."""
LONGEST_PROBE_SECONDS = OPTIONS["max_seconds"].default
RESTARTED = (
    "The program wrote to stderr, stalled or ended while requests were pipelined, so the check started again with "
    "one request at a time."
)

Show = Callable[[float, str], None]


@dataclass(frozen=True)
class Trial:
    """All that is chosen before the first run."""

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
    expect: Callable[[Any], Any] | None = None
    show_outputs: bool = False

    def result(self, show: Show) -> LeakageResult:
        """Take the runs, and judge them."""
        sample, limits = self.sample(show)
        return conclude(sample, limits.observed.criteria, limits)

    def sample(self, show: Show) -> tuple[Sample, AllLimits]:
        """Take the runs. The limits that followed them come too."""
        mode = choose_mode(self.view, self.workers, self.executor)
        mode = replace(
            mode,
            observed=mode.observed | ({RETURNED, STDERR} if self.save_to else set()),
            watched=mode.watched | (also_saved(self.view) if self.save_to else set()),
            originals=mode.originals or self.expect is not None,
            opening_runs=TIMED_ROUNDS * len(self.secrets.values) * (TIME in self.view.watched),
        )
        share = self.criteria.share
        with self.secrets.redactor.in_errors():
            if not self.target.traits.pipelined or mode.lock_step or mode.timed:
                return _Attempt(self, mode, share, show).run()
            try:
                return _Attempt(self, mode, share * (1 - RESTART_SHARE), show).run()
            except NeedsLockStep:
                # Running only the troubled stretch again would thin out the rare events that troubled it.
                sample, limits = _Attempt(self, replace(mode, lock_step=True), share * RESTART_SHARE, show).run()
                return sample.adding(notes=[RESTARTED]), limits


class _Attempt:
    def __init__(self, trial: Trial, mode: Mode, share: float, show: Show) -> None:
        self._trial, self._mode, self._show = trial, mode, show
        secrets, count = trial.secrets, len(trial.secrets.values)
        self._criteria = replace(trial.criteria, share=share)
        self._schedule = Schedule(trial.target, secrets, trial.public, trial.seed)
        self._warm_up = math.ceil(WARM_UP_RUNS / count) * count if mode.timed else 0
        self._recorder = Recorder(
            trial.view, count, public=self._schedule.has_public, warm_up=self._warm_up, expect=trial.expect
        )
        self._limits = AllLimits(count, self._recorder.observed().observations, self._criteria)
        self._origin = Origin(trial.target.subject(), secrets.labels, secrets.parts(), secrets.redactor, trial.seed)
        self._pool_size = VARIED_POOL_RUNS if secrets.drawn or self._schedule.has_public else POOL_RUNS
        self._assumptions = []
        if secrets.drawn:
            self._assumptions.append("Secrets were drawn within classes; the verdict speaks of the class alone.")
        if mode.workers > 1 or trial.executor is not None:
            self._assumptions.append("Runs were made side by side, and share no file or port.")
        self._steady = True
        self._started_ns, self._writes = time.time_ns(), writes_so_far()

    def run(self) -> tuple[Sample, AllLimits]:
        trial, recorder, limits = self._trial, self._recorder, self._limits
        with ExitStack() as stack:
            most_runs = trial.budget.runs + self._warm_up
            source = stack.enter_context(
                sources.opened(trial.target, self._mode, self._schedule, most_runs, trial.executor)
            )
            header = self._origin, trial.view, self._criteria, self._warm_up, self._assumptions
            writer = stack.enter_context(TraceWriter(trial.save_to, *header)) if trial.save_to else None
            experiment = Experiment(source, recorder, limits, trial.budget, writer)
            stop = experiment.run(self._show)
            limits.observed.finish(recorder.observed())
            if not limits.failed and not limits.observed.lower and (problem := recorder.health.failing()):
                raise LeakageError(problem)
            source.finish()
            probes: list[Guard] = []
            files = Probed()
            # Saved runs may later be held to a bound that they pass.
            may_pass = not limits.failed and limits.observed.upper <= self._criteria.nats
            if may_pass or writer or self._criteria.bits is None:
                habits = trial.target.habits(
                    self._draw(min(self._pool_size, int(TRACING_SECONDS / experiment.run_seconds)))
                )
                files = self._probe_files(habits, experiment.seconds_left)
                probes += self._probe_guards(source, habits, experiment)
            sample = replace(
                recorder.sample(self._origin, probes),
                stop=stop,
                watched_apart=(files.findings,) if files.findings else (),
            )
            sample = sample.adding(notes=source.notes, assumptions=self._assumptions, unseen=files.unseen)
            if writer:
                writer.end(sample, files.unseen, steady=self._steady)
        trial.secrets.redactor.withholds = not trial.show_outputs and trial.secrets.redactor.has_secrets
        return sample, limits

    def _draw(self, runs: int) -> list[Any]:
        return self._schedule.draw(max(len(self._trial.secrets.values), runs)).requests

    def _probe_guards(self, source: sources.Source, habits: Habits, experiment: Experiment) -> list[Guard]:
        trial, untimed = self._trial, self._recorder.untimed()

        varied = self._recorder.watched()
        steady = [at for at, name in enumerate(trial.view.sides) if name not in varied]

        first_runs: dict[int, Any] = {}

        def repeat(requests: Sequence[Any]) -> list[Answer]:
            answers = []
            for request, run in zip(requests, source.repeat(requests), strict=True):
                # The request is kept too, so that no other can take its id.
                self._steady &= first_runs.setdefault(id(request), (request, run[:3]))[1] == run[:3]
                seen, sides = trial.view.split(run)
                answers.append(Answer(seen, tuple(sides[at] for at in steady)))
            return answers

        prober, secrets = Prober(self._draw, repeat, self._pool_size), len(trial.secrets.values)
        deterministic = untimed.is_deterministic(secrets)
        longest = clock.ticks_to_watch(self._criteria, secrets, min(trial.budget.seconds, LONGEST_PROBE_SECONDS))
        replay = replay_excuse(trial.target.traits, deterministic=deterministic)
        if replay == ONE_OUTPUT_EACH and trial.save_to:
            # Another observer of the saved runs may see coins. If those repeat, the excuse stays, and bars its pass.
            whole = prober._replace(
                repeat=lambda requests: [Answer((run.stdout, run.stderr), ()) for run in source.repeat(requests)]
            )
            found = replay_guard(whole, untimed.secret[:VARIED_POOL_RUNS], untimed.output[:VARIED_POOL_RUNS])
            replay = replay if found.alarm else found
        return [
            replay or replay_guard(prober, untimed.secret, untimed.output),
            clock.clock_guard(
                prober,
                untimed,
                secrets,
                habits.clock,
                seconds_seen=experiment.seconds_seen,
                run_seconds=experiment.run_seconds,
                longest_ticks=longest,
                show=self._show,
            ),
        ]

    def _probe_files(self, habits: Habits, seconds_left: float) -> Probed:
        trial = self._trial
        wrote = self._writes is None or self._writes != writes_so_far()
        slow = time.time_ns() - self._started_ns > WORTH_A_SEARCH_SECONDS * 1e9
        if FILES not in trial.view.watched or not (habits.writes_files or wrote or slow):
            return Probed()
        self._show(1, "watching files")
        probed = FileProbe(trial.target, self._mode, self._schedule, trial.view, self._criteria).run(
            self._started_ns,
            [TraceWriter.draft_of(trial.save_to)] if trial.save_to else [],
            flush=habits.writes_files or slow,
            writes=None if habits.writes_files else self._writes,
            runs=self._recorder.runs,
            seconds=min(seconds_left, LONGEST_PROBE_SECONDS),
        )
        self._limits.apart += [probed.watch] if probed.watch else []
        return probed


def choose_mode(view: View, workers: int, executor: Any) -> Mode:
    """How runs must be made for this view."""
    if view.time and executor is not None:
        raise LeakageError("time is measured one run at a time on this machine. Leave out the executor or cluster.")
    return Mode(
        observed=view.observed_channels(),
        watched=view.watched_channels(),
        workers=1 if view.time else workers,
        timed=view.time is not None,
        lock_step=view.has_functions,
        originals=view.has_functions,
    )
