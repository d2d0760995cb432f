"""Testing whether a program's outputs follow a model."""

import math
from collections import Counter
from collections.abc import Hashable, Iterable, Sequence
from contextlib import suppress
from numbers import Real
from typing import Any

import numpy as np

from pytest_leakage.errors import LeakageError
from pytest_leakage.harness import scope
from pytest_leakage.harness.checks.argument_types import Runnable
from pytest_leakage.harness.checks.design import Model, name_of
from pytest_leakage.harness.checks.lifecycle import asserting, check, choose_seed, progress
from pytest_leakage.harness.decide import guards_object
from pytest_leakage.harness.observers.naming import Observe
from pytest_leakage.harness.sampling.budget import choose_budget
from pytest_leakage.harness.sampling.secrets import Secrets
from pytest_leakage.harness.sampling.tally import tally
from pytest_leakage.harness.stats import conformance as stats
from pytest_leakage.harness.values import Frozen, as_text, freeze, thaw
from pytest_leakage.protocols.channel import channel_of
from pytest_leakage.reports.results.base import Verdict
from pytest_leakage.reports.results.conformance import ConformanceResult, Difference
from pytest_leakage.reports.text.escaping import printable

DIFFERENCES = 5
OUTPUT_CHARACTERS = 80
OTHER_OUTPUTS = "(other outputs that the model lacks)"


@check("conformance")
def measure_conformance(
    target: Runnable,
    model: Model,
    secrets: Iterable[object] | None = None,
    *,
    tolerance: float = 0.05,
    observe: Observe = None,
    confidence: float | None = None,
    runs: int | None = None,
    max_seconds: float | None = None,
    workers: int | None = None,
    seed: int | None = None,
) -> ConformanceResult:
    """Test whether each secret's outputs follow a model.

    A pass does not show that the two are equal, only that no secret's outputs are further than `tolerance` from the
    model's.

    Args:
        target: A `Command` or another target, or a function of the secret.
        model: A protocol, a `Channel`, or a matrix with a row of the outputs' chances for each secret.
        secrets: A sequence, or a mapping from label to value. By default they are the model's own.
        tolerance: The largest total variation distance that a pass may leave open, which is the share of a secret's
            runs that could differ from the model's. Halving it takes four times the runs.
        observe: What is seen of a run. By default it is a program's reply without its line break, or a return value.
            If the program spells its outputs in another way than the model, pass a function that translates them.
        confidence: A program that follows the model fails with at most the remaining chance.
        runs: How many runs to make. By default there are as many as a correct program needs to pass, up to the
            configured `max_runs`.
        max_seconds: The most seconds to take. If they end first, the check is inconclusive.
        workers: How many runs are made side by side.
        seed: A seed for the check's own randomness.

    Returns:
        The result, whatever the verdict. It is true only for a pass. Its `differences` are the outputs that stray most
            from the model, and `distance_limit` is what is held to the tolerance.

    Examples:
        >>> from pytest_leakage.protocols import Dining
        >>> measure_conformance(Dining(heads=0.6), Dining(heads=0.5)).verdict.value
        'fail'
    """
    if not (isinstance(tolerance, Real) and 1e-6 <= tolerance < 1):
        raise LeakageError(f"tolerance must be a distance from 1e-6 to below 1, such as 0.05, not {tolerance!r}.")
    confidence = float(scope.chosen("confidence", confidence))
    alpha, seed, whole = 1 - confidence, choose_seed(seed), channel_of(model)
    chosen = Secrets(whole.secrets if secrets is None else secrets)
    channel, count = whole.lined_up_with(chosen.given), len(chosen.labels)
    enough = count * stats.runs_to_certify(channel.matrix, tolerance, alpha)
    planned = min(enough, choose_budget(count, None, None, None).runs) if runs is None else runs

    seconds = choose_budget(count, runs, None, max_seconds).seconds
    with progress("conformance") as show:
        seen = tally(
            target,
            chosen,
            runs=planned,
            observe=observe,
            workers=workers,
            seed=seed,
            max_seconds=seconds,
            show=show,
        )
    outputs, counts = _tabulate(seen.counts, channel.outputs)
    expected = np.pad(channel.matrix, [(0, 0), (0, len(outputs) - len(channel.outputs))])
    p_value = stats.mismatch_p_value(counts, expected)
    distance = stats.distance_limit(counts, expected, alpha)
    shares = counts / counts.sum(axis=1, keepdims=True)

    if counts.sum() < planned:  # The proofs need a number of runs that was fixed beforehand.
        advice = "Raise --leakage-max-seconds or the tolerance."
        verdict, reason = (
            Verdict.INCONCLUSIVE,
            f"The budget ended after {counts.sum():,} of {planned:,} runs. {advice}",
        )
    elif p_value <= alpha:
        verdict, reason = Verdict.FAIL, _mismatch(counts, expected, p_value, outputs[0])
    elif objection := guards_object(seen.guards):
        verdict, reason = Verdict.INCONCLUSIVE, objection
    elif distance <= tolerance:
        verdict, reason = Verdict.PASS, _no_mismatch(distance)
    else:
        advice = f"To get within the tolerance of {100 * tolerance:g}%, take runs={max(enough, 2 * planned)}."
        verdict, reason = Verdict.INCONCLUSIVE, f"{_no_mismatch(distance)} {advice}"
    return ConformanceResult(
        verdict=verdict,
        reason=chosen.redactor.hide_text(reason),
        bound=float(tolerance),
        seed=seed,
        model=name_of(model, channel),
        confidence=confidence,
        secrets=count,
        runs=int(counts.sum()),
        p_value=p_value,
        distance_limit=distance,
        differences=tuple(
            Difference(
                secret=chosen.labels[secret],
                output=printable(chosen.redactor.hide_text(outputs[output]), OUTPUT_CHARACTERS),
                observed=float(shares[secret, output]),
                expected=float(expected[secret, output]),
            )
            for secret, output in stats.worst_cells(counts, expected, DIFFERENCES)
        ),
    )


