"""The formats that are no plain list of edges."""

import json
import subprocess
import sys

import networkx as nx
import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp
from graph_views import about, pairs

from pytest_leakage.attacks.reading import load_graph
from pytest_leakage.errors import LeakageError

CAST = nx.les_miserables_graph()


def weighted(graph):
    return {frozenset((a, b)): weight for a, b, weight in graph.edges(data="weight")}


def as_json(convert, **options):
    return lambda graph, path: path.write_text(json.dumps(convert(graph, **options)))


@pytest.mark.parametrize(
    "write",
    [
        as_json(nx.node_link_data, edges="links"),
        as_json(nx.node_link_data, edges="edges"),
        as_json(nx.adjacency_data),
        as_json(nx.cytoscape_data),
        as_json(nx.to_dict_of_dicts),
        lambda graph, path: nx.to_pandas_edgelist(graph).to_json(path, orient="records"),
        lambda graph, path: nx.to_pandas_adjacency(graph).to_csv(path),
        lambda graph, path: nx.to_pandas_adjacency(graph).to_csv(path, index=False),
        lambda graph, path: nx.to_pandas_adjacency(graph).iloc[::-1].to_csv(path, sep=";", index_label="who"),
        nx.nx_pydot.write_dot,
    ],
)
def test_what_other_programs_write_is_the_same_graph(tmp_path, write):
    write(CAST, tmp_path / "graph")
    graph = load_graph(tmp_path / "graph")
    assert (weighted(graph.to_networkx()), graph.directed) == (weighted(CAST), False)


def test_an_adjacency_list_keeps_nodes_without_edges(tmp_path):
    original = nx.relabel_nodes(nx.karate_club_graph(), str)
    original.add_node("alone")
    nx.write_adjlist(original, tmp_path / "graph.txt")
    graph = load_graph(tmp_path / "graph.txt")
    assert (set(graph.ids), pairs(graph)) == (set(original), list(original.edges))


@pytest.mark.parametrize(
    ("name", "content", "edges"),
    [
        ("g.adjlist", "a b c\nb c\n", "ab ac bc"),
        ("g.txt", "a: b, c\nb: c\nc:\n", "ab ac bc"),
        ("g.mtx", "1 2\n2 3\n", "12 23"),
        ("g.mtx", "% from a collection\n3 3 2\n1 2\n2 3\n", "12 23"),
        ("g.mtx", "3 3 2\n1 2 7\n2 3 7\n", "12 23"),
        ("g.graph", "1 2\n2 3\n", "12 23"),
        ("g.graph", "3 3\n2 3\n1 3\n1 2\n", "12 13 23"),
        ("g.txt", "% METIS\n4 2\n3\n\n1 4\n3\n", "13 34"),
        ("g.csv", "0,1,1\n1,0,0\n1,0,0\n", "12 13"),
        ("g.csv", ",0,1,2\n0,0,1,0\n1,0,0,1\n2,0,0,0\n", "01 12"),
        ("g.csv", "Our report,,\n,A,B\na,0,1\nb,1,0\n", "ab"),
        ("g.csv", ",x,y,z\na,1,0,0\nb,0,1,1\n", "ax by bz"),
        ("g.csv", ",source,target\n0,0,1\n1,1,0\n", "01 10"),
        ("g.json", '{"nodes": [{"name": "a"}, {"name": "b"}], "links": [{"source": 1, "target": 0}]}', "ba"),
        ("g.json", '{"graph": {"nodes": {"a": {}, "b": {}}, "edges": [{"source": "b", "target": "a"}]}}', "ba"),
        ("g.json", '[["a", "b"], ["b", "c"]]', "ab bc"),
        ("g.json", '{"a": ["b", "c"]}', "ab ac"),
        ("g.dot", 'digraph { a -> {b c} -> "d"; e:n -> a }', "ab ac bd cd ea"),
    ],
)
def test_the_edges_are_found(saved, name, content, edges):
    assert pairs(load_graph(saved(content, name))) == list(map(tuple, edges.split()))


def test_metis_weights(saved):
    graph = load_graph(saved("3 2 11\n70 2 5\n80 1 5 3 6\n90 2 6\n", "g.graph"))
    assert (pairs(graph), graph.edge_attributes) == ([("1", "2"), ("2", "3")], {"weight": [5, 6]})
    assert graph.node_attributes == {"weight": [70, 80, 90]}


