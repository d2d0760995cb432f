"""Many runs of a function in one array, so that they can be numbered without a step of Python for each."""

from collections.abc import Iterator
from functools import partial
from itertools import repeat
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from pytest_leakage.harness.targets.run import RETURNED, Ending, Run
from pytest_leakage.harness.values import Frozen, freeze

Form = tuple[str, ...]
"""The frozen value of an array or of a numpy number, without the bytes that it ends in."""


def form_of(value: Frozen) -> Form | None:
    """The form of a frozen value that is a form and some bytes; None for any other."""
    if type(value) is tuple and value[0] == "ndarray" and type(value[-1]) is bytes:
        return value[:-1]
    return None


class ArrayRuns:
    """Runs that each returned a row of one array, and printed and logged nothing.

    Attributes:
        form: what the rows' frozen values have in common.
        rows: the bytes of each, as one item of an array.
    """

    def __init__(self, form: Form, rows: NDArray[np.void]) -> None:
        self.form = form
        self.rows = rows

    @classmethod
    def of(cls, values: Any) -> Self | None:
        """A copy of the rows of a plain array of numbers; None for anything else."""
        if type(values) is not np.ndarray or not values.nbytes:
            return None
        values = np.array(values, order="C")
        if (
            (form := form_of(freeze(values[0]))) is None
            or values.dtype.kind not in "biufc"
            or not values.dtype.isnative
        ):
            return None
        return cls(form, values.reshape(len(values), -1).view(f"V{values.nbytes // len(values)}")[:, 0])

    def __len__(self) -> int:
        return len(self.rows)

    def __iter__(self) -> Iterator[Run]:
        values = zip(*map(repeat, self.form), self.rows.tolist(), strict=False)
        parts = zip(repeat(Ending.RETURNED), repeat((RETURNED,)), zip(values), repeat(None))
        return map(partial(tuple.__new__, Run), parts)

    def first(self) -> Run:
        """The first of them."""
        return Run.of(Ending.RETURNED, {RETURNED: (*self.form, self.rows[0].tobytes())})
