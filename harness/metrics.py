"""The measures of leakage. Each owns its unit, its ceiling, its exact value and its limits."""

import math
from abc import ABC, abstractmethod
from typing import Any

from pytest_leakage.errors import LeakageError
from pytest_leakage.harness.stats.capacity import channel_capacity, min_entropy_leakage
from pytest_leakage.harness.stats.estimators import CapacityEstimator, Estimator, MinEntropyEstimator


class Metric(ABC):
    """A measure of how much a channel leaks."""

    name: str
    unit: str
    """Reads on from a number, in reports."""
    has_bayes_risk = False
    """Whether its value says how often the best guess of the secret is wrong."""

    def ceiling(self, secrets: int) -> float:
        """The most that any channel with so many secrets can leak, in nats."""
        return math.log(secrets)

    @abstractmethod
    def exact(self, matrix: Any) -> tuple[float, float]:
        """Limits on the leakage of a known channel, in bits, that only rounding keeps apart."""

    @abstractmethod
    def estimator(self, secrets: int, upper_risk: float, lower_risk: float) -> Estimator:
        """What keeps the two confidence limits of one check. Each may be wrong with the given chance."""


class CapacityMetric(Metric):
    """Shannon capacity: the most that one run tells on average, whatever the observer believed before."""

    name, unit = "capacity", "bits"

    def exact(self, matrix: Any) -> tuple[float, float]:
        found = channel_capacity(matrix)
        return found.bits, found.bits + found.gap

    def estimator(self, secrets: int, upper_risk: float, lower_risk: float) -> Estimator:
        return CapacityEstimator(secrets, upper_risk, lower_risk)


class MinEntropyMetric(Metric):
    """How many times one run can double the chance of guessing the secret at the first try."""

    name, unit = "min-entropy", "bits of min-entropy leakage"
    has_bayes_risk = True

    def exact(self, matrix: Any) -> tuple[float, float]:
        return (min_entropy_leakage(matrix),) * 2

    def estimator(self, secrets: int, upper_risk: float, lower_risk: float) -> Estimator:
        return MinEntropyEstimator(secrets, upper_risk, lower_risk)


CAPACITY, MIN_ENTROPY = CapacityMetric(), MinEntropyMetric()
METRICS = {metric.name: metric for metric in (CAPACITY, MIN_ENTROPY)}


def as_metric(given: Metric | str) -> Metric:
    """The metric itself, or the one of that name."""
    if isinstance(given, Metric):
        return given
    if not isinstance(given, str) or given not in METRICS:
        raise LeakageError(f"metric must be {' or '.join(map(repr, METRICS))}, not {given!r}.")
    return METRICS[given]
