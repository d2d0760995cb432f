import stat

import networkx as nx
import numpy as np
import pytest

from pytest_leakage.attacks.defences import METHODS, anonymize
from pytest_leakage.attacks.matching.base import Matching
from pytest_leakage.attacks.reading import load_graph, load_truth
from pytest_leakage.errors import LeakageError
from pytest_leakage.harness.checks.graph import measure_reidentification

KARATE = nx.karate_club_graph()


def test_a_seed_repeats_a_release_and_no_seed_never_does():
    first, again, *unseeded = (anonymize(KARATE, "hay", noise=0.2, seed=seed) for seed in (1, 1, None, None))
    assert first.truth == again.truth
    assert np.array_equal(first.arrays.edges, again.arrays.edges)
    assert unseeded[0].truth != unseeded[1].truth


def test_neither_ids_nor_any_order_follow_the_original():
    release = anonymize(nx.path_graph(2000), "relabel", seed=0)
    person = np.array([release.truth[node] for node in release.arrays.ids])
    ends = person[release.arrays.edges]
    for sequence in (person, list(release.truth.values()), ends.min(axis=1)):
        assert abs(np.corrcoef(sequence, np.arange(len(sequence)))[0, 1]) < 0.1
    assert np.mean(ends[:, 0] < ends[:, 1]) == pytest.approx(0.5, abs=0.05)


def test_ids_are_fresh_even_for_a_release_of_a_release():
    first = anonymize(KARATE, "relabel")
    assert set(anonymize(first.graph, "relabel").graph).isdisjoint(first.graph)


def test_what_is_left_out_is_said():
    graph = nx.MultiDiGraph([(0, 1), (1, 0), (1, 1), (1, 2)], name="patients")
    graph.nodes[0]["age"] = 30
    release = anonymize(graph, "relabel")
    assert release.notes == (
        "the attribute 'age' is left out",
        "the directions of edges are left out",
        "2 loops and repeated edges are left out",
    )
    assert type(release.graph) is nx.Graph
    assert not release.graph.graph
    assert not any(data for _, data in release.graph.nodes(data=True))
    assert repr(release) == "<Release of 3 nodes and 2 edges>"


def test_attributes_that_are_asked_for_stay_with_their_owners():
    release = anonymize(KARATE, "relabel", attributes=["club", "weight"])
    back = nx.relabel_nodes(release.graph, release.truth)
    assert dict(back.nodes(data="club")) == dict(KARATE.nodes(data="club"))
    assert all(back.edges[u, v] == data for u, v, data in KARATE.edges(data=True))


@pytest.mark.parametrize(
    ("method", "options", "message"),
    [
        ("shuffle", {}, "Choose from relabel, hay"),
        ("hay", {}, "takes noise=.*Give it a value"),
        ("hay", {"k": 3}, "does not take k"),
        ("relabel", {"noise": 0.1}, "takes no strength"),
        ("switch", {"noise": 20}, "from 0 to 1, not 20"),
        ("switch", {"noise": "0.2"}, "not '0.2'"),
        ("k-degree", {"k": 2.5}, "whole number"),
        ("k-degree", {"k": 35}, "the graph has 34"),
        ("random-walk", {"steps": 1}, "from 2 to 200"),
        ("edge-dp", {"epsilon": float("nan")}, "above 0"),
        ("relabel", {"seed": -1}, "seed must be"),
        ("relabel", {"attributes": ["age"]}, "no attribute 'age'. It has: 'club', 'weight'"),
        ("relabel", {"attributes": True}, "list of the names"),
        ("edge-dp", {"epsilon": 1, "attributes": ["weight"]}, "would tell the true edges"),
        ("relabel", {"coarsen": {"weight": 1}}, "from 2 up"),
    ],
)
def test_bad_options_name_the_cause(method, options, message):
    with pytest.raises(LeakageError, match=message):
        anonymize(KARATE, method, **options)


def test_a_log_keeps_its_rows_and_their_direction():
    rows = [(0, 1, 1), (1, 0, 2), (0, 1, 3), (2, 2, 4)]
    graph = nx.MultiDiGraph((left, right, {"time": time}) for left, right, time in rows)
    release = anonymize(graph, "relabel", attributes=["time"])
    assert sorted(nx.relabel_nodes(release.graph, release.truth).edges(data="time")) == sorted(rows)


def test_false_edges_carry_the_values_of_those_that_were_removed():
    graph = nx.Graph((*edge, {"time": at}) for at, edge in enumerate(KARATE.edges))
    release = anonymize(graph, "hay", noise=0.5, attributes=["time"], seed=0)
    back = nx.relabel_nodes(release.graph, release.truth)
    assert sorted(time for *_, time in back.edges(data="time")) == list(range(78))
    assert all(back.edges[edge] == graph.edges[edge] for edge in back.edges if edge in graph.edges)


