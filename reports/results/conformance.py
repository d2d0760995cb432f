"""The result of testing a program against a model."""

from pytest_leakage.reports.results.base import CheckResult, Record


class Difference(Record, frozen=True):
    """An output that one secret gives more or less often than the model says.

    Attributes:
        secret: The label of the secret.
        output: The output, as text.
        observed: The share of the secret's runs that gave this output.
        expected: Its probability in the model.
    """

    secret: str
    output: str
    observed: float
    expected: float


class ConformanceResult(CheckResult, frozen=True, kw_only=True):
    """The result of testing a program against a model, which `measure_conformance` returns.

    It also has the fields of every check. Its `bound` is the tolerance: the largest total variation distance from the
    model that a pass may leave open.

    Attributes:
        model: The name of the model.
        distance_limit: No secret's total variation distance from the model is above this.
        confidence: The chance that `distance_limit` holds.
        secrets: How many secrets were run.
        runs: How many runs were made in all.
        p_value: The p-value against the claim that the program follows the model.
        differences: The counts that chance explains least, worst first.
    """

    kind: str = "conformance"
    model: str
    confidence: float
    secrets: int
    runs: int
    p_value: float
    distance_limit: float
    differences: tuple[Difference, ...]
