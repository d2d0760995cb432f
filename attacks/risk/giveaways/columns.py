"""Ids and attributes as hashes that can be compared, and who is singled out by equal ones."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray
from scipy.special import pdtrc

from pytest_leakage.attacks.hashing import Hashes, mix
from pytest_leakage.attacks.inputs import Positions
from pytest_leakage.attacks.risk.fingerprints import group_sizes
from pytest_leakage.attacks.risk.giveaways.finding import Named

FALSE_ALARM = 1e-5
"""After a shuffle, about one of the ids 0 to n − 1 stays with its owner. Only more than that is a finding."""
BROAD_GROUP = 0.1
"""A value that this share of the items have, such as a sex, singles nobody out."""


@dataclass(frozen=True, eq=False)
class CodedColumn:
    codes: Hashes
    """Equal for equal values, and 0 where there is none."""
    numbers: NDArray[np.float64] | None = None

    @cached_property
    def sizes(self) -> NDArray[np.int64]:
        return group_sizes(self.codes)

    @property
    def unique(self) -> NDArray[np.bool_]:
        unique: NDArray[np.bool_] = (self.sizes == 1) & (self.codes != 0)
        return unique


def as_numbers(values: Sequence[object]) -> NDArray[np.float64] | None:
    """The values as floats, NaN where one is missing, if all are numbers that a float holds exactly."""
    try:
        numbers = np.asarray(values, np.float64)
    except (TypeError, ValueError, OverflowError):
        return None
    return numbers + 0.0 if numbers.ndim == 1 and not (abs(numbers) > 2**53).any() else None


def text_column(values: Iterable[object]) -> CodedColumn:
    hashes = (0 if value is None else hash(str(value).strip().casefold()) for value in values)
    return CodedColumn(np.fromiter(hashes, np.int64).view(np.uint64))


def column(values: Sequence[object]) -> CodedColumn:
    """2, 2.0 and "2" are one value, as formats differ in which they keep."""
    if (numbers := as_numbers(values)) is None:
        return text_column(values)
    return CodedColumn(np.where(np.isnan(numbers), np.uint64(0), mix(numbers.view(np.uint64))), numbers)


def singled_out(published: CodedColumn, original: CodedColumn, truth: Positions) -> Named:
    """Each item's chance of being named by looking its value up in the original: 1/k in a group of k."""
    same = (truth >= 0) & (published.codes != 0) & (published.codes == original.codes[truth])
    nobody = np.zeros(len(truth))
    if not same.any():
        return nobody
    narrow = published.sizes <= max(1, BROAD_GROUP * len(truth))
    named: Named = (same & narrow) / np.maximum(published.sizes, original.sizes[truth])
    if (total := round(named.sum())) == np.count_nonzero(truth >= 0):
        return named
    candidates = narrow & (truth >= 0) & np.isin(published.codes, original.codes)
    by_chance = np.count_nonzero(candidates) / len(original.codes)
    return named if total and pdtrc(total - 1, by_chance) < FALSE_ALARM else nobody
