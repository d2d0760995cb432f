"""From a check's arguments, and the configured defaults, to what it is held to."""

from numbers import Real
from typing import Any

from pytest_leakage.errors import LeakageError
from pytest_leakage.harness import scope
from pytest_leakage.harness.analysis.criteria import Criteria
from pytest_leakage.harness.checks.design import resolve_bound
from pytest_leakage.harness.metrics import Metric, as_metric
from pytest_leakage.harness.stats.capacity import BIT


def choose_criteria(
    bound: Any,
    metric: Metric | str | None,
    confidence: float | None,
    max_degree: int | None = None,
    strict: bool | None = None,
    repeats: int | None = None,
    secrets: Any = None,
    *,
    ordered: bool = True,
) -> Criteria:
    """The criteria, or an error for what makes no sense. A design gives the bound for these `secrets` only.

    Unless the secrets are `ordered`, their order is that in which some runs happened to have them.
    """
    bound, chosen_metric, source = scope.chosen("bound", bound), as_metric(scope.chosen("metric", metric)), ""
    repeats = scope.chosen("repeats", repeats)
    if repeats > 1 and not chosen_metric.adds_up:
        raise LeakageError(
            "several runs can give a gain that no single run gives, so a Gain takes no repeats=. Let the target return "
            'the outputs of several runs, or use metric="min-entropy", which is at least as large as every Gain.'
        )
    if secrets is not None:
        chosen_metric = chosen_metric.lined_up_with(secrets, ordered=ordered)
    if bound is not None and not isinstance(bound, Real):
        if repeats > 1:
            raise LeakageError("a design gives a bound for one run. With repeats=, give the bound in bits.")
        bound, source = resolve_bound(bound, chosen_metric, secrets)
    return Criteria(
        bits=None if bound is None else float(bound),
        metric=chosen_metric,
        confidence=float(scope.chosen("confidence", confidence)),
        bound_source=source,
        max_degree=scope.chosen("max_degree", max_degree),
        repeats=repeats,
        strict=bool(scope.chosen("strict", strict)),
    )


def can_fail(criteria: Criteria, secrets: int) -> bool:
    """Whether any program with so many secrets could fail."""
    return criteria.fails_above < criteria.metric.ceiling(secrets) - 1e-12


def failable(criteria: Criteria, secrets: int) -> Criteria:
    """The criteria, unless their bound is a number that so many secrets cannot exceed."""
    if not criteria.bound_source and not can_fail(criteria, secrets):
        raise LeakageError(
            f"{secrets:,} secrets hold only {criteria.metric.ceiling(secrets) / BIT:.3g} bits, so a bound of "
            f"{criteria.bits:g} cannot be exceeded and any program would pass. Lower it, or try more secrets."
        )
    return criteria
