"""The result of searching for the value of a parameter at which a bound is crossed."""

from pytest_leakage.reports.results.base import CheckResult, Record, Verdict


class TriedValue(Record, frozen=True):
    """One value of the parameter that a search tried.

    Attributes:
        value: The value of the parameter.
        verdict: Whether the bound is kept at this value.
        lower: The lower limit on the quantity at this value.
        upper: The upper limit. For a design it equals `lower`.
        runs: How many runs this value took.
    """

    value: int | float
    verdict: Verdict
    lower: float
    upper: float
    runs: int = 0


class CrossingResult(CheckResult, frozen=True, kw_only=True):
    """The result of a parameter search, which `find_crossing` and `measure_crossing` return.

    It also has the fields of every check. A pass says that the search reached its precision, and not that any one value
    is safe.

    Attributes:
        quantity: What `bound` limits. It limits `capacity` or `min-entropy` from above, in bits, and `anonymity` or
            `average anonymity` from below, in senders.
        safe: The value nearest the crossing that was shown to keep the bound.
        unsafe: The value nearest the crossing that was shown to break it.
        confidence: The chance that the limits hold for all values at once. It is `None` for a design, which is solved
            exactly.
        runs: How many runs were made in all.
        probes: The values that were tried, in ascending order.
    """

    kind: str = "crossing"
    quantity: str
    safe: int | float
    unsafe: int | float
    confidence: float | None
    runs: int
    probes: tuple[TriedValue, ...]
