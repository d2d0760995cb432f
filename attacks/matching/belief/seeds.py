"""Pairs for belief propagation to start from."""

from typing import NamedTuple

import numpy as np

from pytest_leakage.attacks.matching.belief.compiled import Floats, Ints


class Seeds(NamedTuple):
    nodes: Ints
    partners: Ints
    belief: Floats


def mutual_best(table: Floats) -> Seeds:
    """The cells of a table of probabilities that are the largest of both their row and their column."""
    best = table.argmax(axis=1).astype(np.int32)
    belief = table.max(axis=1)
    nodes = np.flatnonzero(belief >= table.max(axis=0)[best]).astype(np.int32)
    nodes = nodes[np.unique(best[nodes], return_index=True)[1]]
    return Seeds(nodes, best[nodes], belief[nodes])
