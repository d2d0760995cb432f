"""Two runs side by side, as lines of text."""

from collections.abc import Iterator, Sequence

from pytest_leakage.reports.results.contrast import Contrast


def contrast_lines(contrasts: Sequence[Contrast]) -> Iterator[str]:
    """For each place, the two excerpts one above the other, with carets under the difference."""
    for contrast in contrasts:
        first, second = contrast.runs
        which = "two runs of one secret" if first.secret == second.secret else "two secrets"
        yield f"{which} differ in {contrast.where}:"
        width = max(len(first.secret), len(second.secret))
        for run in contrast.runs:
            yield f"  {run.secret:<{width}} | {run.before}{run.differing}{run.after}"
        yield " " * (width + 5 + len(second.before)) + "^" * max(len(first.differing), len(second.differing), 1)
    if any(all(run.differing in (run.secret, f"<{run.secret}>") for run in one.runs) for one in contrasts):
        yield 'the reply repeats the secret: if only the one who typed it sees that, pass ignore="echo"'
