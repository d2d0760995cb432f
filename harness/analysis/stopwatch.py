"""Elapsed time, as an observer with a clock would read it."""

from collections.abc import Sequence

import numpy as np

from pytest_leakage.harness.analysis.growing import Growing
from pytest_leakage.harness.analysis.observations import RAW_TIME, WINDOW, Numbering, Observations
from pytest_leakage.harness.observers.channels import Time
from pytest_leakage.harness.stats.counts import Ints
from pytest_leakage.reports.results.leakage import Timing
from pytest_leakage.reports.text.leakage import duration

FIRST_WINDOW_ROUNDS = 64
HISTOGRAM_BINS = 40
SHOWN_SECRETS = 8


class Ticker:
    """A clock that ticks every `resolution` seconds from a random phase. Fixed bins would let a leak hide in one."""

    def __init__(self, resolution: float | None) -> None:
        self.resolution = resolution
        self._phases = np.random.default_rng(0)
        self._secret, self._nanoseconds = Growing(np.int16), Growing(np.int64)

    def ticks(self, secret: Ints, nanoseconds: Ints) -> Ints:
        """How often the clock ticked during each of these runs. Without a resolution, their nanoseconds."""
        self._secret.extend(secret)
        self._nanoseconds.extend(nanoseconds)
        if not self.resolution:
            return nanoseconds
        return (nanoseconds / (self.resolution * 1e9) + self._phases.random(len(secret))).astype(np.int64)

    def timing(self, labels: Sequence[str]) -> Timing:
        """A summary of all the times so far, before any rounding."""
        secret, seconds = self._secret.array, self._nanoseconds.array / 1e9
        groups = np.split(seconds[np.argsort(secret, kind="stable")], np.cumsum(np.bincount(secret))[:-1])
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


class Stopwatch:
    """Adds time to observations.

    With a resolution, the observer also knows the window of the test that a run fell in. Speed drifts, and a drift
    would otherwise pass for noise that hides the secret.
    """

    def __init__(self, time: Time, untimed: Observations, secrets: int) -> None:
        self.ticker = Ticker(time.resolution)
        self._untimed = untimed
        self._secrets = secrets
        self._numbers = Numbering()
        self._output = Growing(np.int32)
        names = (f"time in ticks of {duration(time.resolution)}", WINDOW) if time.resolution else (RAW_TIME,)
        self.observations = Observations(untimed.names + names, self._numbers.listed)

    @property
    def output(self) -> Ints:
        """The number of each run's observation, time included."""
        return self._output.array

    def add(self, secret: Ints, untimed: Ints, nanoseconds: Ints) -> None:
        """Take runs, with the numbers of their observations apart from time."""
        columns = [self.ticker.ticks(secret, nanoseconds)]
        if self.ticker.resolution:
            rounds = (len(self._output) + np.arange(len(untimed))) // self._secrets
            columns.append(np.frexp(rounds // FIRST_WINDOW_ROUNDS)[1])
        rows = zip(untimed.tolist(), zip(*(column.tolist() for column in columns), strict=True), strict=True)
        self._output.extend(
            np.array([self._numbers[self._untimed.values[rest] + time] for rest, time in rows], np.int32)
        )
