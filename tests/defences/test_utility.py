from collections import Counter

import msgspec
import networkx as nx
import pytest
from scipy.stats import spearmanr

from pytest_leakage.attacks.defences import anonymize
from pytest_leakage.attacks.utility import Baseline, measure_utility, profile
from pytest_leakage.errors import LeakageError
from pytest_leakage.reports.results.utility import Utility

SOCIAL = nx.powerlaw_cluster_graph(400, 3, 0.6, seed=0)


def overlap(one, other):
    one, other = Counter(one), Counter(other)
    return sum(min(one[key] / one.total(), other[key] / other.total()) for key in one)


def distances(graph):
    lengths = dict(nx.all_pairs_shortest_path_length(graph))
    return [lengths[u].get(v) for u in graph for v in graph if u != v]


@pytest.mark.parametrize(
    "graph", [SOCIAL, nx.path_graph(2), nx.complete_graph(5), nx.cycle_graph(9), nx.star_graph(4000)]
)
def test_relabelling_costs_nothing(graph):
    release = anonymize(graph, "relabel", seed=0)
    utility = measure_utility(release.arrays, graph, truth=release.truth)
    assert (utility.score, utility.edges_kept) == (1, 1)
    assert msgspec.json.decode(msgspec.json.encode(utility), type=Utility) == utility


def test_exact_measures_agree_with_networkx():
    before = nx.powerlaw_cluster_graph(80, 2, 0.6, seed=1)
    release = anonymize(before, "hay", noise=0.4, seed=0)
    after = nx.relabel_nodes(release.graph, release.truth)
    utility = measure_utility(after, before)
    measures, both = utility.measures, (before, after)
    shared = nx.intersection(before, after).number_of_edges()
    ranks = [nx.pagerank(graph, tol=1e-12, max_iter=500) for graph in both]
    assert not any(measure.sampled for measure in measures.values())
    assert utility.edges_kept == shared / before.number_of_edges()
    assert measures["edges"].similarity == shared / nx.compose(before, after).number_of_edges()
    assert measures["degrees"].similarity == pytest.approx(overlap(*(dict(g.degree).values() for g in both)))
    assert measures["clustering"].published == pytest.approx(nx.average_clustering(after))
    assert measures["path lengths"].original == pytest.approx(nx.average_shortest_path_length(before))
    assert measures["path lengths"].similarity == pytest.approx(overlap(*map(distances, both)))
    assert measures["centrality"].similarity == pytest.approx(
        spearmanr(*([rank[node] for node in before] for rank in ranks)).statistic, abs=0.001
    )


def test_joint_degrees_see_what_degrees_miss():
    # The same degrees: a star beside a clique, or the hub joined to the clique.
    apart = nx.disjoint_union(nx.star_graph(3), nx.complete_graph(4))
    joined = apart.copy()
    joined.remove_edges_from([(0, 1), (0, 2), (4, 5)])
    joined.add_edges_from([(1, 2), (0, 4), (0, 5)])
    measures = measure_utility(joined, apart).measures
    assert measures["degrees"].similarity == 1
    assert measures["joint degrees"].similarity == pytest.approx(7 / 9)


def test_communities_are_judged_on_the_original():
    caves = nx.connected_caveman_graph(10, 8)
    planted = nx.community.modularity(caves, [range(start, start + 8) for start in range(0, 80, 8)])
    for noise, similarity in ((0.1, 1), (1, 0)):
        release = anonymize(caves, "hay", noise=noise, seed=0)
        measure = measure_utility(release.arrays, caves, truth=release.truth).measures["communities"]
        assert measure.original == pytest.approx(planted)
        assert measure.similarity == pytest.approx(similarity, abs=0.1)


def test_sampled_measures_say_so_and_are_close(monkeypatch):
    monkeypatch.setattr(profile, "EXACT_CLUSTERING_WALKS", 0)
    graph = nx.compose(SOCIAL, nx.star_graph([0, *range(400, 450)]))
    measures = measure_utility(graph, graph, seed=0).measures
    assert [name for name in measures if measures[name].sampled] == ["clustering", "path lengths"]
    assert measures["clustering"].original == pytest.approx(nx.average_clustering(graph), abs=0.003)
    assert measures["path lengths"].original == pytest.approx(nx.average_shortest_path_length(graph), rel=0.03)


def test_the_score_falls_with_noise_and_a_baseline_changes_nothing():
    baseline, scores = Baseline(SOCIAL, seed=3), []
    for noise in (0.05, 0.3, 0.9):
        release = anonymize(SOCIAL, "hay", noise=noise, seed=0)
        utility = measure_utility(release.arrays, baseline, truth=release.truth)
        assert utility == measure_utility(release.graph, SOCIAL, truth=release.truth, seed=3)
        scores.append(utility.score)
    assert 1 > scores[0] > scores[1] > scores[2] > 0


def test_nodes_may_be_dropped_and_added():
    utility = measure_utility(nx.path_graph("bcdxy"), nx.path_graph("abcd"))
    assert utility.edges_kept == pytest.approx(2 / 3)
    assert utility.measures["edges"].similarity == pytest.approx(2 / 5)


def test_a_release_without_its_truth_is_an_error():
    with pytest.raises(LeakageError, match="share no ids"):
        measure_utility(anonymize(SOCIAL, "relabel").arrays, SOCIAL)
