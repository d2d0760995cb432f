"""A parameter search as text."""

from pytest_leakage.reports.results.crossing import CrossingResult


def lines(result: CrossingResult) -> list[str]:
    anonymity = "anonymity" in result.quantity
    claim = f"{result.quantity} {'≥' if anonymity else '≤'} {result.bound:.4g}{'' if anonymity else ' bits'}"
    if result.confidence is None:
        basis = "exact"
    else:
        basis = f"{100 * result.confidence:g}% over all {len(result.probes)} values tried, {result.runs:,} runs"
    return [
        f"{'CROSSING' if result.passed else 'INCONCLUSIVE'} {result.id}: {claim} holds at {result.safe:.10g} "
        f"and is broken at {result.unsafe:.10g} ({basis}, {result.seconds:.1f} s)",
        *([] if result.passed else [result.reason]),
        *([] if result.confidence is None else ["assumed: the bound is crossed only once in the range"]),
    ]
