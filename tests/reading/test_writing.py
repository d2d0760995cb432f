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


VALUES = {
    "weight": st.floats(-9, 9),
    "Weight": st.integers(-(2**60), 2**60),
    "first met": texts.filter(bool),
    "=x": st.sampled_from(["a", "-1.50", "2024-01-31 10:00:00", "007"]),
    "id": st.integers(0, 3),
    "label": st.booleans(),
    "rating": st.integers(1, 5),
    "source": st.just("a"),
    "type": st.just("directed"),
}


@st.composite
def graphs(draw):
    ids = draw(st.lists(texts, min_size=2, max_size=6, unique=True))
    node = st.integers(0, len(ids) - 1)
    edges = draw(st.lists(st.tuples(node, node), min_size=1, max_size=6))
    sides = draw(st.none() | st.lists(st.integers(0, 1), min_size=len(ids) - 2, max_size=len(ids) - 2))
    if sides is not None:
        sides = np.array([0, 1, *sides], np.int8)
        if draw(st.booleans()):
            edges = [(0, 1), *((a, b) for a, b in edges if sides[a] < sides[b])]

    def columns(rows):
        names = draw(st.lists(st.sampled_from(list(VALUES)), unique=True, max_size=3))
        return {name: [draw(VALUES[name])] + [draw(st.none() | VALUES[name]) for _ in rows[1:]] for name in names}

    ends = draw(st.sampled_from([None, ("user", "item"), ("to", "from"), ("Source", "Target"), ("=who", "1")]))
    edges = np.array(edges, np.int32)
    return Graph(ids, edges, draw(st.booleans()), columns(ids), columns(edges), end_names=ends, sides=sides)


def contents(graph):
    edges = [(graph.ids[source], graph.ids[target]) for source, target in graph.edges.tolist()]
    sides = [None] * len(graph.ids) if graph.sides is None else graph.sides.tolist()
    nodes = {
        node: (sides[at], {name: values[at] for name, values in graph.node_attributes.items()})
        for at, node in enumerate(graph.ids)
    }
    return nodes, edges, graph.directed, graph.edge_attributes


@settings(max_examples=250, deadline=None, derandomize=True)
@given(graphs(), names | st.sampled_from(["g.graphml", "g.gexf"]))
def test_a_graph_reads_back_the_same(tmp_path_factory, graph, name):
    path = tmp_path_factory.getbasetemp() / name
    write_graph(graph, path)
    assert contents(load_graph(path)) == contents(graph)


def test_ids_that_look_like_a_header_are_not_taken_for_it(tmp_path):
    graph = Graph(["source", "target"], np.array([[0, 1], [1, 0]], np.int32), end_names=("=who", "1"))
    write_graph(graph, tmp_path / "g.csv")
    assert contents(load_graph(tmp_path / "g.csv")) == contents(graph)


def test_node_columns_go_into_a_table_beside_the_edges(tmp_path):
    graph = nx.Graph([("a", "b")])
    graph.add_node("c", city="=Oslo")
    written = write_graph(graph, tmp_path / "g.csv")
    assert written == [tmp_path / "g.csv", tmp_path / "g.nodes.csv"]
    assert written[1].read_text().endswith("id,city\na,\nb,\nc,'=Oslo\n")
    for nodes in (None, written[1]):
        back = load_graph(written[0], nodes=nodes)
        assert (back.node_attributes, back.node_sources) == ({"city": [None, None, "=Oslo"]}, (str(written[1]),))
    written[1].unlink()
    with pytest.raises(LeakageError, match=r"g.nodes.csv, which is missing"):
        load_graph(written[0])


def test_the_names_of_the_ends_and_plain_values_are_written_as_they_came(tmp_path):
    (tmp_path / "in.csv").write_text("caller,callee,amount,day\nann,bob,-1.50,2024-01-31\n")
    write_graph(tmp_path / "in.csv", tmp_path / "out.csv")
    assert (tmp_path / "out.csv").read_text() == (tmp_path / "in.csv").read_text()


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
        ("g.gml", {"id": 3}, 2, "its own use for the node attribute id"),
        ("g.graphml", {"age": "\x01"}, 2, "cannot hold an attribute"),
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
