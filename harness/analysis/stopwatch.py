"""Times, as an observer with a clock would read them. We measured them in nanoseconds, or a `Clock` read them."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from pytest_leakage.errors import LeakageError
from pytest_leakage.harness.analysis.growing import GrowingArray
from pytest_leakage.harness.analysis.observations import RAW_READING, RAW_TIME, WINDOW, Numbering, Observations
from pytest_leakage.harness.analysis.pairing import STANDARD_ERRORS, by_secret
from pytest_leakage.harness.observers.channels import Time
from pytest_leakage.harness.observers.clock import LARGEST_READING, Clock
from pytest_leakage.harness.stats.capacity import Floats
from pytest_leakage.harness.stats.counts import Ints
from pytest_leakage.harness.values import Frozen, freeze
from pytest_leakage.reports.results.leakage import SECONDS, UNITS, Timing
from pytest_leakage.reports.text.numbers import amount

FIRST_WINDOW_ROUNDS = 64
HISTOGRAM_BINS = 40
SHOWN_SECRETS = 8


class Ticker:
    """A clock that ticks every `resolution` units from a random phase. Fixed bins would let a leak hide in one."""

    def __init__(self, resolution: float | None, unit: str = SECONDS) -> None:
        self.resolution = resolution
        self.unit = unit
        self._scale = 1e9 if unit == SECONDS else 1.0
        self._phases = np.random.default_rng(0)
        self._secret, self._readings = GrowingArray(np.int16), GrowingArray(np.float64)

    @property
    def secret(self) -> Ints:
        """The secret of each run so far."""
        return self._secret.array

    @property
    def readings(self) -> Floats:
        """The time of each run so far as it was given, which is in nanoseconds if we took it. NaN if it had none."""
        return self._readings.array

    def in_units(self, readings: Floats) -> Floats:
        """Readings, or differences between them, in `unit`."""
        return readings / self._scale

    def ticks(self, secret: Ints, readings: NDArray[Any]) -> NDArray[Any]:
        """How often the clock ticked during each of these runs. Without a resolution, the readings themselves."""
        self._secret.extend(secret)
        self._readings.extend(readings)
        readings = np.where(np.isnan(readings), 0, readings)
        if not self.resolution:
            return readings
        ticks: Floats = np.floor(readings / (self.resolution * self._scale) + self._phases.random(len(secret)))
        if np.abs(ticks).max(initial=0) > LARGEST_READING:
            raise LeakageError(f"a resolution of {self.resolution:g} is too fine for times so large. Raise it.")
        return ticks.astype(np.int64)

    def timing(self, labels: Sequence[str]) -> Timing:
        """A summary of all the times so far, before any rounding."""
        times = self.in_units(np.nan_to_num(self.readings))
        groups = by_secret(self.secret, times)
        quartiles = np.array([np.quantile(group, [0.25, 0.5, 0.75]) for group in groups])
        low, high = np.quantile(times, [0.005, 0.98])
        edges = np.linspace(low, high if high > low else low + max(1 / self._scale, abs(low) / 1e6), HISTOGRAM_BINS + 1)
        return Timing(
            resolution=self.resolution,
            noise=float(np.median(quartiles[:, 2] - quartiles[:, 0])),
            edges=edges.tolist(),
            counts={
                label: np.histogram(group.clip(edges[0], edges[-1]), edges)[0].tolist()
                for label, group in zip(labels[:SHOWN_SECRETS], groups, strict=False)
            },
            medians=dict(zip(labels, quartiles[:, 1].tolist(), strict=True)),
            unit=self.unit,
        )


class Stopwatch:
    """Adds time to observations.

    With a resolution, the observer also knows the window of the test that a run fell in. Speed drifts, and a drift
    would otherwise pass for noise that hides the secret.
    """

    def __init__(self, time: Time | Clock, untimed: Observations, secrets: int | None) -> None:
        """A round has `secrets` runs. That is None for rows in any order, which must then all be added at once."""
        unit, raw = (UNITS, RAW_READING) if isinstance(time, Clock) else (SECONDS, RAW_TIME)
        self.ticker = Ticker(time.resolution, unit)
        self._untimed = untimed
        self._secrets = secrets
        self._numbers = Numbering()
        self._output = GrowingArray(np.int32)
        names = (f"time in ticks of {amount(time.resolution, unit)}", WINDOW) if time.resolution else (raw,)
        self.observations = Observations(untimed.names + names, self._numbers.listed)

    @property
    def output(self) -> Ints:
        """The number of each run's observation, time included."""
        return self._output.array

    def add(self, secret: Ints, untimed: Ints, readings: NDArray[Any]) -> None:
        """Take runs, with the numbers of their observations apart from time."""
        ticks = self.ticker.ticks(secret, readings).tolist()
        columns: list[list[Frozen]] = [[int(one) if one == int(one) else freeze(one) for one in ticks]]
        if self.ticker.resolution:
            places = len(self._output) + np.arange(len(secret))
            windows = _windows(places // self._secrets) if self._secrets else _windows_of_rows(secret)
            columns.append(windows.tolist())
        rows = zip(untimed.tolist(), zip(*columns, strict=True), strict=True)
        self._output.extend(
            np.array([self._numbers[self._untimed.values[rest] + time] for rest, time in rows], np.int32)
        )


def _windows(rounds: Ints) -> Ints:
    windows: Ints = np.frexp(rounds // FIRST_WINDOW_ROUNDS)[1]
    return windows


def _windows_of_rows(secret: Ints) -> Ints:
    """By a row's place in the file; or by its place among its secret's rows, if the former would tell the secret."""
    counts = np.bincount(secret)
    windows = _windows(np.arange(len(secret)) // len(counts))
    seen = np.bincount(windows * len(counts) + secret, minlength=(windows[-1] + 1) * len(counts))
    expected = np.outer(np.bincount(windows), counts / len(secret)).ravel()
    if (np.abs(seen - expected) > STANDARD_ERRORS * np.sqrt(expected + 1)).any():
        for rows in by_secret(secret, np.arange(len(secret))):
            windows[rows] = _windows(np.arange(len(rows)) * len(secret) // len(counts) // len(rows))
    return windows
