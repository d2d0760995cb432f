"""What a published row says about the original: which way it runs, and whether its ends were linked there.

How often a row runs the same way is learned from the rows that survive, or else from in- and out-degrees. A row may be
real, be real but lead elsewhere, end a random walk of 2, 3, 5 or 10 steps, or be false. False rows fall evenly or by
degree.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import scipy.sparse as sp
from numpy.typing import NDArray

from pytest_leakage.attacks.matching.learning.examples import MOST_PAIRS, Examples, Places, RowFinder
from pytest_leakage.attacks.matching.learning.links import SIGNIFICANT, Link
from pytest_leakage.attacks.matching.learning.mixture import fit_mixture
from pytest_leakage.attacks.matching.learning.tables import GraphTables
from pytest_leakage.attacks.picking import unfold

UNDIRECTED = 0.5
CLEAR_DIRECTION = 4.0
"""Standard errors by which the direction must beat a coin."""
LEAST_LEAN, FULL_LEAN = 0.3, 0.8
"""Twice the chance that a row kept its direction, less 1: the least that is used, and what counts as always."""
WALK_STEPS = (2, 3, 5, 10)
WALK_WORK = 30_000_000
UNEXPLAINED = 0.3
"""Walks are tried when this share of the rows are not the original's."""
MOSTLY_FALSE = 0.99
"""If this share of the rows are false, where they lead says next to nothing."""
LEAST_FALSE, LEAST_WALK = 0.02, 0.05


@dataclass(frozen=True)
class RowOrigins:
    """The chances of the ways in which a published row can have come about. They add up to 1."""

    false: float
    """It has nothing to do with the node."""
    rewired: float
    """It is one of the node's rows, with its values, but leads to anyone."""
    kept: float
    walks: tuple[float, ...] = ()
    """It leads to the end of a random walk, of each length in `WALK_STEPS`."""
    uniform: bool = False
    """Whether false rows join any two nodes alike, and not in proportion to their degrees."""
    gain: float = 0.0
    """The log-likelihood gained for each row, in nats."""


def learn_direction(
    original: GraphTables, published: GraphTables, finder: RowFinder, ends: Places, people: Examples
) -> float:
    """The chance that a row runs the same way in both graphs. `ends` are original nodes, for published rows."""
    starts, sizes = finder.spans(*ends.T)
    turned = np.append(0, np.cumsum(finder.reversed))
    votes = np.sign(sizes - 2 * (turned[starts + sizes] - turned[starts]))
    one_way = (turned[starts + sizes] - turned[starts]) % np.maximum(sizes, 1) == 0
    by_rows = _significant_slope(votes[one_way], abs(votes[one_way]))
    # Where no row survives, those who sent more than they received still do.
    ours, theirs = published.counts[:, people.items], original.counts[:, people.sources]
    size = np.sqrt(np.maximum(ours.sum(axis=0), 1))
    expected = (theirs[0] - theirs[1]) / np.maximum(theirs.sum(axis=0), 1) * size
    lean = max(by_rows, _significant_slope((ours[0] - ours[1]) / size, expected), key=abs)
    return (1 + (float(np.sign(lean)) if abs(lean) > FULL_LEAN else lean)) / 2


def _significant_slope(seen: NDArray[np.number], expected: NDArray[np.number]) -> float:
    """The slope of `seen` on `expected`, or 0 if signs drawn by a coin could give it."""
    products = np.multiply(seen, expected, dtype=np.float64)
    if abs(products.sum()) <= CLEAR_DIRECTION * np.sqrt(products @ products):
        return 0.0
    slope = float(products.sum() / np.square(expected).sum())
    return slope if abs(slope) >= LEAST_LEAN else 0.0


