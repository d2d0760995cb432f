"""Published nodes and rows beside the original ones that they came from, for the people who are given."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from pytest_leakage.attacks.matching.learning.tables import GraphTables
from pytest_leakage.attacks.picking import search_in_order, unfold

Places = NDArray[np.int64]

MOST_EXAMPLES, MOST_PAIRS = 2000, 40_000


@dataclass(frozen=True, eq=False)
class Examples:
    """Each example is a published item, and one or more original items of which any may be its source."""

    items: Places
    sizes: Places
    """How many possible sources each has."""
    sources: Places
    """Those of the first example, then those of the second, and so on."""

    def __len__(self) -> int:
        return len(self.items)

    @cached_property
    def starts(self) -> Places:
        return np.cumsum(self.sizes) - self.sizes

    @cached_property
    def owners(self) -> Places:
        """For each of `sources`, its example."""
        return np.repeat(np.arange(len(self)), self.sizes)

    def where(self, chosen: NDArray[np.bool_]) -> "Examples":
        return Examples(self.items[chosen], self.sizes[chosen], self.sources[chosen[self.owners]])


def node_examples(given: Places, rng: np.random.Generator) -> Examples:
    """`given` holds each published node's original node, or -1."""
    nodes = rng.permutation(np.flatnonzero(given >= 0))[:MOST_EXAMPLES]
    return Examples(nodes, np.ones(len(nodes), np.int64), given[nodes])


class RowFinder:
    """Finds the original's rows by their ends, whichever way round they are."""

    def __init__(self, original: GraphTables) -> None:
        self.nodes = original.nodes
        first, second = original.edges.astype(np.int64).T
        keys = np.concatenate([first * self.nodes + second, second * self.nodes + first])
        order = np.argsort(keys)
        self.keys = keys[order]
        self.rows, self.reversed = order % len(first), order >= len(first)

    def spans(self, nodes: Places, others: Places | None = None) -> tuple[Places, Places]:
        """Where in `rows` those of each node begin, and how many there are; only those to `others`, if given."""
        low = nodes * self.nodes + (0 if others is None else others)
        starts = search_in_order(self.keys, low)
        ends = search_in_order(self.keys, low + (self.nodes if others is None else 1))
        return starts, ends - starts

    def examples(self, rows: Places, nodes: Places, others: Places | None = None) -> Examples:
        """The published `rows` that have possible sources, those with the fewest first, as far as is affordable."""
        starts, sizes = self.spans(nodes, others)
        order = np.argsort(sizes, kind="stable")[np.count_nonzero(sizes == 0) :]
        order = order[np.cumsum(sizes[order]) <= MOST_PAIRS][:MOST_EXAMPLES]
        return Examples(rows[order], sizes[order], self.rows[unfold(starts[order], sizes[order])])
