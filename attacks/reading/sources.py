"""Telling what kind of graph was given, and handing it to its reader."""

import os
import re
import sys
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any, TypeAlias

import scipy.sparse as sp

from pytest_leakage.attacks.graph import Graph
from pytest_leakage.attacks.reading.edge_list import Choices, from_table, read_edge_list
from pytest_leakage.attacks.reading.gml import read_gml
from pytest_leakage.attacks.reading.markup import read_markup
from pytest_leakage.attacks.reading.matrices import from_matrix, read_matrix_market
from pytest_leakage.attacks.reading.node_table import read_node_table, with_node_table
from pytest_leakage.attacks.reading.objects import from_networkx
from pytest_leakage.attacks.reading.pajek import read_pajek
from pytest_leakage.attacks.reading.sides import with_sides
from pytest_leakage.errors import LeakageError
from pytest_leakage.tables import TextFile, read_text
from pytest_leakage.tables.frames import as_frame, frame_table

GraphSource: TypeAlias = Any
"""A path, a `Graph`, a networkx graph, a scipy sparse matrix, or the result of `anonymize`."""

MAX_MARKUP_LENGTH = 2**28

# Contents decide, because `.net`, `.xml` and `.txt` each stand for several formats.
_FORMATS: list[tuple[re.Pattern[str], Callable[[TextFile], Graph]]] = [
    (re.compile(r"\s*%%?MatrixMarket", re.I), lambda file: read_matrix_market(file, None)),
    (re.compile(r"\s*<(?:\?xml|!--|!DOCTYPE|(?:\w+:)?(?:graphml|gexf)\b)"), read_markup),
    (re.compile(r"(?:\s*+[%#].*+)*+\s*+\*(?:network|vertices)\b", re.I), read_pajek),
    (re.compile(r'(?:\s*+(?:#.*+|[A-Za-z]++[ \t]++(?:"[^"]*+"|[\d.]++)))*+\s*+graph\s*\['), read_gml),
]
_UNREAD_SUFFIXES = {".gml", ".graphml", ".gexf", ".mtx", ".json", ".dot", ".gv", ".adjlist", ".npz", ".pkl"}


def load_graph(
    source: GraphSource,
    *,
    columns: Sequence[str | int] | None = None,
    nodes: Any = None,
    two_mode: bool | None = None,
    header: bool | None = None,
) -> Graph:
    """Read a graph whole: its order, loops, repeats, direction and attributes are all kept."""
    if columns is not None and not isinstance(columns, Sequence):
        raise LeakageError(f"columns= takes two names or positions, such as (0, 1), not {columns!r}.")
    choices = Choices(columns, header, two_mode, nodes is not None)
    if isinstance(source, str | os.PathLike):
        graph = _read_file(read_text(source), choices)
    elif (frame := as_frame(source)) is not None:
        graph = replace(from_table(frame_table(frame), choices), source="")
    else:
        graph = _from_object(source, two_mode)
    if not len(graph.edges):
        raise LeakageError(
            f"{graph.source or 'the graph'} has no edges, so there is nothing to check. "
            "Make sure that it is the right one and is complete."
        )
    if isinstance(nodes, str | os.PathLike):
        graph = with_node_table(graph, *read_node_table(read_text(nodes), graph))
        graph = replace(graph, node_sources=(os.fspath(nodes),))
    elif nodes is not None:
        graph = with_node_table(graph, frame_table(as_frame(nodes)))
    return with_sides(graph, two_mode)


def _read_file(file: TextFile, choices: Choices) -> Graph:
    reader = next((reader for start, reader in _FORMATS if start.match(file.text)), None)
    if reader is None:
        if file.suffix in _UNREAD_SUFFIXES or re.match(r'\s*(?:[{[]\s*["{[]|(?:di)?graph\b.*\{)', file.text):
            raise file.error(
                "this does not begin as GML, GraphML, GEXF, Pajek or Matrix Market do, and is no edge list. "
                "Save it in one of those formats, or pass a networkx graph."
            )
        return read_edge_list(file, choices)
    if choices.columns is not None or choices.header is not None:
        raise file.error("columns= and header= are for edge lists, and this is none. Leave them out.")
    if reader in (read_markup, read_gml) and len(file.text) > MAX_MARKUP_LENGTH:
        raise file.error(
            f"more than {MAX_MARKUP_LENGTH:,} characters, the limit for this format. Save it as an edge list."
        )
    return replace(reader(file), source=file.name)


def _from_object(source: object, two_mode: bool | None) -> Graph:
    for candidate in (source, getattr(source, "arrays", None)):
        if isinstance(candidate, Graph):
            return candidate
    if sp.issparse(source):
        return from_matrix(source, two_mode)
    # Whoever holds a networkx graph has imported networkx.
    networkx = sys.modules.get("networkx")
    if networkx and isinstance(source, networkx.Graph):
        return from_networkx(source)
    raise LeakageError(
        f"a graph is a path, a networkx graph or a scipy sparse matrix, not {type(source).__name__}. "
        "Wrap a list of edges in networkx.Graph(...), and a dense matrix in scipy.sparse.csr_array(...)."
    )
