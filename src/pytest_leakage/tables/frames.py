"""Data frames and Parquet files as tables, through narwhals."""

import io
import sys
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from pytest_leakage.errors import LeakageError
from pytest_leakage.tables.coding import renumber
from pytest_leakage.tables.columns import MAX_CELLS, Column, Table
from pytest_leakage.tables.filler import without_empty_rows
from pytest_leakage.tables.text import NO_ROWS, Remark, excerpt, missing_extra

INDEX = "index"
"""The name of the last column if it holds a pandas index that had none."""

MANY_CATEGORIES = 20
"""Fewer are levels, such as low and high, and not people."""

_LIBRARIES = ("pandas", "polars", "pyarrow", "modin", "cudf", "dask", "duckdb", "narwhals")
# These describe the columns' types, and so repeat what the table itself says.
_SCHEMA_KEYS = {b"pandas", b"ARROW:schema", b"org.apache.spark.sql.parquet.row.metadata"}


def as_frame(source: object) -> Any:
    """`source` as an eager narwhals frame, or None if it is no data frame."""
    # Whoever holds a data frame has imported its library.
    if not any(library in sys.modules for library in _LIBRARIES):
        return None
    import narwhals

    frame: Any
    try:
        frame = narwhals.from_native(source, pass_through=True)
    except narwhals.exceptions.DuplicateError as error:
        raise LeakageError("two columns of the data frame have the same name. Rename one of them.") from error
    if isinstance(frame, narwhals.LazyFrame):
        frame = frame.collect()
    if not isinstance(frame, narwhals.DataFrame):
        return None
    index = narwhals.maybe_get_index(frame)
    # pandas writes its index into files too. Only one that counts the rows says nothing.
    if index is not None and (any(index.names) or not np.array_equal(index, np.arange(len(frame)))):
        if not set(index.names).isdisjoint(frame.columns):
            raise LeakageError("the data frame's index has the name of a column. Drop or rename it.")
        indexed = narwhals.from_native(frame.to_native().reset_index())
        added = indexed.columns[: index.nlevels]
        # An unnamed index goes last, so that it is not taken for an edge's end.
        return indexed if any(index.names) else indexed[:, [*range(len(added), indexed.shape[1]), *range(len(added))]]
    return frame


def frame_table(frame: Any, source: str = "the data frame") -> Table:
    """The cells of a narwhals frame as text, with missing values empty. Its rows count from 1."""
    import narwhals

    if not len(frame):
        raise LeakageError(f"{source}: {NO_ROWS}")
    names, columns, types = [], [], {}
    for name, series in _flat_columns(frame.iter_columns()):
        kind = int if series.dtype.is_integer() else float if series.dtype.is_float() else None
        names.append(name)
        columns.append(_column(series))
        if kind or series.dtype == narwhals.Boolean:
            types[name] = kind or bool
    # pandas numbers the columns of a frame that was given no names.
    unnamed = frame.columns == list(range(len(names)))
    lines = np.arange(1, len(frame) + 1, dtype=np.int32)
    if unnamed:
        types = {f"column {name}": kind for name, kind in types.items()}
    return without_empty_rows(Table(source, None if unnamed else names, columns, lines, types=types))


def _column(series: Any) -> Column:
    missing = np.flatnonzero(series.is_null().to_numpy())
    if series.dtype.is_integer() and not missing.size:
        distinct, positions = np.unique(series.to_numpy(), return_inverse=True)
        codes, order = renumber(positions, len(distinct))
        return Column(codes, list(map(str, distinct[order].tolist())))
    cells = series.to_list()
    for row in missing.tolist():
        cells[row] = None
    return Column.of(list(map(cell_text, cells)))


def _flat_columns(columns: Iterable[Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    for series in columns:
        name = f"{prefix}{series.name}"
        if fields := getattr(series.dtype, "fields", None):
            yield from _flat_columns((series.struct.field(field.name) for field in fields), f"{name} ")
        else:
            yield name, series


def cell_text(cell: object) -> str:
    """A value as a CSV file would hold it. Whole numbers that were stored as floats lose their `.0`."""
    if isinstance(cell, float):
        return "" if cell != cell else str(cell).removesuffix(".0")
    # As text, numpy shortens a long array.
    return "" if cell is None else str(cell.tolist() if isinstance(cell, np.ndarray) else cell)


def read_parquet(name: str, data: bytes) -> Table:
    """The table in the bytes of a Parquet file. What the file says about itself becomes remarks."""
    try:
        import pyarrow
        import pyarrow.parquet
    except ImportError as error:
        raise missing_extra(name, "a Parquet file") from error
    try:
        file = pyarrow.parquet.ParquetFile(io.BytesIO(data))
        if file.metadata.num_rows * file.metadata.num_columns > MAX_CELLS:
            raise LeakageError(f"{name}: more than {MAX_CELLS:,} cells, which is the limit. Use a part of it.")
        arrow = file.read(use_threads=False)
    except (pyarrow.ArrowException, OSError) as error:
        raise LeakageError(f"{name}: the Parquet file is damaged: {excerpt(str(error))}. Copy it again.") from error
    about = [value for key, value in (file.metadata.metadata or {}).items() if key not in _SCHEMA_KEYS]
    remarks = [Remark(0, value.decode(errors="backslashreplace")) for value in about]
    return replace(frame_table(as_frame(arrow), name), remarks=remarks)


def category_extras(data: bytes) -> list[str]:
    """What a Parquet file's lists of many categories say beyond its rows.

    pandas keeps the order of a categorical column's names when it replaces them with pseudonyms, and keeps the names
    whose rows were dropped or overwritten. Any column of text may be stored with such a list: only Arrow's own schema,
    which not every writer adds, says that it is categorical.
    """
    import pyarrow
    import pyarrow.parquet

    schema = pyarrow.parquet.ParquetFile(io.BytesIO(data)).schema
    names = [column.path for column in schema if column.physical_type == "BYTE_ARRAY"]
    table = pyarrow.parquet.ParquetFile(io.BytesIO(data), read_dictionary=names).read(names, use_threads=False)
    columns_by_list: defaultdict[tuple[Any, ...], list[NDArray[np.int64]]] = defaultdict(list)
    for column in table.unify_dictionaries().columns:
        if pyarrow.types.is_dictionary(column.type):
            whole = column.combine_chunks()
            indices = whole.indices.cast(pyarrow.int64()).fill_null(-1).to_numpy()
            columns_by_list[tuple(whole.dictionary.to_pylist())].append(indices)
    ordered, categories, used = False, set[object](), set[object]()
    for listed, columns in columns_by_list.items():
        used.update(listed[at] for at in np.unique(columns).tolist() if at >= 0)
        if len(listed) >= MANY_CATEGORIES:
            ordered |= not _has_plain_order(listed, np.array(columns))
            categories.update(listed)
    found = {"categories in an order of their own": ordered, "categories that no row has": bool(categories - used)}
    return [what for what, present in found.items() if present]


def _has_plain_order(listed: tuple[Any, ...], columns: NDArray[np.int64]) -> bool:
    """Whether the categories are sorted, with `n9` before or after `n10`, or come as they first appear in the cells."""
    return list(listed) in (sorted(listed), sorted(listed, key=lambda name: (len(str(name)), name))) or any(
        list(dict.fromkeys(cells[cells >= 0].tolist())) == list(range(len(listed)))
        for cells in (*columns, columns.ravel(), columns.T.ravel())
    )