def learn_meaning(
    original: GraphTables, finder: RowFinder, rows: Places, ends: Places, links: list[Link]
) -> RowOrigins:
    """`rows` are published rows between given people, and `ends` the original nodes of those people."""
    degrees = original.counts.sum(axis=0)
    usable = (degrees[ends] > 0).all(axis=1)
    rows, ends = rows[usable], ends[usable]
    # Seen from the end with fewer rows, which is the cheaper one.
    nodes, others = np.take_along_axis(ends, np.argsort(degrees[ends], axis=1, kind="stable"), axis=1).T
    if links:
        affordable = np.cumsum(degrees[nodes]) <= 10 * MOST_PAIRS
        rows, nodes, others = rows[affordable], nodes[affordable], others[affordable]
    chance = degrees[others] / degrees.sum()
    kept = _summed_ratios(finder, rows, finder.spans(nodes, others), links) / degrees[nodes] / chance
    rewired = _summed_ratios(finder, rows, finder.spans(nodes), links) / degrees[nodes] if links else 0 * kept
    uniform = 0 * kept if links else degrees.mean() ** 2 / degrees[nodes] / degrees[others]
    ratios = np.column_stack([np.ones(len(rows)), uniform, rewired, kept])
    weights, gain = fit_mixture(ratios)
    explained = len(rows)
    if not links and len(rows) and weights[:2].sum() > UNEXPLAINED:
        tried, walks = _walk_ratios(original.adjacency, nodes, others)
        with_walks, more = fit_mixture(np.column_stack([ratios[tried], walks]))
        if more - fit_mixture(ratios[tried])[1] > SIGNIFICANT and with_walks[4:].sum() > LEAST_WALK:
            weights, gain, explained = with_walks, more, len(walks)
    by_degree, evenly, rewired_share, kept_share, *walk_shares = ((1 - LEAST_FALSE) * weights).tolist()
    return RowOrigins(
        false=by_degree + evenly + LEAST_FALSE,
        rewired=rewired_share,
        kept=kept_share,
        walks=tuple(walk_shares),
        uniform=evenly > max(by_degree, sum(walk_shares), LEAST_FALSE),
        gain=gain / max(explained, 1),
    )


def _summed_ratios(
    finder: RowFinder, rows: Places, spans: tuple[Places, Places], links: list[Link]
) -> NDArray[np.float64]:
    """For each published row, the likelihood ratios of its values, summed over the original rows in its span."""
    if not links:
        return spans[1].astype(np.float64)
    owners, sources = np.repeat(np.arange(len(rows)), spans[1]), finder.rows[unfold(*spans)]
    product = np.ones(len(owners))
    for link in links:
        part = link.among(rows)
        box = np.searchsorted(part.radii, abs(part.published[owners] - part.original[sources]))
        ratios = np.column_stack([part.ratios(), np.full(len(rows), part.stray)])[owners, box]
        product = np.minimum(product * np.where(np.isnan(part.published[owners]), 1, ratios), 1e100)
    return np.bincount(owners, product, len(rows)).astype(np.float64)


def _walk_ratios(graph: sp.csr_array, nodes: Places, others: Places) -> tuple[NDArray[np.bool_], NDArray[np.float64]]:
    """Which pairs were affordable, and how much likelier than chance a walk of each length joins them."""
    starts = np.array(list(dict.fromkeys(nodes.tolist()))[: max(WALK_WORK // max(graph.nnz, 1) // WALK_STEPS[-1], 24)])
    starts.sort()
    tried = np.isin(nodes, starts)
    column = np.searchsorted(starts, nodes[tried])
    ratios = [ends[others[tried], column] for ends in walk_ratios(graph, starts)]
    return tried, np.column_stack(ratios).astype(np.float64)


def walk_ratios(graph: sp.csr_array, starts: NDArray[np.integer]) -> Iterator[NDArray[np.float32]]:
    """For each of `WALK_STEPS`: how much likelier than chance a walk from each start (column) ends at each node."""
    degrees = np.maximum(np.diff(graph.indptr), 1).astype(np.float32)[:, None]
    ratios = np.zeros((graph.shape[0], len(starts)), np.float32)
    ratios[starts, np.arange(len(starts))] = graph.nnz / degrees[starts, 0]
    for step in range(1, WALK_STEPS[-1] + 1):
        ratios = graph @ ratios / degrees
        if step in WALK_STEPS:
            yield ratios
