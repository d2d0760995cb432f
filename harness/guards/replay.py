"""The replay guard: do two fresh processes toss the same coins?

Given what each secret's outputs were, all their orders are equally likely if runs are independent. So an
honest process repeats a transcript with probability at most one over the number of those orders.
"""

import math
import time
from collections import Counter
from collections.abc import Hashable, Sequence

from pytest_leakage.harness.guards.base import REPLAY, Prober
from pytest_leakage.harness.stats.counts import Ints
from pytest_leakage.reports.results.leakage import Guard

CHANCE = 5e-5
"""For each of at most two comparisons."""
POOL = 8
LEAST_REPEATS = 8
QUICK_SECONDS = 0.4
MAX_RUNS = 2**17


def log_orders(secret: Sequence[int], output: Sequence[Hashable]) -> float:
    """The log of the number of orders in which each secret could have given these outputs."""
    cells = Counter(zip(secret, output, strict=True))
    return sum(math.lgamma(n + 1) for n in Counter(secret).values()) - sum(math.lgamma(n + 1) for n in cells.values())


def is_replay(secret: Sequence[int], first: Sequence[Hashable], second: Sequence[Hashable]) -> bool:
    """Whether two transcripts are equal, and that would hardly happen by chance."""
    return first == second and log_orders(secret, first) >= -math.log(CHANCE)


def replay_guard(prober: Prober, secret: Ints, output: Ints) -> Guard:
    """`secret` and `output` are the runs so far. They only show how long a transcript must be to be telling."""
    runs = 32
    while runs < min(len(secret), MAX_RUNS):
        if log_orders(secret[:runs].tolist(), output[:runs].tolist()) > -3 * math.log(CHANCE):
            break
        runs *= 2
    # A few requests over and over: drawn secrets and public inputs might never repeat, and show nothing.
    pool = prober.draw(POOL)
    groups = list(range(len(pool))) * max(math.ceil(min(4 * runs, max(len(secret), 128)) / len(pool)), LEAST_REPEATS)

    def transcript() -> list[Hashable]:
        return [answer.observed for answer in prober.repeat([pool[group] for group in groups])]

    started = time.time()
    first = transcript()
    quick = time.time() - started < QUICK_SECONDS
    second = transcript()
    if first != second and quick and int(time.time()) != int(started):
        # The clock ticked, which would have changed a seed taken from it.
        first, second = second, transcript()
    if is_replay(groups, first, second):
        detail = (
            f"two fresh processes gave the same {len(first)} replies, so the program has a fixed seed, one taken "
            "from the clock, or a counter in place of coins: seed it from the operating system"
        )
        return Guard(REPLAY, True, detail)
    return Guard(REPLAY, False, "two fresh processes did not repeat each other's coins")
