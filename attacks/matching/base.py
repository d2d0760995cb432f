"""What a matcher takes and returns."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import scipy.sparse as sp
from numpy.typing import NDArray

from pytest_leakage.attacks.graph import Graph
from pytest_leakage.attacks.matching.learning.model import ReleaseModel

COLUMNS, DIRECTION, REPEATS, IDS = "columns", "direction", "repeats", "ids"
PARTS = frozenset({COLUMNS, DIRECTION, REPEATS, IDS})
"""What a release can hold beyond a simple graph. An attack lists those that it reads in its attribute `uses`."""


class Matching(NamedTuple):
    """What an attack returns: its guess at who each published node is.

    An answer of the wrong shape or range, or one that uses a node twice, is an error and never a pass.

    Attributes:
        partner: For each published node its auxiliary node, or -1 for no guess.
        confidence: For each published node, how sure the guess is, from 0 to 1.

    Examples:
        >>> import numpy as np
        >>> Matching(partner=np.array([1, 0, -1]), confidence=np.array([0.9, 0.9, 0.0])).partner
        array([ 1,  0, -1])
    """

    partner: NDArray[np.int64]
    confidence: NDArray[np.float64]


@dataclass(frozen=True)
class Problem:
    """What an attack is given: two graphs to match, which may differ in size and must not be changed.

    Their nodes are numbered from 0 in a random order. An attack is any function from a `Problem` to a `Matching`.

    An attack declares what it reads beyond the simple graphs, as in `my_attack.uses = {"columns", "direction"}`. The
    choices are `"columns"`, `"direction"`, `"repeats"` and `"ids"`. The default attack uses all four, and the published
    ones none. If a release has a part that the attack does not use, it cannot pass until `ignore=` names that part.

    Attributes:
        published: The release as a simple undirected graph: a symmetric CSR array of ones.
        auxiliary: The attacker's graph, in the same form.
        known: Rows of (published, auxiliary) pairs that the attacker believes. Some may be wrong, and a blind attacker
            has none. An attack that uses `"ids"` also gets the nodes that ids or order give away, such as public items.
        rng: The source of the attack's random choices.
        progress: A function to call with the share of the work that is done.
        published_graph: The whole release, with its direction, repeats and columns. Its ids are the nodes' numbers.
        auxiliary_graph: The attacker's whole graph, in the same form.
        model: For the default attack, how the release was made, as learned from people who will not be scored.
        start: With a model, an earlier answer to go on from.
        shared_edges: The most that the attacker expects of the smaller graph's edges to be in the other. It spares
            hopeless work.
        cut_short: A function to call if the graphs were too large to use their columns in full. The check then cannot
            pass.

    Examples:
        >>> import networkx as nx
        >>> import numpy as np
        >>> def by_degree(problem: Problem) -> Matching:
        ...     partner = np.full(problem.published.shape[0], -1)
        ...     partner[problem.published.sum(axis=1).argmax()] = problem.auxiliary.sum(axis=1).argmax()
        ...     return Matching(partner, 1.0 * (partner >= 0))
        >>> match_graphs(nx.star_graph("abcd"), nx.star_graph("wxyz"), attack=by_degree).pairs
        {'a': 'w'}
    """

    published: sp.csr_array
    auxiliary: sp.csr_array
    known: NDArray[np.int64]
    rng: np.random.Generator
    progress: Callable[[float], None] = lambda fraction: None
    published_graph: Graph | None = None
    auxiliary_graph: Graph | None = None
    model: ReleaseModel | None = None
    start: Matching | None = None
    shared_edges: float = 1.0
    cut_short: Callable[[], None] = lambda: None


Attack = Callable[[Problem], Matching]
