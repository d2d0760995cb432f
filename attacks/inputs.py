"""Taking graphs and id pairs in: the size limit, and finding ids."""

import os
from collections.abc import Collection, Hashable, Iterator, Mapping
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from pytest_leakage.attacks.graph import SIDE_PREFIXES, Graph
from pytest_leakage.attacks.reading import GraphSource, load_graph
from pytest_leakage.attacks.reading.doubts import MAYBE_TWO_KINDS, TWO_KINDS
from pytest_leakage.attacks.reading.sides import by_ends
from pytest_leakage.errors import LeakageError
from pytest_leakage.tables import read_text
from pytest_leakage.tables.sources import unread_contents
from pytest_leakage.tables.text import format_suffix

MAX_EDGES = 20_000_000
_NOT_TEXT = {".parquet", ".pq", ".xlsx", ".xlsm", ".xlsb", ".xls", ".ods"}

Positions = NDArray[np.int64]
"""Places in a graph's `ids`, with -1 for none."""


def load(source: GraphSource, role: str, **reading: Any) -> Graph:
    """Read a graph that is small enough to attack, and has something to attack. `reading` goes to `load_graph`."""
    # Counting lines takes a small part of the time that parsing them does.
    if (path := file_of(source)) and path.stat().st_size > MAX_EDGES and format_suffix(path) not in _NOT_TEXT:
        _check_size(read_text(path).line_count, "lines", role)
    graph = load_graph(source, **reading)
    _check_size(len(graph.edges), "edges", role)
    if graph.loops == len(graph.edges):
        raise LeakageError(
            f"every edge of the {role} graph is a self-loop, so there is nothing to match. "
            "Make sure that the two ends of an edge are in different columns."
        )
    return graph


def refuse_in_doubt(*graphs: Graph) -> None:
    """A graph that may have been misread can fail, but must not pass."""
    for graph in graphs:
        if MAYBE_TWO_KINDS in graph.notes:
            raise LeakageError(f"in {graph.source or 'the table of edges'}, {TWO_KINDS}")


def unread_parts(*graphs: Graph) -> Iterator[tuple[Path, list[str]]]:
    """Each file that these graphs were read from and that holds more than its cells, with what that is."""
    for source in (source for graph in graphs for source in (graph.source, *graph.node_sources)):
        if (path := file_of(source)) and (parts := unread_contents(path)):
            yield path, parts


def _check_size(count: int, unit: str, role: str) -> None:
    if count > MAX_EDGES:
        raise LeakageError(
            f"the {role} graph has {count:,} {unit}, and the limit is {MAX_EDGES:,}. "
            "Check a part of it, such as one region or one period."
        )


def file_of(source: object) -> Path | None:
    return Path(source) if isinstance(source, str | os.PathLike) and Path(source).is_file() else None


def sides_of(graph: Graph) -> NDArray[np.int8] | None:
    """The sides of a two-mode graph: as it declares them, or if no node is at both ends of the edges, by its end."""
    return (graph if graph.sides is not None else by_ends(graph)).sides


def has_direction(graph: Graph) -> bool:
    """Whether it may mean something which end of an edge comes first. Few logs say that they are directed."""
    return bool(graph.directed or graph.repeats or graph.sides is not None)


class IdIndex:
    """Finds ids. A file's are strings and networkx's often numbers, so 7 is "7" unless the graph has both."""

    def __init__(self, graph: Graph) -> None:
        self._places: dict[Hashable, int] = {str(node): place for place, node in enumerate(graph.ids)}
        self._places.update(zip(graph.ids, range(len(graph.ids)), strict=True))
        self._graph = graph

    def find(self, ids: Collection[Hashable], sides: NDArray[np.int8] | None = None) -> Positions:
        """Where the two sides of the graph share ids, 7 is the 7 of the side given for it, by default the first."""
        get = self._places.get
        places = np.fromiter((get(node, get(str(node), -1)) for node in ids), np.int64, len(ids))
        if self._graph.plain_ids is not self._graph.ids:
            for at, node in enumerate(ids):
                if places[at] < 0:
                    places[at] = get(f"{SIDE_PREFIXES[0 if sides is None else sides[at]]}{node}", -1)
        return places

    def sides(self, places: Positions) -> NDArray[np.int8] | None:
        sides = sides_of(self._graph)
        return None if sides is None else sides[places]


def locate_pairs(pairs: Mapping[Hashable, Hashable], first: IdIndex, second: IdIndex) -> Positions:
    places = first.find(pairs.keys())
    return np.column_stack([places, second.find(pairs.values(), first.sides(places))])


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
