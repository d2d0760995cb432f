"""The runs of a live differential-privacy check: which pair to run, when to stop, and its own guards."""

import math
import time
from collections.abc import Callable, Iterator
from dataclasses import replace

import msgspec

from pytest_leakage.errors import LeakageError
from pytest_leakage.harness.analysis.dp_limits import DpClaim, DpLimits
from pytest_leakage.harness.analysis.recorder import MAX_BYTES
from pytest_leakage.harness.guards.fork import IF_NEVER_FORKED, NEVER_FORKED, ON_AN_EXECUTOR
from pytest_leakage.harness.observers.view import TIME
from pytest_leakage.harness.sampling.apart import Comparison
from pytest_leakage.harness.sampling.attempt import Attempt, SamplingOutcome
from pytest_leakage.harness.sampling.file_probe import FileFindings
from pytest_leakage.harness.sampling.fingerprints import kept_unchanged
from pytest_leakage.harness.sampling.forking import guard_forks
from pytest_leakage.harness.sampling.pairs import Pairs, PairSchedule
from pytest_leakage.harness.sampling.probes import Probes
from pytest_leakage.harness.sampling.rehearsal import Rehearsal
from pytest_leakage.harness.sampling.schedule import Schedule
from pytest_leakage.harness.sampling.seeding import guard_seeds, has_processes
from pytest_leakage.harness.sampling.sources import Source
from pytest_leakage.harness.sampling.trial import Show, Trial
from pytest_leakage.harness.targets.base import Mode
from pytest_leakage.harness.targets.run import FILES
from pytest_leakage.harness.traces.format import SavedClaim
from pytest_leakage.harness.traces.writer import TraceWriter
from pytest_leakage.reports.results.dp import WORTH_CLAIMING
from pytest_leakage.reports.results.leakage import Guard, Stop

SEARCH_RUNS = 400_000
SEARCH_SHARE = 1 / 30
"""Before a pass, the search for a witness gets `SEARCH_RUNS`, or this share of the time if that comes first."""
RUNS_TO_GIVE_UP = 32, 1000
"""On a mechanism whose runs all fail, and on one whose runs nearly all do."""
SINGLE_RUNS, SINGLE_SECONDS = 2000, 2
"""The first runs of a batched mechanism have a call each: so many or half of all, or for so long."""
TIMED_ROUNDS = 48
"""So many rounds of each pair have times of their own, which is enough to show a dependence if time tells all."""
ROUNDS_TO_REFUTE = 40, 4000
"""Times e^ε, and at most. If there is a dependence, so many are timed: about three times what refutes the claim."""
MOST_FILE_RUNS = 20_000
"""In all, to see a file change again. Each has a call of its own and a look at the folders."""


