"""The result of a check of differential privacy as lines of text."""

import math

from pytest_leakage.reports.results.base import Verdict
from pytest_leakage.reports.results.dp import DpResult, DpWitness
from pytest_leakage.reports.text.coverage import coverage
from pytest_leakage.reports.text.numbers import bits

HEADINGS = {Verdict.PASS: "PASS", Verdict.FAIL: "REFUTED", Verdict.INCONCLUSIVE: "INCONCLUSIVE"}


def claimed(epsilon: float, delta: float) -> str:
    """A claim, with its numbers whole."""
    return f"ε = {epsilon:.10g}, δ = {delta:.10g}"


def limits(result: DpResult) -> str:
    """The limits that the verdict rests on, rounded outwards."""
    lower = f"ε at least {bits(result.epsilon_lower, 'down')}"
    return lower if result.verdict is Verdict.FAIL else f"{lower}, δ at most {bits(result.delta_upper, 'up')}"


def rate(witness: DpWitness, side: int) -> str:
    """How often one input of a witness gave its event."""
    return f"{witness.hits[side]:,} of {witness.runs:,} runs ({100 * witness.rates[side]:.3g}%)"


def example(witness: DpWitness) -> str:
    """An output in the event, in brackets after a space, unless the event is that very output."""
    return (
        "" if witness.event.endswith(f"is {witness.example}") or not witness.example else f" (as in {witness.example})"
    )


def allowance(result: DpResult) -> str:
    """How far apart the claim lets the rates of a witness be, as a sentence."""
    more = f", plus {100 * result.delta:.3g}%" if result.delta else ""
    return f"The claim allows the first rate to be {math.exp(result.epsilon):.4g} times the second{more}."


def pairs(count: int) -> str:
    """A number of pairs."""
    return f"{count:,} pair{'s' * (count > 1)}"


def lines(result: DpResult) -> list[str]:
    """A headline and its details."""
    details = [
        f"{HEADINGS[result.verdict]} {result.id}: {limits(result)} at {100 * result.confidence:.10g}%, "
        f"claim {claimed(result.epsilon, result.delta)} "
        f"({pairs(len(result.pairs))}, {result.runs:,} runs, {result.seconds:.1f} s)",
        result.reason,
    ]
    if witness := result.witness:
        details.append(f"event: {witness.event}{example(witness)}")
        details += [f"  in {rate(witness, side)} of input {witness.inputs[side]}" for side in (0, 1)]
        details.append(f"  {allowance(result)}")
    if result.verdict is Verdict.FAIL:
        details += [f"also: {guard.detail}" for guard in result.guards if guard.alarm]
    if result.leaks_through in result.watched:
        details.append(f'if no observer can see that, pass ignore="{result.leaks_through}"')
    return [*details, *(f"note: {note}" for note in result.notes), *coverage(result)]
