"""A first guess at the best-connected nodes under a model: soft matching in a dense table of bounded size."""

import numpy as np
import scipy.sparse as sp

from pytest_leakage.attacks.compiled import Floats
from pytest_leakage.attacks.matching.belief.informed.evidence import NodeEvidence, add_node_evidence
from pytest_leakage.attacks.matching.belief.network import Network
from pytest_leakage.attacks.matching.belief.starts.hubs import balance
from pytest_leakage.attacks.matching.belief.starts.seeds import Seeds, mutual_best
from pytest_leakage.attacks.matching.learning.meaning import RowOrigins, walk_ratios

CORE_SIZE = 1000
CELLS_AT_ONCE = 20_000_000
STEPS = 40
FIRST_SHARPNESS, LAST_SHARPNESS = 0.5, 1.0
LEAST_FLOOR = 0.3
"""No missing edge counts for more than this, while most pairs are still wrong."""
DAMPING = 0.3
SETTLED = 0.002
"""The steps end when the table moves by less than this for each node."""


def match_core(a: Network, b: Network, meaning: RowOrigins, nodes: NodeEvidence, pins: Seeds) -> Seeds:
    """The nodes of both graphs are numbered by falling degree."""
    size = min(CORE_SIZE, a.size, b.size)
    core = np.arange(size, dtype=np.int32)
    scores = np.zeros((size, size))
    for node in range(size):
        add_node_evidence(nodes, node, core, scores[node])
    pinned = pins.where((pins.nodes < size) & (pins.partners < size))
    scores[pinned.nodes, pinned.partners] += np.log(size * pinned.belief / (1 - pinned.belief))
    prior = scores.astype(np.float32)

    logs = np.log1p(_ratios(b, meaning, size) / np.float32(max(meaning.false + meaning.rewired, LEAST_FLOOR)))
    links = logs if meaning.walks else sp.csr_array(logs)
    neighbours = a.weighted(np.ones(len(a.head), np.float32))[:size, :size]
    prices = np.zeros(size, np.float32)
    table = balance(prior.copy(), prices)
    for sharpness in np.geomspace(FIRST_SHARPNESS, LAST_SHARPNESS, STEPS, dtype=np.float32):
        support = neighbours @ table @ links
        change = balance(prior + sharpness * support, prices) - table
        table += (1 - DAMPING) * change
        if abs(change).sum() < SETTLED * size:
            break
    return mutual_best(table)


def _ratios(b: Network, meaning: RowOrigins, size: int) -> Floats:
    """For each pair of the core, how much likelier than chance the release is to link it."""
    degree = np.maximum(b.degree[:size], 1).astype(np.float32)
    ratios = meaning.kept * len(b.head) * b.matrix[:size, :size].toarray() / np.outer(degree, degree)
    if meaning.walks:
        for starts in np.array_split(np.arange(size), 1 + size * b.size // CELLS_AT_ONCE):
            for weight, walks in zip(
                np.trim_zeros(np.round(meaning.walks, 2), "b"), walk_ratios(b.matrix, starts), strict=False
            ):
                ratios[:, starts] += weight * walks[:size]
    return np.asarray(ratios, np.float32)
