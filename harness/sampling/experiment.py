"""Taking batches of runs, and looking at the limits after each, until a verdict or the end of the budget.

A pass that is due is put off in these cases. Both limits hold at every sample size, so they hold wherever it stops.

- A watch is suspicious, or varies and has had too few runs.
- The shuffle guard nearly raised its alarm. It is weakest on few runs, so four times as many are taken.
- A secret's first output has not come again. Runs go on until it does, or until chance is ruled out.
- There were fewer than 256 runs, and a look ahead to that many shows that the program changes.
"""

import time
from collections import deque
from collections.abc import Callable, Iterator
from itertools import tee

import numpy as np

from pytest_leakage.errors import LeakageError
from pytest_leakage.harness.analysis import forecasts
from pytest_leakage.harness.analysis.all_limits import AllLimits
from pytest_leakage.harness.analysis.recorder import MAX_BYTES, OBSERVED, Recorder
from pytest_leakage.harness.guards.order import changes_with, looks_suspicious, odd_first_runs
from pytest_leakage.harness.observers.view import TIME
from pytest_leakage.harness.sampling.budget import Budget
from pytest_leakage.harness.sampling.schedule import TIMED_CHUNK_RUNS
from pytest_leakage.harness.sampling.sources import Chunk, Source
from pytest_leakage.harness.stats.capacity import BIT
from pytest_leakage.harness.stats.counts import Counts, Ints
from pytest_leakage.harness.traces.writer import TraceWriter
from pytest_leakage.reports.results.leakage import Stop

LEAST_RUNS_TO_PASS = 32
SUSPICION_GROWTH = 4
FIRST_RUN_ROUNDS = 2000
"""Times the number of secrets: enough to bring chance alarms of the first-run guard below 1 in 2,000."""
HOPELESS_BUDGET = 1_000_000
CHEAP_RUN_SECONDS = 2e-4
CHEAP_WATCHED_RUNS = 1000
"""What varies is watched for so many runs if they are cheap."""
LOOK_AHEAD_RUNS = 256
LOOK_AHEAD_SECONDS = 0.5
SPARE_GROWTH = 3
SPARE_SECONDS = 2
"""Runs that only just settle one question settle no other, so a check that saves them takes more if that is cheap."""


