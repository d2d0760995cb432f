"""Yes-or-no questions about an output, of which all events are made.

They ask whether a number is beyond one of its quantiles, has a value that often repeats, or is absent; the same of the
difference between neighbouring numbers that move together; whether a number's lowest set bit is at most some power of
two, which sees both the rounding of floats and the parity of integers; and whether the whole output is one that often
repeats. They are chosen afresh as the runs grow, from the first 256 numbers of an output.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from pytest_leakage.harness.stats.capacity import Floats
from pytest_leakage.harness.stats.dp.outputs import Flags, Outputs

Describe = Callable[[int], str]
"""Spells the whole output that has a code."""

OPPOSITES = {"is": "is not", "is at most": "is absent or above", "is above": "is absent or at most"}
MOST_CONDITIONS = 600
MOST_REPEATED = 32
TAILS = 0.5 ** np.array([2, 3, 4, 5, 6, 8, 10, 1.5, 2.5, 3.5, 7, 12])
"""The shares of a quantity's values that a threshold cuts off at either end. Wide outputs get only the first few."""


def lowest_bit(values: Floats) -> Floats:
    """For each float, the k for which it is an odd multiple of 2^k. It is NaN for zero and for what is not finite."""
    bits = np.ascontiguousarray(values).view(np.int64)
    exponent = np.maximum((bits >> 52) & 0x7FF, 1)
    marked = bits | (1 << 52)  # The leading bit of the fraction is not stored.
    trailing_zeros = np.bitwise_count((marked & -marked) - 1)
    return np.where(np.isfinite(values) & (values != 0), exponent - 1075 + trailing_zeros, np.nan)


@dataclass(frozen=True)
class Quantity:
    """Something to read off an output: its code, a column, a column's lowest bit, or a column less another."""

    kind: Literal["code", "value", "bit", "difference"]
    column: str = ""
    other: str = ""

    def of(self, outputs: Outputs) -> NDArray[Any]:
        """Its value in each run."""
        if self.kind == "code":
            return outputs.codes
        values = outputs.column(self.column)
        if self.kind == "difference":
            with np.errstate(invalid="ignore", over="ignore"):
                return values - outputs.column(self.other)
        return lowest_bit(values) if self.kind == "bit" else values


@dataclass(frozen=True)
class Condition:
    """A comparison of a quantity with a value. If `negated`, it is met by exactly the outputs that fail the test."""

    quantity: Quantity
    test: Literal["is", "is at most", "is above", "is absent"]
    value: float = 0
    negated: bool = False

    def met_by(self, values: NDArray[Any]) -> Flags:
        """Whether each of these values of the quantity meets it. An absent one passes only the test for that."""
        if self.test == "is absent":
            passed = np.isnan(values)
        else:
            passed = {"is": np.equal, "is at most": np.less_equal, "is above": np.greater}[self.test](
                values, self.value
            )
        return np.asarray(~passed if self.negated else passed)

    def opposite(self, *, may_be_absent: bool) -> "Condition":
        """The condition that the other outputs meet, in its plainest form."""
        if self.test in ("is", "is absent") or may_be_absent:
            return replace(self, negated=not self.negated)
        return replace(self, test="is above" if self.test == "is at most" else "is at most")

    def words(self, describe: Describe) -> str:
        """The condition as a clause."""
        kind, subject = self.quantity.kind, self.quantity.column
        value = repr(float(self.value)).removesuffix(".0")
        if kind == "code":
            subject, value = "the output", describe(int(self.value))
        elif kind == "bit":
            subject, value = f"the lowest set bit of {subject}", f"2**{value}"
        elif kind == "difference":
            subject = f"{subject} minus {self.quantity.other}"
        if self.test == "is absent":
            return f"{subject} is {'present' if self.negated else 'absent or NaN'}"
        return f"{subject} {OPPOSITES[self.test] if self.negated else self.test} {value}"


def evaluate(conditions: Sequence[Condition], outputs: Outputs) -> Flags:
    """A row for each condition, which says in which runs it is met."""
    flags = np.empty((len(conditions), len(outputs)), bool)
    quantity, values = None, np.zeros(0)
    for row, condition in zip(flags, conditions, strict=True):
        if condition.quantity is not quantity:
            quantity, values = condition.quantity, condition.quantity.of(outputs)
        row[:] = condition.met_by(values)
    return flags


