"""Adjacency matrices: scipy's, and Matrix Market files through scipy.io."""

import io
import re
from collections.abc import Hashable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import scipy.sparse as sp

from pytest_leakage.attacks.graph import SIDE_PREFIXES, Graph
from pytest_leakage.attacks.reading.declarations import opening_comments
from pytest_leakage.attacks.reading.records import check_size, numbered
from pytest_leakage.attacks.reading.remarks import with_comments
from pytest_leakage.attacks.reading.sides import PREFIXED
from pytest_leakage.errors import LeakageError
from pytest_leakage.tables import TextFile

_SYMMETRIC = re.compile(r"\A(.*coordinate.*\s)symmetric", re.I)
_SIZES = re.compile(r"\s*(\d+)[ \t]+\d+[ \t]+(\d{1,18})[ \t\r]*\n")
_COMMENT = re.compile(r"\n[ \t]*%+(.*)")


def from_matrix(matrix: Any, two_mode: bool | None) -> Graph:
    """Nodes are the row numbers, from 0."""
    if len(matrix.shape) != 2:
        raise LeakageError(f"an adjacency matrix has two dimensions, and this has the shape {matrix.shape}.")
    check_size(max(matrix.shape))
    entries = sp.coo_array(matrix)
    stored = entries.data != 0
    entries = sp.coo_array((entries.data[stored], (entries.row[stored], entries.col[stored])), matrix.shape)
    return from_entries(range(matrix.shape[0]), range(matrix.shape[1]), entries, two_mode)


def read_matrix_market(file: TextFile, two_mode: bool | None) -> Graph:
    """Nodes are the row numbers, from "1"."""
    import scipy.io

    # scipy would mirror a symmetric file's entries, and so hide which of the two was written.
    text, one_triangle = _SYMMETRIC.subn(r"\1general", file.text.strip())
    data = text.encode() + b"\n"
    try:
        rows, columns, declared, *_ = scipy.io.mminfo(io.BytesIO(data))
        check_size(max(rows, columns))
        if declared > len(data):
            raise file.error(f"too short for the {declared:,} entries it declares. Copy it again.")
        entries = sp.coo_array(scipy.io.mmread(io.BytesIO(data), spmatrix=False))
    except LeakageError:
        raise
    except (ValueError, OverflowError) as error:
        raise file.error(f"not a valid Matrix Market file. {error}") from error
    if one_triangle and rows != columns:
        raise file.error("it says that it is symmetric, but it is not square. Correct its first lines.")
    _check_nothing_is_left_over(file, text)
    ids = numbered(rows, start=1), numbered(columns, start=1)
    graph = from_entries(*ids, entries, two_mode and not one_triangle, bool(one_triangle))
    return with_comments(graph, _COMMENT.findall(text))


def with_sizes_as_comment(file: TextFile) -> TextFile:
    """An edge list named .mtx may have the format's line of sizes, though not its banner."""
    sizes = _SIZES.match(file.text, len(opening_comments(file))) if file.suffix == ".mtx" else None
    if not sizes or int(sizes[2]) != sum(not line.isspace() for line in file.lines(sizes.end())):
        return file
    return replace(file, text=f"{file.text[: sizes.start(1)]}% {file.text[sizes.start(1) :]}")


def _check_nothing_is_left_over(file: TextFile, text: str) -> None:
    """scipy passes over anything that follows an entry on its line."""
    banner, _, body = _COMMENT.sub("", text).partition("\n")
    cells = 2 * ("coordinate" in banner.lower()) + {"pattern": 0, "complex": 2}.get(banner.lower().split()[3], 1)
    entries = body.lstrip().partition("\n")[2]
    if re.search(rf"^[ \t]*+(?:\S++[ \t]++){{{cells}}}\S", entries, re.M):
        raise file.error(
            f"an entry has more than the {cells} cells that the first line declares. "
            "Remove the first line to read it as an edge list."
        )


def from_entries(
    rows: Sequence[Hashable],
    columns: Sequence[Hashable],
    entries: Any,
    two_mode: bool | None,
    one_triangle: bool = False,
) -> Graph:
    """The graph of a COO matrix with these labels. If they differ, rows and columns are two kinds of node."""
    edges, weights = np.column_stack([entries.row, entries.col]).astype(np.int32), entries.data
    if two_mode or rows != columns:
        if two_mode is False:
            raise LeakageError("two_mode=False, but the matrix has other nodes in its columns than in its rows.")
        edges[:, 1] += len(rows)
        graph = replace(_two_sides(rows, columns), edges=edges)
    else:
        mirrored = not one_triangle and (entries.tocsr() != entries.T.tocsr()).nnz == 0
        if mirrored:
            upper = edges[:, 0] <= edges[:, 1]
            edges, weights = edges[upper], weights[upper]
        graph = Graph(rows, edges, directed=not (one_triangle or mirrored))
    return replace(graph, edge_attributes={"weight": weights.tolist()} if (weights != 1).any() else {})


def _two_sides(rows: Sequence[Hashable], columns: Sequence[Hashable]) -> Graph:
    sides = np.repeat(np.array([0, 1], np.int8), [len(rows), len(columns)])
    graph = Graph([*rows, *columns], np.empty((0, 2), np.int32), sides=sides)
    if set(rows).isdisjoint(columns):
        return graph
    ids = [f"{prefix}{node}" for prefix, side in zip(SIDE_PREFIXES, (rows, columns), strict=True) for node in side]
    return replace(graph, ids=ids, notes=(PREFIXED,))
