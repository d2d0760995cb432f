"""Searching for the value of a parameter at which a design, or a black box, crosses a bound."""

import math
import time
from collections.abc import Callable, Iterable
from dataclasses import replace
from itertools import pairwise
from numbers import Real
from typing import Any

import numpy as np

from pytest_leakage.errors import LeakageError
from pytest_leakage.harness.analysis.criteria import Criteria
from pytest_leakage.harness.checks import lifecycle
from pytest_leakage.harness.checks.argument_types import Bound, Runnable
from pytest_leakage.harness.checks.criteria import can_fail, choose_criteria
from pytest_leakage.harness.checks.design import Model
from pytest_leakage.harness.checks.leakage import measure_leakage
from pytest_leakage.harness.observers.naming import Observe
from pytest_leakage.harness.observers.view import Ignore
from pytest_leakage.harness.sampling.budget import choose_budget
from pytest_leakage.harness.sampling.secrets import Secrets
from pytest_leakage.harness.stats.bracket import Span, narrow
from pytest_leakage.harness.stats.capacity import BIT
from pytest_leakage.protocols.base import Protocol
from pytest_leakage.protocols.channel import channel_of
from pytest_leakage.reports.results.base import Verdict
from pytest_leakage.reports.results.crossing import CrossingResult, TriedValue

Over = range | tuple[float, float]

SCANNED_VALUES = 33
ROUNDING = 1e-9
BUDGET_SHARE = 0.25
"""Of what is left, for one probe. A value at the crossing would swallow any budget."""
IS_SAFE = {Verdict.PASS: True, Verdict.FAIL: False, Verdict.INCONCLUSIVE: None}


@lifecycle.check("crossing")
def find_crossing(
    design: Callable[[Any], Model],
    *,
    over: Over,
    bound: Bound = None,
    anonymity: float | None = None,
    metric: str | None = None,
    precision: float | None = None,
) -> CrossingResult:
    """Find, by exact calculation, the value of a parameter at which a design crosses a bound.

    It first tries 33 evenly spaced values, so two crossings that lie within a 32nd of the range can go unnoticed. A
    value within 1e-9 of the bound keeps it.

    Args:
        design: A function from the parameter's value to a protocol, a `Channel` or a matrix.
        over: The values to search: a `range` of whole numbers, or the lowest and the highest real number.
        bound: The most that may leak, in bits, or a design to take that from.
        anonymity: In place of `bound`, the k for which the design must stay k-anonymous: no output, however rare, may
            make any of the equally likely secrets likelier than 1 in k.
        metric: `"capacity"` or `"min-entropy"`.
        precision: How far apart the two values that enclose the crossing may be. By default it is a millionth of the
            range, or 1 for whole numbers.

    Returns:
        The result. Its `safe` and `unsafe` are the nearest values that keep and break the bound, and `probes` lists
            every value that was tried.

    Raises:
        LeakageError: The bound is not crossed exactly once.

    Examples:
        >>> from pytest_leakage.protocols import Crowds
        >>> find_crossing(lambda corrupt: Crowds(20, corrupt, 0.75), over=range(1, 21), anonymity=2).safe
        8
    """
    span = Span.of(over, precision, default_share=1e-6)
    criteria = choose_criteria(bound, metric, None)
    if criteria.repeats > 1:
        raise LeakageError("a design is solved for one run, and repeats is configured. Set it to 1 for this test.")
    quantity, limit = _claim(criteria, "anonymity", anonymity, bound, metric)
    _require_function("design", design)
    probes: dict[float, TriedValue] = {}

    def is_safe(value: float) -> bool:
        channel = channel_of(design(value))
        level = criteria.metric.exact(channel.matrix)[0] if anonymity is None else channel.anonymity()
        safe = (level - limit if anonymity is None else limit - level) <= ROUNDING
        probes[value] = TriedValue(value, Verdict.PASS if safe else Verdict.FAIL, level, level)
        return safe

    scanned = {value: is_safe(value) for value in span.grid(SCANNED_VALUES)}
    crossings = [(one, other) for one, other in pairwise(scanned) if scanned[one] != scanned[other]]
    if len(crossings) > 1:
        places = " and ".join(f"between {one:.6g} and {other:.6g}" for one, other in crossings[:3])
        raise LeakageError(f"the bound is crossed more than once: {places}. Narrow over= to one crossing.")
    one, other = crossings[0] if crossings else (span.low, span.high)
    safe, unsafe = narrow(span, *_safe_then_unsafe(probes[one], probes[other], quantity), is_safe)
    return CrossingResult(
        verdict=Verdict.PASS,
        reason=_between(safe, unsafe),
        bound=limit,
        quantity=quantity,
        safe=safe,
        unsafe=unsafe,
        confidence=None,
        runs=0,
        probes=tuple(probes[value] for value in sorted(probes)),
    )


