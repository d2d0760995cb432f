"""A run and its checks in a few words, as the HTML and Markdown reports open."""

from collections import Counter
from collections.abc import Sequence

from pytest_leakage.reports.results.audit import Audit
from pytest_leakage.reports.results.base import CheckResult, Verdict
from pytest_leakage.reports.results.conformance import ConformanceResult
from pytest_leakage.reports.results.constant_time import ConstantTimeResult
from pytest_leakage.reports.results.crossing import CrossingResult
from pytest_leakage.reports.results.dp import DpResult
from pytest_leakage.reports.results.graph import GraphResult
from pytest_leakage.reports.results.leakage import LeakageResult
from pytest_leakage.reports.results.sweep import SweepResult
from pytest_leakage.reports.text import conformance, constant_time, dp
from pytest_leakage.reports.text.graph import share_of
from pytest_leakage.reports.text.numbers import amount, bits

WORST_FIRST = (Verdict.FAIL, Verdict.ERROR, Verdict.INCONCLUSIVE, Verdict.PASS)
MARKS = {Verdict.FAIL: "✕", Verdict.ERROR: "!", Verdict.INCONCLUSIVE: "?", Verdict.PASS: "✓"}


def worst_first(checks: Sequence[CheckResult]) -> list[CheckResult]:
    return sorted(checks, key=lambda check: WORST_FIRST.index(check.verdict))


def headline(audit: Audit) -> str:
    total = len(audit.checks)
    not_passed = sum(not check.passed for check in audit.checks)
    if not total:
        return "No check ran"
    if not_passed:
        return "The check did not pass" if total == 1 else f"{not_passed:,} of {total:,} checks did not pass"
    if audit.incomplete:
        return "The run is incomplete"
    return "The check passed" if total == 1 else f"All {total:,} checks passed"


def tally(checks: Sequence[CheckResult]) -> dict[Verdict, int]:
    return Counter(check.verdict for check in worst_first(checks))


def measured(check: CheckResult) -> str:
    """The figure that the verdict rests on."""
    match check:
        case LeakageResult(gap=gap, lower=0) if gap:
            return f"a gap of about {amount(gap.size, gap.unit)}"
        case LeakageResult():
            runs = f" in {check.repeats:,} runs" * (check.repeats > 1)
            return f"{bits(check.lower, 'down')} to {bits(check.upper, 'up')} bits{runs}"
        case GraphResult():
            return f"{share_of(check.reidentified, check.bound)} named"
        case SweepResult(mildest=mildest) if mildest:
            return f"{share_of(mildest.reidentified, check.bound)} named"
        case SweepResult(points=points) if points:
            return f"{share_of(min(point.reidentified for point in points), check.bound)} named at best"
        case ConstantTimeResult():
            return constant_time.measured(check)
        case ConformanceResult(verdict=Verdict.FAIL):
            return f"p-value {conformance.p_value(check.p_value)}"
        case ConformanceResult():
            return f"distance up to {bits(check.distance_limit, 'up')}"
        case CrossingResult():
            return f"holds at {check.safe:.10g}, broken at {check.unsafe:.10g}"
        case DpResult():
            return dp.limits(check)
    return "nothing"


def claimed(check: CheckResult) -> list[str]:
    """The user's claim as a sentence, if there is one."""
    return [f"Claim: {check.claim.rstrip('.')}."] if check.claim else []


def small_print(check: CheckResult) -> list[str]:
    """What must be read together with a verdict, as sentences."""
    sentences = []
    if isinstance(check, LeakageResult) and check.passed and check.only_output is not None:
        sentences.append(f"Every run gave {check.only_output}.")
    if ignored := getattr(check, "ignored", ()):
        sentences.append(f"Ignored: {', '.join(ignored)}.")
    return sentences


def allowed(check: CheckResult) -> str:
    """The bound, in the unit of `measured`."""
    if isinstance(check, ConstantTimeResult):
        return constant_time.allowed(check)
    if isinstance(check, GraphResult | SweepResult):
        share = [] if check.bound is None else [f"{100 * check.bound:.6g}%"]
        count = [] if check.max_exposed is None else [f"{check.max_exposed:,} named more likely than not"]
        return ", and ".join(share + count) or "none set"
    if check.bound is None:
        return "none set"
    match check:
        case ConformanceResult():
            return f"distance {check.bound:.6g}"
        case CrossingResult() if "anonymity" in check.quantity:
            return f"at least {check.bound:.6g} senders"
        case LeakageResult() | CrossingResult():
            return f"{check.bound:.6g} bit{'s' * (check.bound != 1)}" + ", strict" * getattr(check, "strict", False)
        case DpResult():
            tolerance = f", tolerance {check.tolerance:.6g}" if check.tolerance else ""
            return dp.claimed(check.epsilon, check.delta) + tolerance
    return f"{check.bound:.6g}"
