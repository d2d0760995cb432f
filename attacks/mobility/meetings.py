"""Who met whom, and how much each meeting says.

Two people meet when they check in at a place within the window of each other, and two stays give one meeting. It weighs
1 over the larger of two numbers, and at most 1:

- the company: how many stays overlap whichever of the two has more;
- the busyness: ten times the number of people that a visitor would meet there if the stays were spread evenly over
  time, but no more than the place's other visitors.
"""

from typing import NamedTuple

import numpy as np
import scipy.sparse as sp
from numpy.typing import NDArray

from pytest_leakage.errors import LeakageError

MAX_MEETINGS = 200_000_000
QUIET = 0.1
"""A place is quiet while a visitor can expect to meet at most this many people there by chance."""

_BATCH_MEETINGS = 4_000_000


class Stays(NamedTuple):
    """A person's check-ins at a place, joined while each is within the window of the last."""

    user: NDArray[np.int32]
    place: NDArray[np.int32]
    start: NDArray[np.float64]
    end: NDArray[np.float64]
    """A window after the last check-in, so that two people met exactly when their stays overlap."""


def find_stays(
    users: NDArray[np.int32], seconds: NDArray[np.float64], places: NDArray[np.int32], window: float
) -> Stays:
    """Sorted by place, then by start."""
    order = np.lexsort((seconds, places.astype(np.int64) << 32 | users))
    users, seconds, places = users[order], seconds[order], places[order]
    breaks = (np.diff(users) != 0) | (np.diff(places) != 0) | (np.diff(seconds) > window)
    first, last = np.flatnonzero(np.r_[True, breaks]), np.flatnonzero(np.r_[breaks, True])
    order = np.lexsort((seconds[first], places[first]))
    first, last = first[order], last[order]
    return Stays(users[first], places[first], seconds[first], seconds[last] + window)


def weigh_meetings(stays: Stays, people: int, max_crowd: int) -> tuple[sp.csr_array, int]:
    """Each pair's summed weight, in the upper triangle, and how many stays were left out as crowded."""
    _, company = _overlaps(stays)
    weight = 1 / np.maximum(np.maximum(company, _busyness(stays)), 1)
    crowded = company > max_crowd
    kept = ~crowded & (company > 0)
    later, _ = _overlaps(Stays._make(field[kept] for field in stays))
    user, weight = stays.user[kept], weight[kept]
    if later.sum() > MAX_MEETINGS:
        raise LeakageError(
            f"the check-ins hold {later.sum():,} meetings, and the limit is {MAX_MEETINGS:,}. "
            "Shorten the window, lower max_crowd, or take a span of time."
        )
    total = sp.csr_array((people, people))
    batch_of = np.cumsum(later) // _BATCH_MEETINGS
    for batch in np.split(np.arange(len(later)), np.flatnonzero(np.diff(batch_of)) + 1):
        counts = later[batch]
        one = np.repeat(batch, counts)
        other = one + 1 + np.arange(len(one)) - np.repeat(np.cumsum(counts) - counts, counts)
        ends = np.minimum(user[one], user[other]), np.maximum(user[one], user[other])
        total += sp.csr_array((np.minimum(weight[one], weight[other]), ends), shape=total.shape)
    return total, int(crowded.sum())


def _overlaps(stays: Stays) -> tuple[NDArray[np.intp], NDArray[np.intp]]:
    """For each stay, how many of the stays right after it overlap it, and how many do in all."""
    # Complex numbers sort by their real part and then their imaginary part: by place, then time.
    starts, ends = stays.place + 1j * stays.start, stays.place + 1j * stays.end
    begun = np.searchsorted(starts, ends, side="right")
    over = np.searchsorted(np.sort(ends, kind="stable"), starts, side="left")
    return begun - np.arange(len(starts)) - 1, begun - over - 1


def _busyness(stays: Stays) -> NDArray[np.float64]:
    """For each stay, how many times busier than quiet its place is; at most its other visitors."""
    lengths = stays.end - stays.start
    by_others = np.bincount(stays.place, lengths)[stays.place] - lengths
    by_chance = 2 * by_others / (np.ptp(stays.start) + lengths.max() or 1)
    visits = sp.csr_array((np.ones(len(lengths), bool), (stays.place, stays.user)))
    busyness: NDArray[np.float64] = np.minimum(by_chance / QUIET, np.diff(visits.indptr)[stays.place] - 1)
    return busyness
