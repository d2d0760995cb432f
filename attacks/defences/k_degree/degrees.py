"""Choosing degrees that each occur at least k times."""

import math

import numpy as np
from numpy.typing import NDArray

Degrees = NDArray[np.int64]

EXACT_UP_TO_K = 100
"""For a larger k, groups end only at every (k / 100)th node, so that time does not grow with k."""


def anonymous_degrees(degree: Degrees, k: int, rng: np.random.Generator) -> Degrees:
    """Cut the sorted degrees into groups of k or more and give each its median, at the least total change."""
    order = np.lexsort((rng.random(len(degree)), degree))
    ranked = degree[order]
    cuts = _possible_cuts(ranked, k)
    total = np.concatenate([[0], np.cumsum(ranked)])
    cost, previous = np.zeros(len(cuts), np.int64), np.zeros(len(cuts), np.int64)
    reach = np.searchsorted(cuts, cuts - k, side="right")
    for index in range(1, len(cuts)):
        first = max(0, reach[index] - 2 * EXACT_UP_TO_K)
        start, end = cuts[first : reach[index]], cuts[index]
        half = (end - start) // 2
        # The distance to the median is the sum of the upper half less that of the lower half.
        options = cost[first : reach[index]] + total[end] - total[end - half] - total[start + half] + total[start]
        best = len(options) - 1 - options[::-1].argmin()
        cost[index], previous[index] = options[best], first + best

    target = np.empty_like(degree)
    index = len(cuts) - 1
    while index:
        start, end = cuts[previous[index]], cuts[index]
        target[order[start:end]] = ranked[(start + end - 1) // 2]
        index = int(previous[index])
    return target


def _possible_cuts(ranked: Degrees, k: int) -> NDArray[np.int64]:
    """Where a group may end. Deep inside a run of equal degrees there is nothing to gain by a cut."""
    nodes = len(ranked)
    inner = np.arange(k, nodes - k + 1, math.ceil(k / EXACT_UP_TO_K))
    near_change = ranked.take(inner - 2 * k, mode="clip") != ranked.take(inner + 2 * k, mode="clip")
    return np.concatenate([[0], inner[near_change], [nodes]])


def with_even_sum(target: Degrees, k: int, rng: np.random.Generator) -> Degrees:
    """Degrees must sum to an even number. Lower as few as possible by one, keeping k-anonymity."""
    if target.sum() % 2 == 0:
        return target
    size = np.bincount(target)
    # An odd sum has a class of odd degree and odd size, so there is always a move.
    moves = [
        (count, degree)
        for degree in np.flatnonzero(size)[::-1]
        for count in (1, k | 1, size[degree])
        if degree and count % 2 and size[degree - 1] + count >= k
        if count == size[degree] or size[degree] - count >= k
    ]
    count, degree = min(moves, key=lambda move: move[0])
    lowered = target.copy()
    lowered[rng.choice(np.flatnonzero(target == degree), count, replace=False)] -= 1
    return lowered
