"""Which public input each run had. A leak may go one way for one of them and the other way for another."""

import numpy as np

from pytest_leakage.harness.analysis.growing import GrowingArray
from pytest_leakage.harness.analysis.observations import Numbering
from pytest_leakage.harness.analysis.sample import Series
from pytest_leakage.harness.stats.counts import Ints


class PublicInputs:
    """Numbers the public inputs of a series that only ever grows, in the order in which they first came."""

    def __init__(self) -> None:
        self.numbering = Numbering()
        self._by_observation = GrowingArray(np.int32)

    def of(self, untimed: Series, runs: int) -> Ints | None:
        """For each of the last so many runs, which leaves out the warm-up; None if there is no public input."""
        if not untimed.observations.public:
            return None
        new = untimed.observations.values[len(self._by_observation) :]
        self._by_observation.extend(np.array([self.numbering[seen[-1:]] for seen in new], np.int32))
        return self._by_observation.array[untimed.output[len(untimed.output) - runs :]]
