"""Values of the original that are buried among other characters, as 482913 is in `c07a482913f5`."""

from collections import Counter
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from pytest_leakage.attacks.inputs import Positions
from pytest_leakage.attacks.risk.giveaways.columns import singled_out, text_column
from pytest_leakage.attacks.risk.giveaways.disguises import Values, probed_items
from pytest_leakage.attacks.risk.giveaways.finding import Named

LONGEST = 64
"""Only so many characters of a text are compared."""
FEWEST_PROBES = 20
NEARLY_ALWAYS, BY_CHANCE = 0.9, 0.6
"""A rule must fit the first share of the probes, and under the second when they are mismatched."""


def buried(published: Values, original: Values, truth: Positions) -> Named:
    """Who can be looked up by characters at fixed places, or by a whole value at any place."""
    named = np.zeros(len(truth))
    probes = [at for at in probed_items(truth) if published[at] is not None and original[truth[at]] is not None]
    if len(probes) < FEWEST_PROBES:
        return named
    ours, theirs = _texts([published[at] for at in probes]), _texts([original[truth[at]] for at in probes])
    left, right = _characters(ours), _characters(theirs)
    places, sources = np.nonzero(
        _fits(*(left[:, :, None] == other[:, None] for other in (right, np.roll(right, 1, 0))))
    )
    if len(places):
        shown, held = _characters(_texts(published))[:, places], _characters(_texts(original))[:, sources]
        named = singled_out(text_column(map(bytes, shown)), text_column(map(bytes, held)), truth)
    contained = (np.array(list(map(str.__contains__, ours, other))) for other in (theirs, theirs[1:] + theirs[:1]))
    if _fits(*contained):
        named = np.maximum(named, _contained(_texts(published), _texts(original), truth))
    return named


def _fits(matched: NDArray[np.bool_], mismatched: NDArray[np.bool_]) -> NDArray[np.bool_]:
    return np.asarray((matched.mean(axis=0) >= NEARLY_ALWAYS) & (mismatched.mean(axis=0) < BY_CHANCE))


def _texts(values: Values) -> list[str]:
    return ["" if value is None else str(value).strip().casefold()[:LONGEST] for value in values]


def _characters(texts: Sequence[str]) -> NDArray[np.uint8]:
    """A row for each text: its bytes counted from the start, and then from the end, filled up with zero digits."""
    encoded = [text.encode(errors="replace")[:LONGEST] for text in texts]
    rows = b"".join(text.ljust(LONGEST, b"0") + text.rjust(LONGEST, b"0") for text in encoded)
    return np.frombuffer(rows, np.uint8).reshape(len(texts), -1)


def _contained(published: Sequence[str], original: Sequence[str], truth: Positions) -> Named:
    """The attacker picks among the longest of the original's values that a text holds."""
    owners, named = Counter(filter(None, original)), np.zeros(len(truth))
    lengths = sorted(set(map(len, owners)), reverse=True)
    for at in np.flatnonzero(truth >= 0).tolist():
        text = published[at]
        for length in lengths:
            if found := owners.keys() & {text[start : start + length] for start in range(len(text) - length + 1)}:
                named[at] = (original[truth[at]] in found) / sum(owners[value] for value in found)
                break
    return named
