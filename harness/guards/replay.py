"""The replay guard: do two fresh processes toss the same coins?

Given what each secret's outputs were, all their orders are equally likely if runs are independent. So an
honest process repeats a transcript with probability at most one over the number of those orders. For the
same reason, a bit agrees between two transcripts better than in all of N shuffles with probability at most 1 / (N + 1).
"""

import math
import time
from collections import Counter
from collections.abc import Hashable, Sequence
from itertools import islice
from typing import Any

import numpy as np

from pytest_leakage.attacks.decoders.sheet import Sheet
from pytest_leakage.harness.analysis.observations import Observations
from pytest_leakage.harness.guards.base import REPLAY, Prober
from pytest_leakage.harness.stats.capacity import Floats
from pytest_leakage.harness.stats.counts import Ints
from pytest_leakage.reports.results.leakage import Guard

CHANCE = 5e-5
"""For each of at most three comparisons."""
POOL = 8
LEAST_REPEATS = 8
QUICK_SECONDS = 0.4
MAX_RUNS = 2**17
COMPARED_RUNS, COMPARED_REQUESTS, COMPARED_BYTES = 1024, 128, 256
"""How much of two transcripts that differ is compared bit by bit."""
FIX = "a fixed seed, one taken from the clock, or a counter in place of coins: seed it from the operating system"


def log_orders(secret: Sequence[int], output: Sequence[Hashable]) -> float:
    """The log of the number of orders in which each secret could have given these outputs."""
    cells = Counter(zip(secret, output, strict=True))
    return sum(math.lgamma(n + 1) for n in Counter(secret).values()) - sum(math.lgamma(n + 1) for n in cells.values())


def is_replay(secret: Sequence[int], first: Sequence[Hashable], second: Sequence[Hashable]) -> bool:
    """Whether two transcripts are equal, and that would hardly happen by chance."""
    return first == second and log_orders(secret, first) >= -math.log(CHANCE)


def shares_coins(secret: Sequence[int], first: Sequence[Any], second: Sequence[Any]) -> bool:
    """Whether some bit of the observations agrees far beyond chance, as when only some coins have a fixed seed."""
    rows = np.flatnonzero(np.array(secret) < COMPARED_REQUESTS)[:COMPARED_RUNS]
    rows = rows[np.argsort(np.array(secret)[rows], kind="stable")]
    group = np.array(secret)[rows]
    bits = _bits([transcript[row] for transcript in (first, second) for row in rows.tolist()])
    earlier, later = np.split(bits, 2)
    # With each request's mean taken from one side, a product is a covariance given the request.
    for request in np.unique(group):
        earlier[group == request] -= earlier[group == request].mean(axis=0)
    varies = earlier.any(axis=0)
    earlier, later = earlier[:, varies], later[:, varies]

    def agreement(order: Ints) -> float:
        return float(np.einsum("rb,rb->b", earlier, later[order]).max(initial=0))

    found, rng = agreement(np.arange(len(rows))) - 1e-7, np.random.default_rng(0)
    return all(agreement(np.argsort(group + rng.random(len(rows)))) < found for _ in range(round(1 / CHANCE) - 1))


def _bits(values: list[Any]) -> Floats:
    """A row for each observation, with the bits of its first bytes that vary, field by field."""
    observations, output = Observations(tuple(map(str, range(len(values[0])))), values), np.arange(len(values))
    table = observations.table(observations.splitter(output), output)
    varied = (column for block in Sheet(table).blocks(COMPARED_BYTES) for column in block.T if np.ptp(column))
    columns = np.array(list(islice(varied, COMPARED_BYTES)), np.uint8).reshape(-1, len(values))
    return np.unpackbits(columns, axis=0).T[table.rows].astype(np.float64)  # type: ignore[no-any-return]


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
        return Guard(REPLAY, True, f"two fresh processes gave the same {len(first)} replies, so the program has {FIX}")
    if shares_coins(groups, first, second):
        return Guard(REPLAY, True, f"two fresh processes repeated a part of each other's replies, which comes of {FIX}")
    return Guard(REPLAY, False, "two fresh processes did not repeat each other's coins")
