"""Editing a graph until it has given degrees, keeping as many of its edges as a greedy pass can."""

from collections import deque

import numpy as np

from pytest_leakage.attacks.defences.k_degree.degrees import Degrees
from pytest_leakage.attacks.defences.pairs import Edges

SPLIT_PASSES = 4


def edit_to_degrees(edges: Edges, target: Degrees, rng: np.random.Generator) -> Edges | None:
    """A graph close to `edges` with exactly these degrees, or None if the search got stuck."""
    draft = _Draft(_without_surplus(edges, target, rng), target)
    draft.add_missing_edges(rng)
    for _ in range(SPLIT_PASSES):
        if any(draft.missing):
            draft.split_edges(rng)
    return None if any(draft.missing) else draft.edges()


def _without_surplus(edges: Edges, target: Degrees, rng: np.random.Generator) -> Edges:
    """Remove edges until no degree is too high: first those that lower two such degrees at once."""
    for enough in (min, max):
        excess = np.bincount(edges.ravel(), minlength=len(target)) - target
        rows = rng.permutation(np.flatnonzero((excess[edges] > 0).any(axis=1)))
        surplus, removed = excess.tolist(), []
        for row, left, right in zip(rows.tolist(), *edges[rows].T.tolist(), strict=True):
            if enough(surplus[left], surplus[right]) > 0:
                surplus[left] -= 1
                surplus[right] -= 1
                removed.append(row)
        edges = np.delete(edges, removed, axis=0)
    return edges


class _Draft:
    """A graph in which no node has too many edges, and how many each still misses."""

    def __init__(self, edges: Edges, target: Degrees) -> None:
        self.nodes = len(target)
        self.missing: list[int] = (target - np.bincount(edges.ravel(), minlength=self.nodes)).tolist()
        self.keys = set(map(self._key, *edges.T.tolist()))

    def edges(self) -> Edges:
        keys = np.sort(np.fromiter(self.keys, np.int64, len(self.keys)))
        return np.column_stack(np.divmod(keys, self.nodes)).astype(np.int32)

    def add_missing_edges(self, rng: np.random.Generator) -> None:
        """The neediest node chooses first, as it is the hardest to satisfy."""
        needy = rng.permutation(np.flatnonzero(self.missing)).tolist()
        queue = deque(needy)
        for node in sorted(needy, key=self.missing.__getitem__, reverse=True):
            for _ in range(len(queue)):
                if not self.missing[node]:
                    break
                other = queue.popleft()
                if self.missing[other] and self._can_link(node, other):
                    self._link(node, other)
                if self.missing[other]:
                    queue.append(other)

    def split_edges(self, rng: np.random.Generator) -> None:
        """Nodes u and v that cannot be linked each take one end of an edge a-b, which becomes u-a and v-b."""
        wanting = rng.permutation(np.repeat(np.arange(self.nodes), self.missing)).reshape(-1, 2).tolist()
        edges = self.edges()
        edges = rng.permuted(edges[rng.permutation(len(edges))], axis=1)
        for a, b in zip(*edges.T.tolist(), strict=True):
            if not wanting:
                break
            u, v = wanting[-1]
            if self._can_link(u, a) and self._can_link(v, b):
                self._unlink(a, b)
                self._link(u, a)
                self._link(v, b)
                wanting.pop()

    def _key(self, left: int, right: int) -> int:
        return left * self.nodes + right if left < right else right * self.nodes + left

    def _can_link(self, left: int, right: int) -> bool:
        return left != right and self._key(left, right) not in self.keys

    def _link(self, left: int, right: int) -> None:
        self.keys.add(self._key(left, right))
        self.missing[left] -= 1
        self.missing[right] -= 1

    def _unlink(self, left: int, right: int) -> None:
        self.keys.remove(self._key(left, right))
        self.missing[left] += 1
        self.missing[right] += 1
