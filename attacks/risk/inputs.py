"""Taking graphs and id pairs in: the size limit, finding ids, and a record of what was read."""

import hashlib
import os
from collections.abc import Collection, Hashable, Mapping, Sequence
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from pytest_leakage.attacks.graph import Graph
from pytest_leakage.attacks.reading import GraphSource, load_graph
from pytest_leakage.errors import LeakageError
from pytest_leakage.reports.results.graph import GraphInput
from pytest_leakage.tables import read_text

MAX_EDGES = 20_000_000

Positions = NDArray[np.int64]
"""Places in a graph's `ids`, with -1 for none."""


def load(source: GraphSource, role: str) -> Graph:
    """Read a graph that is small enough to attack, and has something to attack."""
    # Counting lines takes a small part of the time that parsing them does.
    if (path := _file(source)) and path.stat().st_size > MAX_EDGES:
        _check_size(read_text(path).line_count, "lines", role)
    graph = load_graph(source)
    _check_size(len(graph.edges), "edges", role)
    if graph.loops == len(graph.edges):
        raise LeakageError(
            f"every edge of the {role} graph is a self-loop, so there is nothing to match. "
            "Make sure that the two ends of an edge are in different columns."
        )
    return graph


def _check_size(count: int, unit: str, role: str) -> None:
    if count > MAX_EDGES:
        raise LeakageError(
            f"the {role} graph has {count:,} {unit}, and the limit is {MAX_EDGES:,}. "
            "Check a part of it, such as one region or one period."
        )


def _file(source: GraphSource) -> Path | None:
    return Path(source) if isinstance(source, str | os.PathLike) and Path(source).is_file() else None


def describe_input(source: GraphSource, graph: Graph, role: str) -> GraphInput:
    digest = ""
    if path := _file(source):
        with path.open("rb") as stream:
            digest = hashlib.file_digest(stream, "sha256").hexdigest()
    return GraphInput(
        role=role,
        source=graph.source,
        sha256=digest,
        nodes=len(graph.ids),
        edges=int(graph.adjacency.nnz) // 2,
        loops=graph.loops,
        repeats=graph.repeats,
        directed=bool(graph.directed),
        notes=tuple(graph.notes),
    )


class IdIndex:
    """Finds ids. A file's are strings and networkx's often numbers, so 7 is "7" unless the graph has both."""

    def __init__(self, ids: Sequence[Hashable]) -> None:
        self._places: dict[Hashable, int] = {str(node): place for place, node in enumerate(ids)}
        self._places.update(zip(ids, range(len(ids)), strict=True))

    def find(self, ids: Collection[Hashable]) -> Positions:
        get = self._places.get
        return np.fromiter((get(node, get(str(node), -1)) for node in ids), np.int64, len(ids))


def locate_pairs(pairs: Mapping[Hashable, Hashable], first: IdIndex, second: IdIndex) -> Positions:
    return np.column_stack([first.find(pairs.keys()), second.find(pairs.values())])


def checked_pairs(
    pairs: Mapping[Hashable, Hashable], published: IdIndex, other: IdIndex, name: str, other_role: str
) -> Positions:
    """Shape (k, 2): the places of each pair's ids, all of which must exist and be used once."""
    located = locate_pairs(pairs, published, other)
    if (located < 0).any() and (locate_pairs(pairs, other, published) >= 0).all():
        raise LeakageError(
            f"{name} has its columns swapped. Put the published id first, and the {other_role} id second."
        )
    for places, role in zip(located.T, ("published", other_role), strict=True):
        if (unknown := np.flatnonzero(places < 0)).size:
            # Errors reach the reports, and either column may hold real names.
            raise LeakageError(
                f"{name} names nodes that are not in the {role} graph: {len(unknown):,} "
                f"of {len(pairs):,}, the first in pair {unknown[0] + 1:,}. "
                "Make sure that it belongs to these graphs. "
                "A plain edge list lacks the nodes that have no edges: remove their pairs."
            )
        if np.bincount(places).max() > 1:
            raise LeakageError(
                f"{name} is not one to one: it names a node of the {role} graph twice, "
                "once as a number and once as text. Keep one of the two."
            )
    return located