@pytest.mark.parametrize(
    ("values", "expected"),
    [
        ([5, 1, 2, None, 3, 4, 6], [5, 2, 2, None, 2, 5, 5]),
        ([f"2020-01-0{day}" for day in range(1, 7)], ["2020-01-02"] * 3 + ["2020-01-05"] * 3),
        (["a"] * 6 + ["b"] * 5 + ["c"], ["a"] * 6 + ["other"] * 6),
        (["ann", "bob", "cy"], ["other"] * 3),
    ],
)
def test_coarsening_to_two_values(values, expected):
    graph = nx.path_graph(len(values))
    nx.set_node_attributes(graph, dict(enumerate(values)), "value")
    release = anonymize(graph, "relabel", coarsen={"value": 2})
    shown = {release.truth[node]: value for node, value in release.graph.nodes(data="value")}
    assert [shown[node] for node in graph] == expected


def test_node_columns_are_written_beside_an_edge_list(tmp_path):
    release = anonymize(KARATE, "relabel", attributes=["club"])
    paths = release.write(tmp_path / "release.csv", tmp_path / "truth.csv")
    assert sorted(paths) == sorted(tmp_path.iterdir())
    assert dict(load_graph(paths[0]).to_networkx().nodes(data="club")) == dict(release.graph.nodes(data="club"))


@pytest.mark.parametrize("name", ["release.txt", "release.csv.gz", "release.graphml"])
def test_the_files_read_back_with_isolated_nodes(tmp_path, name):
    graph = nx.Graph([("007", "7"), ("7", "NA")])
    graph.add_node("alone")
    anonymize(graph, "relabel").write(tmp_path / name, tmp_path / "truth.csv")
    back = nx.relabel_nodes(load_graph(tmp_path / name).to_networkx(), load_truth(tmp_path / "truth.csv"))
    assert nx.utils.graphs_equal(back, graph)
    assert stat.S_IMODE((tmp_path / "truth.csv").stat().st_mode) == 0o600
    assert {path.name for path in tmp_path.iterdir()} == {name, "truth.csv"}


@pytest.mark.parametrize(
    ("graph_name", "truth_name", "message"),
    [
        ("out.txt", "folder/../out.txt", "both the graph and the truth"),
        ("full.txt", "truth.csv", "holds the original"),
        ("out.txt", "full.txt", "holds the original"),
        ("out.mtx", "truth.csv", r"cannot write \S+\d/out.mtx: that format"),
        ("out.txt", "folder", "is a folder"),
        ("out.txt", "full.txt/truth.csv", "cannot write"),
    ],
)
def test_a_refused_write_changes_no_file(tmp_path, graph_name, truth_name, message):
    before = {"full.txt": "1 2\n2 3\n", "out.txt": "old", "truth.csv": "old"}
    for name, text in before.items():
        (tmp_path / name).write_text(text)
    (tmp_path / "folder").mkdir()
    with pytest.raises(LeakageError, match=message):
        anonymize(tmp_path / "full.txt", "relabel").write(tmp_path / graph_name, tmp_path / truth_name)
    assert {path.name: path.read_text() for path in tmp_path.rglob("*") if path.is_file()} == before


def audit(published, original, truth):
    """The gate with an attack that matches nobody, so that only the giveaways can count."""

    def idle(problem):
        return Matching(np.full(problem.published.shape[0], -1), np.zeros(problem.published.shape[0]))

    return measure_reidentification(
        published, original=original, truth=truth, attack=idle, attacker="blind", max_fraction=0, seed=0
    )


@pytest.fixture
def social(tmp_path):
    graph = nx.powerlaw_cluster_graph(300, 3, 0.4, seed=0)
    nx.write_edgelist(graph, tmp_path / "full.txt", data=False)
    return tmp_path / "full.txt"


@pytest.mark.parametrize("method", METHODS)
def test_the_gate_finds_no_giveaway_in_a_release(tmp_path, social, method):
    parameter = METHODS[method].parameter
    options = {parameter.name: parameter.strengths(300, 900)[0]} if parameter else {}
    release = anonymize(social, method, seed=0, **options)
    release.write(tmp_path / "out.txt", tmp_path / "truth.csv")
    assert audit(tmp_path / "out.txt", social, tmp_path / "truth.csv").giveaways == ()
    assert audit(release.graph, social, release.truth).giveaways == ()


def test_the_same_audit_catches_a_release_that_keeps_the_order(social):
    truth = anonymize(social, "relabel", seed=0).truth
    careless = nx.relabel_nodes(nx.read_edgelist(social), {old: new for new, old in truth.items()})
    assert "node order" in [giveaway.name for giveaway in audit(careless, social, truth).giveaways]
