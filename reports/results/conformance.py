"""The result of testing a program against a model."""

from pytest_leakage.reports.results.base import CheckResult, Record


class Difference(Record, frozen=True):
    """An output that one secret gives more or less often than the model says.

    Attributes:
        secret: the secret's label.
        output: the output, as text.
        observed: the share of the secret's runs that gave this output.
        expected: its probability in the model.
    """

    secret: str
    output: str
    observed: float
    expected: float


class ConformanceResult(CheckResult, frozen=True, kw_only=True):
    """What `measure_conformance` returns. It is true only for a pass.

    Attributes:
        bound: the tolerance: the largest total variation distance that a pass may leave open.
        model: the name of the model.
        confidence: the chance that `distance_limit` holds.
        secrets: how many secrets were run.
        runs: how many runs were made in all.
        p_value: a program that follows the model gives a value this small with at most this chance.
        distance_limit: for no secret is the total variation distance from the model above this.
        differences: the counts that chance explains least, worst first.
    """

    kind: str = "conformance"
    model: str
    confidence: float
    secrets: int
    runs: int
    p_value: float
    distance_limit: float
    differences: tuple[Difference, ...]
