"""Values of the original that are buried among other characters, as 482913 is in `c07a482913f5`.

The characters may also have been swapped for others by a fixed table, which a few known people reveal.
"""

from collections import Counter
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray
from scipy.special import pdtrc

from pytest_leakage.attacks.inputs import Positions
from pytest_leakage.attacks.risk.giveaways.columns import FALSE_ALARM, CodedColumn, singled_out, text_column
from pytest_leakage.attacks.risk.giveaways.disguises import Values, probed_items
from pytest_leakage.attacks.risk.giveaways.finding import Named

LONGEST = 256
"""Only so many characters of a text are searched."""
PLACES = 64
"""So many characters from each end of a text are compared place by place."""
FEWEST_PROBES = 20
FEWEST_REPEATS = 8
NEARLY_ALWAYS, MOSTLY = 0.97, 0.6
BY_CHANCE = 0.6
"""A place at which this share of all pairs of probes are equal says too little."""


def buried(published: Values, original: Values, truth: Positions) -> Named:
    """Who can be looked up by characters at fixed places, or by a whole value at any place."""
    named = np.zeros(len(truth))
    probes = [at for at in probed_items(truth) if published[at] is not None and original[truth[at]] is not None]
    if len(probes) < FEWEST_PROBES:
        return named
    ours, theirs = _texts([published[at] for at in probes]), _texts([original[truth[at]] for at in probes])
    overlap = _overlap(_characters(ours), _characters(theirs))
    # One place that fits only in part would spoil the look-up for the others, so the best are also tried alone.
    for least in (NEARLY_ALWAYS, MOSTLY):
        if len(places := np.flatnonzero(overlap.max(axis=1) >= least)):
            shown = _characters(_texts(published))[:, places]
            held = _characters(_texts(original))[:, overlap.argmax(axis=1)[places]]
            expected = np.column_stack([_translated(*pair, truth) for pair in zip(shown.T, held.T, strict=True)])
            named = np.maximum(named, singled_out(_as_column(shown), _as_column(expected), truth))
    if _often_contained(ours, theirs):
        named = np.maximum(named, _contained(_texts(published), _texts(original), truth))
    return named


def _overlap(ours: NDArray[np.uint8], theirs: NDArray[np.uint8]) -> NDArray[np.float32]:
    """For a place in each graph: of the pairs of probes that are equal at either, the share that are equal at both."""
    first, second = np.triu_indices(len(ours), 1)
    varying = [np.flatnonzero(np.ptp(each, axis=0)) for each in (ours, theirs)]
    left, right = (
        (each[first] == each[second]).astype(np.float32) for each in (ours[:, varying[0]], theirs[:, varying[1]])
    )
    both, repeats = left.T @ right, right.sum(axis=0)
    telling = (both >= FEWEST_REPEATS) & (repeats < BY_CHANCE * len(first))
    overlap = np.zeros((2 * PLACES, 2 * PLACES), np.float32)
    overlap[np.ix_(*varying)] = telling * both / np.maximum(left.sum(axis=0)[:, None] + repeats - both, 1)
    return overlap


def _translated(shown: NDArray[np.uint8], held: NDArray[np.uint8], truth: Positions) -> NDArray[np.uint8]:
    """What each character of `held` most often became."""
    counts = np.zeros((256, 256), np.int64)
    np.add.at(counts, (held[truth[truth >= 0]], shown[truth >= 0]), 1)
    return np.asarray(counts.argmax(axis=1).astype(np.uint8)[held])


def _as_column(characters: NDArray[np.uint8]) -> CodedColumn:
    return text_column(bytes(row).hex() for row in characters)


def _often_contained(ours: Sequence[str], theirs: Sequence[str]) -> bool:
    """Whether more texts hold their own value than chance explains. They may be few, as ids can have two forms."""
    holds = np.array([[value in text for value in theirs] for text in ours])
    own = int(holds.trace())
    by_chance = (holds.sum() - own + 1) / (len(ours) - 1)
    return bool(own and pdtrc(own - 1, by_chance) < FALSE_ALARM)


def _texts(values: Values) -> list[str]:
    return ["" if value is None else str(value).strip().casefold()[:LONGEST] for value in values]


def _characters(texts: Sequence[str]) -> NDArray[np.uint8]:
    """A row for each text: its bytes counted from the start, and then from the end, filled up with zero digits."""
    encoded = [text.encode(errors="replace") for text in texts]
    rows = b"".join(text[:PLACES].ljust(PLACES, b"0") + text[-PLACES:].rjust(PLACES, b"0") for text in encoded)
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
