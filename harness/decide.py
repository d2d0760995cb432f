"""The only place that says pass. Whatever the runs came from, their findings end here."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

from pytest_leakage.harness.analysis.criteria import Criteria
from pytest_leakage.harness.guards.base import REQUIRED
from pytest_leakage.reports.results.base import Verdict
from pytest_leakage.reports.results.leakage import TOGETHER, Guard, Watched
from pytest_leakage.reports.text.numbers import bits


class Standing(NamedTuple):
    """What a check's own limits say of its claim, as the sentences to report. Each is empty where it does not hold."""

    refuted: str = ""
    shown: str = ""
    """The limits are within the claim. The rules may still block a pass."""
    doubt: str = ""
    """What to say if the claim is neither refuted nor shown."""


class Findings(NamedTuple):
    """All that a verdict rests on. The limits are in bits, and are of what is observed."""

    criteria: Criteria
    lower: float
    upper: float
    guards: Sequence[Guard]
    watches: Sequence[Watched] = ()
    obstacles: Sequence[str] = ()
    dependence: str = ""
    """That some leak is proven, with no limit on its bits, as a sentence. It fails a check that allows none."""
    standing: Standing | None = None
    """For a claim that is not a bound in bits. It takes the place of `lower` and `upper`."""


class Decision(NamedTuple):
    """A verdict. `reason` is empty if the limits are merely too wide, for which there is advice elsewhere."""

    verdict: Verdict
    reason: str
    culprit: Watched | None = None
    """The watched thing that failed the check, if what was observed did not."""


def decide(findings: Findings) -> Decision:
    """Fail on any lower limit that is too high. Pass only on the upper limit, and only if no rule objects."""
    if findings.criteria.bits is None and not findings.standing:
        return Decision(Verdict.INCONCLUSIVE, "No bound was given, so there are figures but no verdict.")
    if refuted := _standing(findings).refuted:
        return Decision(Verdict.FAIL, refuted)
    worst = max(findings.watches, key=lambda watch: watch.lower, default=None)
    if worst and worst.lower > _tolerated(findings):
        amount = f"at least {bits(worst.lower, 'down')} bits through {WATCHED[worst.name]}"
        return Decision(Verdict.FAIL, f"It leaks {amount}, {_excess(findings)}.", worst)
    for rule in RULES:
        if (objection := rule(findings)) is not None:
            return Decision(Verdict.INCONCLUSIVE, objection)
    reason = _standing(findings).shown
    if proven := max(findings.lower, worst.lower if worst else 0):
        where = f" through {WATCHED[worst.name]}" if worst and worst.lower > findings.lower else ""
        reason += f" A leak of at least {bits(proven, 'down')} bit is proven{where}."
    return Decision(Verdict.PASS, reason)


def settle(standing: Standing, findings: Findings) -> Decision:
    """`decide`, for a claim with limits of its own kind. The criteria give the bits that a watch may leak."""
    return decide(findings._replace(standing=standing))


def _standing(findings: Findings) -> Standing:
    if findings.standing:
        return findings.standing
    bound = findings.criteria.bits or 0
    if findings.lower > _tolerated(findings):
        return Standing(refuted=f"It leaks at least {bits(findings.lower, 'down')} bits, {_excess(findings)}.")
    if findings.dependence and not _tolerated(findings):
        return Standing(refuted=findings.dependence)
    if findings.upper <= bound:
        return Standing(shown=f"It leaks at most {bits(findings.upper, 'up')} bits, within the bound of {bound:g}.")
    return Standing()


def _tolerated(findings: Findings) -> float:
    return 0 if findings.criteria.strict else findings.criteria.bits or 0


def _excess(findings: Findings) -> str:
    if findings.standing:
        return f"and the claim allows {bits(_tolerated(findings), 'up') if _tolerated(findings) else 'none'}"
    return "and strict allows none" if findings.criteria.strict else f"above the bound of {_tolerated(findings):g}"


def guards_object(guards: Sequence[Guard]) -> str | None:
    """Why these findings rule out a pass, for a check that has limits of another kind; or None."""
    findings = Findings(Criteria(None), 0, 0, guards)
    return guard_raised_an_alarm(findings) or guard_has_not_run(findings)


WATCHED = {
    "time": "the time that it takes",
    "printed": "what it prints",
    "logs": "its logs or warnings",
    "files": "the files that it writes",
    "contents": "the bytes on the wire",
    "order": "the order of events on the wire",
    "pauses": "the pauses in its output or traffic",
    "masked": "what was masked or rounded away",
    TOGETHER: "several watched things together",
}


def guard_raised_an_alarm(findings: Findings) -> str | None:
    """The limits assume what the guard has found to be false."""
    alarms = [guard.detail for guard in findings.guards if guard.alarm]
    return f"No number of runs would give a pass, because {'; and '.join(alarms)}." if alarms else None


def source_cannot_pass(findings: Findings) -> str | None:
    """The source knows a reason why its runs cannot give a pass."""
    return " ".join(findings.obstacles) or None


def limits_have_crossed(findings: Findings) -> str | None:
    """Both limits cannot hold, so the runs are not what they assume."""
    if findings.lower <= findings.upper:
        return None
    return "The two limits have crossed, so the program changed during the test; more runs will not help."


def upper_limit_is_too_high(findings: Findings) -> str | None:
    """What is observed has not been shown harmless."""
    standing = _standing(findings)
    return None if standing.shown else standing.doubt


def guard_has_not_run(findings: Findings) -> str | None:
    """A guard that said nothing has not said that all is well."""
    missing = [name for name in REQUIRED if all(guard.name != name for guard in findings.guards)]
    if not missing:
        return None
    return f"A pass needs the {' and the '.join(missing)} guard, which did not run. Take the runs again, to their end."


def watch_is_unsettled(findings: Findings) -> str | None:
    """A watched thing clearly depends on the secret, and may well leak more than the bound."""
    for watch in findings.watches:
        if watch.high_estimate > (findings.criteria.bits or 0):
            amount = f"at least {bits(watch.lower, 'down')} bits" if watch.lower else "something"
            return (
                f"It leaks {amount} through {WATCHED[watch.name]}, and {watch.runs:,} runs do not tell whether that "
                f"is within the bound. {_more_or_ignore(watch)}"
            )
    return None


def watch_was_cut_short(findings: Findings) -> str | None:
    """A watched thing had too few runs to show even a whole bit."""
    for watch in findings.watches:
        if watch.too_short:
            through = WATCHED[watch.name]
            return f"{watch.runs:,} runs are too few to show a leak through {through}. {_more_or_ignore(watch)}"
    return None


def _more_or_ignore(watch: Watched) -> str:
    ignore = "ignore= one of them" if watch.name == TOGETHER else f'pass ignore="{watch.name}"'
    return f"Take more runs or, if no observer can see that, {ignore}."


RULES: tuple[Callable[[Findings], str | None], ...] = (
    guard_raised_an_alarm,
    source_cannot_pass,
    limits_have_crossed,
    upper_limit_is_too_high,
    guard_has_not_run,
    watch_is_unsettled,
    watch_was_cut_short,
)
"""Each blocks a pass by giving a reason, even an empty one. The first that objects is the one reported."""
