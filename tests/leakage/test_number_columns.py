"""Rows of numbers are split in one step, which must give the fields that splitting them one by one does."""

import numpy as np
import pytest

from pytest_leakage.harness.analysis.observations import Observations
from pytest_leakage.harness.analysis.row_numbering import RowNumbering
from pytest_leakage.harness.targets.function.array_runs import ArrayRuns


@pytest.mark.parametrize("dtype", ["f8", "f4", "i1", "u8", "?", "c16"])
def test_the_fields_are_the_same(dtype):
    numbering = RowNumbering()
    output = numbering.of_rows(ArrayRuns.of(np.array([0.1, 3, 0, 100.7, 3]).astype(dtype)))

    def fields(values):
        observations = Observations(("return value",), values)
        columns = observations.table(observations.splitter(output), output).columns
        return {name: list(map(repr, column)) for name, column in columns.items()}, list(columns.texts[0])

    assert (numbering.listed.number_column(output) is None) == (dtype == "c16")
    assert fields(numbering.listed) == fields(list(numbering.listed))
