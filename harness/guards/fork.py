"""The fork guard: do workers that are forked from one process toss the same coins?

Two releases with the same noise give away the difference of their true values exactly. No run in one process shows
that, so the guard forks twice, after the runs that count have made whatever generator the mechanism keeps.
"""

from pytest_leakage.harness.guards.base import Prober, does_not_apply
from pytest_leakage.harness.guards.replay import replay_guard
from pytest_leakage.harness.stats.counts import Ints
from pytest_leakage.harness.targets.base import Traits
from pytest_leakage.harness.targets.run import RETURNED
from pytest_leakage.reports.results.leakage import Guard

FORK = "fork"
NEVER_FORKED = "If it never runs in forked workers, pass forks=False"
ALARM = (
    "two workers forked from this process drew the same noise, as those of a server or a process pool would. Draw it "
    "from the operating system, or from a generator that is made in each call, such as numpy.random.default_rng(). "
    + NEVER_FORKED
)


class ForkFailed(Exception):
    """A forked worker gave no answer."""


def fork_excuse(traits: Traits, *, forks: bool) -> Guard | None:
    """The guard's finding, if that is known with no more runs."""
    if RETURNED not in traits.channels:
        return does_not_apply(FORK, "the mechanism does not run in this process")
    return None if forks else does_not_apply(FORK, "forks=False says that the mechanism never runs in forked workers")


def fork_guard(forked: Prober, secret: Ints, output: Ints) -> Guard:
    """`forked` gives each list of requests to a new fork. `secret` and `output` are the runs so far."""
    try:
        alarm = replay_guard(forked, secret, output).alarm
    except ForkFailed as failure:
        return Guard(FORK, True, f"a forked worker {failure}, so its noise could not be compared. {NEVER_FORKED}")
    return Guard(FORK, alarm, ALARM if alarm else "two forked workers did not repeat each other's noise")
