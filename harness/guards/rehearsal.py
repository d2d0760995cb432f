"""Runs that are not counted can use up a leak, such as the five tries before a lock-out that treats everyone alike."""

import math
from collections import Counter
from collections.abc import Set

import numpy as np

from pytest_leakage.harness.analysis.sample import Series
from pytest_leakage.harness.guards.order import changes_with
from pytest_leakage.harness.stats.counts import Counts, Ints
from pytest_leakage.reports.results.leakage import Guard

REHEARSAL = "rehearsal"
CHANCE = 1e-3
PICKS = 4000
CHANGED = (
    "the program gave other outputs before the runs that count, as after a lock-out, a rate limit or a cache: "
    "reset its state with setup=, or draw new secrets with AnyOf"
)


def rehearsal_guard(secret: Ints, output: Ints, counted: Series, secrets: int, excused: Set[int]) -> Guard:
    """Whether some rounds that came first are like those that count. `excused` may hold a process's start-up."""
    own = {one: output[secret == one].tolist() for one in set(secret.tolist())}
    if (Counts.of(secrets, counted.secret, counted.output).count == 1).mean() > 0.5:
        # Most outputs are seen just once, so a new one is no surprise.
        changed = changes_with(Series(counted.observations, secret, output), counted.secret, counted.output)
    else:
        # What repeating one input brought on for all secrets alike, and other inputs do not meet, used nothing up.
        alike = len({tuple(outputs) for outputs in own.values()}) == 1
        harmless = {*excused, *(set(output.tolist()) - {int(output[0])} if alike else ())}
        changed = any(_never_again(outputs, one, counted, harmless) for one, outputs in own.items())
    return Guard(REHEARSAL, changed, CHANGED if changed else "the runs that were learned from were like the others")


def _never_again(outputs: list[int], secret: int, counted: Series, excused: Set[int]) -> bool:
    """Whether one secret gave outputs that never came again, and sooner than chance would have put them."""
    later, values = counted.output[counted.secret == secret].tolist(), counted.observations.values
    if counted.observations.public:
        later = [code for code in later if values[code][-1] == values[outputs[0]][-1]]
    known, runs = {*later, *excused}, outputs + later
    strays = [at for at, code in enumerate(outputs) if code not in known]
    if not later:
        return False
    if strays[:1] == [0] and 1 not in Counter(later).values():
        return True
    # The first output may also have lasted a little way into the runs that count.
    again = [at for at, code in enumerate(runs[1:]) if code == runs[0] and code not in excused]
    if _chance_so_soon(again, len(runs) - 1) <= CHANCE:
        return True
    return _chance_so_soon(strays, len(runs)) <= CHANCE and not _are_usual(strays, runs)


def _are_usual(strays: list[int], runs: list[int]) -> bool:
    """Whether as many runs, picked at random, may have as many outputs to themselves. Noise has many rare values."""
    totals, rng, matched = Counter(runs), np.random.default_rng(0), 0
    for _ in range(PICKS):
        picked = Counter(runs[at] for at in rng.choice(len(runs), strays[-1] + 1, replace=False))
        matched += sum(n for code, n in picked.items() if n == totals[code]) >= len(strays)
        if matched > 2 * CHANCE * PICKS:
            return True
    return False


def _chance_so_soon(places: list[int], runs: int) -> float:
    """How often so many of the runs, picked at random, all come no later than these."""
    return math.exp(sum(math.log((places[-1] + 1 - at) / (runs - at)) for at in range(len(places))))
