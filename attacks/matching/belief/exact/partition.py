"""Colour refinement of two graphs together, with undo, in O(edges × log nodes).

Nodes share a *cell* until their numbers of neighbours in some cell differ. If the graphs are the same,
every cell holds equally many nodes of each.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from pytest_leakage.attacks.compiled import Ints, kernel, subroutine
from pytest_leakage.attacks.matching.belief.network import Network

HASHED_ROUNDS = 3
"""Hashing reads the graph in order, which is much quicker while most cells still split."""


class _PartitionArrays(NamedTuple):
    """Nodes of `b` are numbered after those of `a`. Arrays of two rows have one for each graph."""

    start: Ints
    head: Ints
    members: Ints
    """Two rows of nodes. A cell is the same run of columns in both."""
    column: Ints
    cell: Ints
    first: Ints
    """For each cell, its first column."""
    size: Ints
    parent: Ints
    """For each cell, the one it was split from."""
    marked: Ints
    """Two rows: how many nodes of each cell are about to be split off."""
    hits: Ints
    touched: Ints
    touched_cells: Ints


class Partition:
    def __init__(self, a: Network, b: Network) -> None:
        nodes = self.nodes = a.size
        self._graphs = a, b
        self.count = 1
        self.steps = 0
        everyone = np.arange(2 * nodes, dtype=np.int32)
        self._cells = _PartitionArrays(
            start=np.concatenate([a.start, b.start[1:] + len(a.head)]),
            head=np.concatenate([a.head, b.head + nodes]),
            members=everyone.reshape(2, nodes),
            column=everyone % nodes,
            cell=np.zeros(2 * nodes, np.int32),
            first=np.zeros(nodes, np.int32),
            size=np.full(nodes, nodes, np.int32),
            parent=np.zeros(nodes, np.int32),
            marked=np.zeros((2, nodes), np.int32),
            hits=np.zeros(2 * nodes, np.int32),
            touched=np.zeros(2 * nodes, np.int32),
            touched_cells=np.zeros(nodes, np.int32),
        )

    def refine(self) -> bool:
        """Split the one first cell as far as it goes. False if that shows the graphs to differ."""
        colours = [graph.degree.astype(np.uint64) for graph in self._graphs]
        for _ in range(HASHED_ROUNDS):
            coarser = colours[0]
            colours = [graph.deeper(each) for graph, each in zip(self._graphs, colours, strict=True)]
        left, right = map(np.argsort, colours)
        ordered = colours[0][left]
        if not np.array_equal(ordered, colours[1][right]):
            return False
        first = np.flatnonzero(np.append(True, ordered[1:] != ordered[:-1]))
        _, origin, parts = np.unique(coarser[left[first]], return_inverse=True, return_counts=True)
        # The last round has already counted the neighbours in each cell that it left whole.
        is_new = parts[origin] > 1
        self._lay_out(np.array([left, right + self.nodes]), first, np.argsort(is_new, kind="stable"))
        return self._refine(done=int(np.count_nonzero(~is_new)), touched=0)

    def split_by(self, labels: NDArray[np.uint64]) -> bool:
        """Part nodes whose labels differ, a bit at a time, and refine. Those of `b` follow those of `a`."""
        ranks = np.unique(labels, return_inverse=True)[1]
        for bit in range(int(ranks.max()).bit_length()):
            nodes = np.flatnonzero(ranks >> bit & 1)
            self._cells.touched[: len(nodes)] = nodes
            self._cells.hits[nodes] = 1
            if not self._refine(done=self.count, touched=len(nodes)):
                return False
        return True

    def pair(self, node: int, partner: int) -> bool:
        """Give two nodes a cell of their own and refine. If that fails nothing changes."""
        pair = [node, partner + self.nodes]
        cells = self._cells
        if cells.cell[pair[0]] != cells.cell[pair[1]]:
            return False
        for index, member in enumerate(pair):
            cells.touched[index] = member
            cells.hits[member] = 1
        return self._refine(done=self.count, touched=2)

    def undo(self, count: int) -> None:
        """Go back to when there were this many cells."""
        _merge(self._cells, self.count, count)
        self.count = count

    def options(self, node: int) -> Ints:
        """The nodes of `b` in the cell of a node of `a`, numbered after those of `a`. A view."""
        cells = self._cells
        cell = cells.cell[node]
        return cells.members[1, cells.first[cell] : cells.first[cell] + cells.size[cell]]

    def cell_sizes(self) -> Ints:
        return self._cells.size[self._cells.cell[: self.nodes]]

    def partners(self) -> Ints:
        """The matching, once every cell holds one pair."""
        return np.asarray(self._cells.members[1, self._cells.column[: self.nodes]] - self.nodes)

    def _lay_out(self, members: NDArray[np.intp], first: NDArray[np.intp], order: NDArray[np.intp]) -> None:
        """Make cells of the runs of `members` that begin at `first`, numbered in this order."""
        cells, size = self._cells, np.diff(first, append=self.nodes)
        self.count = len(first)
        number = np.empty(self.count, np.int32)
        number[order] = np.arange(self.count)
        cells.first[number], cells.size[number] = first, size
        cells.members[:] = members
        cells.column[members] = np.arange(self.nodes, dtype=np.int32)
        cells.cell[members] = np.repeat(number, size)

    def _refine(self, done: int, touched: int) -> bool:
        before = self.count
        balanced, self.count, steps = _refine(self._cells, self.count, done, touched)
        self.steps += steps
        if not balanced:
            self.undo(before)
        return balanced


@kernel
def _refine(cells: _PartitionArrays, count: int, done: int, touched: int) -> tuple[bool, int, int]:
    """Split by the hits pending, then by the neighbours of each cell from `done` on, new cells included."""
    steps = 0
    balanced = True
    while True:
        # One split for "at least one hit", one for "at least two" and so on: no sorting is needed.
        while touched:
            if balanced:
                balanced, count = _split(cells, count, touched)
            left = 0
            for index in range(touched):
                node = cells.touched[index]
                cells.hits[node] -= 1
                if cells.hits[node]:
                    cells.touched[left] = node
                    left += 1
            steps += touched
            touched = left
        if done == count or not balanced:
            return balanced, count, steps
        for column in range(cells.first[done], cells.first[done] + cells.size[done]):
            for side in range(2):
                node = cells.members[side, column]
                for arc in range(cells.start[node], cells.start[node + 1]):
                    neighbour = cells.head[arc]
                    if not cells.hits[neighbour]:
                        cells.touched[touched] = neighbour
                        touched += 1
                    cells.hits[neighbour] += 1
        done += 1


@subroutine
def _split(cells: _PartitionArrays, count: int, touched: int) -> tuple[bool, int]:
    """Part the touched nodes from the rest of their cells. The smaller part is the new cell (Hopcroft)."""
    affected = 0
    for index in range(touched):
        node = cells.touched[index]
        cell, side = cells.cell[node], int(node >= len(cells.first))
        if cells.marked[0, cell] + cells.marked[1, cell] == 0:
            cells.touched_cells[affected] = cell
            affected += 1
        front = cells.first[cell] + cells.marked[side, cell]
        displaced, vacated = cells.members[side, front], cells.column[node]
        cells.members[side, vacated], cells.column[displaced] = displaced, vacated
        cells.members[side, front], cells.column[node] = node, front
        cells.marked[side, cell] += 1
    balanced = True
    for index in range(affected):
        cell = cells.touched_cells[index]
        marked, first, size = cells.marked[0, cell], cells.first[cell], cells.size[cell]
        balanced &= marked == cells.marked[1, cell]
        cells.marked[0, cell] = cells.marked[1, cell] = 0
        if not balanced or marked == size:
            continue
        if 2 * marked <= size:
            cells.first[count], cells.size[count], cells.first[cell] = first, marked, first + marked
        else:
            cells.first[count], cells.size[count] = first + marked, size - marked
        cells.size[cell] -= cells.size[count]
        cells.parent[count] = cell
        for column in range(cells.first[count], cells.first[count] + cells.size[count]):
            cells.cell[cells.members[0, column]] = cells.cell[cells.members[1, column]] = count
        count += 1
    return balanced, count


@kernel
def _merge(cells: _PartitionArrays, count: int, kept: int) -> None:
    for cell in range(count - 1, kept - 1, -1):
        parent = cells.parent[cell]
        for column in range(cells.first[cell], cells.first[cell] + cells.size[cell]):
            cells.cell[cells.members[0, column]] = cells.cell[cells.members[1, column]] = parent
        cells.first[parent] = min(cells.first[parent], cells.first[cell])
        cells.size[parent] += cells.size[cell]