def choose_conditions(sample: Outputs, low_bits: bool) -> list[Condition]:
    """The conditions that are worth following for outputs like these. Those of one quantity stand together."""
    columns = {name: sample.column(name) for name in sample.names}
    ordered = [name for name, values in columns.items() if len(np.unique(values[:256])) > 2]
    tails = TAILS[: max(1, 36 // max(1, len(ordered)))]
    found: list[Condition] = []
    for name, values in columns.items():
        found += _on_values(Quantity("value", name), values, tails)
    for name in ordered if low_bits else ():
        found += _on_bits(Quantity("bit", name), columns[name], len(tails))
    for before, name in pairwise(ordered):
        difference = Quantity("difference", name, before)
        if _move_together(columns[before], columns[name]):
            found += _on_values(difference, difference.of(sample), tails[:1])
    code = Quantity("code")
    found += [Condition(code, "is", int(value)) for value in _repeated(sample.codes)]
    return found if len(found) <= MOST_CONDITIONS else _thinned(found)


def _thinned(conditions: list[Condition]) -> list[Condition]:
    """The first few conditions of each quantity."""
    seen: dict[Quantity, int] = {}
    ranks = []
    for condition in conditions:
        seen[condition.quantity] = seen.get(condition.quantity, 0) + 1
        ranks.append(seen[condition.quantity])
    return [conditions[i] for i in np.sort(np.argsort(ranks, kind="stable")[:MOST_CONDITIONS])]


def _repeated(values: NDArray[Any]) -> NDArray[Any]:
    """The commonest of the values that come again and again."""
    distinct, counts = np.unique(values, return_counts=True)
    commonest = np.argsort(-counts, kind="stable")[:MOST_REPEATED]
    return distinct[commonest[counts[commonest] > max(1, len(values) / 4000)]]


def _move_together(first: Floats, second: Floats) -> bool:
    """Whether two columns are so alike that their difference shows what neither does."""
    both = np.isfinite(first) & np.isfinite(second)
    first, second = first[both][:2000], second[both][:2000]
    if len(first) < 16 or len(np.unique(first)) < len(first) / 50:
        return False
    agree = np.mean((first > np.sort(first)[len(first) // 2]) == (second > np.sort(second)[len(first) // 2]))
    return bool(agree > 0.55 + 1 / np.sqrt(len(first)))


def _on_values(quantity: Quantity, values: Floats, tails: Floats) -> Iterator[Condition]:
    present = np.sort(values[~np.isnan(values)])
    if len(present) < len(values):
        yield Condition(quantity, "is absent")
    if not len(present):
        return
    repeated = _repeated(present)
    rest = present[~np.isin(present, repeated)]
    if not len(rest) and len(repeated) <= 2:
        yield Condition(quantity, "is", repeated.max())
        return
    # A few repeated values among others that never repeat are markers, and say nothing of where the rest lie.
    yield from _thresholds(quantity, rest if len(repeated) <= 3 and len(rest) > 8 else present, tails)
    yield from (Condition(quantity, "is", value) for value in repeated[: 3 * len(tails)])


def _thresholds(quantity: Quantity, ordered: Floats, tails: Floats) -> Iterator[Condition]:
    """Cuts at the median and toward both ends of the sorted values."""
    shares = np.append(0.5, np.column_stack([tails, 1 - tails])[tails * len(ordered) >= 2])
    cuts: dict[int, float] = {}
    for share in shares:
        below = int(np.searchsorted(ordered, ordered[int(share * (len(ordered) - 1))], side="right"))
        if below == len(ordered):
            below = int(np.searchsorted(ordered, ordered[-1]))
        if below:
            cuts.setdefault(below, share)
    for below, share in cuts.items():
        cut = _short_number(float(ordered[below - 1]), float(ordered[below]))
        yield Condition(quantity, "is at most" if share <= 0.5 else "is above", cut)


def _short_number(low: float, high: float) -> float:
    """A number of few digits, near the middle of the gap from `low` up to but not including `high`."""
    if low.is_integer() and high - low <= 1:
        return low
    middle = low / 2 + high / 2
    rounded = (float(f"{middle:.{digits}g}") for digits in range(1, 17))
    return next((number for number in rounded if abs(number - middle) < (high - low) / 4), low)


def _on_bits(quantity: Quantity, values: Floats, most: int) -> Iterator[Condition]:
    if len(np.unique(values[:256])) < min(len(values), 256) / 16:
        return  # So few values are followed one by one.
    bits = np.sort(lowest_bit(values))
    bits = bits[~np.isnan(bits)]
    if len(bits):
        # Each lower bit is about half as common. The lowest seen is followed too, as it may be far below the rest.
        middle = bits[len(bits) // 2]
        cuts = [middle - 2, bits[0], *(middle - below for below in (4, 0, 3, 5, 1, 6, 7, 9, 11))]
        yield from (Condition(quantity, "is at most", cut) for cut in dict.fromkeys(cuts[:most]) if cut >= bits[0])
