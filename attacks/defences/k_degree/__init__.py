"""k-degree anonymity, after Liu and Terzi, "Towards Identity Anonymization on Graphs", 2008.

Choose the nearest degrees that each occur k times, then add and remove edges until the graph has them. Each group of
degrees gets its median, which changes fewer edges than the paper's maximum. If no graph with those degrees is found,
the highest is lowered and the search begins again.
"""

import numpy as np

from pytest_leakage.attacks.defences.k_degree.degrees import anonymous_degrees, with_even_sum
from pytest_leakage.attacks.defences.k_degree.editing import edit_to_degrees
from pytest_leakage.attacks.defences.pairs import Edges
from pytest_leakage.errors import LeakageError

RETREAT = 0.9
"""When no graph is found with the chosen degrees, the highest are cut to this share."""


def k_degree_anonymize(edges: Edges, nodes: int, k: int, rng: np.random.Generator) -> Edges:
    """A similar graph in which each node shares its degree with at least k - 1 others."""
    from networkx import is_graphical

    if k > nodes:
        raise LeakageError(f"k={k} needs at least {k} nodes, and the graph has {nodes}. Choose a smaller k.")
    ideal = anonymous_degrees(np.bincount(edges.ravel(), minlength=nodes), k, rng)
    # A cap only merges classes, so every attempt is k-anonymous, and the one with cap 0 cannot fail.
    cap = int(ideal.max())
    while True:
        target = with_even_sum(np.minimum(ideal, cap), k, rng)
        if is_graphical(target.tolist()) and (edited := edit_to_degrees(edges, target, rng)) is not None:
            return edited
        cap = int(RETREAT * cap)
