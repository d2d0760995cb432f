"""Telling what kind of graph was given, and handing it to its reader."""

import os
import re
import sys
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, Any, Protocol, TypeAlias, Union

import scipy.sparse as sp

from pytest_leakage.attacks.graph import Graph
from pytest_leakage.attacks.reading.declarations import NODE_TABLE, node_table_path, opening_comments
from pytest_leakage.attacks.reading.edge_list import EdgeListOptions, from_table, read_edge_list
from pytest_leakage.attacks.reading.formats import adjacency_lists
from pytest_leakage.attacks.reading.formats.dot import read_dot
from pytest_leakage.attacks.reading.formats.gml import read_gml
from pytest_leakage.attacks.reading.formats.markup import read_markup
from pytest_leakage.attacks.reading.formats.matrices import from_matrix, read_matrix_market, with_sizes_as_comment
from pytest_leakage.attacks.reading.formats.node_link import read_node_link
from pytest_leakage.attacks.reading.formats.objects import from_igraph, from_networkx
from pytest_leakage.attacks.reading.formats.pajek import read_pajek
from pytest_leakage.attacks.reading.node_table import read_node_table, with_node_table
from pytest_leakage.attacks.reading.sides import with_sides
from pytest_leakage.attacks.reading.workbook import read_workbook
from pytest_leakage.errors import LeakageError
from pytest_leakage.tables import Table, TextFile
from pytest_leakage.tables.frames import as_frame, frame_table
from pytest_leakage.tables.sources import FileContent, read_file

if TYPE_CHECKING:
    import networkx as nx
    from narwhals.typing import IntoFrame


class HoldsGraph(Protocol):
    """What is used of the result of `anonymize`."""

    @property
    def arrays(self) -> Graph: ...


class IgraphGraph(Protocol):
    """Stands for igraph's graphs, as igraph need not be installed."""

    def get_edgelist(self) -> list[tuple[int, int]]: ...


GraphSource: TypeAlias = Union[
    str, os.PathLike[str], Graph, "nx.Graph", IgraphGraph, "IntoFrame", sp.sparray, sp.spmatrix, HoldsGraph
]
"""A path, a `Graph`, a networkx or igraph graph, a data frame, a scipy sparse matrix, or the result of `anonymize`."""
NodeTable: TypeAlias = Union[str, os.PathLike[str], "IntoFrame"]
NodeSource: TypeAlias = NodeTable | Sequence[NodeTable] | None
"""A node table as a path or a data frame, or a list of several."""

MAX_MARKUP_LENGTH = 2**28

_COMMENTS = r"(?:\s*+(?:(?:#|//).*+|/\*(?s:.*?)\*/))*+\s*+"
_MATRIX_MARKET = re.compile(r"\s*%%?MatrixMarket", re.I)
# Contents decide, because `.net`, `.xml` and `.txt` each stand for several formats.
_FORMATS: list[tuple[re.Pattern[str], Callable[[TextFile], Graph]]] = [
    (re.compile(r"\s*<(?:\?xml|!--|!DOCTYPE|(?:\w+:)?(?:graphml|gexf)\b)"), read_markup),
    (re.compile(r"(?:\s*+[%#].*+)*+\s*+\*(?:network|vertices)\b", re.I), read_pajek),
    (re.compile(r'(?:\s*+(?:#.*+|[A-Za-z]++[ \t]++(?:"[^"]*+"|[\d.]++)))*+\s*+graph\s*\['), read_gml),
    (re.compile(_COMMENTS + r'(?:strict\s+)?(?:di)?graph\b\s*(?:"[^"]*"|[\w.]+)?\s*\{', re.I), read_dot),
    (re.compile(r'\s*[{[]\s*["{[]'), read_node_link),
]
_OTHER_SUFFIXES = {".gml", ".graphml", ".gexf", ".json", ".dot", ".gv", ".npz", ".pkl"}


