"""Values that are the original's in a thin disguise: wrapped in text."""

import re
from collections.abc import Sequence
from functools import cache
from itertools import product

import numpy as np

from pytest_leakage.attacks.inputs import Positions
from pytest_leakage.attacks.risk.giveaways.columns import singled_out, text_column
from pytest_leakage.attacks.risk.giveaways.finding import Named, by_any

PROBES = 60
"""A disguise is tried on everyone only if it fits one of so many people."""

Values = Sequence[object]
_NUMBER, _WORD = re.compile(r"0*([0-9]+)"), re.compile(r"[^\W_]+")


def wrapped(published: Values, original: Values, truth: Positions) -> Named:
    """Who can be looked up by the first or last number or word of the value, as 42 is in `NY-0042`."""
    probes = [(published[at], original[truth[at]]) for at in probed_items(truth)]
    ours = cache(lambda pattern, end: text_column(_part(pattern, end, value) for value in published))
    theirs = cache(lambda pattern, end: text_column(_part(pattern, end, value) for value in original))
    ways = [np.zeros(len(truth))]
    for pattern, left, right in product((_NUMBER, _WORD), (0, -1), (0, -1)):
        if any(_part(pattern, left, new) == _part(pattern, right, old) is not None for new, old in probes):
            ways.append(singled_out(ours(pattern, left), theirs(pattern, right), truth))
    return by_any(ways)


def spellings(values: Values) -> list[Values]:
    """The values as they are, without punctuation, and as their first or last number or word. Each comes once."""
    ways = [[None if value is None else str(value).casefold() for value in values]]
    ways.append([value and "".join(_WORD.findall(value)) for value in ways[0]])
    ways += [[_part(pattern, end, value) for value in values] for pattern, end in product((_NUMBER, _WORD), (0, -1))]
    return [way for at, way in enumerate(ways) if way not in ways[:at]]


def last_number(value: object) -> str | None:
    return _part(_NUMBER, -1, value)


def probed_items(truth: Positions) -> list[int]:
    """The few items on which a disguise is tried first."""
    common = np.flatnonzero(truth >= 0)
    return list(common[:: max(1, len(common) // PROBES)])


def _part(pattern: re.Pattern[str], end: int, value: object) -> str | None:
    parts: list[str] = [] if value is None else pattern.findall(str(value).casefold())
    return parts[end] if parts else None
