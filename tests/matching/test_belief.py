"""The default matcher, judged against a hidden shuffle and against symmetries counted by other means."""

import multiprocessing
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from itertools import permutations

import networkx as nx
import numba
import numpy as np
import pytest

from pytest_leakage.attacks.defences.hay import hay_noise
from pytest_leakage.attacks.graph import adjacency
from pytest_leakage.attacks.matching.base import Problem
from pytest_leakage.attacks.matching.belief import inexact, match
from pytest_leakage.attacks.matching.belief.exact import search
from pytest_leakage.attacks.matching.belief.network import by_falling_degree
from pytest_leakage.attacks.matching.belief.spreading import sweeps
from pytest_leakage.attacks.matching.belief.starts import colours, hubs
from pytest_leakage.attacks.matching.belief.threads import spare_threads

SOCIAL = nx.powerlaw_cluster_graph(400, 5, 0.4, seed=1)


def edges_of(graph):
    return np.array(nx.convert_node_labels_to_integers(graph, ordering="sorted").edges, np.int64).reshape(-1, 2)


def pose(graph, *, other=None, noise=0.0, known=0, wrong=0, seed=0):
    """A problem with the auxiliary ids shuffled, and each published node's true partner."""
    rng = np.random.default_rng(seed)
    graphs = graph, graph if other is None else other
    left, right = (hay_noise(edges_of(each), len(each), noise, rng) for each in graphs)
    truth = rng.permutation(len(graphs[1]))
    nodes = rng.permutation(min(map(len, graphs)))[:known]
    pairs = np.column_stack([nodes, truth[nodes]])
    pairs[:wrong, 1] = np.roll(pairs[:wrong, 1], 1)
    return Problem(adjacency(left, len(graph)), adjacency(truth[right], len(truth)), pairs, rng), truth


def with_edge(graph, *ends):
    return nx.compose(graph, nx.Graph([ends]))


def accuracy(graph, **options):
    problem, truth = pose(graph, **options)
    return np.mean(match(problem).partner == truth)


def is_isomorphism(problem, partner):
    return (problem.auxiliary[partner][:, partner] != problem.published).nnz == 0


def shrikhande():
    steps = (0, 1), (1, 0), (1, 1)
    return nx.Graph(((x, y), ((x + u) % 4, (y + v) % 4)) for x in range(4) for y in range(4) for u, v in steps)


ROOKS = nx.cartesian_product(nx.complete_graph(4), nx.complete_graph(4))


