"""A first guess at the hubs: soft matching of the two graphs' cores, in a dense table of bounded size."""

from functools import partial

import numpy as np
import scipy.sparse as sp

from pytest_leakage.attacks.compiled import Floats
from pytest_leakage.attacks.matching.belief.network import Network
from pytest_leakage.attacks.matching.belief.progress import Progress
from pytest_leakage.attacks.matching.belief.starts.likeness import likeness
from pytest_leakage.attacks.matching.belief.starts.seeds import Seeds, mutual_best
from pytest_leakage.attacks.matching.belief.threads import Threads

CORE_SIZE = 1000
STEPS = 30
LIKENESS_WEIGHT = 0.3
FIRST_SHARPNESS, LAST_SHARPNESS = 0.2, 0.6
"""The weight of shared neighbours grows from step to step, so that early guesses stay soft."""
CLIQUE_DISCOUNT = 0.25
DAMPING = 0.1
BALANCING_ROUNDS = 2
LOWEST_LOG = -30.0


def match_hubs(a: Network, b: Network, rng: np.random.Generator, threads: Threads, progress: Progress) -> Seeds:
    size = min(CORE_SIZE, a.size, b.size)
    prior = LIKENESS_WEIGHT * likeness(a, b, (size, size), rng)
    core = np.arange(size, dtype=np.int32)
    (trust_a, rarity_a), (trust_b, rarity_b) = _edge_weights(a.among(core)), _edge_weights(b.among(core))
    prices = np.zeros(size, np.float32)
    table = balance(prior.copy(), prices)
    for step, sharpness in enumerate(np.geomspace(FIRST_SHARPNESS, LAST_SHARPNESS, STEPS, dtype=np.float32)):
        from_a, from_b = threads.run(
            [partial(_support, trust_a, rarity_b, table), partial(_support, trust_b, rarity_a, table.T)]
        )
        table = DAMPING * table + (1 - DAMPING) * balance(prior + sharpness * (from_a + from_b.T), prices)
        progress((step + 1) / STEPS)
    return mutual_best(table)


def _support(trust: sp.csr_array, rarity: sp.csr_array, table: Floats) -> Floats:
    """For each pair, how well the row's neighbours are matched by the column's. Each counts with a log."""
    return np.asarray(trust @ np.log1p(rarity @ table.T).T)


def _edge_weights(core: Network) -> tuple[sp.csr_array, sp.csr_array]:
    """How far each edge is independent evidence, and how unlikely it is by chance."""
    trust = (1 + core.triangles) ** -CLIQUE_DISCOUNT
    trust *= len(trust) / max(float(trust.sum()), 1)
    degree = core.degree.astype(np.float32)
    return core.weighted(trust), core.weighted(len(core.head) / (degree[core.tail] * degree[core.head]))


def balance(scores: Floats, prices: Floats) -> Floats:
    """Sinkhorn: turn log scores into a table whose rows and columns sum to one. Updates the column prices."""
    scores -= prices
    scores -= scores.max(axis=1, keepdims=True)
    peak = scores.max(axis=0)
    scores -= peak
    table: Floats = np.exp(np.maximum(scores, LOWEST_LOG, out=scores), out=scores)
    columns = np.ones(len(prices), np.float32)
    for _ in range(BALANCING_ROUNDS):
        # einsum, since BLAS would start a thread for every core.
        columns = 1 / np.einsum("i,ij->j", 1 / np.einsum("ij,j->i", table, columns), table)
    prices += peak - np.log(columns)
    prices -= prices.mean()
    table *= columns
    table /= table.sum(axis=1, keepdims=True)
    return table
