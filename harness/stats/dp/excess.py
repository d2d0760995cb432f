"""Signs that something watched breaks a claim, where the runs are too few to prove it. They carry no confidence.

To refute a claim takes about 11·e^ε runs in the event, even if the other input never gives it. So at a large ε, the
lack of a proof says nothing, not even of a log that holds the input in every run.

A watch bars a pass if an event meets three conditions: its rates exceed the claim with its tolerance, it tells
more than the output does, and the watch's own upper limit is not within the tolerance.
"""

import math

import numpy as np

from pytest_leakage.harness.stats.dp.outputs import Flags, Integers

BEYOND_THE_CLAIM, BEYOND_THE_OUTPUT = 3, 5
"""In standard errors. The second allows for an event that was chosen among many, on these very runs."""


def exceeds(hits: tuple[int, int], runs: tuple[int, int], epsilon: float, delta: float) -> bool:
    """Whether the rates of an event, taken at face value, make it clearly too likely under the first input."""
    first, second = hits[0] / runs[0], hits[1] / runs[1]
    factor = math.exp(epsilon)
    error = math.sqrt(first * (1 - first) / runs[0] + factor**2 * second * (1 - second) / runs[1])
    return first - factor * second - delta > BEYOND_THE_CLAIM * error


def tells_more(inside: Flags, first: Flags, output: Integers) -> bool:
    """Whether an event is clearly likelier under the first input, even among runs that have the same output.

    This is the Cochran-Mantel-Haenszel test. Each argument has an item for each run: whether it is in the event,
    whether it is of the first input, and the number of its output.
    """
    group = np.unique(output, return_inverse=True)[1]
    runs, hits, firsts = np.bincount(group), np.bincount(group, inside), np.bincount(group, first)
    share = firsts / runs
    variance = (hits * share * (1 - share) * (runs - hits) / np.maximum(runs - 1, 1)).sum()
    return bool(np.count_nonzero(inside & first) - hits @ share > BEYOND_THE_OUTPUT * math.sqrt(variance) + 0.5)
