"""What is chosen before a live check's first run, and the one or two attempts that follow from it."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Protocol, TypeVar

from pytest_leakage.errors import LeakageError
from pytest_leakage.harness import scope
from pytest_leakage.harness.analysis.criteria import Criteria
from pytest_leakage.harness.analysis.sample import Sample
from pytest_leakage.harness.observers.view import TIME, View
from pytest_leakage.harness.sampling.budget import Budget
from pytest_leakage.harness.sampling.rehearsal import Rehearsal, rehearse
from pytest_leakage.harness.sampling.secrets import Secrets
from pytest_leakage.harness.targets.base import Mode, NeedsLockStep, Target
from pytest_leakage.harness.targets.folders import FileBaseline
from pytest_leakage.harness.targets.run import FILES, RETURNED, STDERR
from pytest_leakage.harness.traces.writer import also_saved

RESTART_SHARE = 0.1
"""Of the allowed error, what is kept back for a second attempt in lock step."""
TIMED_ROUNDS = 8
"""So many rounds have times of their own before any request is pipelined."""
RESTARTED = (
    "The program wrote to stderr, stalled or ended while requests were pipelined, so the check started again with "
    "one request at a time."
)

Show = Callable[[float, str], None]
L = TypeVar("L", covariant=True)


class _RunnableAttempt(Protocol[L]):
    def run(self) -> tuple[Sample, L]: ...


Attempting = Callable[["Trial", Rehearsal, Mode, float, Show], _RunnableAttempt[L]]
"""Makes an `Attempt`. The number is its share of the allowed error."""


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
    baseline: FileBaseline | None = None
    """What `choose_baseline` gave before the first run. It is given only if a search made runs before this trial."""

    def attempted(self, attempt: Attempting[L], show: Show) -> tuple[Sample, L]:
        """Take the runs as one kind of check does, a second time if they must go in lock step."""
        baseline = self.baseline or choose_baseline(self.view)
        with self.secrets.redactor.in_errors():
            rehearsal = rehearse(
                self.target,
                self.view,
                self.secrets,
                self.public,
                self.seed,
                originals=bool(self.expect),
                baseline=baseline,
            )
            rehearsed = replace(self, target=rehearsal.target, view=rehearsal.view, baseline=baseline)
            return rehearsed._sample(attempt, rehearsal, show)

    def _sample(self, attempt: Attempting[L], rehearsal: Rehearsal, show: Show) -> tuple[Sample, L]:
        mode = choose_mode(self.view, self.workers, self.executor)
        mode = replace(
            mode,
            observed=mode.observed | ({RETURNED, STDERR} if self.save_to else set()),
            watched=mode.watched | (also_saved(self.view) if self.save_to else set()),
            originals=mode.originals or self.expect is not None,
            opening_runs=TIMED_ROUNDS * len(self.secrets.values) * (TIME in self.view.watched),
        )
        share = self.criteria.share
        if not self.target.traits.pipelined or mode.lock_step or mode.timed:
            return attempt(self, rehearsal, mode, share, show).run()
        try:
            return attempt(self, rehearsal, mode, share * (1 - RESTART_SHARE), show).run()
        except NeedsLockStep:
            # Running only the troubled stretch again would thin out the rare events that troubled it.
            sample, limits = attempt(self, rehearsal, replace(mode, lock_step=True), share * RESTART_SHARE, show).run()
            return sample.adding(notes=[RESTARTED]), limits


def choose_mode(view: View, workers: int, executor: Any) -> Mode:
    """How runs must be made for this view."""
    if view.time and executor is not None:
        raise LeakageError("time is measured one run at a time on this machine. Leave out the executor or cluster.")
    if view.traits.one_at_a_time and executor is not None:
        raise LeakageError("these runs would disturb each other side by side. Leave out the executor or cluster.")
    return Mode(
        observed=view.observed_channels(),
        watched=view.watched_channels(),
        workers=1 if view.time or view.traits.one_at_a_time else workers,
        timed=view.time is not None,
        lock_step=view.has_functions,
        originals=view.has_functions,
    )


def choose_baseline(view: View) -> FileBaseline | None:
    """From when on a file that changes may be a run's doing, if files are watched."""
    return FileBaseline.now(scope.current().folders()) if FILES in view.watched else None
