"""What a check is held to."""

import math
from dataclasses import dataclass
from numbers import Integral, Real
from typing import Any

from pytest_leakage.errors import LeakageError
from pytest_leakage.harness import scope
from pytest_leakage.harness.stats.capacity import BIT
from pytest_leakage.harness.stats.metrics import METRICS

MAX_SECRETS = 20_000


@dataclass(frozen=True)
class Criteria:
    bits: float | None
    """The bound. Without one there are figures but no verdict."""
    metric: str
    confidence: float
    bound_source: str = ""
    max_degree: int = 3
    share: float = 1.0
    """The part of the allowed error that this attempt may spend."""

    @property
    def nats(self) -> float:
        return 0.0 if self.bits is None else self.bits * BIT

    @property
    def risk(self) -> float:
        """For each of the two limits."""
        return self.share * (1 - self.confidence) / 2


def choose_criteria(
    bound: Any, metric: str | None, confidence: float | None, max_degree: int, secrets: Any = None
) -> Criteria:
    """Fill in the configured defaults, and refuse what makes no sense."""
    settings = scope.current().settings
    bound = settings.bound if bound is None else bound
    metric = settings.metric if metric is None else metric
    confidence = settings.confidence if confidence is None else confidence
    if metric not in METRICS:
        raise LeakageError(f"metric must be {' or '.join(map(repr, METRICS))}, not {metric!r}.")
    if not _is_number(confidence) or not 0.5 <= confidence < 1:
        raise LeakageError(f"confidence must be at least 0.5 and below 1, such as 0.99, not {confidence!r}.")
    source = ""
    if bound is not None and not isinstance(bound, Real):
        from pytest_leakage.harness.checks.design import resolve_bound

        bound, source = resolve_bound(bound, metric, secrets)
    if bound is not None and not (_is_number(bound) and 0 <= bound < math.inf):
        raise LeakageError(f"bound must be a number of bits from 0 up, not {bound!r}.")
    bits = None if bound is None else float(bound)
    return Criteria(bits, metric, float(confidence), source, whole_number("max_degree", max_degree, 1))


def whole_number(name: str, value: Any, least: int, most: float = math.inf) -> int:
    whole = _is_number(value) and (isinstance(value, Integral) or float(value).is_integer())
    if not whole or not least <= value <= most:
        span = f"from {least:,} up" if most == math.inf else f"from {least:,} to {most:,}"
        raise LeakageError(f"{name} must be a whole number {span}, not {value!r}.")
    return int(value)


def check_secret_count(count: int) -> None:
    if count < 2:
        raise LeakageError(f"a check needs at least two different secrets to tell apart, and has {count}.")
    if count > MAX_SECRETS:
        raise LeakageError(
            f"more than {MAX_SECRETS:,} secrets are too many to measure one by one. Take a sample, group them "
            "with AnyOf, or give a Hypothesis strategy to search."
        )


def _is_number(value: Any) -> bool:
    return isinstance(value, Real) and not isinstance(value, bool)
