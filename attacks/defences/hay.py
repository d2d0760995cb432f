"""Random perturbation: Hay, Miklau, Jensen, Weis and Srivastava, "Anonymizing Social Networks", 2007."""

import numpy as np
from numpy.typing import NDArray

from pytest_leakage.attacks.defences.pairs import Edges, decode, encode, pair_count
from pytest_leakage.errors import LeakageError


def hay_noise(edges: NDArray[np.integer], nodes: int, noise: float, rng: np.random.Generator) -> Edges:
    """Delete `noise` × m edges at random, then insert as many among the pairs that are then unlinked.

    `edges` is a simple undirected graph, shape (m, 2). A deleted edge may be inserted again, so a complete
    graph stays as it is. The result is sorted: its order does not tell new edges from old.
    """
    if not 0 <= noise <= 1:
        raise LeakageError(f"noise is the share of edges replaced, from 0 to 1, not {noise!r}.")
    changed = round(noise * len(edges))
    kept = np.sort(rng.permutation(encode(edges))[changed:])
    # Draw ranks among the unlinked pairs; rejection sampling would never end on a dense graph.
    ranks = np.sort(rng.choice(pair_count(nodes) - len(kept), changed, replace=False, shuffle=False))
    inserted = ranks + np.searchsorted(kept - np.arange(len(kept)), ranks, side="right")
    return decode(np.sort(np.concatenate([kept, inserted])))
