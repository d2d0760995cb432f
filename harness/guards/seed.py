"""The seed guard: does a function toss the same coins in every process that starts?

Within one process, such coins look as good as any. But whoever has the code can compute them, and the workers of an
executor make copies of each other's runs. So two fresh interpreters import the function's modules, and the generators
that it draws from must differ between them.

That finds Python's and numpy's generators without calling the function, which would be unsafe away from the fixtures
and mocks of its test. A function that runs on an executor's processes is away from those already, so it is called too.
That finds a generator of any kind, wherever it is kept.
"""

from collections.abc import Callable, Mapping, Sequence

from pytest_leakage.harness.guards.base import Prober, does_not_apply
from pytest_leakage.harness.guards.replay import replay_guard
from pytest_leakage.harness.stats.counts import Ints
from pytest_leakage.reports.results.leakage import Guard

SEED = "seed"
CLEAR = Guard(SEED, False, "two fresh interpreters did not seed the function's generators alike")
NO_ANSWER = does_not_apply(SEED, "the function could not be loaded in a fresh interpreter")
SAME_OUTPUTS = (
    "the function tossed the same coins in two fresh interpreters, so the runs of the executor's workers may be copies "
    "of each other. Do not give its generator a fixed seed"
)


class NoAnswer(Exception):
    """A fresh interpreter failed, or took too long."""


def compare_states(
    drawn: Sequence[str], fresh_states: Callable[[], tuple[Mapping[str, bytes], Sequence[str]]]
) -> Guard:
    """`drawn` names the generators that the runs draw from.

    `fresh_states` gives their states in a new interpreter, and the modules that could not be imported there.
    """
    if not drawn:
        return does_not_apply(SEED, "the function was not seen to draw from a generator that a module keeps")
    first, failed = fresh_states()
    if not (known := [name for name in drawn if name in first]):
        return does_not_apply(SEED, f"a fresh interpreter did not make the generator of {drawn[0]} on import")
    second, _ = fresh_states()
    for name in known:
        if first[name] == second.get(name):
            detail = (
                f"the generator of {name} gets a fixed seed on import, so every process that starts draws the same "
                "noise. Leave the seed out"
            )
            return Guard(SEED, True, detail)
    return does_not_apply(SEED, f"a fresh interpreter could not import {failed[0]}") if failed else CLEAR


def compare_outputs(fresh: Prober, secret: Ints, output: Ints) -> Guard:
    """`fresh` gives each list of requests to a new interpreter. `secret` and `output` are the runs so far."""
    return Guard(SEED, True, SAME_OUTPUTS) if replay_guard(fresh, secret, output).alarm else CLEAR
