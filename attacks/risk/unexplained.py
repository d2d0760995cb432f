"""Signs that a column gives away more than the attacker has learned to use."""

import numpy as np
from scipy.special import entr

from pytest_leakage.attacks.columns import Keys, Readings
from pytest_leakage.attacks.inputs import Positions
from pytest_leakage.attacks.matching.learning.model import Learner

EXPLAINED = 0.25
"""The share of a column's entropy that a source of another name must account for."""
FEWEST_PAIRS = 15
MUCH_CLOSER = 0.25
"""Independent noise differs between one node's rows about as much as between two nodes', and seldom by half that."""


def is_explained(column: Readings, nats: float) -> bool:
    """Whether a link that says this much has found the column's source, and not just something related to it."""
    counts = np.unique_counts(column.codes[~np.isnan(column.codes)]).counts
    return bool(nats >= EXPLAINED * entr(counts / counts.sum()).sum())


def has_noise_by_node(learner: Learner, truth: Positions, name: str, source: str) -> bool:
    """Whether the rows of each node were all shifted or scaled alike, so that the gaps between them survive."""
    ours, theirs = learner.published.edge_columns[name], learner.original.edge_columns.get(source)
    if theirs is None or not (ours.numbers and theirs.numbers):
        return False
    ends = truth[learner.published.edges]
    rows = np.flatnonzero((ends >= 0).all(axis=1))
    starts, sizes = learner.finder.spans(*ends[rows].T)
    rows, sources = rows[sizes == 1], learner.finder.rows[starts[sizes == 1]]
    shown, held = ours.numbers[0][rows], theirs.numbers[0][sources]
    with np.errstate(all="ignore"):
        changes = shown - held, np.log(shown / held)
    return any(_alike_by_node(change, held, nodes) for change in changes for nodes in ends[rows].T)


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
