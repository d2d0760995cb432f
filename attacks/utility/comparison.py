"""Comparing a release with the original, property by property."""

from itertools import zip_longest
from statistics import fmean

import numpy as np
import scipy.sparse as sp

from pytest_leakage.attacks.communities import modularity
from pytest_leakage.attacks.graph import Graph, adjacency
from pytest_leakage.attacks.reading import GraphSource, TruthSource, load_graph
from pytest_leakage.attacks.risk.truth import pair_by_ids, pair_by_truth
from pytest_leakage.attacks.seeding import check_seed
from pytest_leakage.attacks.utility.profile import Profile, Shares, path_sources, profile
from pytest_leakage.errors import LeakageError
from pytest_leakage.reports.results.utility import Measure, Utility

NEGLIGIBLE = 0.01
"""Added to both sides of a ratio, so that two values near zero count as alike."""


class Baseline:
    """The original's side of `measure_utility`. Make it once to compare many releases.

    Args:
        original: The original, in any form that `load_graph` takes.
        seed: Fixes the samples from which the slow measures are estimated.

    Examples:
        >>> import networkx as nx
        >>> graph = nx.karate_club_graph()
        >>> measure_utility(graph, Baseline(graph, seed=0)).edges_kept
        1.0
    """

    def __init__(self, original: GraphSource, *, seed: int | None = None) -> None:
        check_seed(seed)
        self.graph = load_graph(original)
        if not self.graph.adjacency.nnz:
            raise LeakageError("every edge of the original graph is a self-loop. Check the file's columns.")
        self._seed = np.random.SeedSequence(seed)
        self.sources = path_sources(self.graph.adjacency, np.random.default_rng(self._seed))
        self.profile = self.profile_of(self.graph.adjacency)

    def profile_of(self, graph: sp.csr_array) -> Profile:
        """Every graph is sampled with the same draws, so an unchanged one scores exactly 1."""
        return profile(graph, self.sources, np.random.default_rng(self._seed))


def measure_utility(
    published: GraphSource,
    original: GraphSource | Baseline,
    *,
    truth: TruthSource | None = None,
    seed: int | None = None,
) -> Utility:
    """Measure how much of a graph survives in a release.

    Both graphs are taken as simple and undirected, and nodes that the release dropped count as isolated. Each measure
    is a similarity from 0 to 1:

    - `edges` is the number of shared edges over the number in either graph.
    - `degrees` is the overlap of the two distributions of degree, which is 1 less their total variation distance.
    - `joint degrees` is the same for the degrees at both ends of an edge, in two bins for each doubling.
    - `clustering` is the lower mean clustering over the higher. Above ten million two-step walks, it is estimated from
        500,000 pairs of neighbours.
    - `path lengths` is the overlap of the distributions of distance, with "not connected" as one value. On a larger
        graph it is estimated from 32 to 200 sources.
    - `centrality` is the Spearman correlation of PageRank, or 0 if that is negative.
    - `communities` is the modularity, on the original, of the release's Louvain communities over that of its own.

    The two ratios add 0.01 to both sides, so that values near zero count as alike. Both graphs are sampled with the
    same draws, so relabelling scores exactly 1. An unrelated graph with similar degrees scores well above 0. So use
    `score` to order the releases of one graph, and the single measure that matters to you to accept one.

    Args:
        published: The release, in any form that `load_graph` takes.
        original: The original, or a `Baseline` made from it.
        truth: A dict or two-column file of published id, original id. By default equal ids are the same node.
        seed: Fixes the samples, unless `original` is a `Baseline`, which has drawn them already.

    Returns:
        A `score` from 0 to 1, the share of `edges_kept`, and the `measures` that the score is the mean of.

    Examples:
        >>> import networkx as nx
        >>> measure_utility(nx.path_graph(4), nx.cycle_graph(4)).edges_kept
        0.75
    """
    baseline = original if isinstance(original, Baseline) else Baseline(original, seed=seed)
    before = baseline.graph.adjacency
    after = _lined_up(load_graph(published), baseline.graph, truth)
    old, new = baseline.profile, baseline.profile_of(after)
    nodes = before.shape[0]
    shared = before.multiply(after[:nodes, :nodes]).nnz
    measures = {
        "edges": Measure(
            similarity=float(shared / (before.nnz + after.nnz - shared)),
            statistic="edges",
            original=float(before.nnz / 2),
            published=float(after.nnz / 2),
        ),
        "degrees": _degrees(old.degrees, new.degrees),
        "joint degrees": Measure(similarity=_overlap(old.joint_degrees, new.joint_degrees)),
        "clustering": _clustering(old, new),
        "path lengths": _path_lengths(old, new, sampled=len(baseline.sources) < after.shape[0]),
        "centrality": Measure(similarity=_rank_agreement(old.pagerank, new.pagerank[:nodes])),
        "communities": _communities(before, old, new),
    }
    score = fmean(measure.similarity for measure in measures.values())
    return Utility(score=score, edges_kept=float(shared / before.nnz), measures=measures)


def _lined_up(published: Graph, original: Graph, truth: TruthSource | None) -> sp.csr_array:
    """The release on the original's nodes: those it dropped are isolated, and those it added come last."""
    pairing = pair_by_ids(published, original) if truth is None else pair_by_truth(published, original, truth)
    place = pairing.truth.copy()
    added = np.flatnonzero(place < 0)
    place[added] = len(original.ids) + np.arange(len(added))
    return adjacency(place[published.edges], len(original.ids) + len(added))


def _overlap(old: Shares, new: Shares) -> float:
    """One less the total variation distance."""
    return _bounded(1 - sum(abs(a - b) for a, b in zip_longest(old.tolist(), new.tolist(), fillvalue=0)) / 2)


def _mean(shares: Shares) -> float | None:
    return float(np.average(np.arange(len(shares)), weights=shares)) if shares.any() else None


def _degrees(old: Shares, new: Shares) -> Measure:
    return Measure(similarity=_overlap(old, new), statistic="mean degree", original=_mean(old), published=_mean(new))


def _clustering(old: Profile, new: Profile) -> Measure:
    low, high = sorted([old.clustering, new.clustering])
    return Measure(
        similarity=(low + NEGLIGIBLE) / (high + NEGLIGIBLE),
        sampled=old.clustering_sampled or new.clustering_sampled,
        statistic="mean clustering",
        original=old.clustering,
        published=new.clustering,
    )


def _path_lengths(old: Profile, new: Profile, sampled: bool) -> Measure:
    original, published = (_mean(np.append(0, side.path_lengths[1:])) for side in (old, new))
    return Measure(
        similarity=_overlap(old.path_lengths, new.path_lengths),
        sampled=sampled,
        statistic="mean distance of connected pairs",
        original=original,
        published=published,
    )


def _rank_agreement(old: Shares, new: Shares) -> float:
    from scipy.stats import spearmanr

    # On a regular graph all nodes tie, and the correlation is not defined.
    if (same := np.array_equal(old, new)) or not (np.ptp(old) and np.ptp(new)):
        return float(same)
    return _bounded(spearmanr(old, new).statistic)


def _communities(original: sp.csr_array, old: Profile, new: Profile) -> Measure:
    """Judge both partitions on the original. Comparing them directly would mostly measure Louvain's whims."""
    best, found = (modularity(original, side.communities[: original.shape[0]]) for side in (old, new))
    return Measure(
        similarity=_bounded((found + NEGLIGIBLE) / (best + NEGLIGIBLE)) if best > 0 else 1.0,
        statistic="modularity on the original",
        original=best,
        published=found,
    )


def _bounded(value: float) -> float:
    return float(min(max(value, 0), 1))
