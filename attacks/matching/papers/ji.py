"""Ji, Li, Srivatsa and Beyah, "Structural Data De-anonymization", 2014: optimisation without seeds.

Each round compares the 500 unmatched nodes of highest degree in each graph, by a weighted sum of cosines:

- 0.1 for the degree, and the harmonic closeness to the 30 nodes of highest degree;
- 0.3 for the 20 highest degrees among the neighbours;
- 0.2 for the distances to the 10 nodes of highest degree;
- 0.4 for the distances to 30 landmarks, which are the first matched or known pairs by degree.

Each node shortlists its `candidates` most similar. In place of the paper's search through the combinations, three
linear assignments in a row maximise the shared edges, with similarity to break ties. The quarter of the pairs whose
edges agree best is kept, and the rest wait. A longer shortlist makes the attack stronger, and less like the paper's.
"""

import numpy as np
import scipy.sparse as sp
from numpy.typing import NDArray
from scipy.optimize import linear_sum_assignment
from scipy.sparse.csgraph import dijkstra

from pytest_leakage.attacks.matching.base import Matching, Problem
from pytest_leakage.attacks.matching.papers.pairing import Nodes, PartialMatching, Table, highest, unit_rows
from pytest_leakage.attacks.matching.papers.two_hops import degrees
from pytest_leakage.errors import LeakageError

WINDOW = 500
"""Nodes of each graph that are compared in one round."""
ACCEPTED = 0.25
"""The share of a round's pairs that is kept. The rest wait for more matched neighbours."""
NEIGHBOURS = 20
REFERENCES = 10
LANDMARKS = 30
CLOSENESS_SAMPLE = 30
REFINEMENTS = 3
WEIGHTS = {"centrality": 0.1, "neighbourhood": 0.3, "references": 0.2, "landmarks": 0.4}


def match(problem: Problem, *, candidates: int = 50) -> Matching:
    """`candidates` is the length of each node's shortlist."""
    if candidates < 1:
        raise LeakageError(f"candidates must be at least 1, not {candidates!r}.")
    graphs = problem.published, problem.auxiliary
    degree = [degrees(graph) for graph in graphs]
    references = min(REFERENCES, *map(len, degree))
    features = [_features(graph, references) for graph in graphs]
    pairing = PartialMatching.of_known(problem)
    landmarks = 0
    while pairing.share_done() < 1:
        if landmarks < LANDMARKS and len(matched := np.flatnonzero(pairing.partner >= 0)):
            chosen = highest(matched, degree[0], LANDMARKS)
            landmarks = len(chosen)
            for side, graph, nodes in zip(features, graphs, (chosen, pairing.partner[chosen]), strict=True):
                side["landmarks"] = unit_rows(_distances(graph, nodes))
        left, right = (highest(free, side, WINDOW) for free, side in zip(pairing.free(), degree, strict=True))
        similarity = np.sum(
            [WEIGHTS[name] * ours[left] @ features[1][name][right].T for name, ours in features[0].items()],
            axis=0,
        )
        shortlisted = similarity >= np.sort(similarity, axis=1)[:, -min(candidates, len(right)), None]
        _match_window(problem, pairing, left, right, similarity, shortlisted)
        problem.progress(pairing.share_done())
    return pairing.matching()


def _features(graph: sp.csr_array, references: int) -> dict[str, Table]:
    degree = degrees(graph)
    hubs = highest(np.arange(len(degree)), degree, CLOSENESS_SAMPLE)
    distances = _distances(graph, hubs)
    closeness = np.sum(1 / np.maximum(distances, 1), axis=1)
    return {
        "centrality": unit_rows(np.column_stack([degree, closeness])),
        "neighbourhood": unit_rows(_highest_neighbour_degrees(graph)),
        "references": unit_rows(distances[:, :references]),
    }


def _distances(graph: sp.csr_array, sources: Nodes) -> Table:
    """A row for each node. What cannot be reached is one step beyond the farthest that can."""
    distances = dijkstra(graph, indices=sources, unweighted=True).T
    reached = np.isfinite(distances)
    return np.asarray(np.where(reached, distances, distances[reached].max() + 1))


def _highest_neighbour_degrees(graph: sp.csr_array) -> Table:
    degree = degrees(graph)
    node, value = np.repeat(np.arange(len(degree)), degree), degree[graph.indices]
    value = value[np.lexsort((-value, node))]
    rank = np.arange(len(node)) - graph.indptr[node]
    kept = rank < NEIGHBOURS
    table = np.zeros((len(degree), NEIGHBOURS))
    table[node[kept], rank[kept]] = value[kept]
    return table


def _match_window(
    problem: Problem,
    pairing: PartialMatching,
    left: Nodes,
    right: Nodes,
    similarity: Table,
    shortlisted: NDArray[np.bool_],
) -> None:
    """Each edge that a pair has in both graphs lowers the error by two, so maximise their number."""
    ours, theirs = problem.published[left], problem.auxiliary[right]
    matched = np.flatnonzero(pairing.partner >= 0)
    settled = (ours[:, matched] @ theirs[:, pairing.partner[matched]].T).toarray()
    shared = settled
    # Edges inside the window count once both ends are assigned, so assign again with those of the last try.
    for _ in range(REFINEMENTS):
        gain = shortlisted * (shared + similarity)
        rows, columns = linear_sum_assignment(gain, maximize=True)
        shared = settled + (ours[:, left[rows]] @ theirs[:, right[columns]].T).toarray()
    edges = degrees(ours)[rows] + degrees(theirs)[columns]
    agreement = 2 * shared[rows, columns] / np.maximum(edges, 1)
    kept = np.lexsort((-similarity[rows, columns], -agreement))[: int(np.ceil(ACCEPTED * len(rows)))]
    pairing.add(left[rows[kept]], right[columns[kept]], agreement[kept])
