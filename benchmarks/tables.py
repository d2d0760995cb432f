"""Markdown tables, and the cells that several of them share."""

import statistics
from collections import Counter
from functools import wraps


def table(*headings):
    """Turns a generator of rows into a function that returns their table. Each row is also printed when it is ready."""

    def decorate(rows):
        @wraps(rows)
        def write(inputs):
            lines = [_line(headings), "|---" * len(headings) + "|"]
            for cells in rows(inputs):
                lines.append(_line(cells))
                print(lines[-1], flush=True)
            return "\n".join(lines)

        return write

    return decorate


def _line(cells):
    return "| " + " | ".join(f"{cell:,}" if isinstance(cell, int) else cell for cell in cells) + " |"


def detail(name, **figures):
    """Prints one of the cases that a row sums up. It does not go into the page."""
    print(f"  {name}: " + ", ".join(f"{key} {value}" for key, value in figures.items()), flush=True)


def share(happened):
    """Such as "2 of 1,000", for one truth value a trial."""
    happened = list(happened)
    return f"{sum(map(bool, happened)):,} of {len(happened):,}"


def verdicts(results):
    """The verdict if all agree, and otherwise how often each was given."""
    counts = Counter(str(result.verdict) for result in results)
    return ", ".join(f"{count} {verdict}" if len(counts) > 1 else verdict for verdict, count in counts.most_common())


def median_runs(results):
    return round(statistics.median(result.runs for result in results))
