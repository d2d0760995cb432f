"""From beliefs to confidences. Belief propagation is too sure of itself, in known ways.

On an exact copy, confidence is one over the number of nodes that symmetry makes interchangeable with this one.
Otherwise it is the belief, with three corrections:

- Favourable log odds are divided by four, and by more inside cliques. On graphs with few cycles that errs low.
- Nodes that could swap partners without losing an edge share one unit of confidence. A node that would be a neighbour's
  twin but for the noise gets at most 0.8.
- Sure pairs that are withheld from a run must come back. If too few do, as between unrelated graphs, every confidence
  is scaled down, as far as zero.
"""

import numpy as np
from numpy.typing import NDArray
from scipy.special import expit, logit

from pytest_leakage.attacks.compiled import Floats, Ints
from pytest_leakage.attacks.matching.belief.assignment import Assignment
from pytest_leakage.attacks.matching.belief.network import Network, scramble
from pytest_leakage.attacks.matching.belief.overlap import KEPT, arc_fates

OVERCOUNT = 4
"""Evidence goes round short cycles and is counted again, so favourable log odds are divided by this, plus
the log of the mean number of triangles on the node's edges."""
NEAR_TWIN_OVERLAP, NEAR_TWIN_CONFIDENCE = 0.9, 0.8
"""Twins that lost different edges to the noise overlap about as much as the two graphs do. The matcher can
then be certain of the wrong one, by fitting the noise."""


def calibrate(a: Network, b: Network, guess: Assignment, known: Ints) -> Assignment:
    overcount = OVERCOUNT + np.log1p(a.weighted(a.triangles).sum(axis=1) / a.degree)
    confidence = np.minimum(guess.belief, expit(logit(guess.belief) / overcount))
    kept = arc_fates(a, b, guess.partner) == KEPT
    unknown = np.delete(np.arange(a.size, dtype=np.int32), known)
    overlap = (_closest_overlap(a) + _closest_overlap(b)[guess.partner]) / 2
    near_twins = unknown[overlap[unknown] > NEAR_TWIN_OVERLAP * kept.mean()]
    confidence[near_twins] = np.minimum(confidence[near_twins], NEAR_TWIN_CONFIDENCE)
    confidence[unknown] = np.minimum(confidence[unknown], 1 / _twins(a, kept, unknown))
    return Assignment(guess.partner, confidence)


def _closest_overlap(graph: Network) -> Floats:
    """For each node, the largest share of neighbours that it has in common with one of them."""
    shared = (graph.triangles + 1) / np.maximum(graph.degree[graph.tail], graph.degree[graph.head])
    return np.asarray(np.maximum.reduceat(shared, graph.start[:-1]), np.float32)


def _twins(a: Network, kept: NDArray[np.bool_], nodes: Ints) -> Ints:
    """For each of these nodes, how many have the same neighbours along kept arcs, linked or not.

    They could swap partners at no loss, however firmly the matcher has settled.
    """
    matrix = a.weighted(kept).copy()
    matrix.eliminate_zeros()
    labels = np.arange(a.size, dtype=np.uint64)
    neighbours = Network(matrix).neighbour_hash(labels)
    twins = np.ones(len(nodes), np.int32)
    for key in (neighbours, neighbours + scramble(labels)):
        _, group, sizes = np.unique(key[nodes], return_inverse=True, return_counts=True)
        twins = np.maximum(twins, sizes[group])
    return twins
