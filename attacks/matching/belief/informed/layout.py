"""A model of the release, laid out as the arrays that the kernels read."""

from collections.abc import Sequence

import numpy as np
import scipy.sparse as sp
from numpy.typing import NDArray

from pytest_leakage.attacks.compiled import Ints
from pytest_leakage.attacks.graph import adjacency
from pytest_leakage.attacks.matching.belief.informed.evidence import Boxes, NodeEvidence, RowEvidence
from pytest_leakage.attacks.matching.belief.network import Network
from pytest_leakage.attacks.matching.learning.links import Link
from pytest_leakage.attacks.matching.learning.meaning import WALK_STEPS
from pytest_leakage.attacks.matching.learning.model import ReleaseModel

ROW_WORK, NARROWEST = 200_000_000, 200
"""About how many original rows one sweep may read, and the fewest for each published row."""
REPEAT_DISCOUNT = 0.5
"""The rows of one pair share their other end, so each of m counts m ** -this."""
CLIQUE_DISCOUNT = 0.25
"""The edges of a clique come and go together, so an edge in t triangles counts (1 + t) ** -this."""
RAREST_LENGTH = 0.02
WALK_ENTRIES, FAINTEST_WALK, WALKS_AT_ONCE = 20_000_000, 3e-4, 500


def node_evidence(model: ReleaseModel) -> NodeEvidence:
    tables, level_a, level_b = zip(*(link.table() for link in model.counts), strict=True)
    fits = np.zeros((len(tables), *np.max([table.shape for table in tables], axis=0)), np.float32)
    for fit, table in zip(fits, tables, strict=True):
        fit[: len(table), : table.shape[1]] = table
    boxes = _boxes(model.node_links, np.arange(len(level_b[0])))
    return NodeEvidence(boxes, fits, np.array(level_a, np.int32), np.array(level_b, np.int32))


def row_evidence(model: ReleaseModel, a: Network, others: int) -> RowEvidence:
    """`a` is the published graph made simple, and `others` the number of original nodes."""
    meaning = model.meaning
    linked = meaning.kept + sum(meaning.walks)
    tail, head, row, end = _under_both_ends(model.original_rows)
    same_way = np.array([[model.same_way, 1 - model.same_way], [1 - model.same_way, model.same_way]], np.float32)
    # `end` is the tail's, and the published row is seen from the head.
    weight = same_way[1 - end]
    shown = np.column_stack([np.bincount(head, part, others) for part in weight.T])
    leading = np.column_stack([np.bincount(tail, part, others) for part in weight.T])
    sizes = np.ones(others)
    if meaning.uniform:
        sizes = shown.sum(axis=1) / shown.sum(axis=1).mean()
        shown[:], leading[:] = shown.mean(axis=0), leading.mean(axis=0)
    weight /= np.maximum(shown, 1e-9)[head]
    if meaning.walks:
        walks = _walks(adjacency(model.original_rows, others), meaning.walks)
        weight = np.vstack([weight * meaning.kept, np.repeat(walks.data[:, None], 2, axis=1)]) / linked
        tail, head, row = np.append(tail, walks.col), np.append(head, walks.row), np.append(row, 0 * walks.row)
    if model.edge_links:
        # Ties fall by the nodes' numbers, which are shuffled, and never by the order of the file.
        by_value = np.argsort(head, kind="stable")
        by_value = by_value[np.argsort(model.edge_links[0].original[row[by_value]], kind="stable")]
        order = np.append(by_value[np.argsort(tail[by_value], kind="stable")], by_value)
    else:
        order = np.argsort(tail.astype(np.int64) * others + head)
    chance = np.vstack([leading / len(model.original_rows), [1, 1]])
    return RowEvidence(
        _boxes(model.edge_links, row[order]),
        *_published_rows(model, a),
        start_b=np.append(_starts(tail, others), len(order)).astype(np.int32),
        head_b=head[order].astype(np.int32),
        weight_b=weight[order].astype(np.float32),
        chance_b=np.maximum(chance, 0.1 / len(model.original_rows)).astype(np.float32),
        size_b=sizes,
        false=meaning.false,
        rewired=meaning.rewired,
        linked=linked,
        widest=max(ROW_WORK // (2 * len(model.published_rows) + 1), NARROWEST),
    )


def _published_rows(model: ReleaseModel, a: Network) -> tuple[Ints, Ints, Ints, Ints, Ints, NDArray[np.float32]]:
    tail, head, row, end = _under_both_ends(model.published_rows)
    keys = tail.astype(np.int64) * a.size + head
    order = np.argsort(keys)
    tail, head, keys = tail[order], head[order], keys[order]
    proper = tail != head
    arc = np.where(proper, np.searchsorted(a.tail.astype(np.int64) * a.size + a.head, keys), -1).astype(np.int32)
    trust = np.ones(len(arc), np.float32)
    trust[proper] = np.bincount(arc[proper])[arc[proper]] ** -REPEAT_DISCOUNT
    if not model.edge_links and not model.meaning.walks:
        trust[proper] *= (1 + a.triangles[arc[proper]]) ** -CLIQUE_DISCOUNT
    return _starts(tail, a.size), head, row[order], end[order], arc, trust


def _under_both_ends(rows: Ints) -> tuple[Ints, Ints, Ints, Ints]:
    """For each listing of a row: the node that it is listed under, the other node, the row, and the end."""
    numbers, ends = np.arange(len(rows), dtype=np.int32), np.arange(2, dtype=np.int32)
    return rows.T.ravel(), rows[:, ::-1].T.ravel(), np.tile(numbers, 2), np.repeat(ends, len(rows))


def _starts(tail: Ints, nodes: int) -> Ints:
    return np.append(0, np.cumsum(np.bincount(tail, minlength=nodes))).astype(np.int32)


def _boxes(links: Sequence[Link], sources: NDArray[np.integer]) -> Boxes:
    items, depth = (
        max((len(link.published) for link in links), default=0),
        max((len(link.radii) for link in links), default=0),
    )
    boxes = Boxes(
        np.empty((items, len(links))),
        np.empty((len(sources), len(links))),
        np.full((len(links), depth), -1.0),
        np.zeros((items, len(links), depth), np.float32),
        np.array([link.stray for link in links], np.float64),
    )
    for at, link in enumerate(links):
        boxes.published[:, at], boxes.original[:, at] = link.published, link.original[sources]
        boxes.radii[at, : len(link.radii)], boxes.ratios[:, at, : len(link.radii)] = link.radii, link.ratios()
    return boxes


def _walks(graph: sp.csr_array, weights: tuple[float, ...]) -> sp.coo_array:
    """The chance that a walk from the row's node ends at the column's. The faintest entries are left out."""
    step = sp.csr_array(graph / np.maximum(np.diff(graph.indptr), 1)[:, None], dtype=np.float32)
    faintest = max(FAINTEST_WALK, graph.shape[0] / WALK_ENTRIES)
    by_length = {length: weight for length, weight in zip(WALK_STEPS, weights, strict=True) if weight > RAREST_LENGTH}

    def pruned(matrix: sp.csr_array, least: float) -> sp.csr_array:
        matrix.data[matrix.data < least] = 0
        matrix.eliminate_zeros()
        return matrix

    blocks = []
    for first in range(0, graph.shape[0], WALKS_AT_ONCE):
        reached = step[first : first + WALKS_AT_ONCE]
        total = 0 * reached
        for length in range(2, max(by_length, default=1) + 1):
            reached = pruned(reached @ step, faintest / 4)
            total = total + by_length.get(length, 0) * reached
        blocks.append(pruned(total, faintest))
    return sp.vstack(blocks, format="coo")
