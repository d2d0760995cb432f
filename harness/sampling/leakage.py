"""The runs of a leakage check, and its result."""

from collections.abc import Callable

from pytest_leakage.errors import LeakageError
from pytest_leakage.harness.analysis.all_limits import AllLimits
from pytest_leakage.harness.explain.result import conclude
from pytest_leakage.harness.guards.fork import ON_AN_EXECUTOR
from pytest_leakage.harness.sampling import sources
from pytest_leakage.harness.sampling.apart import Comparison
from pytest_leakage.harness.sampling.attempt import Attempt, SamplingOutcome
from pytest_leakage.harness.sampling.experiment import Experiment
from pytest_leakage.harness.sampling.file_probe import FileFindings
from pytest_leakage.harness.sampling.forking import guard_forks
from pytest_leakage.harness.sampling.probes import Probes
from pytest_leakage.harness.sampling.rehearsal import Rehearsal
from pytest_leakage.harness.sampling.seeding import guard_seeds, has_processes
from pytest_leakage.harness.sampling.trial import Show, Trial
from pytest_leakage.harness.targets.base import Mode
from pytest_leakage.harness.targets.run import TRAFFIC
from pytest_leakage.harness.traces.writer import TraceWriter
from pytest_leakage.reports.results.leakage import Guard, LeakageResult


def leakage_result(trial: Trial, show: Show) -> LeakageResult:
    """Take the runs, and judge them."""
    sample, limits = trial.attempted(LeakageAttempt, show)
    return conclude(sample, limits.observed.criteria, limits)


class LeakageAttempt(Attempt[AllLimits]):
    """Takes runs until the limits on the bits decide."""

    def __init__(self, trial: Trial, rehearsal: Rehearsal, mode: Mode, share: float, show: Show) -> None:
        super().__init__(trial, rehearsal, mode, share, show)
        self._limits = AllLimits(self._recorder.secrets, self._recorder.observed().observations, self._criteria)
        self._forked = False

    def _take_runs(self, source: sources.Source, writer: TraceWriter | None) -> SamplingOutcome:
        recorder, limits, criteria = self._recorder, self._limits, self._criteria
        experiment = Experiment(source, recorder, limits, self._trial.budget, writer)
        stop = experiment.run(self._show)
        self._forked = source.forked
        limits.observed.finish(recorder.observed())
        if not limits.failed and not limits.observed.lower and (problem := recorder.health.failing()):
            raise LeakageError(problem)
        may_pass = criteria.bits is None or (not limits.failed and limits.observed.upper <= criteria.nats)
        return SamplingOutcome(stop, may_pass, experiment.run_seconds, experiment.seconds_seen, experiment.seconds_left)

    def _watch_files(self, probe: Callable[[Comparison], FileFindings]) -> FileFindings:
        probed = probe(*self._comparisons())
        self._limits.apart += [probed.watch] if probed.watch else []
        return probed

    def _own_guards(self, probes: Probes) -> list[Guard]:
        guards = [guard_forks(probes, self._recorder, ON_AN_EXECUTOR)] if self._forked else []
        # The replay guard restarts the server of a Wire, but not its client.
        has_client = TRAFFIC in self._trial.target.traits.channels
        if (has_client or has_processes(self._trial.executor)) and not any(guard.alarm for guard in guards):
            guards.append(guard_seeds(probes, self._recorder, self._trial.executor))
        return guards
