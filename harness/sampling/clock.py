"""The clock guard: coins that are seeded by the time of day look like no coins at all within one second."""

import math
import time
from collections.abc import Callable, Hashable

from pytest_leakage.harness.analysis.limits import Limits
from pytest_leakage.harness.analysis.log import Log
from pytest_leakage.harness.sampling.schedule import Schedule
from pytest_leakage.harness.sampling.sources import Source
from pytest_leakage.reports.results.leakage import Guard

TICKS = 2
REPEATS = 4
"""So that a rare output of an honest program is not taken for the clock's doing."""
LEAST_REQUESTS = 4
MOST_REQUESTS = 32


def ticks_to_watch(limits: Limits, seconds: float, *, suspect: bool) -> int:
    """A suspect is watched until a leak of the bound's size would have shown in some second."""
    if not suspect:
        return TICKS
    share = max(limits.criteria.nats, 0.01) / math.log(limits.secrets)
    return max(TICKS, math.ceil(min(-math.log(limits.criteria.risk) / share, seconds)))


def clock_guard(source: Source, schedule: Schedule, log: Log, ticks: int, show: Callable[[float, str], None]) -> Guard:
    pool = schedule.draw(min(max(len(schedule.secrets.values), LEAST_REQUESTS), MOST_REQUESTS)).requests

    def answers() -> list[set[Hashable]]:
        seen = [log.view.see(outcome) for outcome in source.repeat(pool * REPEATS)]
        return [set(seen[index :: len(pool)]) for index in range(len(pool))]

    second, first = int(time.time()), answers()
    for tick in range(ticks):
        show(tick / ticks, "waiting for the clock")
        time.sleep(max(0, second + 1.02 - time.time()))
        second = int(time.time())
        if any(len(now) == len(then) == 1 and now != then for now, then in zip(answers(), first, strict=True)):
            detail = (
                "the output is the same within a second and changes with the clock, so the program prints the time "
                "or seeds its coins from it: mask the time, or seed from the operating system"
            )
            return Guard("clock", True, detail)
    return Guard("clock", False, f"the outputs were the same in {ticks + 1} different seconds")