def load_graph(
    source: GraphSource,
    *,
    columns: Sequence[str | int] | None = None,
    nodes: NodeSource = None,
    two_mode: bool | None = None,
    header: bool | None = None,
) -> Graph:
    """Read a graph whole: its order, loops, repeats, direction and attributes are all kept.

    The options other than `nodes` are needed only where a table could mean two graphs, and an error then names them.

    Args:
        source: A path, a networkx or igraph graph, a data frame of edges, a scipy sparse matrix, the result of
            `anonymize`, or a `Graph`. A data frame may be of pandas, Polars, PyArrow or any other library that narwhals
            knows. Its numbers stay numbers, whereas a text file's cells stay strings, apart from weights.
        columns: The two columns of a table that hold an edge's ends, by name or by position from 0.
        nodes: A node table, as a path or a data frame, or a list of several, such as one for users and one for items.
            Its ids are in the column named `id` or `node`, or else in the one that holds the ids of the edges. Its
            other columns become node attributes. Its order is kept, and so are its nodes without edges.
        two_mode: True if the two ends are different kinds of node, such as users and items, and False if they are of
            one kind. If two kinds share ids, the nodes are named "left 1" and "right 1", in truth files and node tables
            too. By default a graph has two modes if its format says so, if its nodes have networkx's `bipartite` or
            igraph's `type` attribute, or if its matrix is not square. So has one under a header such as
            `userId,movieId`, or such as `customer,shop` if those columns share no id.
        header: Whether an edge list's first row names its columns.

    Returns:
        The graph. Its `notes` say how the source was understood.

    Raises:
        LeakageError: If the source cannot be read whole, has no edges, or could mean two graphs. The error for a
            malformed line quotes it.

    Examples:
        >>> from pathlib import Path
        >>> _ = Path("calls.csv").write_text("source,target,minutes\\nann,bo,5\\nbo,cy,12\\n")
        >>> graph = load_graph("calls.csv")
        >>> graph.ids, graph.edges.tolist(), list(graph.edge_attributes)
        (['ann', 'bo', 'cy'], [[0, 1], [1, 2]], ['minutes'])
    """
    if columns is not None and not isinstance(columns, Sequence):
        raise LeakageError(f"columns= takes two names or positions, such as (0, 1), not {columns!r}.")
    if two_mode not in (None, True, False):
        raise LeakageError(f"two_mode= takes True or False, not {two_mode!r}.")
    tables: list[Any] = [] if nodes is None else list(nodes) if isinstance(nodes, list | tuple) else [nodes]
    choices = EdgeListOptions(columns, header, two_mode, bool(tables))
    if isinstance(source, str | os.PathLike):
        content = read_file(source)
        tables += _declared_node_table(content, tables)
        graph = replace(_from_file(content, choices), source=os.fspath(source))
    elif (frame := as_frame(source)) is not None:
        graph = replace(from_table(frame_table(frame), choices), source="")
    else:
        graph = _from_object(source, two_mode)
    if not len(graph.edges):
        raise LeakageError(
            f"{graph.source or 'the graph'} has no edges, so there is nothing to check. "
            "Make sure that it is the right one and is complete."
        )
    for table in reversed(tables):
        graph = _with_nodes(graph, table)
    # A Graph has been through this before.
    return graph if graph is source and two_mode is None else with_sides(graph, two_mode)


def _declared_node_table(content: FileContent, given: list[NodeTable]) -> list[NodeTable]:
    """The table that `write_graph` put beside an edge list, unless it is `given` or another takes its place."""
    if not isinstance(content, TextFile) or NODE_TABLE not in opening_comments(content):
        return []
    path = node_table_path(content.name)
    if not path.exists() and not given:
        raise content.error(f"it says that its nodes are in {path}, which is missing. Put it there, or set nodes=.")
    paths = [os.path.realpath(table) for table in given if isinstance(table, str | os.PathLike)]
    return [path] if path.exists() and os.path.realpath(path) not in paths else []


def _from_file(content: FileContent, choices: EdgeListOptions) -> Graph:
    if isinstance(content, Table):
        return from_table(content, choices)
    if isinstance(content, dict):
        return read_workbook(content, choices)
    reader = _find_reader(content, choices)
    if reader is None:
        return read_edge_list(with_sizes_as_comment(content), choices)
    if choices.columns is not None or choices.header is not None:
        raise content.error("columns= and header= are for edge lists, and this is none. Leave them out.")
    if reader in (read_markup, read_gml, read_node_link) and len(content.text) > MAX_MARKUP_LENGTH:
        raise content.error(
            f"more than {MAX_MARKUP_LENGTH:,} characters, the limit for this format. Save it as an edge list."
        )
    return reader(content)


def _find_reader(file: TextFile, choices: EdgeListOptions) -> Callable[[TextFile], Graph] | None:
    """None for an edge list."""
    if _MATRIX_MARKET.match(file.text):
        return partial(read_matrix_market, two_mode=choices.two_mode)
    for start, reader in _FORMATS:
        if start.match(file.text):
            return reader
    if file.suffix in _OTHER_SUFFIXES:
        raise file.error(
            f"this is empty or does not begin as a {file.suffix} graph does. "
            "Save it as GraphML or CSV; if it is an edge list, end its name in .txt."
        )
    if choices.columns is not None or choices.header is not None:
        return None
    if adjacency_lists.is_metis(file):
        return adjacency_lists.read_metis
    return adjacency_lists.read_adjacency_list if adjacency_lists.is_adjacency_list(file) else None


def _from_object(source: object, two_mode: bool | None) -> Graph:
    for candidate in (source, getattr(source, "arrays", None)):
        if isinstance(candidate, Graph):
            return candidate
    if sp.issparse(source):
        return from_matrix(source, two_mode)
    # Whoever holds a library's graph has imported that library.
    for name, convert in (("networkx", from_networkx), ("igraph", from_igraph)):
        if (library := sys.modules.get(name)) and isinstance(source, library.Graph):
            return convert(source)
    kind = f"{type(source).__module__}.{type(source).__name__}".removeprefix("builtins.")
    raise LeakageError(
        f"a graph is a path, a networkx or igraph graph, a data frame or a scipy sparse matrix, not {kind}. "
        "Wrap a list of edges in networkx.Graph(...), and a dense matrix in scipy.sparse.csr_array(...)."
    )


def _with_nodes(graph: Graph, source: NodeTable) -> Graph:
    if not isinstance(source, str | os.PathLike):
        if (frame := as_frame(source)) is None:
            raise LeakageError(f"nodes= takes a path or a data frame, not {type(source).__name__}.")
        return with_node_table(graph, frame_table(frame, "the data frame of nodes"))
    content = read_file(source)
    graph = replace(graph, node_sources=(os.fspath(source), *graph.node_sources))
    if isinstance(content, Table):
        return with_node_table(graph, content)
    for file in reversed(content.values()) if isinstance(content, dict) else [content]:
        graph = with_node_table(graph, *read_node_table(file, graph))
    return graph
