"""The clock guard: coins that are seeded by the time of day look like no coins at all within one second."""

import math
import time
from collections.abc import Callable, Hashable, Set

import numpy as np

from pytest_leakage.harness.analysis.criteria import Criteria
from pytest_leakage.harness.guards.base import CLOCK, Prober, clock_excuse, does_not_apply
from pytest_leakage.harness.stats.shuffle import ALARM_SHUFFLES, Dependence, dependences
from pytest_leakage.harness.targets.base import ClockUse
from pytest_leakage.reports.results.leakage import Guard

TICKS = 2
REPEATS = 4
"""So that a rare output of an honest program is not taken for the clock's doing."""
REPEATS_WITH_COINS = 16
MOST_REQUESTS = 32
ALARM = (
    "the output is alike within a second and changes with the clock, so the program prints the time or seeds its "
    "coins from it: mask the time, or seed from the operating system"
)


def ticks_to_watch(criteria: Criteria, secrets: int, seconds: float) -> int:
    """For a program that seems to seed from the clock: until a leak of the bound's size would have shown."""
    share = max(criteria.nats, 0.01) / criteria.metric.ceiling(secrets)
    return max(TICKS, math.ceil(min(-math.log(criteria.risk) / share, seconds)))


def clock_guard(
    prober: Prober,
    use: ClockUse,
    *,
    deterministic: bool,
    seconds_seen: Set[int],
    longest_ticks: int,
    show: Callable[[float, str], None],
) -> Guard:
    """Compare the outputs of different seconds. `seconds_seen` are those in which whole rounds have run already."""
    if use is ClockUse.NEVER:
        return does_not_apply(CLOCK, "the target does not read the clock")
    if use is ClockUse.UNKNOWN and (excuse := clock_excuse(deterministic=deterministic)):
        return excuse
    ticks = longest_ticks if use is ClockUse.SEEDS and deterministic else TICKS
    clear = Guard(CLOCK, False, f"the outputs were alike in {max(ticks + 1, len(seconds_seen))} different seconds")
    if len(seconds_seen) > ticks:
        return clear  # Had they not been, the runs would be neither deterministic nor clear of the shuffle guard.
    pool, repeats = prober.draw(4)[:MOST_REQUESTS], REPEATS if deterministic else REPEATS_WITH_COINS
    second, transcripts = int(time.time()), [prober.repeat(pool * repeats)]
    if deterministic and int(time.time()) in seconds_seen:
        ticks -= len(seconds_seen) - 1
    for tick in range(ticks):
        show(tick / ticks, "waiting for the clock")
        time.sleep(max(0, second + 1.02 - time.time()))
        second = int(time.time())
        transcripts.append(prober.repeat(pool * repeats))
        if _steady_yet_changed(transcripts[0], transcripts[-1], len(pool)):
            return Guard(CLOCK, True, ALARM)
    return Guard(CLOCK, True, ALARM) if not deterministic and _drifts(transcripts, len(pool)) else clear


def _steady_yet_changed(first: list[Hashable], last: list[Hashable], requests: int) -> bool:
    answers = ((set(first[index::requests]), set(last[index::requests])) for index in range(requests))
    return any(len(then) == len(now) == 1 and then != now for then, now in answers)


def _drifts(transcripts: list[list[Hashable]], requests: int) -> bool:
    numbers: dict[Hashable, int] = {}
    output = np.array([numbers.setdefault(seen, len(numbers)) for transcript in transcripts for seen in transcript])
    found = dependences(np.arange(len(output)) % requests, output, ALARM_SHUFFLES)
    return Dependence.DRIFT in found or Dependence.REPEATS_TOO_OFTEN in found
