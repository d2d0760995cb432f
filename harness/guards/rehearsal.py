"""Runs that are not counted can use up a leak, such as the five tries before a lock-out that treats everyone alike."""

import math
from collections import Counter
from collections.abc import Set

from pytest_leakage.harness.analysis.sample import Series
from pytest_leakage.harness.guards.order import changes_with
from pytest_leakage.harness.stats.counts import Counts, Ints
from pytest_leakage.reports.results.leakage import Guard

REHEARSAL = "rehearsal"
CHANCE = 1e-3
CHANGED = (
    "the program gave other outputs before the runs that count, as after a lock-out or with a cache: reset its state "
    "with setup=, or draw new secrets with AnyOf"
)


def rehearsal_guard(secret: Ints, output: Ints, counted: Series, secrets: int, excused: Set[int]) -> Guard:
    """Whether some rounds that came first are like those that count. `excused` may hold a process's start-up."""
    own = {one: output[secret == one].tolist() for one in set(secret.tolist())}
    if len({tuple(outputs) for outputs in own.values()}) == 1:
        return Guard(REHEARSAL, False, "the runs that were learned from were the same for every secret")
    if (Counts.of(secrets, counted.secret, counted.output).count == 1).mean() > 0.5:
        # Most outputs are seen just once, so a new one is no surprise.
        changed = changes_with(Series(counted.observations, secret, output), counted.secret, counted.output)
    else:
        changed = any(_never_again(outputs, one, counted, excused) for one, outputs in own.items())
    return Guard(REHEARSAL, changed, CHANGED if changed else "the runs that were learned from were like the others")


def _never_again(outputs: list[int], secret: int, counted: Series, excused: Set[int]) -> bool:
    """Whether one secret gave outputs that never came again, and sooner than chance would have put them."""
    later, values = counted.output[counted.secret == secret].tolist(), counted.observations.values
    if counted.observations.public:
        later = [code for code in later if values[code][-1] == values[outputs[0]][-1]]
    known = {*later, *excused}
    strays = [at for at, code in enumerate(outputs) if code not in known]
    if not strays or not later:
        return False
    first_alone = strays[0] == 0 and 1 not in Counter(later).values()
    chance = math.comb(strays[-1] + 1, len(strays)) / math.comb(len(outputs) + len(later), len(strays))
    return first_alone or chance <= CHANCE
