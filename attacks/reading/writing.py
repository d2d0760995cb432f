"""Writing graphs and truth tables that read back the same."""

import gzip
import os
from collections.abc import Hashable, Iterable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from pathlib import Path
from typing import BinaryIO, cast

from pytest_leakage.attacks.reading.declarations import node_table_path
from pytest_leakage.attacks.reading.sources import GraphSource, load_graph
from pytest_leakage.attacks.reading.truth import TruthSource, load_truth
from pytest_leakage.attacks.reading.writing_markup import write_gexf, write_gml, write_graphml
from pytest_leakage.attacks.reading.writing_tables import needs_node_table, write_edges, write_nodes, write_pairs
from pytest_leakage.errors import LeakageError
from pytest_leakage.files import replacing
from pytest_leakage.tables.text import format_suffix

_MARKUP_WRITERS = {".graphml": write_graphml, ".gexf": write_gexf, ".gml": write_gml}
_READ_ONLY = {
    *(".net", ".paj", ".mtx", ".graph", ".metis", ".adjlist", ".adj", ".json", ".dot", ".gv"),
    *(".parquet", ".xlsx", ".xlsm", ".xlsb", ".xls", ".ods", ".npz", ".pkl"),
}


def write_graph(graph: GraphSource, path: str | os.PathLike[str]) -> list[Path]:
    """Write a graph with its direction, its sides and every node and edge attribute, but not its `graph_attributes`.

    A file replaces the old one only once it is complete. In a table, an id or a text that a spreadsheet would run or
    convert (`=A1`, `007`, `MAR1`) gets an apostrophe in front, and a node without edges gets a row with an empty
    target. A comment at the top declares each of these, and also direction, sides, columns of numbers and the node
    table, so that the file reads back the same. A graph that needs none of them is a plain edge list. Values other than
    numbers and truth values come back as text.

    Args:
        graph: Anything that `load_graph` takes.
        path: Its ending gives the format: `.graphml`, `.gexf`, `.gml`, which groups the edges by node, `.csv`, or any
            other for tabs. A further `.gz` compresses. The ending of a format that is only read is an error.

    Returns:
        The files written: `path`, and after it the node table if an edge list needs one. That of `release.csv` is
            `release.nodes.csv`. Publish the two together, and `load_graph("release.csv")` reads both.

    Examples:
        >>> import networkx as nx
        >>> [path.name for path in write_graph(nx.karate_club_graph(), "release.csv")]
        ['release.csv', 'release.nodes.csv']
    """
    loaded, suffix = load_graph(graph), format_suffix(path)
    if suffix in _READ_ONLY:
        raise LeakageError(
            f"cannot write {path}: that format is read but not written. End the name in .csv or .graphml."
        )
    loaded = replace(loaded, ids=_as_text(loaded.ids))
    written = [Path(path)]
    # Neither file takes its place until both are complete.
    with ExitStack() as files:
        stream = files.enter_context(_open(path))
        if suffix in _MARKUP_WRITERS:
            _MARKUP_WRITERS[suffix](loaded, stream)
            return written
        write_edges(loaded, stream, suffix)
        stream.flush()
        if needs_node_table(loaded):
            written.append(node_table_path(path))
            write_nodes(loaded, files.enter_context(_open(written[1])), suffix)
    return written


def write_truth(truth: TruthSource, path: str | os.PathLike[str]) -> None:
    """Write published id, original id to a file that only its owner can read.

    Args:
        truth: Anything that `load_truth` takes.
        path: An ending of `.csv` gives commas and any other tabs. A further `.gz` compresses.

    Examples:
        >>> write_truth({"p1": "ann", "p2": "bo"}, "truth.csv")
        >>> load_truth("truth.csv")
        {'p1': 'ann', 'p2': 'bo'}
    """
    pairs = load_truth(truth)
    published, original = _as_text(pairs), _as_text(pairs.values())
    with _open(path, private=True) as stream:
        write_pairs(published, original, stream, format_suffix(path))


@contextmanager
def _open(path: str | os.PathLike[str], private: bool = False) -> Iterator[BinaryIO]:
    with replacing(path) as stream:
        if private:
            os.fchmod(stream.fileno(), 0o600)
        if not os.fspath(path).lower().endswith(".gz"):
            yield stream
            return
        with gzip.GzipFile("", "wb", compresslevel=4, fileobj=stream, mtime=0) as packed:
            yield cast(BinaryIO, packed)


def _as_text(ids: Iterable[Hashable]) -> list[str]:
    texts = list(map(str, ids))
    if len(set(texts)) < len(texts):
        raise LeakageError("two ids, such as 7 and '7', are the same as text. Rename one of them.")
    return texts