class TestExactCopies:
    @pytest.mark.parametrize(
        ("graph", "orbits"),
        [
            pytest.param(nx.path_graph(2001), 1001, id="path"),
            pytest.param(nx.cycle_graph(500), 1, id="cycle"),
            pytest.param(nx.grid_2d_graph(30, 40), 300, id="grid"),
            pytest.param(nx.balanced_tree(3, 6), 7, id="tree"),
            pytest.param(nx.star_graph(3000), 2, id="star"),
            pytest.param(nx.complete_graph(40), 1, id="clique"),
            pytest.param(nx.hypercube_graph(7), 1, id="hypercube"),
            pytest.param(nx.empty_graph(9), 1, id="edgeless"),
            pytest.param(nx.random_regular_graph(6, 1000, seed=1), 1000, id="regular"),
            pytest.param(nx.disjoint_union_all([nx.path_graph(n) for n in (1, 2, 3, 4, 5) * 40]), 9, id="paths"),
            pytest.param(nx.disjoint_union_all([nx.cycle_graph(n) for n in range(3, 43)]), 40, id="cycles"),
            pytest.param(nx.disjoint_union_all([shrikhande(), ROOKS] * 3), 2, id="strongly regular"),
        ],
    )
    def test_an_isomorphism_is_found_and_the_confidences_add_up_to_the_orbits(self, graph, orbits):
        problem, _ = pose(graph)
        partner, confidence = match(problem)
        assert is_isomorphism(problem, partner)
        assert confidence.sum() == pytest.approx(orbits, rel=0.01)

    def test_confidence_is_the_chance_of_being_right_on_every_five_node_graph(self):
        for graph in (graph for graph in nx.graph_atlas_g()[:53] if len(graph) == 5):
            problem, _ = pose(graph)
            table = problem.published.toarray()
            symmetries = [p for p in map(list, permutations(range(5))) if (table[p][:, p] == table).all()]
            partner, confidence = match(problem)
            assert is_isomorphism(problem, partner)
            assert confidence == pytest.approx(np.mean(np.array(symmetries) == np.arange(5), axis=0))

    @pytest.mark.parametrize("graph", [nx.cycle_graph(300), nx.grid_2d_graph(20, 20, periodic=True)])
    @pytest.mark.parametrize("seed", range(5))
    def test_known_pairs_pick_the_symmetry_although_some_are_wrong(self, graph, seed):
        assert accuracy(graph, known=30, wrong=9, seed=seed) == 1

    def test_many_regular_components_that_differ_need_little_search(self, monkeypatch):
        monkeypatch.setattr(search, "BASE_STEPS", 0)
        problem, _ = pose(nx.disjoint_union_all(nx.random_regular_graph(3, 20, seed=n) for n in range(100)))
        assert is_isomorphism(problem, match(problem).partner)

    def test_isolated_nodes_on_one_side_only_do_not_matter(self):
        graph = nx.random_regular_graph(4, 200, seed=2)
        problem, truth = pose(graph, other=nx.disjoint_union(graph, nx.empty_graph(7)))
        assert (match(problem).partner == truth[:200]).all()

    def test_graphs_that_refinement_cannot_tell_apart_are_not_called_the_same(self):
        problem, _ = pose(shrikhande(), other=ROOKS)
        (a, _), (b, _) = by_falling_degree(problem.published), by_falling_degree(problem.auxiliary)
        none = search.Seeds(*np.zeros((3, 0), np.int32))
        assert search.match_exactly(a, b, none, problem.rng) is None

    def test_a_search_that_runs_out_of_effort_falls_back_on_belief_propagation(self, monkeypatch):
        monkeypatch.setattr(search, "BASE_STEPS", 0)
        monkeypatch.setattr(search, "STEPS_PER_ARC", 0)
        problem, _ = pose(nx.disjoint_union_all([shrikhande(), ROOKS] * 6))
        partner = match(problem).partner
        assert sorted(partner) == list(range(192))
        assert not is_isomorphism(problem, partner)


class TestNoisyCopies:
    def test_a_social_graph_is_matched_blind_and_confident_matches_are_right(self):
        problem, truth = pose(SOCIAL, noise=0.25)
        partner, confidence = match(problem)
        assert np.mean(partner == truth) > 0.8
        assert np.mean(confidence > 0.9) > 0.2
        assert np.mean((partner == truth)[confidence > 0.9]) > 0.95

    def test_the_matching_spreads_far_beyond_the_dense_core(self, monkeypatch):
        monkeypatch.setattr(hubs, "CORE_SIZE", 100)
        assert accuracy(nx.powerlaw_cluster_graph(3000, 5, 0.4, seed=2), noise=0.1) > 0.95

    @pytest.mark.parametrize(
        ("graph", "noise"),
        [(nx.gnm_random_graph(600, 3000, seed=1), 0.2), (nx.random_regular_graph(6, 600, seed=1), 0.05)],
    )
    @pytest.mark.parametrize("wrong", [0, 25])
    def test_a_tenth_of_the_identities_gives_away_graphs_without_hubs(self, graph, noise, wrong):
        assert accuracy(graph, noise=noise, known=60, wrong=wrong) > 0.95

    def test_known_pairs_that_are_all_wrong_are_overruled(self):
        assert accuracy(SOCIAL, noise=0.1, known=40, wrong=40) > 0.95

    def test_a_random_graph_is_matched_blind_when_its_hubs_say_nothing(self, monkeypatch):
        monkeypatch.setattr(hubs, "CORE_SIZE", 10)
        assert accuracy(nx.gnm_random_graph(600, 3000, seed=1), noise=0.17) > 0.95

    def test_a_tree_with_little_noise_is_matched_from_its_untouched_parts(self, monkeypatch):
        monkeypatch.setattr(hubs, "CORE_SIZE", 10)
        assert accuracy(nx.random_labeled_tree(1000, seed=1), noise=0.01) > 0.6

    def test_small_components_beside_a_large_one_are_matched_too(self, monkeypatch):
        monkeypatch.setattr(inexact, "SPARE_WORK", 0)
        monkeypatch.setattr(hubs, "CORE_SIZE", 100)
        graph = nx.disjoint_union_all([SOCIAL, *(nx.gnm_random_graph(15, 25, seed=n) for n in range(30))])
        assert accuracy(graph, other=with_edge(graph, 398, 399)) > 0.9

    def test_a_nearly_complete_graph_is_matched_by_its_missing_edges(self):
        assert accuracy(nx.gnp_random_graph(150, 0.9, seed=1), noise=0.01) > 0.95

    def test_one_known_end_unrolls_a_long_chain(self, monkeypatch):
        monkeypatch.setattr(hubs, "CORE_SIZE", 10)
        monkeypatch.setattr(colours, "DEEPEST", 1)
        chain, rng = nx.path_graph(600), np.random.default_rng(0)
        chain.add_edges_from((node, node + step) for node in range(595) for step in range(2, 6) if rng.random() < 0.5)
        problem, truth = pose(chain, other=with_edge(chain, 590, 599))
        known = np.column_stack([np.arange(4), truth[:4]])
        assert np.mean(match(replace(problem, known=known)).partner == truth) > 0.95

    @pytest.mark.parametrize("published_is_smaller", [True, False])
    def test_graphs_may_differ_in_size(self, published_is_smaller):
        shuffled = nx.from_numpy_array(nx.to_numpy_array(SOCIAL, np.random.default_rng(0).permutation(400)))
        graphs = nx.Graph(shuffled.subgraph(range(300))), shuffled
        graph, other = graphs if published_is_smaller else graphs[::-1]
        problem, truth = pose(graph, other=other, noise=0.05)
        partner = match(problem).partner
        assert np.count_nonzero(partner >= 0) == 300
        assert np.mean(partner[:300] == truth[:300]) > 0.85

    def test_unrelated_graphs_score_chance_with_no_confident_match(self):
        problem, truth = pose(nx.gnm_random_graph(300, 1500, seed=1), noise=1)
        partner, confidence = match(problem)
        assert np.mean(partner == truth) < 0.02
        assert confidence.max() < 0.9

    def test_the_leaves_of_a_hub_stay_beside_it_and_share_one_confidence(self):
        graph = nx.Graph([*SOCIAL.edges, *((0, leaf) for leaf in range(400, 1000))])
        problem, truth = pose(graph, other=with_edge(graph, 398, 399))
        partner, confidence = match(problem)
        assert set(partner[400:]) == set(truth[400:])
        assert confidence[400:].max() <= 1.001 / 600


