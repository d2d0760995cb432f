"""Edge differential privacy by randomized response."""

import math

import numpy as np

from pytest_leakage.attacks.defences.pairs import Edges, decode, encode, pair_count
from pytest_leakage.errors import LeakageError

MAX_FLIPS = 20_000_000


def randomized_response(edges: Edges, nodes: int, epsilon: float, rng: np.random.Generator) -> Edges:
    """Flip each pair of nodes, linked or not, independently with probability 1 / (1 + e^epsilon)."""
    pairs = pair_count(nodes)
    chance = math.exp(-epsilon) / (1 + math.exp(-epsilon))
    # The refusal looks at the number of nodes only, so it tells nothing about any edge.
    if chance * pairs > MAX_FLIPS:
        raise LeakageError(
            f"epsilon={epsilon:g} on {nodes:,} nodes would add about {chance * pairs:,.0f} false edges, and "
            f"the limit is {MAX_FLIPS:,}. Use epsilon={epsilon_for(MAX_FLIPS, nodes):g} or more, "
            "or another method."
        )
    # A binomial count of uniformly chosen pairs has the same law as one coin for every pair.
    flipped = rng.choice(pairs, rng.binomial(pairs, chance), replace=False, shuffle=False)
    return decode(np.setxor1d(encode(edges), flipped, assume_unique=True))


def epsilon_for(flips: float, nodes: int) -> float:
    """The smallest epsilon, in tenths, that flips at most this many pairs on average."""
    odds = pair_count(nodes) / flips - 1
    return math.ceil(10 * math.log(odds)) / 10 if odds > 1 else 0.1
