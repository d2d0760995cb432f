"""The fork guard: do workers that are forked from one process toss the same coins?

Two releases with the same noise give away the difference of their true values exactly. No run in one process shows
that, so the guard forks twice, after the runs that count have made whatever generator the mechanism keeps.
"""

from pytest_leakage.harness.guards.base import Prober, does_not_apply
from pytest_leakage.harness.guards.replay import replay_guard
from pytest_leakage.harness.stats.counts import Ints
from pytest_leakage.reports.results.leakage import Guard

FORK = "fork"
NEVER_FORKED = does_not_apply(FORK, "forks=False says that the mechanism never runs in forked workers")
IF_NEVER_FORKED = "If it never runs in forked workers, pass forks=False"
ON_AN_EXECUTOR = "The executor's workers may be such forks, and their runs copies of each other"
ALARM = (
    "two workers forked from this process drew the same noise, as those of a server or a process pool would. Draw it "
    "from the operating system, or from a generator that is made in each call, such as numpy.random.default_rng()"
)


class ForkFailed(Exception):
    """A forked worker gave no answer."""


def fork_guard(forked: Prober, secret: Ints, output: Ints, remark: str) -> Guard:
    """`forked` gives each list of requests to a new fork. `secret` and `output` are the runs so far.

    `remark` ends the words of an alarm.
    """
    try:
        alarm = replay_guard(forked, secret, output).alarm
    except ForkFailed as failure:
        return Guard(FORK, True, f"a forked worker {failure}, so its noise could not be compared. {remark}")
    return Guard(FORK, alarm, f"{ALARM}. {remark}" if alarm else "two forked workers did not repeat each other's noise")
