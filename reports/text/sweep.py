"""A sweep as lines of text."""

from pytest_leakage.reports.results.sweep import SweepPoint, SweepResult
from pytest_leakage.reports.text.graph import column_lines, file_line, share_of, what_was_read


def lines(result: SweepResult) -> list[str]:
    width = max(len(point.label) for point in result.points)
    return [
        f"{result.verdict.upper()} {result.id}: {result.reason}",
        f"{'setting':{width}}    named  utility",
        *(
            f"{point.label:{width}}  {share_of(point.reidentified, result.bound):>7}  {point.utility:7.2f}"
            f"{_outcome(point, result.bound if result.max_exposed is None else None)}"
            for point in result.points
        ),
        *([_cost(result.mildest)] if result.mildest else []),
        *column_lines(result.columns),
        *map(what_was_read, result.inputs),
        *map(file_line, result.files),
        *(f"wrote the {file_line(file)}{'; keep it private' * (file.role == 'truth')}" for file in result.written),
        f"assumed: {' '.join(result.assumed)}",
        result.caveat,
    ]


def _cost(point: SweepPoint) -> str:
    left = ", ".join(f"{name} {share:.0%}" for name, share in point.measures.items()) or "nothing"
    return f"what survives {point.label}: {left}"


def _outcome(point: SweepPoint, limit: float | None) -> str:
    if point.confirmation is None:
        return "  passed one draw" if point.passed else ""
    if point.passed:
        return "  passed, and again on a fresh draw"
    too_near = limit is not None and point.confirmation <= limit
    return f"  passed, then {'left too little margin' if too_near else 'failed'} on a fresh draw"
