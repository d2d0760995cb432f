"""The one-output limit, for a program that nearly always answers alike. docs/methods/leakage.md has the proof."""

import math
from collections.abc import Callable, Hashable
from typing import NamedTuple

import numpy as np

from pytest_leakage.harness.stats.counts import Ints

MOST_STRAYS_A_ROUND = 0.25
"""Beyond this the limit says little, and is not worth the time that scipy takes to load."""
NEVER = np.iinfo(np.int64).max


class Strays(NamedTuple):
    unclean: int
    """At most so many rounds after the first hold a run that did not give the expected output."""
    per_input: bool = False
    """Whether each public input has an expected output of its own."""


class StrayCounter:
    """Follows the runs of a channel that is the same in all rounds, which it is not with time windows.

    `public_input` gives the public input that is part of an output. Give it only if the runs come round by round and
    each run's public input was drawn independently of its secret. Without it, runs may come in any order that does not
    depend on their outputs.
    """

    def __init__(self, secrets: int, public_input: Callable[[int], Hashable] | None = None) -> None:
        self._secrets = secrets
        self._public_input = public_input
        self._runs = self._unclean = self._last_unclean = 0
        self._expected: dict[Hashable, int] = {}
        self._expected_after = np.zeros(0, np.int64)
        """For each output, the round after which it is expected: NEVER if it is not, and −1 if it is yet to come."""

    def add(self, output: Ints) -> Strays:
        """Take the outputs of the next runs, and return the strays of all runs so far."""
        if self._public_input is None:
            self._unclean += int(np.count_nonzero(output != self._expected.setdefault(None, output[0])))
            return Strays(self._unclean)
        rounds = (self._runs + np.arange(len(output))) // self._secrets
        self._runs += len(output)
        self._learn(output, rounds, self._public_input)
        unclean = rounds[(rounds <= self._expected_after[output]) & (rounds > self._last_unclean)]
        self._unclean += int(np.count_nonzero(np.diff(unclean, prepend=0)))
        self._last_unclean = int(unclean.max(initial=self._last_unclean))
        return Strays(self._unclean, per_input=True)

    def _learn(self, output: Ints, rounds: Ints, public_input: Callable[[int], Hashable]) -> None:
        room = max(int(output.max()) + 1 - len(self._expected_after), 0)
        self._expected_after = np.pad(self._expected_after, (0, room), constant_values=-1)
        new = np.flatnonzero(self._expected_after[output] < 0)
        firsts = np.sort(new[np.unique(output[new], return_index=True)[1]])
        expected = [self._expected.setdefault(public_input(seen), seen) == seen for seen in output[firsts].tolist()]
        self._expected_after[output[firsts]] = np.where(expected, rounds[firsts], NEVER)


def straying_upper(unclean: int, rounds: float, risk: float) -> float:
    """A limit on X, where a round is clean with probability e^(−X), if at most `unclean` after the first were not."""
    later = rounds - 1
    if later <= 0 or unclean > MOST_STRAYS_A_ROUND * later:
        return math.inf
    if not unclean:
        return -math.log(share_of_risk(0) * risk) / later
    from scipy.special import betaincinv

    # Clopper and Pearson's lower limit on the chance of a clean round.
    return -math.log(betaincinv(later - unclean, unclean + 1, share_of_risk(unclean) * risk))


def share_of_risk(unclean: int) -> float:
    """The shares of all numbers of unclean rounds sum to 1."""
    return 1 / (3 * unclean * (unclean + 1)) if unclean else 2 / 3
