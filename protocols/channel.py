"""An exact channel: the probability of each output for each secret."""

from collections import defaultdict
from collections.abc import Hashable, Iterable, Mapping
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray


@dataclass(frozen=True, eq=False)
class Channel:
    secrets: tuple[Hashable, ...]
    outputs: tuple[Hashable, ...]
    matrix: NDArray[np.float64]

    @classmethod
    def from_cases(cls, cases: Mapping[Any, Iterable[tuple[Any, float]]]) -> Self:
        rows = []
        for row_cases in cases.values():
            row: dict[Hashable, float] = defaultdict(float)
            for output, probability in row_cases:
                if probability:
                    row[output] += probability
            rows.append(row)
        outputs = tuple(dict.fromkeys(output for row in rows for output in row))
        return cls(tuple(cases), outputs, np.array([[row.get(o, 0.0) for o in outputs] for row in rows]))