TINY = [
    nx.empty_graph(0),
    nx.empty_graph(3),
    nx.path_graph(2),
    nx.star_graph(4),
    nx.complete_graph(5),
    nx.cycle_graph(5),
]


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("known", [0, 2])
def test_any_two_tiny_graphs_give_a_full_one_to_one_matching(known):
    for graph, other in permutations(TINY, 2):
        partner, confidence = match(pose(graph, other=other, known=known)[0])
        matched = partner[partner >= 0]
        assert len(partner) == len(graph)
        assert len(set(matched)) == len(matched) == min(len(graph), len(other))
        assert ((confidence >= 0) & (confidence <= 1)).all()


def test_progress_only_rises_and_ends_at_one():
    seen = []
    match(replace(pose(SOCIAL, noise=0.1, known=10)[0], progress=seen.append))
    assert len(seen) > 10
    assert seen == sorted(seen)
    assert (seen[0] >= 0, seen[-1]) == (True, 1)


def solve():
    return [values.tolist() for values in match(pose(SOCIAL, noise=0.25)[0])]


class TestThreads:
    @pytest.fixture(autouse=True)
    def three_cores(self, monkeypatch):
        monkeypatch.delenv("OMP_NUM_THREADS", raising=False)
        monkeypatch.setattr(numba.config, "NUMBA_NUM_THREADS", 3)
        monkeypatch.setattr(sweeps, "FEWEST_ARCS_TO_SHARE", 0)

    def test_the_result_is_the_same_alone_with_helpers_and_beside_other_calls(self, monkeypatch):
        helped = solve()
        with ThreadPoolExecutor(2) as pool:
            crowded = list(pool.map(lambda _: solve(), range(2)))
        monkeypatch.setenv("OMP_NUM_THREADS", "1")
        assert [helped, *crowded] == [solve()] * 3

    def test_only_one_call_at_a_time_gets_helpers(self):
        with spare_threads() as first, spare_threads() as second:
            assert (first.size, second.size) == (3, 1)

    @pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")
    def test_a_process_forked_while_helpers_are_out_gets_the_same_result(self):
        expected = solve()
        with spare_threads(), multiprocessing.get_context("fork").Pool(1) as pool:
            assert pool.apply_async(solve).get(timeout=120) == expected
