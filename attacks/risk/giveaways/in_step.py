"""Whether two orders of the same items agree by more than chance."""

import numpy as np
from numpy.typing import NDArray

from pytest_leakage.attacks.compiled import allocating_kernel
from pytest_leakage.attacks.risk.giveaways.finding import Named

MIN_SAME_PLACE = 14
"""After a shuffle about one item keeps its place, or a few, as hubs come early in any edge list."""
RISING_FACTOR = 6
"""A shuffle of n items keeps about 2√n in order, and up to 4√n if both lists are grouped by node."""


def in_step(first: NDArray[np.generic], second: NDArray[np.generic], least: float = 0.0) -> Named:
    """1 for the items that these two sort keys put in the same place or order, forwards or backwards.

    Items with a negative key are left out. The order survives where items were dropped or added,
    and counts only if at least the share `least` of the items keep it.
    """
    named = np.zeros(len(first))
    items = np.flatnonzero((first >= 0) & (second >= 0))  # type: ignore[operator]
    if len(items) < MIN_SAME_PLACE:
        return named
    items = items[np.argsort(first[items], kind="stable")]
    # Repeats of a key would rise whatever the order, so only the first counts.
    order = _ranks_of_firsts(second[items])
    items, order = items[order >= 0], order[order >= 0]
    count, places = len(items), np.arange(len(items))
    for sequence in (order, count - 1 - order):
        if np.count_nonzero(same := sequence == places) >= max(MIN_SAME_PLACE, least * count):
            named[items[same]] = 1
        if len(rising := _longest_rising(sequence)) > max(RISING_FACTOR * count**0.5, least * count):
            named[items[rising]] = 1
    return named


def _ranks_of_firsts(keys: NDArray[np.generic]) -> NDArray[np.int64]:
    """Each key's rank among the distinct ones, or -1 for a repeat. `np.unique` would take a slower, stable sort."""
    order = np.argsort(keys)
    firsts = np.minimum.reduceat(order, np.flatnonzero(np.append(True, np.diff(keys[order]) != 0)))
    ranks = np.full(len(keys), -1)
    ranks[firsts] = np.arange(len(firsts))
    return ranks


@allocating_kernel
def _longest_rising(sequence: NDArray[np.int64]) -> NDArray[np.int64]:
    """The places of a longest increasing subsequence, by patience sorting."""
    tops, pile_of, piles = sequence.copy(), sequence.copy(), 0
    for place in range(len(sequence)):
        low, high = 0, piles
        while low < high:
            middle = (low + high) // 2
            low, high = (middle + 1, high) if tops[middle] < sequence[place] else (low, middle)
        tops[low], pile_of[place], piles = sequence[place], low, max(piles, low + 1)
    places = tops[:piles]
    for place in range(len(sequence) - 1, -1, -1):
        if pile_of[place] == piles - 1:
            piles -= 1
            places[piles] = place
    return places
