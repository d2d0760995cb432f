"""Taking batches of runs, and looking at the limits after each, until a verdict or the end of the budget."""

import math
import time
from collections.abc import Callable

import numpy as np

from pytest_leakage.harness.analysis import outlook
from pytest_leakage.harness.analysis.guards import looks_suspicious, odd_first_runs
from pytest_leakage.harness.analysis.limits import Limits
from pytest_leakage.harness.analysis.log import MAX_BYTES, Log
from pytest_leakage.harness.sampling.budget import Budget
from pytest_leakage.harness.sampling.sources import Chunk, Source
from pytest_leakage.harness.stats.capacity import BIT
from pytest_leakage.harness.stats.counts import Ints
from pytest_leakage.reports.results.leakage import Stop

GROWTH = 0.12
GROWTH_NEAR_A_VERDICT = 0.025
GROWTH_WITHOUT_STOPPING = 0.3
LEAST_BATCH_RUNS = 4
LEAST_RUNS_TO_PASS = 32
SUSPICION_GROWTH = 4
FIRST_RUN_ROUNDS = 2000
"""Times the number of secrets: enough to bring chance alarms of the first-run guard below 1 in 2,000."""
HOPELESS_BUDGET = 1_000_000


class Experiment:
    def __init__(
        self, source: Source, log: Log, limits: Limits, budget: Budget, record: Callable[[Chunk], Chunk]
    ) -> None:
        self._source = source
        self._log = log
        self._limits = limits
        self._budget = budget
        self._record = record
        self._started = time.monotonic()
        self._runs = 0
        self._least_runs = LEAST_RUNS_TO_PASS
        self._suspected = False

    def run(self, show: Callable[[float, str], None]) -> Stop:
        while True:
            self._take_batch(show)
            if stop := (self._decided() if self._budget.stop_early else None) or self._spent():
                return stop

    def _take_batch(self, show: Callable[[float, str], None]) -> None:
        goal = min(self._runs + self._batch_runs(), self._budget.runs)
        secrets: list[Ints] = []
        outputs = []
        while not secrets or (self._runs < goal and not self._spent()):
            plan, outcomes, nanoseconds = self._record(self._source.take(goal - self._runs))
            secrets.append(plan.secret)
            outputs.append(self._log.add(outcomes, plan.public, nanoseconds))
            self._runs += len(plan.secret)
            limits = self._limits
            show(
                self._progress(),
                f"{self._runs:,} runs, {limits.lower / BIT:.3g} to {limits.upper / BIT:.3g} bits",
            )
        self._limits.add(np.concatenate(secrets), np.concatenate(outputs))
        if self._runs >= LEAST_RUNS_TO_PASS and len(self._log.untimed.values) == 1:
            self._log.require_success()

    def _batch_runs(self) -> int:
        limits, bound = self._limits, self._limits.criteria.nats
        if not self._budget.stop_early:
            growth = GROWTH_WITHOUT_STOPPING
        elif bound < limits.upper < 1.15 * bound or limits.metric.evidence(bound) > 0.5:
            growth = GROWTH_NEAR_A_VERDICT
        else:
            growth = GROWTH
        runs = max(self._runs * growth, LEAST_BATCH_RUNS, self._least_runs - self._runs if self._suspected else 0)
        return max(round(runs / limits.secrets), 1 if self._runs else 2) * limits.secrets

    def _decided(self) -> Stop | None:
        limits = self._limits
        if limits.lower > limits.criteria.nats:
            return Stop.SETTLED
        if limits.has_upper and limits.upper <= limits.criteria.nats:
            return Stop.SETTLED if self._ready_to_pass() else None
        reach = max(self._budget.runs, HOPELESS_BUDGET)
        if (not limits.has_upper or outlook.never_repeats(limits, reach)) and outlook.nothing_to_find(limits):
            return Stop.NEVER_REPEATS
        return None

    def _ready_to_pass(self) -> bool:
        if self._runs < self._least_runs:
            return False
        limits = self._limits
        secret, output = limits.runs()
        output = self._log.without_time(output)
        doubt = not self._suspected and looks_suspicious(secret, output)
        if not doubt and limits.rounds < FIRST_RUN_ROUNDS * limits.secrets:
            doubt = bool(odd_first_runs(limits.secrets, secret, output, self._log.with_stderr))
        if doubt:
            self._suspected, self._least_runs = True, SUSPICION_GROWTH * self._runs
        return not doubt

    def _spent(self) -> Stop | None:
        if self._runs >= self._budget.runs:
            return Stop.MAX_RUNS if self._budget.stop_early else Stop.ALL_RUNS
        if self._log.bytes > MAX_BYTES:
            return Stop.MEMORY
        return Stop.MAX_SECONDS if time.monotonic() - self._started > self._budget.seconds else None

    def _progress(self) -> float:
        limits = self._limits
        spent = max(self._runs / self._budget.runs, (time.monotonic() - self._started) / self._budget.seconds)
        if not self._budget.stop_early:
            return spent
        bound = limits.criteria.nats
        closing_in = bound / limits.upper if limits.upper < math.log(limits.secrets) else 0
        return max(spent, closing_in, limits.metric.evidence(bound))
