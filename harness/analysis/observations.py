"""The distinct observations of a check. Everything else refers to them by number."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from pytest_leakage.attacks.decoders.table import Table
from pytest_leakage.harness.observers.fields import SAMPLE, Splitter
from pytest_leakage.harness.observers.frozen import Frozen
from pytest_leakage.harness.stats.counts import Ints

PUBLIC = "public input"
RAW_TIME = "time in ns"
WINDOW = "time window"


@dataclass(frozen=True)
class Observations:
    names: tuple[str, ...]
    values: Sequence[tuple[Frozen, ...]]
    """For each observation, a value for each name."""

    def splitter(self, output: Ints) -> Splitter:
        return Splitter(
            self.names, [self.values[code] for code in output[:: 1 + len(output) // SAMPLE].tolist()]
        )

    def table(self, splitter: Splitter, output: Ints) -> Table:
        distinct, rows = np.unique(output, return_inverse=True)
        return Table(splitter.split([self.values[code] for code in distinct.tolist()]), rows)


class Numbering(dict[tuple[Frozen, ...], int]):
    """Gives each new observation the next number."""

    def __init__(self) -> None:
        self.listed: list[tuple[Frozen, ...]] = []

    def __missing__(self, observation: tuple[Frozen, ...]) -> int:
        number = self[observation] = len(self.listed)
        self.listed.append(observation)
        return number
