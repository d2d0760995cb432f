"""Bits, times and shares as text."""

from decimal import ROUND_CEILING, ROUND_FLOOR, ROUND_HALF_EVEN, Context, Decimal
from typing import Literal

from pytest_leakage.reports.results.leakage import SECONDS

ROUNDING = {"down": ROUND_FLOOR, "up": ROUND_CEILING, "nearest": ROUND_HALF_EVEN}


def bits(value: float, rounding: Literal["down", "up", "nearest"]) -> str:
    """Four figures at most. A limit is rounded outwards, so that what is shown still holds."""
    places = 4 if abs(value) >= 0.1 else 3
    shown = Context(prec=places, rounding=ROUNDING[rounding]).plus(Decimal(f"{value:.12f}"))
    return f"{shown.normalize():f}"


def in_bits(value: float, rounding: Literal["down", "up", "nearest"]) -> str:
    """As `bits`, with the unit."""
    shown = bits(value, rounding)
    return f"{shown} bit{'s' * (shown != '1')}"


def time_unit(seconds: float) -> tuple[str, float]:
    """The name and the size of the unit that suits a time."""
    return next((pair for pair in [("s", 1), ("ms", 1e-3), ("µs", 1e-6)] if seconds >= pair[1]), ("ns", 1e-9))


def duration(seconds: float) -> str:
    """Three figures, in the unit that suits."""
    unit, scale = time_unit(seconds)
    return f"{float(f'{seconds / scale:.3g}'):g} {unit}"


def amount(value: float, unit: str, rounding: Literal["up", "nearest"] = "nearest") -> str:
    """A time or other number, of either sign. Only seconds are named, and other numbers keep their whole part."""
    exact = Decimal(f"{abs(value):.10g}")
    figures = Context(prec=3 if unit == SECONDS else max(4, exact.adjusted() + 1), rounding=ROUNDING[rounding])
    size = float(figures.plus(exact))
    return "-" * (value < 0) + (duration(size) if unit == SECONDS else f"{size:,.10g}")


def percentile(quantile: float) -> str:
    """A place in a distribution, such as "the median" or "percentile 40"."""
    figures = 3 if quantile > 0.985 else 2
    return "the median" if round(quantile, 2) == 0.5 else f"percentile {min(100 * quantile, 99.9):.{figures}g}"


def percent(share: float) -> str:
    """A percentage that does not look like none or all unless it is."""
    if 1e-12 < share < 0.0005:
        return "under 0.1%"
    return f"{share:.0%}" if share <= 1e-12 or share == 1 or 0.095 <= share < 0.995 else f"{share:.1%}"
