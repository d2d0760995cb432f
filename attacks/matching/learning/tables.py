"""A whole graph as the numbers that a model is learned from."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import scipy.sparse as sp
from numpy.typing import NDArray

from pytest_leakage.attacks.columns import ColumnReadings, Keys, from_numbers, read_columns
from pytest_leakage.attacks.graph import Graph, adjacency
from pytest_leakage.attacks.hashing import Hashes, mix

END_NAMES = ("first", "second")
ROW_ORDER = "the order of the rows"


@dataclass(frozen=True, eq=False)
class GraphTables:
    nodes: int
    edges: NDArray[np.int32]
    """A row for each edge, with its direction. Loops and repeats are kept."""
    node_columns: dict[str, ColumnReadings]
    edge_columns: dict[str, ColumnReadings]

    @classmethod
    def of(cls, graph: Graph) -> "GraphTables":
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

    def merged(self, directed: bool) -> "GraphTables":
        """One row for each pair, with the summaries that a release would give of the pair's rows."""
        _, first, pair, sizes = np.unique(self.pair_keys(directed), True, True, True)
        columns = {
            name: replace(column, intervals=(), steps=()).take(first) for name, column in self.edge_columns.items()
        }
        columns["the rows of each pair"] = from_numbers(sizes)
        for name, column in self.edge_columns.items():
            for numbers in column.numbers[:1]:
                summaries = _summaries(pair, numbers, len(sizes))
                columns |= {f"the {kind} {name} of each pair": from_numbers(keys) for kind, keys in summaries.items()}
        return replace(self, edges=self.edges[first], edge_columns=columns)

    def node_summaries(self) -> dict[str, ColumnReadings]:
        """What a release may have worked out from each node's rows, and published beside the node."""
        summaries = {"the degree": np.diff(self.adjacency.indptr), "the number of rows": self.counts.sum(axis=0)}
        summaries |= {f"the number of rows at the {END_NAMES[end]} end": self.counts[end] for end in (0, 1)}
        for name, column in self.edge_columns.items():
            for numbers in column.numbers[:1]:
                groups = {"node": (self.edges.T.ravel(), np.tile(numbers, 2))}
                groups |= {f"{END_NAMES[end]} end": (self.edges[:, end], numbers) for end in (0, 1)}
                for group, (ends, values) in groups.items():
                    for kind, keys in _summaries(ends, values, self.nodes).items():
                        summaries[f"the {kind} {name} of each {group}"] = keys
        return {name: from_numbers(keys) for name, keys in summaries.items()}

    @property
    def row_order(self) -> ColumnReadings:
        return from_numbers(np.arange(len(self.edges)))

    def other_row_sources(self, with_nodes: bool) -> Iterator[dict[str, ColumnReadings]]:
        """What else a column of the rows may have been made from: their order, and the values at each end."""
        yield {ROW_ORDER: self.row_order}
        for name, column in self.node_columns.items() if with_nodes else ():
            for end, nodes in zip(END_NAMES, self.edges.T, strict=True):
                yield {f"{name} at the {end} end": column.take(nodes)}

    def with_intervals(self, name: str) -> ColumnReadings:
        """An edge column that is also read from other values at each end, which undoes a shift for each person."""
        column, intervals, gaps = self.edge_columns[name], [], []
        if column.numbers and not column.intervals:
            numbers = column.numbers[0]
            by_value = np.argsort(numbers)
            for ends in self.edges.T:
                lowest, steps = np.full(self.nodes, np.nan), np.full(len(numbers), np.nan)
                np.fmin.at(lowest, ends, numbers)
                order = by_value[np.argsort(ends[by_value], kind="stable")]
                steps[order[1:]] = np.where(np.diff(ends[order]) == 0, np.diff(numbers[order]), np.nan)
                intervals.append(np.where(numbers > lowest[ends], numbers - lowest[ends], np.nan))
                gaps.append(np.where(steps > 0, steps, np.nan))
            self.edge_columns[name] = replace(column, intervals=tuple(intervals), steps=tuple(gaps))
        return self.edge_columns[name]

    def fingerprints(self, directed: bool, by_order: bool = False) -> Hashes:
        """A hash for each node, equal for nodes with the same values and the same rows to the same nodes."""

        def combined(columns: dict[str, ColumnReadings], size: int) -> Hashes:
            hashes = np.zeros(size, np.uint64)
            for column in columns.values():
                hashes = mix(hashes + column.codes.view(np.uint64))
            return hashes

        edge_columns = self.edge_columns | ({ROW_ORDER: self.row_order} if by_order else {})
        nodes, rows = combined(self.node_columns, self.nodes), combined(edge_columns, len(self.edges))
        for end in (0, 1):
            others = 2 * self.edges[:, 1 - end].astype(np.int64) + end * directed
            np.add.at(nodes, self.edges[:, end], mix(rows + mix(others)))
        return nodes


def _summaries(groups: NDArray[np.integer], numbers: Keys, size: int) -> dict[str, Keys]:
    lowest, highest = np.full((2, size), np.nan)
    np.fmin.at(lowest, groups, numbers)
    np.fmax.at(highest, groups, numbers)
    total = np.bincount(groups, np.nan_to_num(numbers), size).astype(np.float64)
    mean = total / np.maximum(np.bincount(groups, minlength=size), 1)
    return {"sum": total, "mean": mean, "lowest": lowest, "highest": highest}
