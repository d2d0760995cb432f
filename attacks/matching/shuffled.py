"""Running an attack so that it can learn nothing from ids or order."""

from collections.abc import Callable

import numpy as np
import scipy.sparse as sp
from numpy.typing import NDArray

from pytest_leakage.attacks.graph import Graph
from pytest_leakage.attacks.matching.base import Attack, Matching, Problem
from pytest_leakage.attacks.matching.learning.model import ReleaseModel
from pytest_leakage.attacks.picking import PickedColumns

NO_PAIRS = np.zeros((0, 2), np.int64)


def match_shuffled(
    attack: Attack,
    published: Graph,
    auxiliary: Graph,
    known: NDArray[np.int64],
    rng: np.random.Generator,
    progress: Callable[[float], None] = lambda fraction: None,
    *,
    model: ReleaseModel | None = None,
    start: Matching | None = None,
    shared_edges: float = 1.0,
    cut_short: Callable[[], None] = lambda: None,
) -> Matching:
    """Attack renumbered copies of the graphs, and give the answer in their own numbering."""
    left_order, right_order = rng.permutation(len(published.ids)), rng.permutation(len(auxiliary.ids))
    left_place, right_place = np.argsort(left_order), np.argsort(right_order)
    seeds = rng.permutation(np.column_stack([left_place[known[:, 0]], right_place[known[:, 1]]]))
    if start is not None:
        start = Matching(np.append(right_place, -1)[start.partner[left_order]], start.confidence[left_order])
    [rows] = rng.spawn(1)
    problem = Problem(
        _reordered(published.adjacency, left_order),
        _reordered(auxiliary.adjacency, right_order),
        seeds,
        rng,
        progress,
        published_graph=_shuffled(published, left_order, rows),
        auxiliary_graph=_shuffled(auxiliary, right_order, rows),
        model=None if model is None else model.renumbered(left_order, right_order),
        start=start,
        shared_edges=shared_edges,
        cut_short=cut_short,
    )
    partner, confidence = attack(problem)
    return Matching(np.where(partner >= 0, right_order[partner], -1)[left_place], confidence[left_place])


def _shuffled(graph: Graph, order: NDArray[np.int64], rng: np.random.Generator) -> Graph:
    rows = rng.permutation(len(graph.edges))
    return Graph(
        range(len(order)),
        np.argsort(order).astype(np.int32)[graph.edges[rows]],
        graph.directed,
        PickedColumns(graph.node_attributes, order),
        PickedColumns(graph.edge_attributes, rows),
        sides=None if graph.sides is None else graph.sides[order],
    )


def _reordered(matrix: sp.csr_array, order: NDArray[np.int64]) -> sp.csr_array:
    # The matrix is symmetric, so transposing between two row picks reorders the columns, and sorts them.
    return matrix[order].T.tocsr()[order]
