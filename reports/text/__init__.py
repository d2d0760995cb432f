"""Results as text for a terminal."""

from importlib import import_module

from pytest_leakage.reports.results.base import CheckResult, Verdict
from pytest_leakage.reports.text.escaping import printable


def describe(result: CheckResult) -> str:
    """A headline and indented details, from the module that is named after the result's kind."""
    if result.verdict is Verdict.ERROR:
        headline, details = f"ERROR {result.id}: {result.reason}", []
    else:
        headline, *details = import_module(f"{__name__}.{result.kind}").lines(result)
    if result.claim:
        details.append(f"claim: {result.claim}")
    if result.rerun:
        details.append(f"run again: {result.rerun}")
    return "\n  ".join(printable(line) for line in [headline, *details])
