from types import SimpleNamespace

import networkx as nx
import numpy as np
import pytest
import scipy.io
import scipy.sparse as sp
from graph_views import pairs

from pytest_leakage.attacks.reading import load_graph, load_truth, write_graph
from pytest_leakage.errors import LeakageError

# The same graph in each format. Its edges are in no order that a library would come up with.
EDGES, WEIGHTS = [("3", "1"), ("1", "2"), ("3", "3"), ("2", "1"), ("3", "1")], [5, 4, 3, 2, 1]


def each_edge(template):
    return "".join(template.format(*edge, weight) for edge, weight in zip(EDGES, WEIGHTS, strict=True))


NODES = '<node id="1"/><node id="2"/><node id="3"/>'
FORMATS = {
    "snap": "# Nodes: 3\n# FromNodeId\tToNodeId\tWeight\n" + each_edge("{}\t{}\t{}\n"),
    "konect": "% sym positive\n% 5 3 3\n" + each_edge("{} {}  {}\n"),
    "csv": ",Weight,Target,Source\n" + each_edge(",{2},{1},{0}\n"),
    "networkx": each_edge("{} {} {{'weight': {}}}\n"),
    "gml": 'Creator "edge ["\ngraph [ directed 0 node [ id 1 ] node [ id 2 ] node [ id 3 ]\n'
    + each_edge("edge [ source {} target {} weight {} ]\n")
    + "]",
    "graphml": '<graphml><key id="w" attr.name="weight" attr.type="double"/><graph edgedefault="undirected">'
    + NODES
    + each_edge('<edge source="{}" target="{}"><data key="w">{}</data></edge>')
    + "</graph></graphml>",
    "gexf": f'<gexf xmlns="http://gexf.net/1.3"><graph><nodes>{NODES}</nodes><edges>'
    + each_edge('<edge source="{}" target="{}" weight="{}"/>')
    + "</edges></graph></gexf>",
    "pajek": '% note\n*Vertices 3\n*Arcs\n*Edges :1 "likes"\n' + each_edge("{} {} {}\n"),
    "json": '{"directed": false, "nodes": [{"id": 1}, {"id": 2}, {"id": 3}], "links": ['
    + each_edge('{{"source": {}, "target": {}, "weight": {}}},').rstrip(",")
    + "]}",
    "dot": "// made by hand\ngraph {\n" + each_edge("{} -- {} [weight={}]\n") + "}",
    "mtx": "%%MatrixMarket matrix coordinate real symmetric\n3 3 5\n" + each_edge("{} {} {}\n"),
}


@pytest.mark.parametrize("name", FORMATS)
def test_order_loops_repeats_and_weights_are_kept(saved, name):
    graph = load_graph(saved(FORMATS[name]))
    assert pairs(graph) == EDGES
    assert graph.edge_attributes == {"weight": WEIGHTS}
    assert (len(graph.ids), graph.loops, graph.repeats, graph.directed) == (3, 1, 2, False)
    assert graph.source.endswith("graph.txt")


@pytest.mark.parametrize(
    ("name", "old", "new"),
    [
        ("snap", "# Nodes: 3", "# Directed graph (each unordered pair of nodes is saved once)"),
        ("konect", "sym", "asym"),
        ("gml", "directed 0", "directed 1"),
        ("graphml", "undirected", "directed"),
        ("gexf", 'weight="5"', 'type="directed"'),
        ("pajek", "*Edges", "*Arcs"),
        ("mtx", "symmetric", "general"),
        ("json", "false", "true"),
        ("dot", "graph", "digraph"),
    ],
)
def test_direction_is_kept(saved, name, old, new):
    graph = load_graph(saved(FORMATS[name].replace(old, new)))
    assert (pairs(graph), graph.directed, graph.repeats) == (EDGES, True, 1)


@pytest.mark.parametrize("write", [nx.write_gml, nx.write_graphml, nx.write_gexf, nx.write_pajek])
def test_what_networkx_writes_is_the_same_graph(tmp_path, write):
    original = nx.les_miserables_graph()
    original.add_node("Lonely Joe")
    write(original, tmp_path / "graph")
    graph = load_graph(tmp_path / "graph")
    assert graph.ids == list(original)
    assert list(graph.to_networkx().edges(data=True)) == list(original.edges(data=True))


