"""Checking the truth against the values of the rows, which can line two graphs up where their edges cannot."""

import numpy as np

from pytest_leakage.attacks.columns import Keys
from pytest_leakage.attacks.defences.pairs import Edges
from pytest_leakage.attacks.inputs import Positions
from pytest_leakage.attacks.matching.learning.model import ReleaseLearner
from pytest_leakage.attacks.risk.truth import CHANCE_MARGIN
from pytest_leakage.errors import LeakageError


def check_truth_by_values(learner: ReleaseLearner, truth: Positions) -> None:
    """Refuse a truth if the rows of most nodes hold the very values of one original node, and it names another."""
    for name, column in learner.published.edge_columns.items():
        for source in learner.original.edge_columns.values():
            rows, sources = _same_unique_values(column.codes, source.codes)
            ours, theirs = learner.published.edges[rows], learner.original.edges[sources]
            if any(_belong_to_others(ends, theirs, truth) for ends in (ours, ours[:, ::-1])):
                raise LeakageError(
                    f"the truth seems to be wrong: by {name!r}, the rows of most nodes are those of one node of the "
                    "original, and the truth names another. Make sure that it was written with this very release."
                )


def _same_unique_values(ours: Keys, theirs: Keys) -> tuple[Positions, Positions]:
    """The rows of each graph that share a value which no other row of the original has."""
    values, first, counts = np.unique(theirs, return_index=True, return_counts=True)
    at = np.searchsorted(values, ours).clip(max=len(values) - 1)
    rows = np.flatnonzero((values[at] == ours) & (counts[at] == 1))
    return rows, first[at[rows]]


def _belong_to_others(ours: Edges, theirs: Edges, truth: Positions) -> bool:
    """`ours` are the ends of published rows, the node in question first, and `theirs` the ends of their sources."""
    order = np.lexsort(ours.T[::-1])
    steps = np.diff(ours[order], axis=0)
    # A defence may move all the rows of a pair together, so only rows to different neighbours are compared.
    pairs = np.flatnonzero((steps[:, 0] == 0) & (steps[:, 1] != 0) & (truth[ours[order[1:], 0]] >= 0))
    first, second = theirs[order[pairs]], theirs[order[pairs + 1]]
    stated = truth[ours[order[pairs], :1]]

    def share_another(one: Edges, other: Edges) -> int:
        shared = (one[:, :, None] == other[:, None]).any(axis=2)
        return int(np.count_nonzero(shared.any(axis=1) & (one != stated).all(axis=1)))

    by_chance = share_another(first, np.random.default_rng(0).permutation(second))
    margin = max((len(pairs) - by_chance) / 2, CHANCE_MARGIN * (by_chance**0.5 + 1))
    return bool(share_another(first, second) > by_chance + margin)
