"""Signs that a column gives away more than the attacker has learned to use."""

import numpy as np
from numpy.typing import NDArray
from scipy.special import entr
from scipy.stats import rankdata

from pytest_leakage.attacks.columns import ColumnReadings, Keys
from pytest_leakage.attacks.inputs import Positions
from pytest_leakage.attacks.matching.learning.model import ReleaseLearner

EXPLAINED = 0.25
"""The share of a column's entropy that a source of another name must account for."""
FEWEST_PAIRS = 15
MORE_CLUSTERED = 0.1
MUCH_CLOSER = 0.25
"""Independent noise differs between one node's rows about as much as between two nodes', and seldom by half that."""


def is_explained(column: ColumnReadings, nats: float) -> bool:
    """Whether a link that says this much has found the column's source, and not just something related to it."""
    counts = np.unique_counts(column.codes[~np.isnan(column.codes)]).counts
    return bool(nats >= EXPLAINED * entr(counts / counts.sum()).sum())


def has_noise_by_node(learner: ReleaseLearner, truth: Positions, name: str, source: str) -> bool:
    """Whether the rows of each node were all shifted or scaled alike, so that the gaps between them survive."""
    ours, theirs = learner.published.edge_columns[name], learner.original.edge_columns.get(source)
    if theirs is None or not (ours.numbers and theirs.numbers):
        return False
    ends = truth[learner.published.edges]
    if any(_clusters_more(ours.numbers[0], nodes, theirs.numbers[0], learner.original.edges) for nodes in ends.T):
        return True
    rows = np.flatnonzero((ends >= 0).all(axis=1))
    starts, sizes = learner.finder.spans(*ends[rows].T)
    rows, sources = rows[sizes == 1], learner.finder.rows[starts[sizes == 1]]
    shown, held = ours.numbers[0][rows], theirs.numbers[0][sources]
    with np.errstate(all="ignore"):
        changes = shown - held, np.log(shown / held)
    return any(_alike_by_node(change, held, nodes) for change in changes for nodes in ends[rows].T)


def _clusters_more(shown: Keys, nodes: Positions, held: Keys, edges: NDArray[np.int32]) -> bool:
    """Whether one node's values are closer together in the release than in the original, at whichever end."""
    closeness, pairs = _closeness(shown, nodes)
    if closeness <= (margin := MORE_CLUSTERED + 4 / max(pairs, 1) ** 0.5):
        return False
    theirs = np.where(np.isin(edges, nodes), edges, -1)
    listings = (held, theirs[:, 0]), (held, theirs[:, 1]), (np.repeat(held, 2), theirs.ravel())
    return bool(closeness > max(_closeness(*listing)[0] for listing in listings) + margin)


def _closeness(values: Keys, nodes: NDArray[np.integer]) -> tuple[float, int]:
    """0 if two rows of one node differ in rank as any two do, and 1 if they are equal; and how many were compared."""
    rows = np.random.default_rng(0).permutation(np.flatnonzero((nodes >= 0) & ~np.isnan(values)))
    ranks, order = rankdata(values[rows]), np.argsort(nodes[rows], kind="stable")
    within = abs(np.diff(ranks[order]))[np.diff(nodes[rows][order]) == 0]
    if not len(within) or not (between := abs(np.diff(ranks)).mean()):
        return 0.0, 0
    return float(1 - within.mean() / between), len(within)


def _alike_by_node(change: Keys, held: Keys, nodes: Positions) -> bool:
    order = np.flatnonzero(np.isfinite(change))
    order = order[np.argsort(nodes[order], kind="stable")]
    # Equal values change alike under any rule.
    pairs = np.flatnonzero((np.diff(nodes[order]) == 0) & (np.diff(held[order]) != 0))
    if len(pairs) < FEWEST_PAIRS:
        return False
    first, second = order[pairs], order[pairs + 1]
    # So do close ones, as under rounding. Each row is therefore also compared with another node's of the nearest value.
    by_value = order[np.argsort(held[order], kind="stable")]
    strangers = np.flatnonzero(np.diff(nodes[by_value]) != 0)
    if not len(strangers):
        return False
    between = np.median(abs(np.diff(change[by_value]))[strangers])
    return bool(np.median(abs(change[first] - change[second])) < MUCH_CLOSER * between)
