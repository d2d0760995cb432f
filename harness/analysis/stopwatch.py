"""Adding elapsed time to observations."""

from collections.abc import Sequence

import numpy as np

from pytest_leakage.harness.analysis.observations import RAW_TIME, WINDOW, Numbering, Observations
from pytest_leakage.harness.observers.ready import Time
from pytest_leakage.harness.stats.counts import Ints
from pytest_leakage.reports.results.leakage import Timing
from pytest_leakage.reports.text.leakage import duration

FIRST_WINDOW_ROUNDS = 64
HISTOGRAM_BINS = 40
SHOWN_SECRETS = 8


class Stopwatch:
    """With a resolution, a time is read on a clock that ticks that often, from a random phase.

    Fixed bins would let a leak hide inside one. The observer also knows the window of the test that a run
    fell in, because speed drifts, and a drift would otherwise pass for noise that hides the secret.
    """

    def __init__(self, time: Time, untimed: Observations, secrets: int) -> None:
        self.resolution = time.resolution
        self._untimed = untimed
        self._secrets = secrets
        self._numbers = Numbering()
        self._phases = np.random.default_rng(0)
        self._runs = 0
        self._batches: list[tuple[Ints, Ints]] = []
        names = (f"time in ticks of {duration(time.resolution)}", WINDOW) if time.resolution else (RAW_TIME,)
        self.observations = Observations(untimed.names + names, self._numbers.listed)

    def add(self, untimed: Ints, nanoseconds: Ints) -> Ints:
        self._batches.append((untimed, nanoseconds))
        columns = [nanoseconds]
        if self.resolution:
            ticks = nanoseconds / (self.resolution * 1e9) + self._phases.random(len(untimed))
            rounds = (self._runs + np.arange(len(untimed))) // self._secrets
            columns = [ticks.astype(np.int64), np.frexp(rounds // FIRST_WINDOW_ROUNDS)[1]]
        self._runs += len(untimed)
        rows = zip(untimed.tolist(), zip(*(column.tolist() for column in columns), strict=True), strict=True)
        return np.array([self._numbers[self._untimed.values[rest] + time] for rest, time in rows], np.int32)

    def untimed_outputs(self) -> Ints:
        return np.concatenate([untimed for untimed, _ in self._batches])

    def timing(self, secret: Ints, labels: Sequence[str]) -> Timing:
        seconds = np.concatenate([nanoseconds for _, nanoseconds in self._batches]) / 1e9
        order = np.argsort(secret, kind="stable")
        groups = np.split(seconds[order], np.cumsum(np.bincount(secret))[:-1])
        quartiles = np.array([np.quantile(group, [0.25, 0.5, 0.75]) for group in groups])
        low, high = np.quantile(seconds, [0.005, 0.98])
        edges = np.linspace(low, max(high, low + 1e-9), HISTOGRAM_BINS + 1)
        return Timing(
            resolution=self.resolution,
            noise=float(np.median(quartiles[:, 2] - quartiles[:, 0])),
            edges=edges.tolist(),
            counts={
                label: np.histogram(group.clip(edges[0], edges[-1]), edges)[0].tolist()
                for label, group in zip(labels[:SHOWN_SECRETS], groups, strict=False)
            },
            medians=dict(zip(labels, quartiles[:, 1].tolist(), strict=True)),
        )
