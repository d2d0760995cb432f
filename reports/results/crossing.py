"""The result of searching for the value of a parameter at which a bound is crossed."""

from pytest_leakage.reports.results.base import CheckResult, Record, Verdict


class TriedValue(Record, frozen=True):
    """One value of the parameter that was tried.

    Attributes:
        value: the value.
        verdict: whether the bound is kept there.
        lower: the lower limit on the quantity there.
        upper: the upper limit. For a design it equals `lower`.
        runs: how many runs it took.
    """

    value: int | float
    verdict: Verdict
    lower: float
    upper: float
    runs: int = 0


class CrossingResult(CheckResult, frozen=True, kw_only=True):
    """What `find_crossing` and `measure_crossing` return.

    A pass says that the search reached its precision, not that any one value is safe.

    Attributes:
        quantity: what `bound` limits: capacity or min-entropy, in bits; anonymity or average anonymity, in senders.
        safe: the value nearest the crossing that was shown to keep the bound.
        unsafe: the value nearest the crossing that was shown to break it.
        confidence: the chance that the limits hold for all values at once. It is None for a design, which is solved
            exactly.
        runs: how many runs were made in all.
        probes: the values that were tried, in ascending order.
    """

    kind: str = "crossing"
    quantity: str
    safe: int | float
    unsafe: int | float
    confidence: float | None
    runs: int
    probes: tuple[TriedValue, ...]
