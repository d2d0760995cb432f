"""How small a leak the decoders would have noticed in outputs that never repeat, and what they did not look at.

With d free cells, Pearson's statistic has variance 2d on noise. A leak of I nats between two equally likely secrets
adds at least about N·I/ln 2 to it in N runs, not counting the first two runs for each value. The figures here are the I
at which that passes the screen's threshold. They are approximations, which benchmarks/decoders.py checks, and no
verdict rests on them.

A check gives up once a leak of the bound's size would have shown, even if it were spread over 32 bytes. At 0.1 bit that
is about 4,100 runs for a token of 16 bytes, and 5,800 for a longer output.
"""

import math
from typing import NamedTuple
from weakref import WeakKeyDictionary

from pytest_leakage.attacks.decoders.blind_spots import blind_spots
from pytest_leakage.attacks.decoders.constants import constants
from pytest_leakage.attacks.decoders.screen import SIGN
from pytest_leakage.attacks.decoders.sheet import Sheet
from pytest_leakage.harness.analysis.learned import MAX_STUDIED_RUNS, screened
from pytest_leakage.harness.analysis.limits import Limits

POWER = 1.3
"""Standard deviations to spare, for a leak to be noticed 9 times in 10."""
WAITED_FOR = 32 * 255
"""A check waits until a leak would show that is spread over so many cells for each secret: those of 32 bytes."""
FIRST_SAMPLE = 1000
MISSED_VALUES = 1.05
"""The cells are counted on the first runs, in which a few values have yet to occur."""


class Reach(NamedTuple):
    """Leaks in nats, with all secrets equally likely, that show signs at least about 9 times in 10.

    Both are leaks that change how often single bytes or fields take their values. A leak that only shows in a
    combination, as between a key and its ciphertext, is not covered, whatever its size.
    """

    in_one_place: float
    """A leak in one byte or field."""
    spread: float
    """A leak that is spread in any way over all of them."""
    signs: bool
    """Whether there are such signs. Then a leak is likely, and a mask would hide it."""
    not_looked_at: tuple[str, ...]
    """A sentence for each limit of the search that these outputs reached."""


_CELLS: WeakKeyDictionary[Limits, int] = WeakKeyDictionary()
_LATEST: WeakKeyDictionary[Limits, tuple[int, Reach]] = WeakKeyDictionary()
"""Both take a pass over the outputs, and the same check asks after each batch."""


def of(limits: Limits) -> Reach:
    """From all the runs so far."""
    runs = limits.counts.runs
    if limits in _LATEST and _LATEST[limits][0] == runs:
        return _LATEST[limits][1]
    _, table, secret, screen = screened(limits.observations, *limits.runs())
    one_place = _signal(min(screen.freedom, 255 * (limits.secrets - 1)), screen.threshold)
    spread = max(one_place, _spread_signal(screen.freedom))
    unseen = blind_spots(table, screen)
    if runs > len(secret):
        unseen.append(f"Decoders were learned from {len(secret):,} of the {runs:,} runs.")
    whole, signs = math.log(limits.secrets), screen.signs or any(constants(table, secret))
    telling = max(len(secret) - _first_sightings(screen.freedom), 1)
    reach = Reach(min(one_place / telling, whole), min(spread / telling, whole), signs, tuple(unseen))
    _LATEST[limits] = runs, reach
    return reach


def runs_to_notice(limits: Limits, nats: float) -> float:
    """After how many runs a leak of this size would show, unless it is spread over a long output."""
    if limits not in _CELLS:
        output = limits.runs()[1][:FIRST_SAMPLE]
        sheet = Sheet(limits.observations.table(limits.observations.splitter(output), output))
        _CELLS[limits] = sheet.values(WAITED_FOR)
    cells = MISSED_VALUES * _CELLS[limits] * (limits.secrets - 1)
    return min(_spread_signal(cells) / nats + _first_sightings(cells), MAX_STUDIED_RUNS)


def _first_sightings(cells: float) -> float:
    """The runs that tell nothing: a value that one of two secrets never gives must come twice before it counts."""
    return 2 * min(cells, 256)


def _spread_signal(cells: float) -> float:
    return _with_power(cells, math.sqrt(2 * SIGN) * math.sqrt(2 * cells))


def _signal(cells: float, evidence: float) -> float:
    return _with_power(cells, 2 * math.sqrt(cells * evidence) + 2 * evidence)


def _with_power(cells: float, excess: float) -> float:
    """Runs times nats at which Pearson's statistic is likely to exceed its mean under noise by so much.

    A leak between two secrets adds at least runs · nats / ln 2 to the mean, and about four times as much to the
    variance of 2 · cells. Values that one secret never gives are the case that adds least.
    """
    spread = 2 * POWER + math.sqrt(4 * POWER**2 + 2 * cells + 4 * excess)
    return (excess + POWER * spread) * math.log(2)
