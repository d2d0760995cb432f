"""Find an isomorphism: refine, pair two nodes that still look alike, refine again, back up at a dead end."""

from collections.abc import Iterator

import numpy as np
import scipy.sparse as sp
from scipy.sparse.csgraph import connected_components

from pytest_leakage.attacks.compiled import Ints
from pytest_leakage.attacks.matching.belief.assignment import Assignment
from pytest_leakage.attacks.matching.belief.exact.invariants import invariants
from pytest_leakage.attacks.matching.belief.exact.partition import Partition
from pytest_leakage.attacks.matching.belief.network import Network
from pytest_leakage.attacks.matching.belief.starts.seeds import Seeds

BASE_STEPS, STEPS_PER_ARC = 1_000_000_000, 100
"""The effort after which the search gives up."""
STEPS_PER_TRY = 1000
"""What trying a pair costs in Python, in steps of refinement."""
KNOWN_ORDERS = 8
"""On a symmetric graph a wrong known pair that comes first shuts out the right ones, so reorder them."""
ORBIT_SAMPLES = 7


def match_exactly(a: Network, b: Network, known: Seeds, rng: np.random.Generator) -> Assignment | None:
    """An isomorphism that agrees with as many known pairs as it can, or None if none is found.

    A node's belief is one over the number of nodes that symmetry lets stand in for it.
    """
    if not np.array_equal(a.degree, b.degree):
        return None
    partition = Partition(a, b)
    if not partition.refine():
        return None
    # Nearly every graph is done without a dead end, so the invariants are not worked out until one is met.
    if (guess := _attempt(_IsomorphismSearch(partition, a, rng, effort=0), known)) is not None:
        return guess
    if not partition.split_by(np.concatenate([invariants(a), invariants(b)])):
        return None
    effort = BASE_STEPS + STEPS_PER_ARC * len(a.head)
    if len(known.nodes) and (guess := _attempt(_IsomorphismSearch(partition, a, rng, effort), known)) is not None:
        return guess
    return _attempt(_IsomorphismSearch(partition, a, rng, effort), known.where(np.zeros(0, np.intp)))


def _attempt(search: "_IsomorphismSearch", known: Seeds) -> Assignment | None:
    partition = search.partition
    blind = partition.count
    for pair in _most_consistent(partition, known, search.rng):
        partition.pair(*pair)
    partner = search.complete()
    guess = None if partner is None else Assignment(partner, (1 / _orbit_sizes(search, partner)).astype(np.float32))
    partition.undo(blind)
    return guess


def _most_consistent(partition: Partition, known: Seeds, rng: np.random.Generator) -> list[list[int]]:
    blind = partition.count
    pairs = np.column_stack([known.nodes, known.partners])
    best: list[list[int]] = []
    for _ in range(KNOWN_ORDERS):
        accepted = [pair for pair in rng.permutation(pairs).tolist() if partition.pair(*pair)]
        partition.undo(blind)
        best = max(best, accepted, key=len)
        if 2 * len(best) >= len(pairs):
            break
    return best


class _IsomorphismSearch:
    def __init__(self, partition: Partition, a: Network, rng: np.random.Generator, effort: int) -> None:
        self.partition, self.a, self.rng = partition, a, rng
        self.limit = partition.steps + effort
        self.met_dead_end = False

    def complete(self) -> Ints | None:
        """A random isomorphism that respects the partition, which is left as it was."""
        partition = self.partition
        before = partition.count
        # A component of the open nodes at a time, so that backing up never undoes a finished one without need.
        open_nodes = np.flatnonzero(partition.cell_sizes() > 1)
        component = connected_components(self.a.matrix[open_nodes][:, open_nodes])[1]
        queue = open_nodes[np.argsort(component, kind="stable")].tolist()
        choices: list[tuple[int, Iterator[bool]]] = []
        position = 0
        while partition.count < partition.nodes:
            while len(partition.options(queue[position])) == 1:
                position += 1
            choices.append((position, self._pairings(queue[position])))
            while not next(choices[-1][1], False):
                choices.pop()
                if not choices:
                    return None
            position = choices[-1][0]
        partner = partition.partners()
        partition.undo(before)
        return partner

    def _pairings(self, node: int) -> Iterator[bool]:
        """Pair the node with each option that refinement allows, in turn."""
        partition = self.partition
        before = partition.count
        for option in self._options(node):
            if partition.pair(node, option - partition.nodes):
                yield True
                partition.undo(before)
            self.met_dead_end = True
            partition.steps += STEPS_PER_TRY
            if partition.steps > self.limit:
                return

    def _options(self, node: int) -> Iterator[int]:
        """In random order. The first nearly always works, so the rest are not listed until it fails."""
        options = self.partition.options(node)
        first = int(options[int(self.rng.random() * len(options))])
        yield first
        options = self.partition.options(node)
        self.partition.steps += len(options)
        yield from map(int, self.rng.permutation(options[options != first]))


def _orbit_sizes(search: _IsomorphismSearch, partner: Ints) -> Ints:
    """Cells are unions of orbits. After a dead end they are too large, so sample the symmetries instead."""
    if not search.met_dead_end:
        return search.partition.cell_sizes()
    samples = []
    for _ in range(ORBIT_SAMPLES):
        if (sample := search.complete()) is None:
            return search.partition.cell_sizes()
        samples.append(sample)
    ends = np.tile(partner, ORBIT_SAMPLES), np.concatenate(samples)
    orbit = connected_components(sp.csr_array((np.ones(len(ends[0])), ends), shape=(len(partner),) * 2))[1]
    return np.asarray(np.bincount(orbit)[orbit[partner]], np.int32)
