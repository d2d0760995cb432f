"""Writing graphs and truth tables that read back the same."""

import gzip
import os
from collections.abc import Hashable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from itertools import chain, islice
from numbers import Real
from typing import BinaryIO, cast

import numpy as np

from pytest_leakage.attacks.graph import Graph
from pytest_leakage.attacks.reading.declarations import DIRECTED, ESCAPED, ISOLATED, escape
from pytest_leakage.attacks.reading.sources import GraphSource, load_graph
from pytest_leakage.attacks.reading.truth import TruthSource, load_truth
from pytest_leakage.errors import LeakageError
from pytest_leakage.files import replacing
from pytest_leakage.tables.text import format_suffix

_NETWORKX_WRITERS = {".graphml": "write_graphml_xml", ".gexf": "write_gexf", ".gml": "write_gml"}
_READ_ONLY = {".net", ".paj", ".mtx"}
_NEEDS_QUOTES = frozenset(',;|" \t\r\n')


def write_graph(graph: GraphSource, path: str | os.PathLike[str]) -> None:
    """Write GraphML, GEXF, GML or an edge list, as the name ends; gzipped if it ends in `.gz`."""
    loaded, suffix = load_graph(graph), format_suffix(path)
    if suffix in _READ_ONLY or (loaded.node_attributes and suffix not in _NETWORKX_WRITERS):
        cause = "is read but not written" if suffix in _READ_ONLY else "cannot hold node attributes"
        raise LeakageError(f"cannot write {path}: that format {cause}. End the name in .graphml.")
    ids = _as_text(loaded.ids)
    with _open(path) as stream:
        if suffix in _NETWORKX_WRITERS:
            _write_with_networkx(loaded, ids, stream, suffix)
        else:
            _write_edge_list(loaded, ids, stream, suffix)


def write_truth(truth: TruthSource, path: str | os.PathLike[str]) -> None:
    """Write published id, original id to a file that only its owner can read."""
    pairs = load_truth(truth)
    published, original = (list(map(_cell, _as_text(ids))) for ids in (pairs, pairs.values()))
    comments = [ESCAPED] if _any_escaped(chain(published, original)) else []
    with _open(path, private=True) as stream:
        rows = zip(published, original, strict=True)
        _write_table(stream, format_suffix(path), comments, ["published", "original"], rows)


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


def _write_edge_list(graph: Graph, ids: list[str], stream: BinaryIO, suffix: str) -> None:
    cells = np.array(list(map(_cell, ids)), object)
    attributes = [list(map(_attribute_cell, values)) for values in graph.edge_attributes.values()]
    isolated = cells[np.bincount(graph.edges.ravel(), minlength=len(ids)) == 0]
    names = ["source", "target", *map(_cell, graph.edge_attributes)]
    declared = {
        DIRECTED: graph.directed,
        ESCAPED: _any_escaped(chain(cells, names, *attributes)),
        ISOLATED: len(isolated) > 0,
    }
    rows = chain(
        zip(*cells[graph.edges].T.tolist(), *attributes, strict=True),
        ([node] + [""] * (len(names) - 1) for node in isolated),
    )
    _write_table(stream, suffix, [comment for comment, needed in declared.items() if needed], names, rows)


def _write_table(
    stream: BinaryIO, suffix: str, comments: list[str], names: list[str], rows: Iterator[Sequence[str]]
) -> None:
    separator = "," if suffix == ".csv" else "\t"
    # Tools that read bare edge lists expect a comment where spreadsheets expect a header.
    commented = suffix not in (".csv", ".tsv") and all(map(str.isidentifier, names))
    header = "# " * commented + separator.join(names)
    lines = chain(comments, [header], map(separator.join, rows))
    while batch := list(islice(lines, 2**16)):
        stream.write(("\n".join(batch) + "\n").encode())


def _cell(text: str) -> str:
    cell = escape(text)
    return cell if _NEEDS_QUOTES.isdisjoint(cell) else '"{}"'.format(cell.replace('"', '""'))


def _attribute_cell(value: object) -> str:
    if value is None:
        return ""
    return str(value) if isinstance(value, Real) else _cell(str(value))


def _any_escaped(cells: Iterable[str]) -> bool:
    return any(cell.startswith(("'", "\"'")) for cell in cells)


def _write_with_networkx(graph: Graph, ids: list[str], stream: BinaryIO, suffix: str) -> None:
    import networkx as nx

    if suffix == ".gml" and "label" in graph.node_attributes:
        raise LeakageError("GML keeps node ids in the label, and these nodes have one. Write .graphml.")
    converted = replace(graph, ids=ids).to_networkx()
    try:
        getattr(nx, _NETWORKX_WRITERS[suffix])(converted, stream)
    except (nx.NetworkXError, TypeError, KeyError) as error:
        raise LeakageError(f"{suffix} cannot hold an attribute: {error}. Turn it into text.") from error
