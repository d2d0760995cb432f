"""The clock guard: coins that are seeded by the time of day look like no coins at all within one second.

A few requests are each sent four times in three different seconds, and an output that is steady within a second but
changes between them raises the alarm. So does the shuffle test on those answers, which covers a target too slow to give
them all within a second. Seconds in which the check's own runs fell count toward the three. The guard applies if each
input gave a single output, or changed it no more often than the clock ticked.

It does not wait for a target that cannot read the clock, as `function.call_tracer` and `process.clock_signs` judge it.
One that shows signs of seeding from the clock is watched for ln(1/δ) · ln(K) / bound seconds, within the budget, by
when a leak of the bound's size would have shown. That is 53 seconds for K = 2 secrets at 0.1 bit. If such a target, or
a function that reads the clock, has other coins too, each request is sent sixteen times in each of three seconds.

It can miss coins from the clock in a program that shows no sign of them, if that has sound coins too or three seconds
happen to look alike.
"""

import math
import time
from collections.abc import Callable, Hashable, Set
from typing import Any

import numpy as np

from pytest_leakage.harness.analysis.criteria import Criteria
from pytest_leakage.harness.analysis.sample import Series
from pytest_leakage.harness.guards.base import CLOCK, Answer, Prober, clock_excuse, does_not_apply
from pytest_leakage.harness.stats.shuffle import ALARM_SHUFFLES, dependences
from pytest_leakage.harness.targets.base import ClockUse
from pytest_leakage.reports.results.leakage import Guard

TICKS = 2
REPEATS = 4
"""So that a rare output of an honest program is not taken for the clock's doing."""
REPEATS_WITH_COINS = 16
MOST_STEPWISE = 20_000
QUICK_SECONDS = 0.5
ALARM = (
    "the output is alike within a second and changes with the clock, so the program prints the time or seeds its "
    "coins from it: mask the time, or seed from the operating system"
)
WATCHED_ALARM = "in another second of the clock, what is printed, logged or masked differs from one input to another"


def ticks_to_watch(criteria: Criteria, secrets: int, seconds: float) -> int:
    """For a program that seems to seed from the clock: until a leak of the bound's size would have shown."""
    share = max(criteria.nats, 0.01) / criteria.metric.ceiling(secrets)
    return max(TICKS, math.ceil(min(-math.log(criteria.risk) / share, seconds)))


def clock_guard(
    prober: Prober,
    runs: Series,
    secrets: int,
    use: ClockUse,
    *,
    seconds_seen: Set[int],
    run_seconds: float,
    longest_ticks: int,
    show: Callable[[float, str], None],
) -> Guard:
    """Compare the outputs of different seconds. The runs so far began or ended a chunk in each of `seconds_seen`."""
    if use is ClockUse.NEVER:
        return does_not_apply(CLOCK, "the target does not read the clock")
    deterministic = runs.is_deterministic(secrets)
    # If the clock ticked once or twice during the runs, so may an output, and that is too few for the shuffle guard.
    ticked = max(seconds_seen) - min(seconds_seen)
    stepwise = (
        not deterministic and 0 < ticked <= TICKS and runs.rows(slice(-MOST_STEPWISE, None)).most_changes() <= ticked
    )
    if use is ClockUse.UNKNOWN and (excuse := clock_excuse(deterministic=deterministic or stepwise)):
        return excuse
    ticks = longest_ticks if use is ClockUse.SEEDS and (deterministic or stepwise) else TICKS
    clear = Guard(CLOCK, False, f"the outputs were alike in {max(ticks + 1, len(seconds_seen))} different seconds")
    if len(seconds_seen) > ticks and not stepwise:
        return clear  # Had they not been, the runs would be neither deterministic nor clear of the shuffle guard.
    # A program with coins shows the clock only in answers that were all given within one second.
    fitting = prober.variety if deterministic else int(QUICK_SECONDS / run_seconds / REPEATS_WITH_COINS)
    pool = prober.draw(min(prober.variety, fitting))
    requests = pool * (REPEATS if deterministic else REPEATS_WITH_COINS)
    second, first = _within_one_second(prober, requests)
    transcripts = [[answer.observed for answer in first]]
    if deterministic and second in seconds_seen:
        ticks -= len(seconds_seen) - 1
    for tick in range(ticks):
        show(tick / ticks, "waiting for the clock")
        time.sleep(max(0, second + 1.02 - time.time()))
        second, answers = _within_one_second(prober, requests)
        latest = [answer.observed for answer in answers]
        if use >= ClockUse.READS and _watched_tells_apart(answers, len(pool)):
            return Guard(CLOCK, True, WATCHED_ALARM)
        if any(_changed(earlier, latest, len(pool), deterministic) for earlier in transcripts):
            return Guard(CLOCK, True, ALARM)
        transcripts.append(latest)
    return Guard(CLOCK, True, ALARM) if _drifts(transcripts, len(pool)) else clear


def _within_one_second(prober: Prober, requests: list[Any]) -> tuple[int, list[Answer]]:
    """A second, and the answers in it. If the clock ticks meanwhile they are mixed, so quick ones are taken again."""
    started = time.time()
    answers = prober.repeat(requests)
    if int(ended := time.time()) != int(started) and ended - started < QUICK_SECONDS:
        return int(ended), prober.repeat(requests)
    return int(started), answers


def _changed(first: list[Hashable], last: list[Hashable], requests: int, deterministic: bool) -> bool:
    """Slow runs span several seconds, so a program that showed no coins need not be steady within either list."""
    answers = ((set(first[index::requests]), set(last[index::requests])) for index in range(requests))
    return any(then.isdisjoint(now) and (deterministic or len(then) == len(now) == 1) for then, now in answers)


def _watched_tells_apart(answers: list[Answer], requests: int) -> bool:
    """A log may well print the time, but then it does so for all requests alike."""
    values = [{answer.watched for answer in answers[index::requests]} for index in range(requests)]
    return len({value for each in values if len(each) == 1 for value in each}) > 1


def _drifts(transcripts: list[list[Hashable]], requests: int) -> bool:
    """For outputs that are not steady, as there are other coins or the requests took longer than a second."""
    numbers: dict[Hashable, int] = {}
    output = np.array([numbers.setdefault(seen, len(numbers)) for transcript in transcripts for seen in transcript])
    return bool(dependences(np.arange(len(output)) % requests, output, ALARM_SHUFFLES))
