"""A leakage result as lines of text."""

from collections.abc import Iterator, Sequence
from decimal import ROUND_CEILING, ROUND_FLOOR, ROUND_HALF_EVEN, Context, Decimal
from typing import Literal

from pytest_leakage.reports.results.base import Verdict
from pytest_leakage.reports.results.leakage import LeakageResult, Stop

HEADINGS = {Verdict.PASS: "PASS", Verdict.FAIL: "LEAK", Verdict.INCONCLUSIVE: "INCONCLUSIVE"}
ROUNDING = {"down": ROUND_FLOOR, "up": ROUND_CEILING, "nearest": ROUND_HALF_EVEN}
LISTED_FIELDS = 4
LISTED_NAMES = 8


def bits(value: float, rounding: Literal["down", "up", "nearest"]) -> str:
    """Four figures at most. A limit is rounded outwards, so that what is shown still holds."""
    places = 4 if abs(value) >= 0.1 else 3
    shown = Context(prec=places, rounding=ROUNDING[rounding]).plus(Decimal(f"{value:.12f}"))
    return f"{shown.normalize():f}"


def duration(seconds: float) -> str:
    unit, scale = next((pair for pair in [("s", 1), ("ms", 1e-3), ("µs", 1e-6)] if seconds >= pair[1]), ("ns", 1e-9))
    return f"{float(f'{seconds / scale:.3g}'):g} {unit}"


def percent(share: float) -> str:
    if 1e-12 < share < 0.0005:
        return "under 0.1%"
    return f"{share:.0%}" if share <= 1e-12 or share == 1 or 0.095 <= share < 0.995 else f"{share:.1%}"


def lines(result: LeakageResult) -> list[str]:
    details = [_headline(result)]
    if result.verdict is Verdict.INCONCLUSIVE:
        details.append(result.reason)
    if result.verdict is Verdict.FAIL:
        details += _where(result)
        details += [f"also: {guard.detail}" for guard in result.guards if guard.alarm]
    if risk := result.bayes_risk:
        span = f"{bits(risk.lower, 'down')} to {bits(risk.upper, 'up')}"
        details.append(f"Bayes risk: about {bits(risk.estimate, 'nearest')} ({span})")
    if timing := result.timing:
        clock = f"resolution {duration(timing.resolution)}" if timing.resolution else "raw"
        medians = f"{duration(min(timing.medians.values()))} to {duration(max(timing.medians.values()))}"
        details.append(f"time: {clock}; noise {duration(timing.noise)} (interquartile); medians {medians}")
    if result.bound_source:
        details.append(f"bound from: {result.bound_source}")
    details += [f"note: {note}" for note in result.notes]
    if result.observed:
        unseen = f". Not observed: {', '.join(result.not_observed)}" if result.not_observed else ""
        details.append(f"observed: {_listed(result.observed, LISTED_NAMES)}{unseen}")
    return details


def _headline(result: LeakageResult) -> str:
    start = f"{HEADINGS[result.verdict]} {result.id}:"
    unit = "bits" if result.metric == "capacity" else f"bits of {result.metric} leakage"
    bound = "no bound" if result.bound is None else f"bound {result.bound:g}"
    secrets = f"{len(result.secrets):,} secrets"
    if result.stop is Stop.EXACT:
        return f"{start} {bits(result.estimate, 'nearest')} {unit} exactly, {bound} ({secrets})"
    return (
        f"{start} {bits(result.lower, 'down')} to {bits(result.upper, 'up')} {unit} "
        f"at {100 * result.confidence:.10g}%, {bound} ({secrets}, {result.runs:,} runs, {result.seconds:.1f} s)"
    )


def _where(result: LeakageResult) -> Iterator[str]:
    for most in result.telling[:1]:
        yield (
            f"tells most: output {most.output} is seen in {percent(most.share)} of runs for secret {most.secret}, "
            f"{percent(most.share_otherwise)} otherwise"
        )
    leaking = [field for field in result.fields if field.leaks]
    if leaking and (len(result.fields) > 1 or not result.telling):
        named = [f"{field.name} ({field.bits:.2g})" for field in leaking]
        yield f"leaks through, in bits: {_listed(named, LISTED_FIELDS)}"
    if joint := result.joint:
        apart = f"{joint.bits_apart:.2g} apart" if joint.bits_apart else "nothing apart"
        yield f"leak jointly: {' and '.join(joint.fields)}, about {joint.bits:.2g} bits together and {apart}"
    parts = [node.name for node in result.variables if node.secret]
    if len(parts) > 1:
        for part in parts:
            if reached := [node.name for node in result.variables if part in node.parents]:
                yield f"{part} reaches {', '.join(reached)}"
    if guess := result.guess:
        yield f"one guess is right {percent(guess.right)} of the time (blind: {percent(guess.blind)})"


def _listed(names: Sequence[str], most: int) -> str:
    return ", ".join(names[:most]) + (f" and {len(names) - most} more" if len(names) > most else "")
