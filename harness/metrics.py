"""The measures of leakage. Each owns its unit, its ceiling, its exact value and its limits."""

import copy
import hashlib
import math
import re
from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from pytest_leakage.errors import LeakageError
from pytest_leakage.harness.stats.capacity import BIT, Floats, as_channel, channel_capacity, min_entropy_leakage
from pytest_leakage.harness.stats.estimators import CapacityEstimator, Estimator, MinEntropyEstimator
from pytest_leakage.harness.stats.gain import GainEstimator, gain_leakage

PRIOR_SUM_TOLERANCE = 1e-6


class Metric(ABC):
    """A measure of how much a channel leaks."""

    name: str
    unit: str
    """Reads on from a number, in reports."""
    has_bayes_risk = False
    """Whether its value says how often the best guess of the secret is wrong."""
    adds_up = True
    """Whether several runs leak at most the sum of what each leaks, which a pass with `repeats` relies on."""
    fits_any_secrets = True
    """Whether it can measure secrets that a search has picked."""

    def lined_up_with(self, secrets: Iterable[Any], *, ordered: bool = True) -> "Metric":
        """The metric for a check's secrets. Unless they are `ordered`, their order is an accident of the runs."""
        return self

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


class Gain(Metric):
    """Multiplicative g-leakage: how many times one run can double what an attacker expects to gain by a guess.

    Pass it as `metric=`. It goes with neither `repeats` nor a search over a strategy.

    Args:
        matrix: What each guess gains, with a row for each guess and a column for each secret. No gain is negative.
        prior: How likely each secret is beforehand. By default they are equally likely. A mapping or a pandas
            series is read by its labels.
        secrets: The secret, or its label, that each column is for. By default they are a data frame's column names,
            or else the columns are in the order of the check's secrets. A file of runs needs it, unless its secrets
            are 0, 1, 2 and so on, or first appear in sorted order.

    Examples:
        >>> high_or_low = Gain([[1, 1, 0, 0], [0, 0, 1, 1]])
        >>> high_or_low.exact([[1, 0], [1, 0], [0, 1], [0, 1]])
        (1.0, 1.0)
    """

    unit = "bits of g-leakage"
    adds_up = fits_any_secrets = False

    def __init__(self, matrix: ArrayLike, prior: ArrayLike | None = None, *, secrets: Iterable[Any] | None = None):
        gains = _as_gains(matrix)
        named = _own_labels(getattr(matrix, "columns", ()))
        self._labels = named if secrets is None else [str(secret) for secret in secrets]
        if self._labels is not None and not len(set(self._labels)) == len(self._labels) == gains.shape[1]:
            raise LeakageError(f"a Gain's secrets= must name each of its {gains.shape[1]} columns once.")
        if named and self._labels and set(named) == set(self._labels):
            self._labels = named
        worth = gains / (gains.max() or 1) * _as_prior(_in_order(prior, self._labels), gains.shape[1])
        blind = worth.sum(axis=1).max()
        if worth.max(axis=0).sum() <= blind * (1 + 1e-9):
            raise LeakageError(
                "one guess of this Gain is the best for every possible secret, so no program could leak. "
                "Give a row for each guess and a column for each secret."
            )
        self._worth: Floats = worth / blind
        # Saved figures are compared by the metric's name, so two different gains must not share one.
        described = repr((np.round(self._worth, 12).tolist(), self._labels))
        self.name = f"gain-{hashlib.sha256(described.encode()).hexdigest()[:8]}"

    def __repr__(self) -> str:
        return f"<Gain of {len(self._worth)} guesses and {self._worth.shape[1]} secrets>"

    def lined_up_with(self, secrets: Iterable[Any], *, ordered: bool = True) -> Metric:
        given = [str(secret) for secret in secrets]
        self._require(len(given))
        labels = self._labels or (given if ordered else _evident_order(given))
        columns = {label: column for column, label in enumerate(labels)}
        if columns.keys() != set(given):
            raise LeakageError(
                f"a Gain's secrets= or column names must be the check's secrets or their labels, and "
                f"{len(set(given) - set(labels))} of those are not among them."
            )
        lined_up = copy.copy(self)
        if labels != given:
            lined_up._worth, lined_up._labels = self._worth[:, [columns[label] for label in given]], given
        return lined_up

    def ceiling(self, secrets: int) -> float:
        self._require(secrets)
        return math.log(self._worth.max(axis=0).sum())

    def exact(self, matrix: Any) -> tuple[float, float]:
        channel = as_channel(matrix)
        self._require(len(channel))
        return (gain_leakage(self._worth, channel) / BIT,) * 2

    def estimator(self, secrets: int, upper_risk: float, lower_risk: float) -> Estimator:
        self._require(secrets)
        return GainEstimator(self._worth, upper_risk, lower_risk)

    def _require(self, secrets: int) -> None:
        if secrets != self._worth.shape[1]:
            raise LeakageError(
                f"the Gain has {self._worth.shape[1]} columns, and the check has {secrets} secrets. "
                "Give a row for each guess and a column for each secret."
            )