class DpAttempt(Attempt[DpLimits]):
    """Runs the pair that the auditor wants, batch by batch, until a verdict or the end of the budget."""

    def __init__(
        self,
        pairs: Pairs,
        claim: DpClaim,
        forks: bool,
        trial: Trial,
        rehearsal: Rehearsal,
        mode: Mode,
        share: float,
        show: Show,
    ) -> None:
        super().__init__(trial, rehearsal, mode, share, show, len(pairs.numbers))
        self._pairs, self._forks = pairs, forks
        self._rounds = self._next = PairSchedule(trial.target, pairs, trial.seed)
        self._limits = DpLimits(
            pairs.numbers, replace(claim, share=share), self._recorder.observed(), pairs.inputs.redactor
        )
        self._saved_claim = SavedClaim(
            pairs=pairs.numbers,
            epsilon=claim.epsilon,
            delta=claim.delta,
            tolerance=claim.tolerance,
            low_bits=claim.low_bits,
            share=share,
        )
        self._rounds_to_refute = min(ROUNDS_TO_REFUTE[0] * math.exp(claim.epsilon), ROUNDS_TO_REFUTE[1])
        self._started = time.monotonic()
        self._run_seconds = 1.0
        self._seconds_seen: set[int] = set()

    def _take_runs(self, source: Source, writer: TraceWriter | None) -> SamplingOutcome:
        recorder, limits, stop = self._recorder, self._limits, None
        with kept_unchanged(self._pairs.inputs.values, self._pairs.inputs.labels):
            while not stop:
                self._take_chunk(source, writer)
                self._require_working(RUNS_TO_GIVE_UP[recorder.health.failures < recorder.health.runs])
                stop = (self._decided() if self._trial.budget.stop_early else None) or self._spent()
        limits.follow(recorder.observed(), recorder.watched(), to_the_end=True)
        self._require_working(0)
        # Without a tolerance the result names one that would pass, and that must be true of the guards too.
        auditor = limits.observed.auditor
        may_pass = not limits.failed and (
            auditor.within_tolerance or auditor.delta_upper() - auditor.delta < WORTH_CLAIMING
        )
        return SamplingOutcome(
            stop, may_pass, self._run_seconds, self._seconds_seen, self._trial.budget.seconds - self._seconds
        )

    @property
    def _seconds(self) -> float:
        return time.monotonic() - self._started

    def _take_chunk(self, source: Source, writer: TraceWriter | None) -> None:
        recorder, limits, budget = self._recorder, self._limits, self._trial.budget
        pair, rounds = self._next.pair, self._next.rounds = limits.wanted
        source.time_every_run(self._needs_single_runs() or self._needs_times(pair))
        started = time.perf_counter()
        self._seconds_seen.add(int(time.time()))
        plan, runs, nanoseconds = source.take(2 * max(rounds - limits.observed.waiting, 1))
        recorder.add(
            plan.secret, writer.passing(plan.secret, runs, None, nanoseconds) if writer else runs, None, nanoseconds
        )
        self._run_seconds = min(self._run_seconds, (time.perf_counter() - started) / len(plan.secret))
        self._seconds_seen.add(int(time.time()))
        limits.follow(recorder.observed(), recorder.watched())
        auditor = limits.observed.auditor
        spent = max(recorder.runs / budget.runs, self._seconds / budget.seconds)
        self._show(spent, f"{recorder.runs:,} runs, ε at least {auditor.epsilon_lower:.3g}")

    def _needs_single_runs(self) -> bool:
        """A batch may have other noise than a single release, which is what the claim is about."""
        trial = self._trial
        early = self._recorder.runs < min(SINGLE_RUNS, trial.budget.runs / 2) and self._seconds < SINGLE_SECONDS
        return early and trial.target.traits.batched and trial.executor is None

    def _needs_times(self, pair: int) -> bool:
        """For targets whose runs can overlap. An executor's jobs each begin with timed runs anyway."""
        limits = self._limits
        if TIME not in self._trial.view.watched or limits.failed or not self._recorder.can_watch_more(TIME):
            return False
        watch = limits.watches.get(TIME)
        if watch and watch.suspicious:
            return True
        if self._trial.executor is not None:
            return False
        if watch and watch.auditor.epsilon_lower and watch.auditor.rounds[pair] < self._rounds_to_refute:
            return True
        return limits.observed.auditor.rounds[pair] < TIMED_ROUNDS

    def _require_working(self, least_runs: int) -> None:
        """Crashes are outputs, and may refute a claim. But if nothing else ever comes, nothing was measured."""
        health, limits = self._recorder.health, self._limits
        if least_runs and (health.runs < least_runs or not all(limits.observed.auditor.rounds)):
            return
        problem = health.failing()
        if problem and (health.failures == health.runs or not (limits.suspicious if least_runs else limits.failed)):
            raise LeakageError(problem)

    def _decided(self) -> Stop | None:
        limits = self._limits
        if limits.failed:
            return Stop.SETTLED
        searched = self._recorder.runs >= SEARCH_RUNS or self._seconds >= SEARCH_SHARE * self._trial.budget.seconds
        if not searched or limits.suspicious:
            return None
        # With no noise there is no pass, whatever the limits.
        constant = len(self._recorder.untimed().observations.values) == 1 and all(limits.observed.auditor.rounds)
        may_pass = limits.within_tolerance() and limits.tests_the_claim() and not limits.doubted_watch()
        return Stop.SETTLED if constant or may_pass else None

    def _spent(self) -> Stop | None:
        budget = self._trial.budget
        if self._recorder.runs >= budget.runs:
            return Stop.MAX_RUNS if budget.stop_early else Stop.ALL_RUNS
        if self._recorder.bytes > MAX_BYTES:
            return Stop.MEMORY
        return Stop.MAX_SECONDS if self._recorder.runs and self._seconds > budget.seconds else None

    def _comparisons(self) -> Iterator[Comparison]:
        """Pair by pair, as inputs that are not neighbours may differ by more than the claim allows.

        The pairs split one watch's share of the risk. A watch also breaks the claim if it leaks more bits than a
        private pair can, which `DpClaim.criteria` gives.
        """
        trial, rounds = self._trial, self._limits.observed.auditor.rounds
        criteria = replace(self._criteria, share=self._criteria.share / len(rounds))
        for pair, taken in enumerate(rounds):
            schedule = Schedule(trial.target, self._pairs.alone(pair), None, [trial.seed, 3, pair])
            yield Comparison(schedule, criteria, min(2 * taken, MOST_FILE_RUNS // len(rounds)))

    def _watch_files(self, probe: Callable[[Comparison], FileFindings]) -> FileFindings:
        found: list[FileFindings] = []
        cleared = True
        for pair, comparison in enumerate(self._comparisons()):
            found.append(probe(comparison))
            if (watch := found[-1].watch) and watch.series:
                cleared = self._limits.clears_apart(FILES, pair, watch.series)
            if not cleared or not found[-1].findings or found[-1].findings.lower > (self._criteria.bits or 0):
                break
        watches = [each.findings for each in found if each.findings]
        if not watches:
            return found[0]
        worst = max(watches, key=lambda watch: (watch.lower, watch.high_estimate, watch.varies))
        # These runs are not saved, so it is `too_short` that keeps the saved ones from passing.
        runs, too_short = sum(watch.runs for watch in watches), not cleared or any(one.too_short for one in watches)
        whole = msgspec.structs.replace(worst, runs=runs, too_short=too_short)
        unseen = tuple(dict.fromkeys(name for each in found for name in each.unseen))
        return FileFindings(whole, None, unseen, next((each.guards for each in found if each.guards), ()))

    def _own_guards(self, probes: Probes) -> list[Guard]:
        fork = self._fork_guard(probes)
        return [fork] if fork.alarm else [fork, guard_seeds(probes, self._recorder, self._trial.executor)]

    def _fork_guard(self, probes: Probes) -> Guard:
        # An executor's processes may well be forks, and then the runs that count would be copies of each other.
        if has_processes(self._trial.executor):
            return guard_forks(probes, self._recorder, ON_AN_EXECUTOR)
        return guard_forks(probes, self._recorder, IF_NEVER_FORKED) if self._forks else NEVER_FORKED
