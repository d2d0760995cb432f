"""A whole graph as the numbers that a model is learned from."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import scipy.sparse as sp
from numpy.typing import NDArray

from pytest_leakage.attacks.columns import Readings, from_numbers, read_columns
from pytest_leakage.attacks.graph import Graph, adjacency
from pytest_leakage.attacks.hashing import Hashes, mix


@dataclass(frozen=True, eq=False)
class Tables:
    nodes: int
    edges: NDArray[np.int32]
    """A row for each edge, with its direction. Loops and repeats are kept."""
    node_columns: dict[str, Readings]
    edge_columns: dict[str, Readings]

    @classmethod
    def of(cls, graph: Graph) -> "Tables":
        columns = read_columns(graph.node_columns), read_columns(graph.edge_attributes)
        return cls(len(graph.ids), graph.edges, *columns)

    @cached_property
    def adjacency(self) -> sp.csr_array:
        return adjacency(self.edges, self.nodes)

    @cached_property
    def counts(self) -> NDArray[np.int64]:
        """Shape (2, nodes): how many rows have each node as their first end, and as their second."""
        return np.array([np.bincount(ends, minlength=self.nodes) for ends in self.edges.T])

    def pair_keys(self, directed: bool) -> NDArray[np.int64]:
        """For each row a number that it shares with the rows that repeat it."""
        first, second = self.edges.astype(np.int64).T
        if not directed:
            first, second = np.minimum(first, second), np.maximum(first, second)
        return np.asarray(first * self.nodes + second)

    def has_repeats(self, directed: bool) -> bool:
        """Whether some pairs have more rows than others. A file that lists every edge both ways has none."""
        sizes = np.unique_counts(self.pair_keys(directed)[self.edges[:, 0] != self.edges[:, 1]]).counts
        return bool(len(sizes) and sizes.min() < sizes.max())

    def merged(self, directed: bool) -> "Tables":
        """One row for each pair, with the summaries that a release would give of the pair's rows."""
        _, first, pair, sizes = np.unique(self.pair_keys(directed), True, True, True)
        columns = {name: column.take(first) for name, column in self.edge_columns.items()}
        columns["the rows of each pair"] = from_numbers(sizes)
        order, starts = np.argsort(pair), np.cumsum(sizes) - sizes
        for name, column in self.edge_columns.items():
            for numbers in column.numbers[:1]:
                total = np.bincount(pair, np.nan_to_num(numbers))
                summaries = {
                    "sum": total,
                    "mean": total / sizes,
                    "lowest": np.fmin.reduceat(numbers[order], starts),
                    "highest": np.fmax.reduceat(numbers[order], starts),
                }
                columns |= {f"the {kind} {name} of each pair": from_numbers(keys) for kind, keys in summaries.items()}
        return replace(self, edges=self.edges[first], edge_columns=columns)

    def node_summaries(self) -> dict[str, Readings]:
        """What a release may have worked out from each node's rows, and published beside the node."""
        summaries = {"the degree": np.diff(self.adjacency.indptr), "the number of rows": self.counts.sum(axis=0)}
        ends = self.edges.T.ravel()
        for name, column in self.edge_columns.items():
            for numbers in column.numbers[:1]:
                lowest, highest = np.full((2, self.nodes), np.nan)
                np.fmin.at(lowest, ends, np.tile(numbers, 2))
                np.fmax.at(highest, ends, np.tile(numbers, 2))
                total = np.bincount(ends, np.tile(np.nan_to_num(numbers), 2), self.nodes)
                mean = total / np.maximum(summaries["the number of rows"], 1)
                for kind, keys in {"sum": total, "mean": mean, "lowest": lowest, "highest": highest}.items():
                    summaries[f"the {kind} {name} of each node"] = keys
        return {name: from_numbers(keys) for name, keys in summaries.items()}

    def with_intervals(self, name: str) -> Readings:
        """An edge column that is also read from the lowest value at each end, which undoes a shift for each person."""
        column, intervals = self.edge_columns[name], []
        for numbers in column.numbers[:1]:
            for ends in self.edges.T:
                lowest = np.full(self.nodes, np.nan)
                np.fmin.at(lowest, ends, numbers)
                intervals.append(np.where(numbers > lowest[ends], numbers - lowest[ends], np.nan))
        return replace(column, intervals=tuple(intervals))

    def fingerprints(self, directed: bool) -> Hashes:
        """A hash for each node, equal for nodes with the same values and the same rows to the same nodes."""

        def combined(columns: dict[str, Readings], size: int) -> Hashes:
            hashes = np.zeros(size, np.uint64)
            for column in columns.values():
                hashes = mix(hashes + column.codes.view(np.uint64))
            return hashes

        nodes, rows = combined(self.node_columns, self.nodes), combined(self.edge_columns, len(self.edges))
        for end in (0, 1):
            others = 2 * self.edges[:, 1 - end].astype(np.int64) + end * directed
            np.add.at(nodes, self.edges[:, end], mix(rows + mix(others)))
        return nodes