@lifecycle.check("crossing")
def measure_crossing(
    target: Callable[[Any], Runnable],
    secrets: Iterable[object] | Callable[[Any], Iterable[object]],
    *,
    over: Over,
    bound: Bound = None,
    average_anonymity: float | None = None,
    metric: str | None = None,
    precision: float | None = None,
    observe: Observe = None,
    ignore: Ignore = None,
    confidence: float | None = None,
    max_runs: int | None = None,
    max_seconds: float | None = None,
    workers: int | None = None,
    seed: int | None = None,
) -> CrossingResult:
    """Find, by running it, the values of a parameter between which a program crosses a bound.

    Only the values that were tried are certified. That the rest of the range follows them is the caller's assumption.
    A value too near the crossing stays undecided, and the search closes in on it from both sides. If the two values end
    further apart than `precision`, the verdict is inconclusive, and they still enclose the crossing.

    Args:
        target: A function from the parameter's value to a target, such as a `Command` or a function of the secret.
        secrets: A sequence or a mapping from label to value, or a function from the parameter's value to one.
        over: The values to search: a `range` of whole numbers, or the lowest and the highest real number.
        bound: The most that may leak, in bits, or a design to take that from.
        average_anonymity: In place of `bound`, the k for which a best guess at the secret may be right at most one time
            in k.
        metric: `"capacity"` or `"min-entropy"`.
        precision: How far apart the two values that enclose the crossing may be. By default it is a 16th of the range,
            or 1 for whole numbers.
        observe: What is seen of a run, as in `measure_leakage`.
        ignore: What may not fail a check, as in `measure_leakage`.
        confidence: The chance that the verdicts at all the tried values are right.
        max_runs: The most runs for the whole search. One value may take a quarter of what is left.
        max_seconds: The most seconds for the whole search, which are shared in the same way.
        workers: How many runs are made side by side.
        seed: A seed for the check's own randomness.

    Returns:
        The result. Its `safe` and `unsafe` are the nearest values that keep and break the bound, and `probes` lists
            every value that was tried. It is a pass if the search reached its precision.

    Raises:
        LeakageError: The ends of `over` were not shown to lie on opposite sides of the bound.

    Examples:
        >>> def low_bits(bits):
        ...     return lambda secret: secret % 2**bits
        >>> found = measure_crossing(low_bits, range(8), over=range(4), bound=1.5)
        >>> found.safe, found.unsafe
        (1, 2)
    """
    span = Span.of(over, precision, default_share=1 / 16)
    criteria = choose_criteria(bound, metric, confidence)
    quantity, limit = _claim(criteria, "average anonymity", average_anonymity, bound, metric)
    _require_function("target", target)
    secrets = secrets if callable(secrets) else Secrets(secrets).given
    seed, budget = lifecycle.choose_seed(seed), choose_budget(2, None, max_runs, max_seconds)
    seeds, deadline = np.random.default_rng(seed), time.monotonic() + budget.seconds
    most_probes = 2 + span.most_probes
    probes: dict[float, TriedValue] = {}
    doubts: dict[float, str] = {}

    def is_safe(value: float) -> bool | None:
        tried = Secrets(secrets(value) if callable(secrets) else secrets).given
        runs = int(BUDGET_SHARE * (budget.runs - sum(probe.runs for probe in probes.values())))
        seconds = BUDGET_SHARE * (deadline - time.monotonic())
        bits = limit if average_anonymity is None else math.log2(len(tried) / limit)
        if bits < 0:  # Even a blind guess among so few senders is right too often.
            probes[value] = TriedValue(value, Verdict.FAIL, 1.0, float(len(tried)))
            return False
        if not can_fail(replace(criteria, bits=bits, strict=False), len(tried)):
            probes[value] = TriedValue(value, Verdict.PASS, 0.0, criteria.metric.ceiling(len(tried)) / BIT)
            return True
        if runs < len(tried) or seconds <= 0:
            doubts[value] = "The budget is spent; raise max_runs= or max_seconds=."
            return None
        result = measure_leakage(
            target(value),
            tried,
            bound=bits,
            observe=observe,
            ignore=ignore,
            strict=False,
            repeats=criteria.repeats,
            metric=criteria.metric if average_anonymity is None else "min-entropy",
            confidence=1 - (1 - criteria.confidence) / most_probes,
            max_runs=runs,
            max_seconds=seconds,
            workers=workers,
            seed=int(seeds.integers(2**32)),
        )
        lower, upper = result.lower, result.upper
        if average_anonymity is not None:
            lower, upper = len(tried) / 2**upper, len(tried) / 2**lower
        probes[value] = TriedValue(value, result.verdict, lower, upper, result.runs)
        if result.verdict is Verdict.INCONCLUSIVE:
            doubts[value] = result.reason
        return IS_SAFE[result.verdict]

    with lifecycle.unreported():
        for end in (span.low, span.high):
            if is_safe(end) is None:
                raise LeakageError(f"cannot tell whether {end:.6g}, an end of over=, keeps the bound. {doubts[end]}")
        safe, unsafe = narrow(span, *_safe_then_unsafe(probes[span.low], probes[span.high], quantity), is_safe)
    reached, reason = span.resolves(safe, unsafe), _between(safe, unsafe)
    if not reached:
        value, doubt = min(doubts.items(), key=lambda item: abs(item[0] - span.middle(safe, unsafe)))
        reason += f" That is wider than the precision of {span.precision:.3g}. At {value:.6g}: {doubt}"
    return CrossingResult(
        verdict=Verdict.PASS if reached else Verdict.INCONCLUSIVE,
        reason=reason,
        bound=limit,
        seed=seed,
        quantity=quantity,
        safe=safe,
        unsafe=unsafe,
        confidence=criteria.confidence,
        runs=sum(probe.runs for probe in probes.values()),
        probes=tuple(probes[value] for value in sorted(probes)),
    )


