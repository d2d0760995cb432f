"""The upper limit on δ(ε) for one pair of inputs. It needs only how often each output was seen.

A claim with slack in ε takes runs in proportion to 1/tolerance, and an exactly tight one in proportion to
1/tolerance². Most of the risk goes to the bet that suits a tenth of slack, and the rest to bets that suit any other.
"""

import math

import numpy as np

from pytest_leakage.harness.stats.capacity import Floats
from pytest_leakage.harness.stats.dp.outputs import Integers

USUAL_SLACK = 1 / 11
"""The part of a claimed ε that is to spare when a user claims a tenth more than the mechanism spends."""
USUAL_STAKE = 1.3
"""The stake that suits a slack s is about this times (e^s − 1)/(1 + e^ε). At 2 the slack would be used up."""
USUAL_SHARE = 0.8
"""The part of the risk that goes to the stake which suits that slack."""


def _bets(epsilon: float) -> tuple[Floats, Floats, Floats]:
    """The stake, centre and share of the risk of each bet. They must not depend on the runs."""
    plain, centred = np.geomspace(0.9, 5e-4 / (1 + math.exp(epsilon)), 26), 0.5 ** np.arange(2, 16)
    stakes = np.concatenate([plain, centred, centred, centred])
    centres = np.repeat([0.0, 0.25, 0.5, 0.75], [len(plain), *[len(centred)] * 3])
    shares = np.full(len(stakes), (1 - USUAL_SHARE) / len(stakes))
    usual = min(0.9, max(1e-4, USUAL_STAKE * math.expm1(USUAL_SLACK * epsilon)) / (1 + math.exp(epsilon)))
    return np.append(stakes, usual), np.append(centres, 0.0), np.append(shares, USUAL_SHARE)


def delta_upper(first: Integers, second: Integers, epsilon: float, risk: float) -> float:
    """An upper limit on δ(ε), in both directions, that holds at all times except with chance `risk`.

    `first` and `second` count each output in equally many runs of the two inputs.
    """
    rounds = int(first.sum())
    if not rounds:
        return 1.0
    stakes, centres, shares = _bets(epsilon)
    shift = stakes * centres
    for_hit = np.log1p(shift) - np.log1p(shift - stakes)
    against_hit = np.log1p(stakes * math.exp(epsilon) / (1 - shift))
    cost = -np.log(risk * shares) - rounds * np.log1p(-(shift**2))
    # Outputs with the same two counts add the same amount, and there are few such kinds.
    kinds, outputs = np.unique(first * (rounds + 1) + second, return_counts=True)
    counts = np.divmod(kinds, rounds + 1)
    limits = [
        ((np.maximum(np.outer(for_hit, x) - np.outer(against_hit, y), 0) @ outputs + cost) / (rounds * stakes)).min()
        for x, y in (counts, counts[::-1])
    ]
    return min(1.0, float(max(limits)))


class OutputCounts:
    """How often each input of a pair gave each output. Batches are counted only when a limit is asked for."""

    def __init__(self) -> None:
        self._codes: Integers = np.zeros(0, np.int64)
        self._counts: Integers = np.zeros((2, 0), np.int64)
        self._waiting: list[tuple[Integers, Integers]] = []

    def add(self, first: Integers, second: Integers) -> None:
        """Take the codes of a batch."""
        self._waiting.append((first.astype(np.int64), second.astype(np.int64)))

    def delta_upper(self, epsilon: float, risk: float) -> float:
        """The upper limit on δ(ε) from every batch so far."""
        if self._waiting:
            self._count_waiting()
        return delta_upper(self._counts[0], self._counts[1], epsilon, risk)

    def _count_waiting(self) -> None:
        sides = [np.unique(np.concatenate(side), return_counts=True) for side in zip(*self._waiting, strict=True)]
        codes = np.sort(np.concatenate([self._codes, sides[0][0], sides[1][0]]))
        codes = codes[np.append(True, codes[1:] != codes[:-1])]
        counts = np.zeros((2, len(codes)), np.int64)
        counts[:, np.searchsorted(codes, self._codes)] = self._counts
        for row, (seen, times) in zip(counts, sides, strict=True):
            row[np.searchsorted(codes, seen)] += times
        self._codes, self._counts, self._waiting = codes, counts, []
