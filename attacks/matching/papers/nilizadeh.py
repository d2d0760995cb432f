"""Nilizadeh, Kapadia and Ahn, "Community-Enhanced De-anonymization of Online Social Networks", 2014.

1. Communities come from Louvain in place of Infomap, at a resolution of edges ÷ 1,000 and at least 1, which keeps them
   small.
2. Communities that share the most known pairs are matched. Propagation over the graphs of communities matches more. A
   shared neighbour counts 1 − |√w − √w′|, where w is the number of edges between two communities over the largest such
   number.
3. In each matched pair, the 20 free nodes of highest degree are compared by their relative differences in degree and
   clustering. Those that are each other's best by one standard deviation become seeds.
4. Narayanan and Shmatikov's propagation runs inside the matched communities, and then over the whole graph. It may
   revise the new seeds.
"""

import numpy as np
import scipy.sparse as sp
from numpy.typing import NDArray

from pytest_leakage.attacks.communities import find_communities
from pytest_leakage.attacks.graph import edge_list
from pytest_leakage.attacks.matching.base import Matching, Problem
from pytest_leakage.attacks.matching.papers.pairing import Nodes, PartialMatching, Table, highest, mutual_best
from pytest_leakage.attacks.matching.papers.propagation import THETA, propagate
from pytest_leakage.attacks.matching.papers.two_hops import check_walks, degrees, walk_blocks

EDGES_PER_RESOLUTION = 1000
"""Louvain's communities grow with the graph, unlike those of Infomap; a rising resolution offsets that."""
LEADERS = 20
"""How many of a community's nodes, by degree, may become seeds."""
SEED_ECCENTRICITY = 1.0


def match(problem: Problem, *, theta: float = THETA) -> Matching:
    check_walks(problem)
    graphs = problem.published, problem.auxiliary
    resolution = max(1.0, problem.published.nnz / 2 / EDGES_PER_RESOLUTION)
    left, right = (find_communities(graph, resolution) for graph in graphs)
    communities = _match_communities(problem, left, right, theta)
    # A group is a pair of matched communities, and has the label of the auxiliary one.
    groups = communities.partner[left], np.where(communities.owner[right] >= 0, right, -1)

    pairing, fixed = PartialMatching.of_known(problem), problem.known[:, 0]
    _enrich_seeds(graphs, groups, pairing)
    propagate(graphs, pairing, fixed, problem.rng, theta=theta, groups=groups)
    propagate(graphs, pairing, fixed, problem.rng, theta=theta, progress=problem.progress)
    return pairing.matching()


def _match_communities(problem: Problem, left: Nodes, right: Nodes, theta: float) -> PartialMatching:
    """Pair the communities that share the most seeds, and propagate over the graphs of communities."""
    pairing = PartialMatching(int(left.max()) + 1, int(right.max()) + 1)
    voted = np.column_stack([left[problem.known[:, 0]], right[problem.known[:, 1]]])
    pairs, votes = np.unique(voted, axis=0, return_counts=True)
    for one, other in pairs[np.argsort(-votes, kind="stable")]:
        if pairing.partner[one] < 0 and pairing.owner[other] < 0:
            pairing.add(one, other, 1.0)
    graphs = _community_graph(problem.published, left), _community_graph(problem.auxiliary, right)
    propagate(graphs, pairing, np.flatnonzero(pairing.partner >= 0), problem.rng, theta=theta)
    return pairing


def _community_graph(graph: sp.csr_array, labels: Nodes) -> sp.csr_array:
    """Communities, linked by how many edges run between them as a share of the largest such number."""
    ends = labels[edge_list(graph)]
    ends = ends[ends[:, 0] != ends[:, 1]]
    size = int(labels.max()) + 1
    counts = sp.csr_array((np.ones(len(ends)), tuple(ends.T)), shape=(size, size))
    counts = counts + counts.T
    return counts / max(counts.max(), 1)


def _enrich_seeds(
    graphs: tuple[sp.csr_array, sp.csr_array], groups: tuple[Nodes, Nodes], pairing: PartialMatching
) -> None:
    """Within each group, pair the leaders that stand out as alike in degree and clustering."""
    traits = [_degree_and_clustering(graph) for graph in graphs]
    ours, theirs = (
        _leaders(free, group, trait[:, 0]) for free, group, trait in zip(pairing.free(), groups, traits, strict=True)
    )
    for group in ours.keys() & theirs.keys():
        left, right = ours[group], theirs[group]
        one, other = traits[0][left, None], traits[1][None, right]
        likeness = 1 - np.mean(np.abs(one - other) / np.maximum(np.maximum(one, other), 1e-12), axis=2)
        rows, columns = mutual_best(likeness)
        clear = _stands_out(likeness[rows]) & _stands_out(likeness.T[columns])
        pairing.add(left[rows[clear]], right[columns[clear]], 0.0)


def _leaders(nodes: Nodes, group: Nodes, degree: Table) -> dict[int, Nodes]:
    nodes = nodes[np.argsort(group[nodes], kind="stable")]
    labels, starts = np.unique(group[nodes], return_index=True)
    return {
        int(label): highest(members, degree, LEADERS)
        for label, members in zip(labels, np.split(nodes, starts)[1:], strict=True)
        if label >= 0 and len(members) > 1
    }


def _stands_out(rows: Table) -> NDArray[np.bool_]:
    ranked = np.sort(rows, axis=1)
    clear: NDArray[np.bool_] = ranked[:, -1] - ranked[:, -2] > SEED_ECCENTRICITY * rows.std(axis=1)
    return clear


def _degree_and_clustering(graph: sp.csr_array) -> Table:
    degree = degrees(graph)
    closed = np.concatenate([walks.multiply(graph[rows]).sum(axis=1) for rows, walks in walk_blocks(graph)])
    return np.column_stack([degree, closed / np.maximum(degree * (degree - 1), 1)])
