"""A first guess at the best-connected nodes under a model: soft matching in a dense table of bounded size."""

import numpy as np
import scipy.sparse as sp

from pytest_leakage.attacks.matching.belief.informed.evidence import NodeEvidence, RowEvidence, add_node_evidence
from pytest_leakage.attacks.matching.belief.network import Network
from pytest_leakage.attacks.matching.belief.starts.hubs import balance
from pytest_leakage.attacks.matching.belief.starts.seeds import Seeds, mutual_best

CORE_SIZE = 1000
STEPS = 30
FIRST_SHARPNESS, LAST_SHARPNESS = 0.5, 1.0
LEAST_FLOOR = 0.3
"""No missing edge counts for more than this, while most pairs are still wrong."""
DAMPING = 0.3
SETTLED = 0.002
"""The steps end when the table moves by less than this for each node."""


def match_core(a: Network, nodes: NodeEvidence, rows: RowEvidence, pins: Seeds) -> Seeds:
    """The nodes of both graphs are numbered by falling degree."""
    others = len(rows.start_b) - 2
    size = min(CORE_SIZE, a.size, others)
    core = np.arange(size, dtype=np.int32)
    scores = np.zeros((size, size))
    for node in range(size):
        add_node_evidence(nodes, node, core, scores[node])
    pinned = pins.where((pins.nodes < size) & (pins.partners < size))
    scores[pinned.nodes, pinned.partners] += np.log(size * pinned.belief / (1 - pinned.belief))
    prior = scores.astype(np.float32)

    listed = rows.start_b[size]
    expected = sp.csr_array(
        (rows.weight_b[:listed].mean(axis=1), rows.head_b[:listed], rows.start_b[: size + 1]), shape=(size, others)
    )[:, :size]
    # For each place and option: how much likelier than chance a row of the option leads to the place.
    ratios = rows.linked * expected.toarray() / rows.chance_b[:size].mean(axis=1, keepdims=True)
    logs = np.log(np.float32(max(1 - rows.linked, LEAST_FLOOR)) + ratios)
    neighbours = a.weighted(np.ones(len(a.head), np.float32))[:size, :size]
    prices = np.zeros(size, np.float32)
    table = balance(prior.copy(), prices)
    for sharpness in np.geomspace(FIRST_SHARPNESS, LAST_SHARPNESS, STEPS, dtype=np.float32):
        support = neighbours @ table @ logs
        change = balance(prior + sharpness * support, prices) - table
        table += (1 - DAMPING) * change
        if abs(change).sum() < SETTLED * size:
            break
    return mutual_best(table)
