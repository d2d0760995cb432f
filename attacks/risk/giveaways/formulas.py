"""Numbers that are worked out from the original's by a formula, which a few known people reveal.

Three signs need no guess at the formula's constants:

- Equal steps between the original's numbers stay equal.
- Under y = a·x + b modulo m, every triangle of points (x, y) has a doubled area that is a multiple of m.
- Under sums, odd factors and XOR modulo a power of two, the lowest bit at which two numbers differ stays the same.
"""

import math
import re
from collections.abc import Sequence
from itertools import combinations

import numpy as np
from numpy.typing import NDArray

from pytest_leakage.attacks.inputs import Positions
from pytest_leakage.attacks.risk.fingerprints import group_sizes
from pytest_leakage.attacks.risk.giveaways.columns import column, text_column
from pytest_leakage.attacks.risk.giveaways.disguises import Values, last_number
from pytest_leakage.attacks.risk.giveaways.finding import Named
from pytest_leakage.attacks.risk.giveaways.in_step import MIN_SAME_PLACE

MIN_SHIFTED = 6
EQUAL_STEPS = 0.25
RUN = 16
"""So many people are tested together. Random numbers show either sign in fewer than one run in 100 million."""
GLANCE, PROBED_RUNS = 5, 24
LONGEST = 200
"""A longer text is not read as a number."""

Points = Sequence[tuple[int, int]]
DECIMAL, HEXADECIMAL, ALPHANUMERIC = 10, 16, 36
_DIGITS = {
    DECIMAL: re.compile(r"[0-9]+"),
    HEXADECIMAL: re.compile(r"[0-9a-f]+"),
    ALPHANUMERIC: re.compile(r"[0-9a-z]+"),
}
_SEPARATORS = re.compile(r"(?<=[0-9])[-. /](?=[0-9])")


def in_equal_steps(published: Values, original: Values, truth: Positions) -> Named:
    """Whose number follows the original's: all are shifted alike, or equal steps stay equal."""
    named = np.zeros(len(truth))
    ours, theirs = (column(list(map(last_number, values))) for values in (published, original))
    items = np.flatnonzero((truth >= 0) & ours.unique & theirs.unique[truth])
    if ours.numbers is None or theirs.numbers is None or len(items) < MIN_SHIFTED:
        return named
    items = items[np.argsort(theirs.numbers[truth[items]])]
    steps, gaps = np.diff(ours.numbers[items]), np.diff(theirs.numbers[truth[items]])
    fitting = steps == gaps
    if not fitting.all():
        usual = gaps == _commonest(gaps)
        fitting = usual & (steps == _commonest(steps[usual]))
        if fitting.sum() < max(MIN_SAME_PLACE, EQUAL_STEPS * usual.sum()):
            return named
    named[items[:-1][fitting]] = named[items[1:][fitting]] = 1
    return named


def scrambled(published: Values, original: Values, truth: Positions, kinds: NDArray[np.integer] | None = None) -> Named:
    """Whose number is a formula's value at the original's. Each of the original's `kinds` may have its own formula."""
    named, items = np.zeros(len(truth)), np.flatnonzero(truth >= 0)
    items = items[np.lexsort((truth[items],) if kinds is None else (truth[items], kinds[truth[items]]))]
    if len(items) < RUN:
        return named
    runs = items[np.minimum(np.arange(0, len(items), RUN), len(items) - RUN)[:, None] + np.arange(RUN)]

    def fits(run: Positions, base: int) -> bool:
        points = [(read_number(original[truth[at]], DECIMAL), read_number(published[at], base)) for at in run.tolist()]
        return _follows_a_formula([(x, y) for x, y in points if x is not None and y is not None], len(run))

    for base in _DIGITS:
        # Most runs are ruled out by their first few people.
        if any(fits(run[:GLANCE], base) and fits(run, base) for run in runs[:: max(1, len(runs) // PROBED_RUNS)]):
            named[runs[[fits(run, base) for run in runs]]] = 1
    if named.any():
        # The attacker recovers the original's value, which others of the kind may have too.
        codes = text_column(original).codes
        named /= group_sizes(codes if kinds is None else codes + kinds.astype(np.uint64))[truth]
    return named


def read_number(value: object, base: int) -> int | None:
    """The last number in the value. Its digits may be grouped, as those of a phone number are."""
    text = _SEPARATORS.sub("", str(value).casefold().removesuffix(".0"))
    found = [] if value is None or len(text) > LONGEST else _DIGITS[base].findall(text)
    return int(found[-1], base) * (-1 if text == f"-{found[-1]}" else 1) if found else None


def _follows_a_formula(points: Points, count: int) -> bool:
    distinct = all(len(set(values)) == count for values in zip(*points, strict=True))
    return bool(points) and distinct and (_is_linear_with_remainder(points) or _keeps_low_bits(points))


def _is_linear_with_remainder(points: Points) -> bool:
    steps = [(x - points[0][0], y - points[0][1]) for x, y in points]
    # A factor that all the steps in x share would divide the areas under any y.
    common = math.gcd(*(x for x, _ in steps))
    modulus = math.gcd(*((x * v - u * y) // common for (x, y), (u, v) in combinations(steps, 2)))
    return modulus == 0 or modulus > max(y for _, y in points) - min(y for _, y in points)


def _keeps_low_bits(points: Points) -> bool:
    return all((x - u) & (u - x) == (y - v) & (v - y) for (x, y), (u, v) in combinations(points, 2))


def _commonest(values: NDArray[np.float64]) -> float:
    distinct, counts = np.unique(values, return_counts=True)
    return float(distinct[counts.argmax()])
