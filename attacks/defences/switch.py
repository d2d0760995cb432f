"""Degree-preserving switches: Ying and Wu, "Randomizing Social Networks", 2008."""

import warnings

import numpy as np

from pytest_leakage.attacks.defences.pairs import Edges, encode, is_new

MAX_ROUNDS = 50
"""Each round pairs up all edges not yet moved. Some graphs, such as a star, allow no switch at all."""
MIN_TRIES = 100
HOPELESS = 10_000
"""Give up after a round with this many tries for each success."""
NOTABLE_SHORTFALL = 0.05


def switch_edges(edges: Edges, nodes: int, noise: float, rng: np.random.Generator) -> Edges:
    """Turn a-b and c-d into a-d and c-b until a share `noise` of the edges is gone. Degrees stay."""
    wanted = left = round(noise * len(edges)) // 2
    waiting, moved = edges, edges[:0]
    taken = np.sort(encode(edges))  # Removed edges stay in here, so that no switch brings one back.
    for _ in range(MAX_ROUNDS):
        if not left:
            break
        waiting = rng.permuted(waiting[rng.permutation(len(waiting))], axis=1)
        tried = min(len(waiting) // 2, 2 * left + MIN_TRIES)
        proposed = waiting[: 2 * tried].reshape(tried, 2, 2).copy()
        proposed[:, :, 1] = proposed[:, ::-1, 1]
        accepted = np.flatnonzero(is_new(proposed.reshape(-1, 2), taken).reshape(tried, 2).all(axis=1))[:left]
        made = proposed[accepted].reshape(-1, 2)
        moved = np.concatenate([moved, made])
        taken = np.sort(np.concatenate([taken, encode(made)]), kind="stable")
        waiting = np.delete(waiting, np.concatenate([2 * accepted, 2 * accepted + 1]), axis=0)
        left -= len(accepted)
        if tried > HOPELESS * (len(accepted) + 1):
            break
    if left > NOTABLE_SHORTFALL * wanted:
        warnings.warn(
            f"only {2 * (wanted - left):,} of the {2 * wanted:,} edges asked for could be switched: "
            "the degrees of this graph leave little freedom. Try another method.",
            stacklevel=3,
        )
    return np.concatenate([waiting, moved])