def test_ids_are_text_in_order_of_appearance(saved):
    graph = load_graph(saved("007,7\nNA, 007\nna,7.0\n"))
    assert graph.ids == ["007", "7", "NA", "na", "7.0"]
    assert graph.notes[-1].startswith("kept apart 1 id that only letter case")


@pytest.mark.parametrize(
    ("content", "edges"),
    [
        ("Character1,Character2\nann,bob\n", [("ann", "bob")]),
        ("user_a,user_b\nuser_b,user_c\n", [("user_a", "user_b"), ("user_b", "user_c")]),
        ("source,target\nfrom,to\nann,target\n", [("from", "to"), ("ann", "target")]),
        ("start_time,end_time,caller,callee\n5,6,ann,bob\n", [("ann", "bob")]),
        ("% bip unweighted\n1 1\n", [("left 1", "right 1")]),
        ("*Vertices 3\n*Edgeslist\n1 2 3\n", [("1", "2"), ("1", "3")]),
        ("*Vertices 2\n*Matrix\n0 0\n1 0\n", [("2", "1")]),
    ],
)
def test_the_ends_are_found(saved, content, edges):
    assert pairs(load_graph(saved(content))) == edges


def test_columns_in_doubt_are_chosen_and_the_rest_kept(saved):
    path = saved("row,who,whom\n1,ann,bob\n2,bob,cy\n")
    with pytest.raises(LeakageError, match="columns="):
        load_graph(path)
    graph = load_graph(path, columns=["WHO", 2])
    assert (pairs(graph), graph.edge_attributes) == ([("ann", "bob"), ("bob", "cy")], {"row": ["1", "2"]})


def test_labels_name_the_nodes_unless_they_clash(saved):
    gml = 'graph [ node [ id 9 label "Ann" age 30 ] node [ id 4 label "{}" ] edge [ source 9 target 4 ] ]'
    graph = load_graph(saved(gml.format("Bob")))
    assert (graph.ids, graph.node_attributes) == (["Ann", "Bob"], {"age": [30, None], "id": ["9", "4"]})
    graph = load_graph(saved(gml.format("Ann")))
    assert (graph.ids, graph.node_attributes["label"]) == (["9", "4"], ["Ann", "Ann"])


def test_gexf_keeps_everything_published_about_a_node(saved):
    values = '<attvalues><attvalue for="0" value="007"/></attvalues>'
    rich = f'<node id="1" label="Ann">{values}<size value="2"/></node>'
    declared = '<graph><attributes class="node"><attribute id="0" title="code" type="string"/></attributes>'
    graph = load_graph(saved(FORMATS["gexf"].replace('<node id="1"/>', rich).replace("<graph>", declared)))
    first = {name: values[0] for name, values in graph.node_attributes.items()}
    assert first == {"label": "Ann", "code": "007", "size value": 2}


def test_objects_are_taken_as_they_are():
    multi = nx.MultiDiGraph([(7, "7", {"kind": "a"}), (7, "7")])
    multi.add_node((1, 2), age=3)
    graph = load_graph(multi)
    assert (graph.ids, pairs(graph), graph.directed) == ([7, "7", (1, 2)], [(7, "7")] * 2, True)
    assert (graph.node_attributes, graph.edge_attributes) == ({"age": [None, None, 3]}, {"kind": ["a", None]})
    assert load_graph(graph) is graph
    assert load_graph(SimpleNamespace(arrays=graph)) is graph


