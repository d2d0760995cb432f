"""Narrowing down where a parameter stops being safe, when a probe may leave a value undecided."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from numbers import Real
from typing import Any, Self

import numpy as np

from pytest_leakage.errors import LeakageError

# Beside an undecided value, probes get dear and gain little: stop at this share of the precision.
FINEST_GAP = 0.25


@dataclass(frozen=True)
class Span:
    """The values that a search may try."""

    low: float
    high: float
    precision: float
    whole: bool

    @classmethod
    def of(cls, over: Any, precision: float | None, default_share: float) -> Self:
        match over:
            case range(step=1) if len(over) > 1:
                span = cls(over[0], over[-1], 1 if precision is None else precision, whole=True)
            case tuple([Real(), Real()]) | list([Real(), Real()]) if 0 < over[1] - over[0] < math.inf:
                low, high = map(float, over)
                default = (high - low) * default_share
                span = cls(low, high, default if precision is None else precision, whole=False)
            case _:
                raise LeakageError(f"over must be (low, high), or range(low, stop) for whole numbers, not {over!r}.")
        finest = 1 if span.whole else 16 * math.ulp(max(abs(span.low), abs(span.high)))
        if not isinstance(span.precision, Real) or not finest <= span.precision < math.inf:
            raise LeakageError(f"precision must be a number from {finest:.1g} up, not {span.precision!r}.")
        return span

    @property
    def most_probes(self) -> int:
        """Enough to halve the gap on each side of an undecided value until it is too fine."""
        return 2 * max(1, math.ceil(math.log2((self.high - self.low) / (self.precision * FINEST_GAP))))

    def grid(self, points: int) -> list[float]:
        values = np.linspace(self.low, self.high, points).tolist()
        return sorted(set(map(round, values) if self.whole else values))

    def resolves(self, safe: float, unsafe: float) -> bool:
        # Halving does not round evenly, and a bracket that is too wide by a rounding error is not too wide.
        return abs(unsafe - safe) <= self.precision * (1 + 1e-9)

    def middle(self, one: float, other: float) -> float:
        return (one + other) // 2 if self.whole else (one + other) / 2


def narrow(span: Span, safe: float, unsafe: float, is_safe: Callable[[float], bool | None]) -> tuple[float, float]:
    """Move a safe and an unsafe value towards each other, with at most `span.most_probes` probes."""
    undecided: list[float] = []
    for _ in range(span.most_probes):
        inside = [value for value in undecided if min(safe, unsafe) < value < max(safe, unsafe)]
        points = sorted([safe, unsafe, *inside])
        start, end = max(points[:2], points[-2:], key=lambda gap: gap[1] - gap[0])
        value = span.middle(start, end)
        if abs(unsafe - safe) <= span.precision or end - start <= span.precision * FINEST_GAP or value == start:
            break
        match is_safe(value):
            case True:
                safe = value
            case False:
                unsafe = value
            case None:
                undecided.append(value)
    return safe, unsafe
