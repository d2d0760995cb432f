import csv

import networkx as nx
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from pytest_leakage.attacks.graph import Graph
from pytest_leakage.attacks.reading import load_graph, load_truth, write_graph, write_truth
from pytest_leakage.errors import LeakageError

AWKWARD = ["source", "target", "from", "to", "published", "original", "sep=;", "graph [", "{}", "<gexf", "7"]
texts = st.text(" a01,;|'\"\t\r\n#%=é", max_size=4) | st.sampled_from(AWKWARD)
names = st.sampled_from(["g.csv", "g.tsv", "g.txt", "g.csv.gz"])


@st.composite
def graphs(draw):
    ids = draw(st.lists(texts, min_size=1, max_size=6, unique=True))
    node = st.integers(0, len(ids) - 1)
    edges = draw(st.lists(st.tuples(node, node), min_size=1, max_size=6))
    values = {"weight": st.floats(-9, 9), "first met": texts.filter(bool), "=x": st.just("a")}
    attributes = {
        name: [draw(st.none() | values[name]) for _ in edges]
        for name in draw(st.lists(st.sampled_from(list(values)), unique=True))
    }
    return Graph(ids, np.array(edges, np.int32), draw(st.booleans()), edge_attributes=attributes)


def contents(graph):
    edges = [(graph.ids[source], graph.ids[target]) for source, target in graph.edges.tolist()]
    return sorted(graph.ids), edges, graph.directed, graph.edge_attributes


@settings(max_examples=200, deadline=None, derandomize=True)
@given(graphs(), names)
def test_an_edge_list_reads_back_the_same(tmp_path_factory, graph, name):
    path = tmp_path_factory.getbasetemp() / name
    write_graph(graph, path)
    assert contents(load_graph(path)) == contents(graph)


@settings(max_examples=150, deadline=None, derandomize=True)
@given(st.lists(st.tuples(texts, texts), min_size=1, unique_by=(lambda p: p[0], lambda p: p[1])), names)
def test_the_truth_reads_back_the_same(tmp_path_factory, pairs, name):
    path = tmp_path_factory.getbasetemp() / name
    write_truth(dict(pairs), path)
    assert list(load_truth(path).items()) == pairs


@pytest.mark.parametrize("name", ["g.graphml", "g.gexf", "g.gml", "g.graphml.gz"])
def test_node_attributes_read_back_the_same(tmp_path, name):
    edges = np.array([[0, 1], [0, 1], [1, 1]], np.int32)
    graph = Graph(["007", "<é>", "7"], edges, True, {"age": [30, None, 4]}, {"weight": [1.5, 2.0, 3.0]})
    write_graph(graph, tmp_path / name)
    back = load_graph(tmp_path / name)
    assert (back.ids, back.node_attributes) == (graph.ids, graph.node_attributes)
    assert contents(back) == contents(graph)


def test_a_plain_graph_is_a_plain_file(tmp_path):
    write_graph(nx.path_graph(3), tmp_path / "g.csv")
    assert (tmp_path / "g.csv").read_text() == "source,target\n0,1\n1,2\n"
    write_graph(nx.path_graph(3), tmp_path / "g.txt")
    assert list(nx.read_edgelist(tmp_path / "g.txt").edges) == [("0", "1"), ("1", "2")]


def test_ids_stay_text_in_a_spreadsheet(tmp_path):
    risky = ["=1+1", "+1", "-1", "@A1", "\t=1", "007", "1e5", "1-2", "MAR1", "TRUE", "12345678901234567"]
    write_truth(dict(enumerate(risky)), tmp_path / "truth.csv")
    with (tmp_path / "truth.csv").open(newline="") as stream:
        assert [row[1] for row in list(csv.reader(stream))[2:]] == ["'" + text for text in risky]


def test_only_its_owner_can_read_the_truth(tmp_path):
    path = tmp_path / "truth.csv"
    path.write_text("old")
    path.chmod(0o644)
    write_truth({1: 2}, path)
    assert path.stat().st_mode & 0o777 == 0o600


@pytest.mark.parametrize(
    ("name", "attributes", "other", "message"),
    [
        ("g.csv", {"age": 3}, 2, "cannot hold node attributes"),
        ("g.graphml", {"age": object()}, 2, "cannot hold an attribute"),
        ("g.net", {}, 2, "read but not written"),
        ("g.csv", {}, "1", "the same as text"),
    ],
)
def test_a_write_that_would_lose_something_leaves_the_old_file(tmp_path, name, attributes, other, message):
    graph = nx.Graph([(1, other)])
    graph.add_node(1, **attributes)
    (tmp_path / name).write_text("old")
    with pytest.raises(LeakageError, match=message):
        write_graph(graph, tmp_path / name)
    assert [path.read_text() for path in tmp_path.iterdir()] == ["old"]