def test_a_matrix_is_directed_unless_it_is_symmetric(tmp_path):
    matrix = sp.csr_array(np.array([[0, 2, 0], [2, 1, 0], [0, 0, 0]]))
    graph = load_graph(matrix)
    assert (len(graph.ids), pairs(graph), graph.directed) == (3, [(0, 1), (1, 1)], False)
    assert graph.edge_attributes == {"weight": [2, 1]}
    assert load_graph(sp.tril(matrix)).directed
    scipy.io.mmwrite(tmp_path / "m.mtx", matrix, symmetry="general")
    assert pairs(load_graph(tmp_path / "m.mtx")) == [("1", "2"), ("2", "2")]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("# nothing\n", "no rows"),
        ("1 2\n3\n", "line 2: expected 2 cells"),
        ("source,target\n1,2\n3,\n", "line 3: one end of the edge is empty"),
        ("name,weight\nann,1\n", "which columns hold"),
        ('{"nodes": [], "links": []}', "has no edges"),
        ("graph [ node [ id 1 ] ]", "has no edges"),
        ("graph [\nnode [ id 1 ]\nedge [ source ] ]", "not valid GML"),
        ("graph [\nnode [ id 1 ]\nnode [ id ? ] ]", "line 3: not valid GML"),
        ("<graphml>\n<graph>\n</graphml>", "line 3: not valid XML"),
        ('<!DOCTYPE a [<!ENTITY b "c">]><graphml/>', "entities are not read"),
        ("<graphml><graph/><graph/></graphml>", "one graph"),
        (FORMATS["gexf"].replace('<node id="2"/>', ""), "'2', which is no node"),
        ("*Vertices 2\n*Edges\n1 3\n", "line 3: expected vertex numbers from 1 to 2"),
        ("*Vertices 99999999999\n", "the limit is"),
        (FORMATS["mtx"].replace("3 3 5", "3 3 6"), "not a valid Matrix Market"),
        (FORMATS["mtx"].replace("3 3 5", "3 3 99999999999"), "too short"),
        (FORMATS["mtx"].replace("3 3 5", "3 4 5"), "square"),
    ],
)
def test_a_bad_file_is_a_clear_error(saved, content, message):
    with pytest.raises(LeakageError, match=message):
        load_graph(saved(content))


@pytest.mark.parametrize(("source", "message"), [(nx.empty_graph(3), "no edges"), ([(1, 2)], "not list")])
def test_a_bad_object_is_a_clear_error(source, message):
    with pytest.raises(LeakageError, match=message):
        load_graph(source)


@pytest.mark.parametrize(
    "content",
    [
        "anon_1 user_ann\nanon_2 007\n",
        "Published ID;Original ID\nanon_1;user_ann\nanon_2;007\nanon_1;user_ann\n",
        "real_name,pseudonym\nuser_ann,anon_1\n007,anon_2\n",
        ",published,original\n0,anon_1,user_ann\n1,anon_2,007\n",
    ],
)
def test_the_truth_runs_from_published_to_original(saved, content):
    assert load_truth(saved(content)) == {"anon_1": "user_ann", "anon_2": "007"}


@pytest.mark.parametrize(
    ("truth", "message"),
    [
        ("1 a\n2 b\n1 c\n", "line 3: .*not one to one: the published id has .* line 1"),
        ("1 a\n2 b\n3 b\n", "line 3: .*not one to one: the original id has .* line 2"),
        ("1,a\n2,\n", "line 2: an id is empty"),
        ("1 2 3\n4 5 6\n", "expected two columns"),
        ({1: "a", 2: "a"}, "not one to one: 1 and 2 have the same original id"),
        ({}, "empty"),
    ],
)
def test_a_bad_truth_is_a_clear_error(saved, truth, message):
    with pytest.raises(LeakageError, match=message):
        load_truth(saved(truth) if isinstance(truth, str) else truth)


def test_an_isolated_node_far_down_a_file_of_numbers_reads_back(tmp_path):
    graph = nx.path_graph(2000)
    graph.add_node(2000)
    write_graph(graph, tmp_path / "release.txt")
    read = load_graph(tmp_path / "release.txt")
    assert (len(read.ids), len(read.edges)) == (2001, 1999)


def test_users_and_movies_that_share_numbers_are_not_merged(tmp_path):
    (tmp_path / "ratings.csv").write_text("userId,movieId,rating\n1,1,4\n1,2,3\n2,1,5\n")
    assert load_graph(tmp_path / "ratings.csv").ids == ["left 1", "right 1", "right 2", "left 2"]