assert_conformance = asserting(measure_conformance, "assert_conformance")


def _mismatch(counts: stats.Counts, expected: stats.Matrix, p_value: float, example: str) -> str:
    if not counts[:, expected.any(axis=0)].any():
        return (
            f"No output is one of the model's, such as {example[:OUTPUT_CHARACTERS]!r}. If they are "
            "only spelled differently, pass observe= or use the model's seen_through()."
        )
    if counts[expected == 0].any():
        return "The program gives outputs that the model rules out."
    return f"The outputs do not follow the model: p is at most {max(p_value, 1e-300):.2g}."


def _no_mismatch(distance: float) -> str:
    percent = math.ceil(1e4 * distance) / 100
    return f"No mismatch was found. One that affects up to {percent:g}% of a secret's runs could have hidden."


def _tabulate(tallies: Sequence[Counter[Frozen]], known: Sequence[Hashable]) -> tuple[list[str], stats.Counts]:
    """Counts under the model's outputs, then the commonest that it lacks, then all the rest together."""
    totals: Counter[Frozen] = Counter()
    for counted in tallies:
        totals.update(counted)
    columns = _matched([observation for observation, _ in totals.most_common()], known)
    outputs = [*map(_text, known), OTHER_OUTPUTS]
    for observation, _ in totals.most_common():
        if observation not in columns and len(outputs) <= len(known) + DIFFERENCES:
            columns[observation] = len(outputs)
            outputs.append(as_text(observation).decode(errors="backslashreplace"))
    counts = np.zeros((len(tallies), len(outputs)), np.int64)
    for row, counted in zip(counts, tallies, strict=True):
        np.add.at(row, [columns.get(observation, len(known)) for observation in counted], list(counted.values()))
    return outputs, counts


def _matched(observations: Sequence[Frozen], known: Sequence[Hashable]) -> dict[Frozen, int]:
    """The model's column for each observation that has one: the same value, an equal one, or one that prints alike.

    An output of the model stands for one observation at most, so that none are merged.
    """
    columns: dict[Frozen, int] = {}
    for key_of_output, key_of_observation in ((freeze, _same), (_same, thaw), (_text, lambda seen: _text(thaw(seen)))):
        unclaimed: dict[Any, int] = {}
        claimed = set(columns.values())
        for column, output in enumerate(known):
            with suppress(LeakageError):
                if column not in claimed:
                    unclaimed[key_of_output(output)] = column
        for observation in observations:
            with suppress(TypeError, KeyError):  # A list can be no key.
                if observation not in columns:
                    columns[observation] = unclaimed.pop(key_of_observation(observation))
    return columns


def _same(value: Any) -> Any:
    return value


def _text(output: Any) -> str:
    return output.removesuffix(b"\n").decode(errors="backslashreplace") if isinstance(output, bytes) else str(output)
