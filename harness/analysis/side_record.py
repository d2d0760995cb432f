"""What is kept of one watched thing, run by run."""

from collections.abc import Callable

import numpy as np

from pytest_leakage.harness.analysis.growing import GrowingArray
from pytest_leakage.harness.analysis.observations import Numbering, Observations
from pytest_leakage.harness.analysis.sample import Series
from pytest_leakage.harness.stats.counts import Ints
from pytest_leakage.harness.values import Frozen, size_of

SMALL_BYTES = 512
"""A larger observation stands beside a watched value by its number alone, or decoders would read it many times."""


class SideRecord:
    """A watched value is numbered together with the run's observation, as the two may leak only together.

    That is put off until the value has been seen to vary, which in most checks it never does.
    """

    def __init__(self, name: str, observed: Observations) -> None:
        self._observed = observed
        self._secret, self._codes, self._beside = GrowingArray(np.int16), GrowingArray(np.int64), GrowingArray(np.int32)
        self._numbers = Numbering()
        self._output = GrowingArray(np.int32)
        self._observations = Observations((name, *observed.names), self._numbers.listed)
        self._values: set[Frozen] = set()
        self._compared = 0

    def __len__(self) -> int:
        return len(self._secret)

    @property
    def runs(self) -> tuple[Ints, Ints]:
        """The secret and the code of each run so far."""
        return self._secret.array, self._codes.array

    def add(self, secret: Ints, codes: Ints, beside: Ints) -> None:
        """Take runs: their secrets, a code for each watched value, and the numbers of their observations."""
        self._secret.extend(secret)
        self._codes.extend(codes)
        self._beside.extend(beside)

    def series(self, value_of: Callable[[int], Frozen]) -> Series | None:
        """The runs so far, or None if the watched value was the same in all."""
        if len(self._values) < 2:
            self._values.update(map(value_of, set(self._codes.array[self._compared :].tolist())))
            self._compared = len(self)
            if len(self._values) < 2:
                return None
        new = slice(len(self._output), None)
        keys, rows = np.unique(self._codes.array[new] << 32 | self._beside.array[new], return_inverse=True)
        numbers = [self._numbers[(value_of(key >> 32), *self._small(key & 0xFFFFFFFF))] for key in keys.tolist()]
        self._output.extend(np.array(numbers, np.int32)[rows])
        return Series(self._observations, self._secret.array, self._output.array, self._beside.array)

    def _small(self, number: int) -> list[Frozen]:
        return [value if size_of(value) <= SMALL_BYTES else number for value in self._observed.values[number]]