def _as_gains(matrix: Any) -> Floats:
    try:
        gains = np.asarray(matrix, dtype=float)
    except (TypeError, ValueError):
        raise LeakageError("a Gain's matrix must hold numbers, in rows of equal length.") from None
    if gains.ndim != 2 or not gains.size:
        raise LeakageError(f"a Gain needs a row for each guess and a column for each secret, not shape {gains.shape}.")
    if len(bad := np.argwhere(~(np.isfinite(gains) & (gains >= 0)))):
        row, column = bad[0]
        raise LeakageError(
            f"row {row}, column {column} of the Gain is {gains[row, column]:g}. Gains must be finite and at least 0."
        )
    return gains


def _own_labels(keys: Iterable[Any]) -> list[str] | None:
    """The labels of a table or a series, unless they only number it."""
    labels = [str(key) for key in keys]
    return None if labels == [str(number) for number in range(len(labels))] else labels


def _in_order(prior: Any, labels: list[str] | None) -> Any:
    """A prior with labels, such as value_counts gives with the commonest first, in the order of the columns."""
    if not hasattr(prior, "items"):
        return prior
    chances = {str(key): chance for key, chance in prior.items()}
    if labels and set(labels) == set(chances):
        return [chances[label] for label in labels]
    if isinstance(prior, Mapping) or _own_labels(chances):
        raise LeakageError("a Gain's prior has labels, so give the same ones to its columns, with secrets=[...].")
    return list(chances.values())


def _as_prior(prior: Any, secrets: int) -> Floats:
    try:
        chances = np.full(secrets, 1 / secrets) if prior is None else np.asarray(prior, dtype=float)
    except (TypeError, ValueError):
        raise LeakageError("a Gain's prior must be a list of numbers, one for each secret.") from None
    if chances.shape != (secrets,):
        raise LeakageError(
            f"a Gain's prior needs a chance for each of its {secrets} columns, not shape {chances.shape}."
        )
    if not chances.min() >= 0:
        raise LeakageError(f"a Gain's prior holds {chances.min():g}, which is not a probability.")
    if not abs(chances.sum() - 1) <= PRIOR_SUM_TOLERANCE:
        raise LeakageError(f"a Gain's prior sums to {chances.sum():.7g}, not 1. Divide it by its total.")
    return chances


def _evident_order(labels: list[str]) -> list[str]:
    """The order of secrets that came from rows of runs, if there is only one that a user could have meant."""
    numbered = [str(number) for number in range(len(labels))]
    if set(labels) == set(numbered):
        return numbered
    if labels != sorted(labels, key=_by_numbers):
        raise LeakageError(
            "these runs do not say which secret each column of the Gain is for. Name them: Gain(matrix, secrets=[...])."
        )
    return labels


def _by_numbers(label: str) -> list[Any]:
    """A key that puts 2 before 10, and -2 before -1, as text does not."""
    return [float(part) if at % 2 else part for at, part in enumerate(re.split(r"((?:^-)?\d+(?:\.\d+)?)", label))]


CAPACITY, MIN_ENTROPY = CapacityMetric(), MinEntropyMetric()
METRICS = {metric.name: metric for metric in (CAPACITY, MIN_ENTROPY)}


def as_metric(given: Metric | str) -> Metric:
    """The metric itself, or the one of that name."""
    if isinstance(given, Metric):
        return given
    if not isinstance(given, str) or given not in METRICS:
        raise LeakageError(f"metric must be {', '.join(map(repr, METRICS))} or a Gain, not {given!r}.")
    return METRICS[given]
