"""Pairs for belief propagation to start from."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from pytest_leakage.attacks.compiled import Floats, Ints


class Seeds(NamedTuple):
    nodes: Ints
    partners: Ints
    belief: Floats

    def where(self, chosen: NDArray[np.bool_ | np.intp]) -> "Seeds":
        return Seeds(self.nodes[chosen], self.partners[chosen], self.belief[chosen])

    def joined(self, other: "Seeds") -> "Seeds":
        """These pairs, and those of the other that do not clash with them."""
        return one_to_one(*(np.append(mine, theirs) for mine, theirs in zip(self, other, strict=True)))


def one_to_one(nodes: Ints, partners: Ints, belief: Floats) -> Seeds:
    """Seeds in which no node appears twice: its first pair stands."""
    firsts = np.unique(nodes, return_index=True)[1], np.unique(partners, return_index=True)[1]
    kept = np.intersect1d(*firsts, assume_unique=True)
    return Seeds(nodes, partners, belief).where(kept)


def mutual_best(table: Floats) -> Seeds:
    """The cells of a table of probabilities that are the largest of both their row and their column."""
    best = table.argmax(axis=1).astype(np.int32)
    belief = table.max(axis=1)
    nodes = np.flatnonzero(belief >= table.max(axis=0)[best]).astype(np.int32)
    return one_to_one(nodes, best[nodes], belief[nodes])
