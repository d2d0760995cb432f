"""An adjacency matrix saved as a table, with or without labels."""

from dataclasses import replace

import numpy as np
import scipy.sparse as sp
from numpy.typing import NDArray

from pytest_leakage.attacks.graph import Graph
from pytest_leakage.attacks.reading.ends import SURE_PAIRS, describes_edge, named_ends
from pytest_leakage.attacks.reading.formats.matrices import from_entries
from pytest_leakage.attacks.reading.records import numbered
from pytest_leakage.tables import Column, Table
from pytest_leakage.tables.frames import INDEX
from pytest_leakage.tables.separators import NUMBER

_WIDEST_EDGE_LIST = 4
_MARKS = {"": 0.0, "-": 0.0, "false": 0.0, "true": 1.0, "x": 1.0}


def read_matrix_table(table: Table, two_mode: bool | None) -> Graph | None:
    """The graph if the table is a matrix, and None if it is an edge list. In doubt, an error."""
    width, height = len(table.columns), len(table.lines)
    # Two of a matrix's labels may well be `E1` and `E2`, but not `source` and `target`.
    if width < 3 or named_ends(table.names or (), SURE_PAIRS):
        return None
    if table.names and table.names[-1] == INDEX:
        table = replace(table, names=["", *table.names[:-1]], columns=[table.columns[-1], *table.columns[:-1]])
    top = table.names or [column.values[column.codes[0]].strip() for column in table.columns]
    below = 0 if table.names else 1
    if height - below == width - 1 or not top[0]:
        rows = [cell.strip() for cell in table.columns[0].cells()[below:]]
        same = sorted(rows) == sorted(top[1:]) and len(set(rows)) == len(rows)
        # Under an empty corner, pandas writes its row numbers beside an edge list too.
        if (same and (table.names or not NUMBER.fullmatch(top[0]))) or not top[0]:
            cells = _numbers(table.columns[1:], below)
            if cells is not None and (same or (_is_sparse(cells[:, 0]) and _is_sparse(cells[:, 1]))):
                return _graph(table, rows, top[1:], cells, two_mode)
    return _without_row_labels(table, two_mode) if width == height or width > _WIDEST_EDGE_LIST else None


def _without_row_labels(table: Table, two_mode: bool | None) -> Graph | None:
    width, height = len(table.columns), len(table.lines)
    # The first two columns of an edge list hold its ids, and so more than a few values.
    if width != height and (len(table.columns[1].values) > 12 or any(map(describes_edge, table.names or ()))):
        return None
    cells = _numbers(table.columns[1:], 0)
    if cells is None:
        return None
    first = _numbers(table.columns[:1], 0)
    labels = [cell.strip() for cell in table.columns[0].cells()]
    if first is not None and width == height:
        whole = np.hstack([first, cells])
        hollow = not whole.diagonal().any()
        if (width > _WIDEST_EDGE_LIST and (hollow or _is_sparse(whole))) or (hollow and (whole == whole.T).all()):
            ids = table.names or numbered(width, start=1)
            return _graph(table, ids, ids, whole, two_mode)
    if width <= _WIDEST_EDGE_LIST or not (_is_sparse(cells) and _is_sparse(cells[:, 0])):
        return None
    labelled = first is None or len(set(labels)) == height
    if not two_mode:
        raise table.error(
            "this may be a matrix with one kind of node in its rows and another in its columns. Set two_mode=True "
            "if it is. If it lists edges, set columns= to their ends; if it lists nodes, give it as nodes=."
        )
    columns = table.names or numbered(width, start=1 - labelled)
    if labelled or first is None:
        return _graph(table, labels, columns[1:], cells, True)
    return _graph(table, numbered(height, start=1), columns, np.hstack([first, cells]), True)


def _numbers(columns: list[Column], skipped_rows: int) -> NDArray[np.float64] | None:
    """The cells as a matrix, or None if one of them is no number."""
    numbers = []
    for column in columns:
        values = np.array([_number(value.strip()) for value in column.values])[column.codes[skipped_rows:]]
        if np.isnan(values).any():
            return None
        numbers.append(values)
    return np.column_stack(numbers)


def _number(cell: str) -> float:
    return float(cell.replace(",", ".")) if NUMBER.fullmatch(cell) else _MARKS.get(cell.casefold(), np.nan)


def _is_sparse(cells: NDArray[np.float64]) -> bool:
    return bool(cells.size) and bool(np.mean(cells == 0) > 0.3 or np.isin(cells, (0, 1)).all())


def _graph(
    table: Table, rows: list[str], columns: list[str], cells: NDArray[np.float64], two_mode: bool | None
) -> Graph:
    for labels in (rows, columns):
        if len(set(labels) - {""}) < len(labels):
            raise table.error("this looks like a matrix, but a label is empty or repeated. Give each node its own.")
    if set(rows) == set(columns):
        place = {label: at for at, label in enumerate(columns)}
        columns, cells = rows, cells[:, [place[label] for label in rows]]
    elif two_mode is None and not set(rows).isdisjoint(columns):
        raise table.error(
            "the rows and the columns of this matrix share only some labels. Set two_mode=True if they are "
            "different kinds of node, or else give every node a row and a column."
        )
    graph = from_entries(rows, columns, sp.coo_array(cells), two_mode)
    return replace(graph, source=table.source, notes=(*table.notes, "read as an adjacency matrix", *graph.notes))
