"""Taking records out of a data set and putting others in, whatever holds them."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from pytest_leakage.errors import LeakageError
from pytest_leakage.harness.analysis.dp_columns import Parts
from pytest_leakage.harness.sampling.fingerprints import fingerprint

FLOAT_ROUNDING = 1e-6
"""A column of 32-bit floats moves a value by less than this part of it."""


class DataSet:
    """A list, a tuple, an array whose rows are the records, or a data frame. What it makes is of the same type."""

    def __init__(self, data: Any) -> None:
        self.data = data
        self._frame: Any = None
        if type(data) in (list, tuple) or (isinstance(data, np.ndarray) and data.ndim):
            self.records: list[Any] = list(data)
            return
        import narwhals

        self._frame = narwhals.from_native(data, eager_only=True, pass_through=True)
        if not isinstance(self._frame, narwhals.DataFrame):
            raise LeakageError(
                f"a data set is a list, a tuple, an array or a data frame, not a {type(data).__name__}. For other "
                "inputs, list the pairs yourself."
            )
        if (index := narwhals.maybe_get_index(self._frame)) is not None:
            if index.dtype.kind not in "iu" or index.name is not None:
                raise LeakageError(
                    "the data frame's index holds data, which a record that is put in would lack. Make it a column "
                    "with reset_index(), or list the pairs yourself."
                )
            # Its neighbours are numbered afresh, and would otherwise differ from it in every row's label.
            self._frame = narwhals.maybe_reset_index(self._frame)
            self.data = self._frame.to_native()
        self.records = self._frame.rows(named=True)

    def spliced(self, start: int, stop: int, records: Sequence[Any]) -> Any:
        """The data with these records in place of those from `start` up to `stop`."""
        if type(self.data) in (list, tuple):
            return self.data[:start] + type(self.data)(records) + self.data[stop:]
        try:
            return (
                self._frame_with(start, stop, records)
                if self._frame is not None
                else self._array_with(start, stop, records)
            )
        except Exception as error:  # Each library of frames has exceptions of its own.
            raise LeakageError(
                f"a record does not fit the data set ({type(error).__name__}). It must have the same columns, with "
                "values that their types can hold."
            ) from error

    def _array_with(self, start: int, stop: int, records: Sequence[Any]) -> Any:
        # With another type of number, the neighbours would differ in every record.
        with np.errstate(over="raise"):
            rows = np.array(records, self.data.dtype).reshape(len(records), *self.data.shape[1:])
        if records and rows.dtype.kind in "biuSU" and not np.array_equal(rows, records):
            raise ValueError
        return np.concatenate([self.data[:start], rows, self.data[stop:]])

    def _frame_with(self, start: int, stop: int, records: Sequence[Any]) -> Any:
        import narwhals

        frame = self._frame
        rows = [self._as_frame(records)] if records else []
        return narwhals.maybe_reset_index(narwhals.concat([frame[:start], *rows, frame[stop:]])).to_native()

    def _as_frame(self, records: Sequence[Any]) -> Any:
        import narwhals

        frame = self._frame
        columns = {name: [record[name] for record in records] for name in frame.columns}
        if narwhals.maybe_get_index(frame) is None:
            rows = narwhals.from_dict(columns, frame.schema, backend=frame.implementation)
        else:  # A schema holds neither the categories of a pandas column nor whether it may have gaps.
            rows = narwhals.from_native(type(self.data)(columns, dtype=object).astype(self.data.dtypes))
        for given, held in zip(records, rows.rows(named=True), strict=True):
            if len(given) != len(held) or not all(_is_held(given[name], held[name]) for name in held):
                raise ValueError
        return rows


def _is_held(given: Any, held: Any) -> bool:
    """Whether a column took a value as it was, or as the nearest float. Some libraries wrap 300 round to 44."""
    if _is_missing(given) or _is_missing(held):
        return _is_missing(given) and _is_missing(held)
    if isinstance(held, float | np.floating):
        return math.isclose(given, held, rel_tol=FLOAT_ROUNDING)
    return bool(np.all(given == held))


def _is_missing(value: Any) -> bool:
    """None, and the marks that do not even equal themselves: NaN, and pandas's NaT and NA."""
    same = value == value
    return value is None or (not isinstance(same, np.ndarray) and same is not True and same is not np.True_)


def notable(records: Sequence[Any], most: int) -> list[int]:
    """The places of so many distinct records: the first, the extremes of each number in them, and then a spread."""
    places: dict[Any, int] = {}
    for at, record in enumerate(records):
        places.setdefault(fingerprint(record), at)
    if len(places) <= most:
        return list(places.values())
    columns: dict[str, list[tuple[float, int]]] = {}
    missing: dict[str, int] = {}
    for frozen, at in places.items():
        for name, value in Parts([""], [frozen]).numbers.items():
            if np.isnan(value):
                missing.setdefault(name, at)
            else:
                columns.setdefault(name, []).append((value, at))
    extremes = [pick(column)[1] for column in columns.values() for pick in (min, max)]
    middles = [sorted(column)[len(column) // 2][1] for column in columns.values()]
    spread = list(places.values())[:: len(places) // most]
    return list(dict.fromkeys([0, *extremes, *missing.values(), *middles, *spread]))[:most]
