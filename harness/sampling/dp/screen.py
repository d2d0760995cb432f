"""Judging a pair of inputs on a few runs, for a search. Nothing here carries any confidence."""

import math
from collections import Counter, deque
from collections.abc import Hashable
from typing import Any, NamedTuple

import numpy as np

from pytest_leakage.harness.analysis.dp_columns import ColumnReader, Parts
from pytest_leakage.harness.analysis.dp_limits import DpClaim
from pytest_leakage.harness.analysis.recorder import OBSERVED, WATCHED_RESOLUTION, Recorder
from pytest_leakage.harness.analysis.redaction import Redactor
from pytest_leakage.harness.observers.view import TIME, View
from pytest_leakage.harness.stats.capacity import Floats
from pytest_leakage.harness.stats.counts import Ints
from pytest_leakage.harness.stats.dp.conditions import lowest_bit
from pytest_leakage.harness.targets.base import Session, Target
from pytest_leakage.harness.targets.run import Ending

COMPARED_COLUMNS = 32
LOOKING_RUNS = 5
TIMED_ROUNDS = 16
STEADY = "steady"
"""The trait of an input whose runs all gave one output."""


class Separation(NamedTuple):
    """How the runs of two inputs differ on the event that shows it best, in standard errors."""

    distance: float
    excess: float
    """Beyond what the claim allows."""


class PairScreen:
    """Runs inputs in one session, and compares what they gave."""

    def __init__(self, target: Target, session: Session, view: View, claim: DpClaim) -> None:
        self.runs = 0
        self._target, self._session, self._claim = target, session, claim
        self._recorder = Recorder(view, 2, in_rounds=False)

    def sample(self, value: Any, runs: int) -> Ints:
        """For so many runs of an input, the numbers of what was observed and watched."""
        self.runs += runs
        packed = self._recorder.numbered(self._session.run([self._target.prepare((value,))] * runs))
        self._session.nanoseconds.clear()
        return packed

    def traits(self, value: Any) -> frozenset[Hashable]:
        """What most runs of an input have in common: how they end, the shape of their output, and whether they log."""
        self.runs += LOOKING_RUNS
        runs = list(self._session.run([self._target.prepare((value,))] * LOOKING_RUNS))
        self._session.nanoseconds.clear()
        seen: Counter[Hashable] = Counter()
        observations = set()
        for run in runs:
            observed, sides = self._recorder.view.split(run)
            numbers = Parts(list(map(str, range(len(observed)))), observed).numbers
            status = run.status if run.ending is not Ending.RETURNED else 0
            odd = {repr(number) for number in numbers.values() if not math.isfinite(number)}
            seen.update({("status", status), ("numbers", bool(numbers)), *odd})
            seen.update(("watched", at) for at, side in enumerate(sides) if side)
            observations.add(observed)
        return frozenset(
            {trait for trait, n in seen.items() if 2 * n > len(runs)} | ({STEADY} if len(observations) == 1 else set())
        )

    def times_differ(self, inputs: tuple[Any, Any]) -> bool:
        """Whether time counts, and the quickest run of one input takes twice that of the other, and a tick more.

        A busy machine only ever adds to a time, so the quickest runs say most.
        """
        view = self._recorder.view
        if not view.time and TIME not in view.watched:
            return False
        requests, quickest = [self._target.prepare((value,)) for value in inputs], np.full(2, np.inf)
        self._session.time_every_run(True)
        for _ in range(TIMED_ROUNDS):
            self.runs += 2
            deque(self._session.run(requests), maxlen=0)
            quickest = np.minimum(quickest, np.array(self._session.nanoseconds) / 1e9)
            self._session.nanoseconds.clear()
            if not (differ := bool(quickest.max() > 2 * quickest.min() + WATCHED_RESOLUTION)):
                break
        self._session.time_every_run(False)
        return differ

    def separation(self, first: Ints, second: Ints) -> Separation:
        """Of equally many runs. The events are single outputs, and both tails of each number in them."""
        packed, rounds = np.append(first, second), len(first)
        reader = ColumnReader(self._recorder.untimed().observations, Redactor())
        columns = reader.outputs(packed & OBSERVED).columns[:, :COMPARED_COLUMNS]
        if self._claim.low_bits:
            columns = np.hstack([columns, lowest_bit(columns)])
        tails = np.hstack([np.zeros((2, 0)), *(_below_each(column, rounds) for column in columns.T)])
        singles = [_each(codes, rounds) for codes in (packed, packed >> 32)]
        hits = np.hstack([*singles, tails, rounds - tails])
        x, y = np.hstack([hits, hits[::-1]])

        def errors(epsilon: float, delta: float) -> float:
            factor = math.exp(epsilon)
            spread = np.sqrt(x * (1 - x / (rounds + 1)) + factor**2 * (y + 1) * (1 - y / (rounds + 1)))
            return float(((x - factor * y - rounds * delta) / spread).max())

        return Separation(errors(0, 0), errors(self._claim.epsilon, self._claim.delta))


def _each(values: Ints | Floats, rounds: int) -> Floats:
    """How often either input gave each value, in ascending order."""
    distinct, at = np.unique(values, return_inverse=True)
    return np.array([np.bincount(side, minlength=len(distinct)) for side in (at[:rounds], at[rounds:])], float)


def _below_each(values: Floats, rounds: int) -> Floats:
    return _each(values, rounds).cumsum(axis=1)