def test_a_two_mode_pajek_matrix_joins_rows_to_columns(saved):
    graph = load_graph(saved("*Vertices 5 2\n*Matrix\n1 0 1\n0 1 0\n"))
    assert (pairs(graph), graph.directed) == ([("1", "3"), ("1", "5"), ("2", "4")], False)
    assert graph.sides.tolist() == [0, 0, 1, 1, 1]


def test_a_matrix_that_is_not_square_has_two_sides(saved):
    file = saved("%%MatrixMarket matrix coordinate pattern general\n2 3 2\n1 1\n2 3\n")
    assert pairs(load_graph(file)) == [("left 1", "right 1"), ("left 2", "right 3")]
    graph = load_graph(sp.csr_array(np.eye(2)), two_mode=True)
    assert (pairs(graph), graph.sides.tolist()) == ([("left 0", "right 0"), ("left 1", "right 1")], [0, 0, 1, 1])


def test_a_table_of_ticks_is_read_once_it_is_called_two_mode(saved):
    path = saved("woman,E1,E2,E3,E4\nann,1,0,0,0\nbo,0,0,0,1\ncy,0,1,0,0\n")
    with pytest.raises(LeakageError, match="two_mode=True"):
        load_graph(path)
    assert pairs(load_graph(path, two_mode=True)) == [("ann", "E1"), ("bo", "E4"), ("cy", "E2")]


def test_a_data_frame_may_be_a_matrix():
    assert weighted(load_graph(nx.to_pandas_adjacency(CAST)).to_networkx()) == weighted(CAST)
    counts = pd.crosstab(pd.Series(["a", "a", "b"]), pd.Series(["x", "y", "z"]))
    assert pairs(load_graph(counts.rename_axis(None))) == [("a", "x"), ("a", "y"), ("b", "z")]


def test_dot_defaults_subgraphs_and_names(saved):
    dot = 'graph { node [team=red]; a [name="Ann \\"A\\""]; subgraph cluster_1 { label=HR; b [team=blue] } a -- b }'
    graph = load_graph(saved(dot))
    assert about(graph, "a") == {"team": "red", "name": 'Ann "A"'}
    assert about(graph, "b") == {"team": "blue", "subgraph": "cluster_1", "subgraph label": "HR"}


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("g.graph", "3 2\n2\n1 3\n", "each edge at both ends"),
        ("g.graph", "3 2\n2\n1 4\n2\n", "line 3: METIS has node numbers from 1 to 3"),
        ("g.txt", "a b c\nb c\nc d e f\nd e\n", r"expected 2 cells"),
        ("g.csv", ",a,b,c\na,0,1,1\nb,1,0,?\nc,1,0,0\n", "line 3: .*a cell is no number"),
        ("g.net", "*Vertices 5 2\n*Matrix\n1 0 1\n", "3 cells, not 2 rows of 3"),
        ("g.paj", "*Vertices 2\n*Edges\n1 2\n*Network b\n", "line 4: cannot read"),
        ("g.paj", "*Vertices 2\n*Edges\n1 2\n*Vector age\n*Vertices 1\n3\n", "'age' has 1 values for 2"),
        ("g.mtx", "%%MatrixMarket matrix coordinate pattern general\n2 2 1\n1 2 1999\n", "more than the 2 cells"),
        ("g.json", '{"nodes": [{"id": 1}], "links": [{"source": 1, "target": 7}]}', "'7', which is no node"),
        ("g.json", '{"nodes": [{"id": 1, "id": 2}]}', "same key twice"),
        ("g.json", '{"nodes": [\n{"id": 1]}', "line 2: not valid JSON"),
        ("g.json", '{"version": 3}', "expected JSON with"),
        ("g.json", "[" * 100_000, "nested too deeply"),
        ("g.dot", "graph { a -- b }\nb -- c", "line 2: not valid DOT"),
        ("g.dot", "graph { a -- b } graph { c -- d }", "one graph"),
        ("g.dot", "graph " + "{" * 30 + "a -- b" + "}" * 30, "nested more than 6 deep"),
        ("g.gml", "1 2\n", "does not begin as a .gml graph"),
    ],
    ids=lambda value: value[:30],
)
def test_a_bad_file_is_a_clear_error(saved, name, content, message):
    with pytest.raises(LeakageError, match=message):
        load_graph(saved(content, name))


def test_the_libraries_for_other_formats_are_imported_only_when_used(saved):
    code = "import sys; from pytest_leakage import load_graph; load_graph(sys.argv[1]); print(*sys.modules)"
    imported = subprocess.check_output([sys.executable, "-c", code, saved("1 2\n")], text=True).split()
    assert not {"narwhals", "networkx", "pandas", "pyarrow", "pydot", "python_calamine"} & set(imported)
