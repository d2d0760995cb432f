"""The result of searching for the value of a parameter at which a bound is crossed."""

from pytest_leakage.reports.results.base import CheckResult, Record, Verdict


class TriedValue(Record, frozen=True):
    """One value that was tried, and the limits on the quantity there. For a design the two are equal."""

    value: int | float
    verdict: Verdict
    lower: float
    upper: float
    runs: int = 0


class CrossingResult(CheckResult, frozen=True, kw_only=True):
    """A pass says that the search reached its precision, not that any one value is safe."""

    kind: str = "crossing"
    quantity: str
    """What `bound` limits: capacity or min-entropy, in bits; anonymity or average anonymity, in senders."""
    safe: int | float
    """The value nearest the crossing that was shown to keep the bound."""
    unsafe: int | float
    """The value nearest the crossing that was shown to break it."""
    confidence: float | None
    """For all probes at once. None for a design, which is solved exactly."""
    runs: int
    probes: tuple[TriedValue, ...]
    """In ascending order of value."""
