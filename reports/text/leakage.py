"""A leakage result as lines of text."""

from collections.abc import Iterator

from pytest_leakage.reports.results.base import Verdict
from pytest_leakage.reports.results.leakage import Gap, LeakageResult, Stop, Timing
from pytest_leakage.reports.text.contrast import contrast_lines
from pytest_leakage.reports.text.coverage import coverage, listed
from pytest_leakage.reports.text.numbers import amount, bits, percent, percentile

HEADINGS = {Verdict.PASS: "PASS", Verdict.FAIL: "LEAK", Verdict.INCONCLUSIVE: "INCONCLUSIVE"}
LISTED_FIELDS = 4


def dependence(gap: Gap) -> str:
    """That a number depends on the secret, and how, as a sentence."""
    return (
        f"The {gap.name} depends on the secret: it is about {amount(gap.size, gap.unit)} higher for "
        f"{gap.higher} than for {gap.lower} at {percentile(gap.quantile)}, where they differ most clearly."
    )


def gap_line(gap: Gap) -> str:
    """The gap at the middle of the distribution."""
    return (
        f"gap, {gap.higher} less {gap.lower}: {amount(gap.median, gap.unit)} at the median, "
        f"{amount(gap.mean, gap.unit)} on average; proven after {gap.proven_at:,} runs"
    )


def timing_line(timing: Timing) -> str:
    """The clock, the noise and the range of the medians."""
    clock = f"resolution {amount(timing.resolution, timing.unit)}" if timing.resolution else "raw"
    medians = " to ".join(dict.fromkeys(amount(end(timing.medians.values()), timing.unit) for end in (min, max)))
    return f"time: {clock}; noise {amount(timing.noise, timing.unit)} (interquartile); medians {medians}"


def lines(result: LeakageResult) -> list[str]:
    """A headline and its details."""
    details = [_headline(result)]
    unclear = result.leaks_through or result.gap or (result.strict and not result.passed)
    if result.verdict is Verdict.INCONCLUSIVE or unclear:
        details.append(result.reason)
    if result.passed:
        details += _proven(result)
    if result.only_output is not None and result.verdict is not Verdict.FAIL:
        details.append(f"every run gave {result.only_output}")
    if result.verdict is Verdict.FAIL:
        details += _where(result)
        details += [f"also: {guard.detail}" for guard in result.guards if guard.alarm]
    details += contrast_lines(result.contrasts)
    if result.leaks_through in result.watched:
        details.append(f'if no observer can see that, pass ignore="{result.leaks_through}"')
    if result.runs_to_identify:
        details.append(identifying(result.runs_to_identify))
    if risk := result.bayes_risk:
        span = f"{bits(risk.lower, 'down')} to {bits(risk.upper, 'up')}"
        details.append(
            f"Bayes risk: about {bits(risk.estimate, 'nearest')} ({span}), the chance that the best guess is wrong"
        )
    if result.gap:
        details.append(gap_line(result.gap))
    if result.timing:
        details.append(timing_line(result.timing))
    if result.bound_source:
        details.append(f"bound from: {result.bound_source}")
    details += [f"note: {note}" for note in result.notes]
    return details + coverage(result)


def identifying(runs: int) -> str:
    """What `runs_to_identify` means, as a clause."""
    many = "one run tells" if runs == 1 else f"about {runs:,} runs tell"
    return f"{many} the two most different secrets apart 99 times in 100"


def _proven(result: LeakageResult) -> Iterator[str]:
    if result.lower > 0:
        yield f"a leak of at least {bits(result.lower, 'down')} bit is proven"
    for watch in result.watches:
        if watch.lower > result.lower:
            yield f"a leak of at least {bits(watch.lower, 'down')} bit is proven through {watch.name}"


def _headline(result: LeakageResult) -> str:
    start = f"{HEADINGS[result.verdict]} {result.id}:"
    unit = result.unit + f" in {result.repeats:,} runs" * (result.repeats > 1)
    bound = "no bound" if result.bound is None else f"bound {result.bound:g}{', strict' * result.strict}"
    secrets = f"{len(result.secrets):,} secrets"
    if result.stop is Stop.EXACT:
        return f"{start} {bits(result.estimate, 'nearest')} {unit} exactly, {bound} ({secrets})"
    return (
        f"{start} {bits(result.lower, 'down')} to {bits(result.upper, 'up')} {unit} "
        f"at {100 * result.confidence:.10g}%, {bound} ({secrets}, {result.runs:,} runs, {result.seconds:.1f} s)"
    )


def _where(result: LeakageResult) -> Iterator[str]:
    # Long outputs are shortened, and what is left may be the same for two secrets.
    alike = len({found.output for found in result.telling}) < len(result.telling)
    for most in result.telling[: 0 if alike and result.contrasts else 1]:
        yield (
            f"tells most: output {most.output} is seen in {percent(most.share)} of runs for secret {most.secret}, "
            f"{percent(most.share_otherwise)} otherwise"
        )
    leaking = [field for field in result.fields if field.leaks]
    if leaking and (len(result.fields) > 1 or not result.telling):
        named = [f"{field.name} ({field.bits:.2g})" for field in leaking]
        yield f"leaks through, in bits: {listed(named, LISTED_FIELDS)}"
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
