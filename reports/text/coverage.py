"""What a check observed, watched and ignored, as a line of text."""

from collections.abc import Sequence

from pytest_leakage.reports.results.dp import DpResult
from pytest_leakage.reports.results.leakage import LeakageResult

LISTED_NAMES = 8


def coverage(result: LeakageResult | DpResult) -> list[str]:
    """The line, or none for a result that was not made from runs."""
    states = {
        "observed": listed(result.observed, LISTED_NAMES),
        "Watched": watched(result),
        "Ignored": ", ".join(result.ignored),
        "Not observed": ", ".join(result.not_observed),
    }
    return [". ".join(f"{state}: {names}" for state, names in states.items() if names)] if result.observed else []


def watched(result: LeakageResult | DpResult) -> str:
    """What was watched, and for how many runs where that is not all of them or the thing varied."""
    return ", ".join(
        watch.name + f" ({watch.runs:,} runs)" * (watch.runs != result.runs or (watch.varies and watch.name != "time"))
        for watch in result.watches
        if watch.name in result.watched
    )


def listed(names: Sequence[str], most: int) -> str:
    """The first few names, and how many more there are."""
    return ", ".join(names[:most]) + (f" and {len(names) - most} more" if len(names) > most else "")
