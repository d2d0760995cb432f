"""The runs of a live differential-privacy check: which pair to run, when to stop, and the fork guard."""

import math
import time
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from typing import Any

import msgspec

from pytest_leakage.errors import LeakageError
from pytest_leakage.harness.analysis.criteria import Criteria
from pytest_leakage.harness.analysis.dp_limits import DpClaim, DpLimits
from pytest_leakage.harness.analysis.recorder import MAX_BYTES
from pytest_leakage.harness.guards.base import Answer, Prober
from pytest_leakage.harness.guards.fork import fork_excuse, fork_guard
from pytest_leakage.harness.observers.view import TIME
from pytest_leakage.harness.sampling.file_probe import Probed
from pytest_leakage.harness.sampling.forking import observe_forked
from pytest_leakage.harness.sampling.pairs import Pairs, PairSchedule, fingerprint
from pytest_leakage.harness.sampling.probes import POOL_RUNS, Probes
from pytest_leakage.harness.sampling.rehearsal import Rehearsal
from pytest_leakage.harness.sampling.schedule import Schedule
from pytest_leakage.harness.sampling.sources import Source
from pytest_leakage.harness.sampling.trial import Attempt, Show, Taken, Trial
from pytest_leakage.harness.targets.base import Mode
from pytest_leakage.harness.traces.format import SavedClaim
from pytest_leakage.harness.traces.writer import TraceWriter
from pytest_leakage.reports.results.dp import WORTH_CLAIMING
from pytest_leakage.reports.results.leakage import Guard, Stop

SEARCH_RUNS = 400_000
SEARCH_SHARE = 1 / 30
"""Before a pass, the search for a witness gets `SEARCH_RUNS`, or this share of the time if that comes first."""
RUNS_TO_GIVE_UP = 32, 1000
"""On a mechanism whose runs all fail, and on one whose runs nearly all do."""
TIMED_ROUNDS = 48
"""So many rounds of each pair have times of their own, which is enough to show a dependence if time tells all."""
ROUNDS_TO_REFUTE = 40, 4000
"""Times e^ε, and at most. If there is a dependence, so many are timed: about three times what refutes the claim."""
MOST_FILE_RUNS = 20_000
"""In all, to see a file change again. Each has a call of its own and a look at the folders."""
FORK_SECONDS = 30
"""A forked worker has so long, and ten times what its runs take here."""
CHANGED_INPUT = (
    "the mechanism changed the input {}, so later runs were not given the neighbours. Copy the input before "
    "changing it, or give it as a list, dict or array, of which each run gets a copy."
)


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

    def _take_runs(self, source: Source, writer: TraceWriter | None) -> Taken:
        recorder, limits, inputs = self._recorder, self._limits, self._pairs.inputs
        before = [fingerprint(value) if _is_shared(value) else None for value in inputs.values]
        while True:
            self._take_chunk(source, writer)
            self._require_working(RUNS_TO_GIVE_UP[recorder.health.failures < recorder.health.runs])
            if stop := (self._decided() if self._trial.budget.stop_early else None) or self._spent():
                break
        limits.follow(recorder.observed(), recorder.watched(), to_the_end=True)
        self._require_working(0)
        for label, value, earlier in zip(inputs.labels, inputs.values, before, strict=True):
            if earlier is not None and fingerprint(value) != earlier:
                raise LeakageError(CHANGED_INPUT.format(label))
        # Without a tolerance the result names one that would pass, and that must be true of the guards too.
        auditor = limits.observed.auditor
        may_pass = not limits.failed and (
            auditor.within_tolerance or auditor.delta_upper() - auditor.delta < WORTH_CLAIMING
        )
        return Taken(stop, may_pass, self._run_seconds, self._seconds_seen, self._trial.budget.seconds - self._seconds)

    @property
    def _seconds(self) -> float:
        return time.monotonic() - self._started

    def _take_chunk(self, source: Source, writer: TraceWriter | None) -> None:
        recorder, limits, budget = self._recorder, self._limits, self._trial.budget
        pair, rounds = self._next.pair, self._next.rounds = limits.wanted
        if TIME in self._trial.view.watched:
            source.time_every_run(self._needs_times(pair))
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

    def _needs_times(self, pair: int) -> bool:
        """For targets whose runs can overlap. An executor's jobs each begin with timed runs anyway."""
        limits = self._limits
        if limits.failed or not self._recorder.can_watch_more(TIME):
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
        return Stop.SETTLED if constant or limits.within_tolerance() else None

    def _spent(self) -> Stop | None:
        budget = self._trial.budget
        if self._recorder.runs >= budget.runs:
            return Stop.MAX_RUNS if budget.stop_early else Stop.ALL_RUNS
        if self._recorder.bytes > MAX_BYTES:
            return Stop.MEMORY
        return Stop.MAX_SECONDS if self._recorder.runs and self._seconds > budget.seconds else None

    def _watch_files(self, probe: Callable[[Schedule, Criteria, int], Probed]) -> Probed:
        """Pair by pair, as inputs that are not neighbours may differ by more than the claim allows."""
        trial, rounds = self._trial, self._limits.observed.auditor.rounds
        criteria = replace(self._criteria, share=self._criteria.share / len(rounds))
        found: list[Probed] = []
        for pair, taken in enumerate(rounds):
            schedule = Schedule(trial.target, self._pairs.alone(pair), None, [trial.seed, 3, pair])
            found.append(probe(schedule, criteria, min(2 * taken, MOST_FILE_RUNS // len(rounds))))
            if not found[-1].findings or found[-1].findings.lower > (criteria.bits or 0):
                break
        watches = [each.findings for each in found if each.findings]
        if not watches:
            return found[0]
        worst = max(watches, key=lambda watch: (watch.lower, watch.high_estimate, watch.too_short, watch.varies))
        whole = msgspec.structs.replace(worst, runs=sum(watch.runs for watch in watches))
        return Probed(whole, None, tuple(dict.fromkeys(name for each in found for name in each.unseen)))

    def _own_guards(self, probes: Probes) -> list[Guard]:
        trial, mode, untimed = self._trial, self._mode.alone(), self._recorder.untimed()
        # An executor's processes may well be forks, and then the runs that count would be copies of each other.
        forks = self._forks or not isinstance(trial.executor, ThreadPoolExecutor | None)

        def answers(requests: Sequence[Any]) -> list[Answer]:
            seconds = FORK_SECONDS + 10 * len(requests) * self._run_seconds
            return [Answer(seen, ()) for seen in observe_forked(trial.target, mode, trial.view, requests, seconds)]

        excuse = fork_excuse(trial.target.traits, forks=forks)
        return [excuse or fork_guard(Prober(probes.draw, answers, POOL_RUNS), untimed.secret, untimed.output)]


def _is_shared(value: Any) -> bool:
    """Whether every run gets this very object. Runs get copies of what cannot be hashed."""
    try:
        hash(value)
    except TypeError:
        return False
    return True
