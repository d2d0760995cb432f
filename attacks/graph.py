"""A graph as it was published: everything in the file, in the file's order."""

from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
import scipy.sparse as sp
from numpy.typing import NDArray

SIDE_PREFIXES = ("left ", "right ")
SIDE_ATTRIBUTE = "bipartite"
"""The node attribute in which networkx, and the files that we write, keep a node's side."""


@dataclass(frozen=True, eq=False, repr=False)
class Graph:
    """A graph with everything that its source holds, as `load_graph` returns it.

    Attributes:
        ids: The node ids in order of first appearance. Those from a file are strings.
        edges: A row of two positions in `ids` for each edge, in the order given, with loops and repeats kept.
        directed: Whether each edge runs from its first end to its second.
        node_attributes: For each name a value per node, which is None where it is missing.
        edge_attributes: For each name, such as "weight", a value per row of `edges`.
        source: The file that it was read from, if any.
        notes: How the file was understood, such as a header that was skipped.
        end_names: The header's names for the two columns that hold an edge's ends, if there was a header.
        sides: In a two-mode graph, such as one of users and items, 0 or 1 for each node. In an edge list, side 0 is the
            first column of ends. If the sides share ids, each id begins with "left " or "right ", and `plain_ids` has
            them as the file spells them.
        node_sources: The files of the node tables that were read with it, if any.
        graph_attributes: What is published about the graph as a whole, comments included. Whatever part of it is about
            single nodes is among `node_attributes` as well.
        end_positions: The positions, from 0, of the two columns that hold an edge's ends.

    Examples:
        >>> import networkx as nx
        >>> graph = load_graph(nx.MultiGraph([("ann", "bo"), ("bo", "ann"), ("bo", "bo")]))
        >>> graph.ids, graph.repeats, graph.loops
        (['ann', 'bo'], 1, 1)
    """

    ids: Sequence[Hashable]
    edges: NDArray[np.int32]
    directed: bool = False
    node_attributes: Mapping[str, Sequence[object]] = field(default_factory=dict)
    edge_attributes: Mapping[str, Sequence[object]] = field(default_factory=dict)
    source: str = ""
    notes: tuple[str, ...] = ()
    end_names: tuple[str, str] | None = None
    sides: NDArray[np.int8] | None = None
    node_sources: tuple[str, ...] = ()
    graph_attributes: Mapping[str, object] = field(default_factory=dict)
    end_positions: tuple[int, int] = (0, 1)

    def __repr__(self) -> str:
        # pytest prints this in tracebacks, so it must not name anyone.
        return f"<Graph of {len(self.ids):,} nodes and {len(self.edges):,} edges>"

    @cached_property
    def adjacency(self) -> sp.csr_array:
        """The simple undirected graph, as a symmetric sparse matrix of ones."""
        return adjacency(self.edges, len(self.ids))

    @cached_property
    def plain_ids(self) -> Sequence[Hashable]:
        """The ids without "left " and "right ". Only with its side does such an id name one node."""
        if self.sides is None:
            return self.ids
        prefixes = [SIDE_PREFIXES[side] for side in self.sides.tolist()]
        if not all(map(str.startswith, map(str, self.ids), prefixes)):
            return self.ids
        return list(map(str.removeprefix, map(str, self.ids), prefixes))

    @property
    def node_columns(self) -> Mapping[str, Sequence[object]]:
        """The node attributes, with the sides of a two-mode graph as one more."""
        if self.sides is None:
            return self.node_attributes
        return {**self.node_attributes, SIDE_ATTRIBUTE: self.sides.tolist()}

    @cached_property
    def loops(self) -> int:
        """How many edges join a node to itself."""
        return int(np.count_nonzero(self.edges[:, 0] == self.edges[:, 1]))

    @cached_property
    def repeats(self) -> int:
        """How many edges repeat an earlier one. Unless the graph is directed, b-a repeats a-b."""
        ends = (self.edges if self.directed else np.sort(self.edges, axis=1)).astype(np.int64)
        return int(np.count_nonzero(np.diff(np.sort(ends[:, 0] * len(self.ids) + ends[:, 1])) == 0))

    def to_networkx(self) -> Any:
        """The same graph with its attributes; a multigraph if any edge repeats."""
        import networkx as nx

        simple, multiple = (nx.DiGraph, nx.MultiDiGraph) if self.directed else (nx.Graph, nx.MultiGraph)
        graph = multiple() if self.repeats else simple()
        columns = self.node_columns
        graph.add_nodes_from((node, _record(columns, at)) for at, node in enumerate(self.ids))
        graph.add_edges_from(
            (self.ids[source], self.ids[target], _record(self.edge_attributes, at))
            for at, (source, target) in enumerate(self.edges.tolist())
        )
        return graph


def _record(attributes: Mapping[str, Sequence[object]], at: int) -> dict[str, object]:
    return {name: values[at] for name, values in attributes.items() if values[at] is not None}


def adjacency(edges: NDArray[np.integer], nodes: int) -> sp.csr_array:
    """The simple undirected graph on these edges: symmetric, ones only, no loops, sorted indices."""
    left, right = edges[edges[:, 0] != edges[:, 1]].astype(np.int32).T
    ends = np.concatenate([left, right]), np.concatenate([right, left])
    matrix = sp.csr_array((np.ones(len(ends[0]), np.float32), ends), shape=(nodes, nodes))
    matrix.sum_duplicates()
    matrix.data[:] = 1
    return matrix


def edge_list(matrix: sp.csr_array) -> NDArray[np.int32]:
    """Each edge of a simple undirected graph once, lower end first."""
    upper = sp.triu(matrix, k=1, format="coo")
    return np.column_stack([upper.row, upper.col]).astype(np.int32)