def _claim(criteria: Criteria, name: str, k: float | None, bound: Bound, metric: str | None) -> tuple[str, float]:
    """The quantity to search on and its limit: the anonymity called `name` if `k` is given, else bits."""
    if k is None:
        if criteria.bits is None:
            raise LeakageError(lifecycle.NO_BOUND)
        return criteria.metric.name, criteria.bits
    if bound is not None or metric is not None:
        raise LeakageError(f"a search on {name} takes no bound= or metric=. Give one or the other.")
    if not (isinstance(k, Real) and 1 < k < math.inf):
        raise LeakageError(f"{name} must be a number of senders above 1, not {k!r}.")
    return name, float(k)


def _require_function(name: str, given: object) -> None:
    # A protocol is callable too, but with a secret.
    if not callable(given) or isinstance(given, Protocol):
        raise LeakageError(f"{name} must be a function of the parameter, such as lambda p: Dining(heads=p).")


def _safe_then_unsafe(one: TriedValue, other: TriedValue, quantity: str) -> tuple[float, float]:
    if one.verdict is other.verdict:
        levels = " and ".join(f"{_level(probe)} at {probe.value:.6g}" for probe in (one, other))
        side = "kept" if one.verdict is Verdict.PASS else "broken"
        raise LeakageError(
            f"no crossing found: the bound is {side} at both ends, with {quantity} {levels}. Change over=."
        )
    return (one.value, other.value) if one.verdict is Verdict.PASS else (other.value, one.value)


def _level(probe: TriedValue) -> str:
    return f"{probe.lower:.4g}" if probe.lower == probe.upper else f"{probe.lower:.3g} to {probe.upper:.3g}"


def _between(safe: float, unsafe: float) -> str:
    return f"The bound is crossed between {min(safe, unsafe):.10g} and {max(safe, unsafe):.10g}."
