"""Noticing from the times of whole batches that some runs of one input are slow.

A batch has no time for each run, so a rare slow path would never be seen. But it makes the batches of its input take
longer. Once that is confirmed, runs get a call each, and the watch on time judges those.
"""

import math
from collections.abc import Callable, Sequence
from typing import NamedTuple

from pytest_leakage.harness.targets.function.calls import Request

TICK_NANOSECONDS = 1_000_000
SLOWER = 1.25
"""A batch is slow if it takes so many times as long as that of another input, and a tick more."""
TRIES = 12
"""That is confirmed if it stays true of the quickest batches, while so many of each input are made in turn."""
LARGER, MOST_TRIAL_RUNS, TRIAL_NANOSECONDS = 16, 50_000, 50_000_000
"""The batches that confirm it are so much larger, within these limits, so that nearly all take the slow path."""
RETRY_GROWTH = 2
"""An input that was cleared is tried again only once its batches have grown so much."""
SINGLE_RUNS, SINGLE_NANOSECONDS = 200_000, 20_000_000_000
"""A session gives a call each to at most so many runs for this reason, or for so long."""


class BatchTime(NamedTuple):
    """How long some runs of one request took together."""

    request: Request
    runs: int
    nanoseconds: int


class SlowInputs:
    """The requests whose batches are slow. `time_batch` makes so many runs of one, which do not count."""

    def __init__(self, time_batch: Callable[[Request, int], int]) -> None:
        self._time_batch = time_batch
        self._tried: dict[int, BatchTime] = {}
        """By the id of the request, which is kept so that no other can take it."""
        self._slow: set[int] = set()
        self._runs_left, self._nanoseconds_left = SINGLE_RUNS, SINGLE_NANOSECONDS

    def among(self, requests: Sequence[Request]) -> bool:
        """Whether these runs should have a call each."""
        wanted = self._slow and self._runs_left > 0 and self._nanoseconds_left > 0
        return bool(wanted) and not self._slow.isdisjoint(map(id, requests))

    def spend(self, runs: int, nanoseconds: int) -> None:
        """Count runs that had a call each for this reason."""
        self._runs_left -= runs
        self._nanoseconds_left -= nanoseconds

    def compare(self, batches: Sequence[BatchTime]) -> bool:
        """Take the batches that were made together, and say whether they showed a new slow request."""
        batches = sorted((one for one in batches if one.runs > 1), key=lambda one: one.nanoseconds / one.runs)
        if not batches:
            return False
        quick, slow = batches[0], batches[-1]
        key, usual = id(slow.request), quick.nanoseconds * slow.runs / quick.runs
        tried = key in self._slow or (key in self._tried and slow.runs < RETRY_GROWTH * self._tried[key].runs)
        if tried or not _is_slower(slow.nanoseconds, usual):
            return False
        self._tried[key] = slow
        runs = min(LARGER * slow.runs, MOST_TRIAL_RUNS, TRIAL_NANOSECONDS * slow.runs // slow.nanoseconds)
        if confirmed := self._stays_slower(slow.request, quick.request, max(runs, slow.runs)):
            self._slow.add(key)
        return confirmed

    def _stays_slower(self, slow: Request, quick: Request, runs: int) -> bool:
        """A busy machine only ever adds to a time, so the quickest batches say most."""
        usual, least = float(self._time_batch(quick, runs)), math.inf
        for _ in range(TRIES):
            least = min(least, self._time_batch(slow, runs))
            usual = min(usual, self._time_batch(quick, runs))
            if not _is_slower(least, usual):
                return False
        return True


def _is_slower(nanoseconds: float, usual: float) -> bool:
    return nanoseconds > SLOWER * usual + TICK_NANOSECONDS