class Experiment:
    """The loop of one live check. It decides when to stop, and nothing else."""

    def __init__(
        self, source: Source, recorder: Recorder, limits: AllLimits, budget: Budget, writer: TraceWriter | None
    ) -> None:
        self.seconds_seen: set[int] = set()
        """The seconds of the clock in which chunks began or ended."""
        self._source = source
        self._recorder = recorder
        self._all = limits
        self._limits = limits.observed
        self._budget = budget
        self._writer = writer
        self._runs_to_save = 0
        self._started = time.monotonic()
        self.run_seconds = 1.0
        """The least that a run has taken, on average over a chunk."""
        self._least_runs = LEAST_RUNS_TO_PASS
        self._suspected = self._looked_ahead = False

    @property
    def seconds_left(self) -> float:
        """Of the budget."""
        return self._budget.seconds - (time.monotonic() - self._started)

    def run(self, show: Callable[[float, str], None]) -> Stop:
        """Take runs, and say why no more were taken."""
        while True:
            self._take_batch(show)
            if stop := (self._decided() if self._budget.stop_early else None) or self._spent():
                return stop

    def _take_batch(self, show: Callable[[float, str], None]) -> None:
        recorder, limits = self._recorder, self._limits
        looks = [bet.next_look for bet in self._all.bets.placed.values() if not bet.proven_at]
        goal = min(limits.counts.runs + limits.next_batch, self._budget.runs, *looks)
        while recorder.runs < goal and not (recorder.runs and self._spent()):
            started = time.perf_counter()
            self.seconds_seen.add(int(time.time()))
            plan, runs, nanoseconds = self._save(take_chunk(self._source, recorder, goal))
            recorder.add(plan.secret, runs, plan.public, nanoseconds)
            self.run_seconds = min(self.run_seconds, (time.perf_counter() - started) / len(plan.secret))
            self.seconds_seen.add(int(time.time()))
            show(
                self._progress(),
                f"{recorder.runs:,} runs, {limits.total_lower / BIT:.3g} to {limits.total_upper / BIT:.3g} bits",
            )
        self._all.follow(recorder.observed(), recorder.watched())
        if watch := self._all.watches.get(TIME):
            self._source.time_every_run(watch.suspicious and recorder.can_watch_more(TIME) and not self._all.failed)
        alike = recorder.runs >= LEAST_RUNS_TO_PASS and len(recorder.untimed().observations.values) == 1
        if alike and (problem := recorder.broken()) and not (self._all.failed or self._watches_want_more()):
            raise LeakageError(problem)

    def _decided(self) -> Stop | None:
        limits, bound = self._limits, self._limits.criteria.nats
        if self._all.failed:
            return Stop.SETTLED
        if self._all.bets.suspicious:
            return None
        if limits.has_upper and limits.upper <= bound:
            ready = limits.upper_on(self._recorder.observed()) <= bound and not self._watches_want_more()
            ready = ready and self._saved_enough() and self._clear_of_doubt() and not self._changes_later()
            return Stop.SETTLED if ready else None
        if self._all.bets.placed and (not bound or self._recorder.ticker):
            return None  # Only a leak can settle this, and each further run lets the paired bet see a smaller one.
        reach = max(self._budget.runs, HOPELESS_BUDGET)
        if (not limits.has_upper or forecasts.never_repeats(limits, reach)) and forecasts.nothing_to_find(limits):
            return None if self._watches_want_more() else Stop.NEVER_REPEATS
        return None

    def _save(self, chunk: Chunk) -> Chunk:
        if self._writer is None:
            return chunk
        plan, runs, nanoseconds = chunk
        return chunk._replace(runs=self._writer.passing(plan.secret, runs, plan.public, nanoseconds))

    def _saved_enough(self) -> bool:
        runs = self._recorder.runs
        if self._writer and not self._runs_to_save:
            spare = int(min(SPARE_SECONDS, self.seconds_left / 2) / self.run_seconds)
            self._runs_to_save = min(SPARE_GROWTH * runs, runs + spare, self._budget.runs)
        return runs >= self._runs_to_save

    def _watches_want_more(self) -> bool:
        least = CHEAP_WATCHED_RUNS if self.run_seconds < CHEAP_RUN_SECONDS else 0
        for name, series in self._recorder.watched().items():
            if self._recorder.can_watch_more(name) and self._all.watches[name].wants_more(series, least):
                if name == TIME:
                    self._source.time_every_run(True)
                return True
        return False

    def _clear_of_doubt(self) -> bool:
        """The guards are weakest on few runs, so a near miss calls for more before a pass."""
        recorder, limits = self._recorder, self._limits
        if recorder.runs < self._least_runs:
            return False
        _, secret, output, _ = recorder.untimed()
        doubt = not self._suspected and looks_suspicious(secret[-recorder.runs :], output[-recorder.runs :])
        if not doubt and limits.rounds < FIRST_RUN_ROUNDS * limits.secrets:
            doubt = bool(odd_first_runs(limits.secrets, recorder.untimed(), recorder.with_stderr))
        if doubt:
            self._suspected, self._least_runs = True, SUSPICION_GROWTH * recorder.runs
        return not doubt

    def _changes_later(self) -> bool:
        """Look ahead, if that is cheap, for a program that changes after its first runs, or is slower for a secret.

        These runs count only if they show something new. Both limits hold wherever a check stops, so they still do.
        """
        recorder, secrets = self._recorder, self._limits.secrets
        wanted = min(LOOK_AHEAD_RUNS, self._budget.runs) - recorder.runs
        runs = int(min(wanted, LOOK_AHEAD_SECONDS / self.run_seconds)) // secrets * secrets
        if self._looked_ahead or runs <= 0 or recorder.ticker:
            return False
        self._looked_ahead, variety, failures = True, recorder.variety, recorder.health.failures
        taken = list(self._numbered_chunks(runs))
        secret = np.concatenate([chunk.plan.secret for chunk, _ in taken])
        output = np.concatenate([packed for _, packed in taken]) & OBSERVED
        if recorder.untimed().is_deterministic(secrets):
            cells = Counts.of(secrets, secret, output).keys
            news = recorder.variety > variety or not self._limits.counts.locate(cells)[1].all()
        else:
            news = changes_with(recorder.untimed(), secret, output)
        if not news and not recorder.times_differ(secret, np.concatenate([chunk.nanoseconds for chunk, _ in taken])):
            recorder.health.failures = failures
            return False
        for chunk, packed in taken:
            deque(self._save(chunk).runs, maxlen=0)
            recorder.add_numbered(chunk.plan.secret, packed, np.array(chunk.nanoseconds))
        return True

    def _numbered_chunks(self, runs: int) -> Iterator[tuple[Chunk, Ints]]:
        """So many more runs, observed but neither counted nor saved."""
        while runs > 0:
            plan, lazy_runs, nanoseconds = self._source.take(runs)
            now, later = tee(lazy_runs)
            packed = self._recorder.numbered(now, plan.public)
            yield Chunk(plan, later, nanoseconds.copy()), packed
            nanoseconds.clear()
            runs -= len(packed)

    def _spent(self) -> Stop | None:
        return budget_spent(self._budget, self._recorder, time.monotonic() - self._started)

    def _progress(self) -> float:
        limits = self._limits
        spent = max(self._recorder.runs / self._budget.runs, (time.monotonic() - self._started) / self._budget.seconds)
        if not self._budget.stop_early:
            return spent
        bound = limits.criteria.nats
        closing_in = bound / limits.upper if 0 < limits.upper < limits.ceiling else 0
        return max(spent, closing_in, limits.estimator.evidence(bound))


def take_chunk(source: Source, recorder: Recorder, goal: int) -> Chunk:
    """The next runs toward so many in all.

    Timed runs are all made before any is looked at. A new reply takes longer to record than a known one, and that
    would show in the time of the next run. Only a user's observer must still see each run before the next is made.
    """
    if not recorder.ticker:
        return source.take(goal - recorder.runs)
    chunk = source.take(min(goal - recorder.runs, TIMED_CHUNK_RUNS))
    return chunk if recorder.view.has_functions else chunk._replace(runs=list(chunk.runs))


def budget_spent(budget: Budget, recorder: Recorder, seconds: float) -> Stop | None:
    """Why no more runs may be taken after these runs and seconds, if none may."""
    if recorder.runs >= budget.runs:
        return Stop.MAX_RUNS if budget.stop_early else Stop.ALL_RUNS
    if recorder.bytes > MAX_BYTES:
        return Stop.MEMORY
    return Stop.MAX_SECONDS if seconds > budget.seconds else None
