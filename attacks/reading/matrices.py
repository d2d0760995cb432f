"""Adjacency matrices: scipy's, and Matrix Market files through scipy.io."""

import io
import re
from collections.abc import Hashable, Sequence
from typing import Any

import numpy as np
import scipy.sparse as sp

from pytest_leakage.attacks.graph import Graph
from pytest_leakage.attacks.reading.records import check_size, numbered
from pytest_leakage.errors import LeakageError
from pytest_leakage.tables import TextFile

_SYMMETRIC = re.compile(r"\A(.*coordinate.*\s)symmetric", re.I)


def from_matrix(matrix: Any) -> Graph:
    """Nodes are the row numbers, from 0."""
    _check_shape(matrix.shape, "the matrix")
    entries = sp.coo_array(matrix)
    stored = entries.data != 0
    entries = sp.coo_array((entries.data[stored], (entries.row[stored], entries.col[stored])), matrix.shape)
    return _from_entries(range(matrix.shape[0]), entries)


def read_matrix_market(file: TextFile) -> Graph:
    """Nodes are the row numbers, from "1"."""
    import scipy.io

    # scipy would mirror a symmetric file's entries, and so hide which of the two was written.
    text, one_triangle = _SYMMETRIC.subn(r"\1general", file.text.strip())
    data = text.encode() + b"\n"
    try:
        rows, columns, declared, *_ = scipy.io.mminfo(io.BytesIO(data))
        _check_shape((rows, columns), file.name)
        if declared > len(data):
            raise file.error(f"too short for the {declared:,} entries it declares. Copy it again.")
        entries = sp.coo_array(scipy.io.mmread(io.BytesIO(data), spmatrix=False))
    except LeakageError:
        raise
    except (ValueError, OverflowError) as error:
        raise file.error(f"not a valid Matrix Market file. {error}") from error
    return _from_entries(numbered(rows, start=1), entries, bool(one_triangle))


def _check_shape(shape: tuple[int, ...], name: str) -> None:
    if len(shape) != 2 or shape[0] != shape[1]:
        raise LeakageError(
            f"{name} has shape {shape}, but an adjacency matrix is square. "
            "Give a graph with two kinds of node as an edge list."
        )
    check_size(shape[0])


def _from_entries(ids: Sequence[Hashable], entries: Any, one_triangle: bool = False) -> Graph:
    edges, weights = np.column_stack([entries.row, entries.col]).astype(np.int32), entries.data
    mirrored = not one_triangle and (entries.tocsr() != entries.T.tocsr()).nnz == 0
    if mirrored:
        upper = edges[:, 0] <= edges[:, 1]
        edges, weights = edges[upper], weights[upper]
    attributes = {"weight": weights.tolist()} if (weights != 1).any() else {}
    return Graph(ids, edges, directed=not (one_triangle or mirrored), edge_attributes=attributes)
