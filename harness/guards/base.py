"""The guards that every pass needs, and those that a kind of target or source has no use for.

The limits assume that runs are independent. A program that answers a request late, or adds a counter to the secret,
breaks that and can look like no leak at all. Each guard says that all is clear, raises an alarm, or says why it does
not apply. An alarm, or a guard that has not run, turns a pass into inconclusive.
"""

from collections.abc import Callable, Hashable, Sequence
from typing import Any, NamedTuple

from pytest_leakage.harness.targets.base import Traits
from pytest_leakage.reports.results.leakage import Guard

SHUFFLE, FIRST_RUN, REPLAY, CLOCK = REQUIRED = ("shuffle", "first run", "replay", "clock")


class Answer(NamedTuple):
    """What a guard sees of one of its own runs."""

    observed: Hashable
    """Apart from time."""
    watched: Hashable
    """Those of the watched things that were the same in all the runs that count."""


class Prober(NamedTuple):
    """How a guard makes runs of its own, which count toward no limit."""

    draw: Callable[[int], list[Any]]
    """About so many requests, of all secrets alike."""
    repeat: Callable[[Sequence[Any]], list[Answer]]
    """The answers to these requests, in a session of their own."""
    variety: int
    """So many requests show about all the kinds that there are."""


def does_not_apply(name: str, because: str) -> Guard:
    """The finding of a guard that has nothing to test."""
    return Guard(name, False, f"does not apply, because {because}", applies=False)


ONE_OUTPUT_EACH = does_not_apply(REPLAY, "each input gave a single output")


def without_a_target(because: str) -> list[Guard]:
    """The findings of the guards that need runs of their own, for a source that cannot make any."""
    return [does_not_apply(name, because) for name in (REPLAY, CLOCK)]


def replay_excuse(traits: Traits, *, deterministic: bool) -> Guard | None:
    """The replay guard's finding, if that is known with no more runs."""
    if not traits.long_lived:
        return does_not_apply(REPLAY, "every run has a process of its own")
    if not traits.restartable:
        return does_not_apply(REPLAY, "the target cannot be started afresh")
    return ONE_OUTPUT_EACH if deterministic else None


def clock_excuse(*, deterministic: bool) -> Guard | None:
    """The clock guard's finding for a target that shows no sign of reading the clock, if no more runs are needed."""
    return None if deterministic else does_not_apply(CLOCK, "the outputs vary, and nothing points to the clock")
