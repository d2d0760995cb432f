"""A conformance result as text."""

from pytest_leakage.reports.results.base import Verdict
from pytest_leakage.reports.results.conformance import ConformanceResult, Difference

HEADLINES = {Verdict.PASS: "PASS", Verdict.FAIL: "MISMATCH", Verdict.INCONCLUSIVE: "INCONCLUSIVE"}


def lines(result: ConformanceResult) -> list[str]:
    effort = f"{result.secrets} secrets, {result.runs:,} runs, {result.seconds:.1f} s"
    shown = result.differences if result.verdict is Verdict.FAIL else ()
    return [
        f"{HEADLINES[result.verdict]} {result.id}: {result.reason} ({effort})",
        f"model: {result.model}",
        *(f"{'also' if rank else 'differs most'}: {_difference(found)}" for rank, found in enumerate(shown[:3])),
    ]


def p_value(value: float) -> str:
    """Two figures. One that was too small for a float is not shown as 0."""
    return f"{value:.2g}" if value else "below 1e-300"


def _difference(found: Difference) -> str:
    expected = f"{100 * found.expected:.4g}%" if found.expected else "never"
    return (
        f"secret {found.secret} gives {found.output} in {100 * found.observed:.4g}% of runs; the model says {expected}"
    )
