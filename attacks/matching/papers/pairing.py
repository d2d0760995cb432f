"""A matching while it grows."""

from typing import Self

import numpy as np
from numpy.typing import NDArray

from pytest_leakage.attacks.matching.base import Matching, Problem

Nodes = NDArray[np.int64]
Table = NDArray[np.floating]


class PartialMatching:
    def __init__(self, published: int, auxiliary: int) -> None:
        self.partner = np.full(published, -1, np.int64)
        self.owner = np.full(auxiliary, -1, np.int64)
        self.confidence = np.zeros(published)

    @classmethod
    def of_known(cls, problem: Problem) -> Self:
        pairing = cls(problem.published.shape[0], problem.auxiliary.shape[0])
        pairing.add(problem.known[:, 0], problem.known[:, 1], 1.0)
        return pairing

    def add(self, published: Nodes, auxiliary: Nodes, confidence: float | Table) -> None:
        self.partner[published] = auxiliary
        self.owner[auxiliary] = published
        self.confidence[published] = np.clip(confidence, 0, 1)

    def free(self) -> tuple[Nodes, Nodes]:
        """The nodes of each graph that are not matched yet."""
        return np.flatnonzero(self.partner < 0), np.flatnonzero(self.owner < 0)

    def share_done(self) -> float:
        return int(np.count_nonzero(self.partner >= 0)) / min(len(self.partner), len(self.owner))

    def matching(self) -> Matching:
        return Matching(self.partner, self.confidence)


def highest(nodes: Nodes, score: NDArray[np.number], count: int) -> Nodes:
    """The `count` of `nodes` that score highest, best first."""
    return nodes[np.argsort(-score[nodes], kind="stable")[:count]]


def mutual_best(table: Table) -> tuple[Nodes, Nodes]:
    """The cells that are the largest of both their row and their column."""
    choice = table.argmax(axis=1)
    rows = np.flatnonzero(table.argmax(axis=0)[choice] == np.arange(len(table)))
    return rows, choice[rows]


def unit_rows(vectors: NDArray[np.number]) -> Table:
    """Rows of length 1, whose products are cosines. A row of zeros stays."""
    unit: Table = vectors / np.maximum(np.linalg.norm(vectors, axis=1, keepdims=True), 1e-12)
    return unit
