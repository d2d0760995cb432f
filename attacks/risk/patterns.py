"""Values that were flipped, recoded or scaled once for each person.

No single value then says anything about its source, but the pattern among one person's values survives: which of them
are equal, and how far apart they lie. The attack does not use that, so where it shows, the columns count as not
attacked.
"""

from collections.abc import Callable, Iterator, Mapping, Sequence

import numpy as np
from numpy.typing import NDArray

from pytest_leakage.attacks.agreement import CLEAR, Agreement, agreement, rank_agreement
from pytest_leakage.attacks.columns import ColumnReadings, Keys
from pytest_leakage.attacks.inputs import Positions
from pytest_leakage.attacks.matching.learning.links import same_names
from pytest_leakage.attacks.matching.learning.model import ReleaseLearner
from pytest_leakage.attacks.matching.learning.tables import GraphTables

FAINT, STRONG = 0.05, 0.5
"""Values that each say fewer nats than the first cannot by themselves make patterns correlate by the second."""


def node_pattern_survives(
    columns: Mapping[str, ColumnReadings], sources: Mapping[str, ColumnReadings], truth: Positions
) -> bool:
    """Whether the pattern across these node columns is that across their namesakes, or else across all sources."""
    namesakes = [source for name, source in sources.items() if any(same_names(name, other) for other in columns)]
    ours, theirs = list(columns.values()), namesakes or list(sources.values())
    if min(len(ours), len(theirs)) < 2:
        return False
    return any(
        _is_strong(rank_agreement, shown, held, truth)
        for shown, held in zip(_node_patterns(ours), _node_patterns(theirs), strict=False)
    )


def row_pattern_survives(learner: ReleaseLearner, truth: Positions, name: str) -> bool:
    """Whether each node's rows are as often equal in this column as they are in a column of the original."""
    ours = list(_row_patterns(learner.published, name))
    # Ranks would follow the number of rows, which the mean of such a share does not.
    return any(
        _is_strong(agreement, shown, held, truth)
        for source in learner.original.edge_columns
        for held in _row_patterns(learner.original, source)
        for shown in ours
    )


def _is_strong(compare: Callable[[Keys, Keys], Agreement], shown: Keys, held: Keys, truth: Positions) -> bool:
    found = compare(shown[truth >= 0], held[truth[truth >= 0]])
    return found.deviations > CLEAR and found.correlation > STRONG


def _node_patterns(columns: Sequence[ColumnReadings]) -> Iterator[Keys]:
    """For each node, what a recoding, a shift and a factor each leave unchanged."""
    nodes = len(columns[0].codes)
    yield _equal_share(np.tile(np.arange(nodes), len(columns)), np.concatenate([each.codes for each in columns]), nodes)
    if len(numbers := np.array([column.numbers[0] for column in columns if column.numbers])) > 1:
        for values in (numbers, np.log(np.where(numbers != 0, abs(numbers), np.nan))):
            yield (np.fmax.reduce(values) - np.fmin.reduce(values)).round(9)


def _row_patterns(graph: GraphTables, name: str) -> Iterator[Keys]:
    return (_equal_share(ends, graph.edge_columns[name].codes, graph.nodes) for ends in graph.edges.T)


def _equal_share(owners: NDArray[np.integer], codes: Keys, nodes: int) -> Keys:
    """For each node the share of the pairs of its values that are equal, or NaN if it has no two."""
    present = ~np.isnan(codes)
    owners, values = owners[present], np.unique(codes[present], return_inverse=True)[1]
    groups, sizes = np.unique(values * nodes + owners, return_counts=True)
    counts = np.bincount(owners, minlength=nodes)
    pairs = np.where(counts > 1, counts * (counts - 1), np.nan)
    return np.asarray(np.bincount(groups % nodes, sizes * (sizes - 1), nodes) / pairs)
