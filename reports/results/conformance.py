"""The result of testing a program against a model."""

from pytest_leakage.reports.results.base import CheckResult, Record


class Difference(Record, frozen=True):
    secret: str
    """The secret's label."""
    output: str
    observed: float
    """The share of the secret's runs that gave this output."""
    expected: float
    """Its probability in the model."""


class ConformanceResult(CheckResult, frozen=True, kw_only=True):
    """`bound` is the tolerance: the largest total variation distance that a pass may leave open."""

    kind: str = "conformance"
    model: str
    confidence: float
    secrets: int
    runs: int
    p_value: float
    distance_limit: float
    """For no secret is the total variation distance from the model above this, at the stated confidence."""
    differences: tuple[Difference, ...]
    """The counts that chance explains least, worst first."""
