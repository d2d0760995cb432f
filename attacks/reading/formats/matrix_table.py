"""An adjacency matrix saved as a table, with or without labels."""

from dataclasses import replace

import numpy as np
import scipy.sparse as sp
from numpy.typing import NDArray

from pytest_leakage.attacks.graph import Graph
from pytest_leakage.attacks.reading.ends import SURE_PAIRS, describes_edge, named_ends
from pytest_leakage.attacks.reading.formats.matrices import from_entries
from pytest_leakage.attacks.reading.records import numbered
from pytest_leakage.attacks.reading.remarks import with_line_remarks
from pytest_leakage.tables import Column, Table
from pytest_leakage.tables.columns import loose_spelling
from pytest_leakage.tables.frames import INDEX
from pytest_leakage.tables.separators import NUMBER
from pytest_leakage.tables.text import Remark

_WIDEST_EDGE_LIST = 4
_MARKS = {"": 0.0, "-": 0.0, "false": 0.0, "true": 1.0, "x": 1.0}

_Cells = NDArray[np.float64]


def read_matrix_table(table: Table, two_mode: bool | None) -> Graph | None:
    """The graph if the table is a matrix, and None if it is an edge list. In doubt, an error."""
    # Two of a matrix's labels may well be `E1` and `E2`, but not `source` and `target`.
    if len(table.columns) < 3 or named_ends(table.names or (), SURE_PAIRS):
        return None
    if table.names and table.names[-1] in (INDEX, ""):
        table = replace(table, names=["", *table.names[:-1]], columns=[table.columns[-1], *table.columns[:-1]])
    table = _below_titles(table)
    return _with_labels(table, two_mode) or _without_labels(table, two_mode) or _in_doubt(table, two_mode)


def _row(table: Table, at: int) -> list[str]:
    return [column.values[column.codes[at]].strip() for column in table.columns]


def _below_titles(table: Table) -> Table:
    """A matrix's labels recur below, so the table reader has taken them, and any title above them, for rows."""
    titles: list[Remark] = []
    while not table.names and len(titles) < len(table.lines) - 1 and not any((row := _row(table, len(titles)))[1:]):
        titles.append(Remark(int(table.lines[len(titles)]), row[0]))
    if not titles:
        return table
    notes = (f"skipped line {title.line} as a title" for title in titles)
    below = table.take(np.arange(len(table.lines)) >= len(titles)).noting(*notes)
    return replace(below, remarks=[*table.remarks, *titles])


def _with_labels(table: Table, two_mode: bool | None) -> Graph | None:
    """The same labels in the first row and column, or any labels beside an empty corner."""
    corner, *columns = table.names or _row(table, 0)
    skipped = 0 if table.names else 1
    if corner and (len(table.lines) - skipped != len(columns) or (skipped and NUMBER.fullmatch(corner))):
        return None
    rows = [cell.strip() for cell in table.columns[0].cells()[skipped:]]
    same = len(set(rows)) == len(rows) == len(columns) and _loosely(rows) == _loosely(columns)
    if corner and not same:
        return None
    cells = _numbers(table.columns[1:], skipped)
    # Under an empty corner, pandas writes its row numbers beside an edge list too.
    if not same and not (_is_sparse(cells[:, 0]) and _is_sparse(cells[:, 1])):
        return None
    return _graph(table, rows, columns, cells, two_mode)


def _without_labels(table: Table, two_mode: bool | None) -> Graph | None:
    """A square of numbers, under a header or not."""
    size = len(table.columns)
    if len(table.lines) != size or np.isnan(cells := _numbers(table.columns)).any():
        return None
    hollow = not cells.diagonal().any()
    sparse = _is_sparse(cells) and not cells[:, :2].all(axis=0).any()
    if (size > _WIDEST_EDGE_LIST and (hollow or sparse)) or (hollow and (cells == cells.T).all()):
        ids = table.names or numbered(size, start=1)
        return _graph(table, ids, ids, cells, two_mode)
    return None


def _in_doubt(table: Table, two_mode: bool | None) -> Graph | None:
    """A wide table whose second column is mostly zeros is no ordinary edge list, but only the user knows what it is."""
    width, height = len(table.columns), len(table.lines)
    if width <= _WIDEST_EDGE_LIST or any(map(describes_edge, (table.names or [])[1:3])):
        return None
    second = table.columns[1]
    if 2 * len(second.values) > max(height, 20) or not _is_sparse(_numbers([second])):
        return None
    cells, labels = _numbers(table.columns), [cell.strip() for cell in table.columns[0].cells()]
    if not two_mode:
        raise table.error(
            "this may be a matrix with one kind of node in its rows and another in its columns. Set two_mode=True "
            "if it is. If it lists edges, set columns= to their ends; if it lists nodes, give it as nodes=."
        )
    if np.isnan(cells[:, 0]).any() or (len(set(labels)) == height and not _is_sparse(cells[:, 0])):
        return _graph(table, labels, (table.names or numbered(width, start=0))[1:], cells[:, 1:], two_mode)
    return _graph(table, numbered(height, start=1), table.names or numbered(width, start=1), cells, two_mode)


def _numbers(columns: list[Column], skipped_rows: int = 0) -> _Cells:
    """The cells as a matrix, with NaN for any that is no number."""
    return np.column_stack(
        [np.array(list(map(_number, column.values)))[column.codes[skipped_rows:]] for column in columns]
    )


def _number(cell: str) -> float:
    cell = cell.strip()
    return float(cell.replace(",", ".")) if NUMBER.fullmatch(cell) else _MARKS.get(cell.casefold(), np.nan)


def _is_sparse(cells: _Cells) -> bool:
    return bool(cells.size) and bool(np.mean(cells == 0) > 0.3 or np.isin(cells, (0, 1)).all())


def _loosely(labels: list[str]) -> set[str]:
    return set(map(loose_spelling, labels))


def _graph(table: Table, rows: list[str], columns: list[str], cells: _Cells, two_mode: bool | None) -> Graph:
    if (unread := np.isnan(cells).any(axis=1)).any():
        at_fault = np.pad(unread, (len(table.lines) - len(cells), 0))
        raise table.error("this looks like a matrix, but a cell is no number. Correct it, or set columns=.", at_fault)
    for labels in (rows, columns):
        if len(set(labels) - {""}) < len(labels):
            raise table.error("this looks like a matrix, but a label is empty or repeated. Give each node its own.")
    spell = str if set(rows) == set(columns) else loose_spelling
    place = {spell(label): at for at, label in enumerate(columns)}
    if len(rows) == len(columns) and sorted(place) == sorted(map(spell, rows)):
        columns, cells = rows, cells[:, [place[spell(label)] for label in rows]]
    elif two_mode is None and not _loosely(rows).isdisjoint(_loosely(columns)):
        raise table.error(
            "the rows and the columns of this matrix share only some labels. Set two_mode=True if they are "
            "different kinds of node, or else give every node a row and a column."
        )
    graph = from_entries(rows, columns, sp.coo_array(cells), two_mode)
    graph = replace(graph, source=table.source, notes=(*table.notes, "read as an adjacency matrix", *graph.notes))
    return with_line_remarks(graph, table.remarks)
