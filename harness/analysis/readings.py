"""Taking the time that a `Clock` read out of each observation, so that it can be treated as any other time."""

from collections.abc import Iterable, Sequence

import numpy as np

from pytest_leakage.harness.analysis.growing import GrowingArray
from pytest_leakage.harness.analysis.observations import Numbering
from pytest_leakage.harness.observers.clock import READING, reading_of
from pytest_leakage.harness.stats.capacity import Floats
from pytest_leakage.harness.stats.counts import Ints
from pytest_leakage.harness.values import Frozen


class ClockReadings:
    """Splits numbered observations into a reading and the number of the rest."""

    def __init__(self, position: int, observations: Sequence[tuple[Frozen, ...]]) -> None:
        self.rests = Numbering()
        self._position = position
        self._observations = observations
        self._rest, self._reading = GrowingArray(np.int32), GrowingArray(np.float64)

    def split(self, output: Ints) -> tuple[Ints, Floats]:
        """For each run, the number of all else that was seen, and its reading, which is NaN if there was none."""
        at, rests, readings = self._position, [], []
        for seen in self._observations[len(self._rest) :]:
            readings.append(reading := reading_of(seen[at]))
            rests.append(self.rests[seen if reading is None else (*seen[:at], READING, *seen[at + 1 :])])
        self._rest.extend(np.array(rests, np.int32))
        self._reading.extend(np.array(readings, np.float64))
        return self._rest.array[output], self._reading.array[output]

    def rests_of(self, numbers: Iterable[int]) -> set[int]:
        """The numbers that these observations have without their readings."""
        return set(self.split(np.array(list(numbers), np.int32))[0].tolist())
