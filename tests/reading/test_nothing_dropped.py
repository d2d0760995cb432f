"""Wherever a file says who a node is, that must reach the graph, since the gate attacks nothing else."""

import json

import networkx as nx
import pytest
from graph_views import about

from pytest_leakage.attacks.reading import load_graph

NAMES = {"p1": "Ann", "p2": "Bo Li", "p3": "Cy", "p4": "Di", "p5": "Ed"}
EDGES = [("p1", "p2"), ("p2", "p3"), ("p3", "p4"), ("p4", "p5"), ("p5", "p1"), ("p1", "p3")]


def each_node(template):
    return "".join(template.format(id=node, name=name, n=node[1]) for node, name in NAMES.items())


def each_edge(template):
    return "".join(template.format(a=a, b=b, i=a[1], j=b[1], name=NAMES[a]) for a, b in EDGES)


def graphml(node='<node id="{id}"/>', before="", edge='<edge source="{a}" target="{b}"/>'):
    return f'<graphml><key id="k" attr.name="who"/><graph>{before}{each_node(node)}{each_edge(edge)}</graph></graphml>'


def gml(node='node [ id {n} label "{id}" ]\n', before="", edge="edge [ source {i} target {j} ]\n"):
    return f"graph [\n{before}{each_node(node)}{each_edge(edge)}]"


def pajek(node='{n} "{id}"\n', after="", edge="{i} {j}\n"):
    return f"*Vertices 5\n{each_node(node)}*Edges\n{each_edge(edge)}{after}"


def node_link(node=lambda name: {}, **others):
    nodes = [{"id": key, **node(name)} for key, name in NAMES.items()]
    return json.dumps({"nodes": nodes, "links": [{"source": a, "target": b} for a, b in EDGES], **others})


ROWS = each_edge("{a},{b}\n")
ABOUT_NODES = {
    "desc": graphml('<node id="{id}"><desc>{name}</desc></node>'),
    "nested attribute": graphml('<node id="{id}"><data key="k"><a><b text="{name}"/></a></data></node>'),
    "nested text": graphml('<node id="{id}"><data key="k"><a>x</a><b>{name}</b></data></node>'),
    "port": graphml('<node id="{id}"><port name="{name}"/></node>'),
    "bare text": graphml('<node id="{id}">{name}</node>'),
    "XML comment inside": graphml('<node id="{id}"><!-- {name} --></node>'),
    "XML comment after": graphml('<node id="{id}"/> <!-- {name} -->\n'),
    "XML comment above": graphml('<!-- {name} -->\n<node id="{id}"/>\n'),
    "XML comment before": graphml('<!-- {name} --><node id="{id}"/>'),
    "XML comment on top": f"<!-- {each_node('{id}={name}, ')} -->" + graphml(),
    "graph data": graphml(before=f'<data key="k">{json.dumps(NAMES)}</data>'),
    "timed value": graphml(
        '<node id="{id}"><attvalues><attvalue for="0" value="x" start="1"/>'
        '<attvalue for="0" value="{name}" start="2"/></attvalues></node>'
    ),
    "GML nested": gml('node [ id {n} label "{id}" graphics [ text "{name}" ] ]\n'),
    "GML comment inside": gml('node [\nid {n}\n# {name}\nlabel "{id}"\n]\n'),
    "GML comment after": gml('node [\nid {n} label "{id}" ] # {name}\n'),
    "GML mapping": gml(before="truth [ " + each_node('{id} "{name}" ') + "]\n"),
    "GML list": gml(before=each_node('names "{name}"\n')),
    "Pajek option": pajek('{n} "{id}" 0.1 0.2 box who "{name}"\n'),
    "Pajek comment": pajek('% {name}\n{n} "{id}"\n'),
    "Pajek vector": pajek(after="*Vector who\n*Vertices 5\n" + each_node('"{name}"\n')),
    "JSON nested": node_link(lambda name: {"meta": {"aliases": [name]}}),
    "JSON mapping": node_link(graph={"key": NAMES}),
    "JSON inverse": node_link(key={name: node for node, name in NAMES.items()}),
    "JSON records": node_link(key=[{"node": node, "who": name} for node, name in NAMES.items()]),
    "DOT comment": "graph {\n" + each_node("{id}; // {name}\n") + each_edge("{a} -- {b}\n") + "}",
    "comments on top": each_node("# {id} is {name}\n") + ROWS,
    "comments below": ROWS + each_node("# {name} -> {id}\n"),
    "one comment": "# key: " + each_node("{id}={name}; ") + "\n" + ROWS,
    "title": each_node("{id}={name} ") + "\nsource,target\n" + ROWS,
}
ABOUT_EDGES = {
    "GraphML id": graphml(edge='<edge id="{name}" source="{a}" target="{b}"/>'),
    "GraphML desc": graphml(edge='<edge source="{a}" target="{b}"><desc>{name}</desc></edge>'),
    "GML key": gml(edge='edge [ source {i} target {j} key "{name}" ]\n'),
    "Pajek relation": pajek(edge='*Edges :{i} "{name}"\n{i} {j}\n'),
    "Pajek label": pajek(edge='{i} {j} 1 l "{name}"\n'),
    "DOT comment": "graph {\n" + each_edge("{a} -- {b} # {name}\n") + "}",
    "comment after": each_edge("{a} {b} # {name}\n"),
    "comment above": each_edge("# {name}\n{a},{b}\n"),
}


@pytest.mark.parametrize("place", ABOUT_NODES)
def test_what_is_said_of_a_node_is_its_attribute(saved, place):
    graph = load_graph(saved(ABOUT_NODES[place]))
    assert [NAMES[node] for node in graph.ids] in list(graph.node_attributes.values())


@pytest.mark.parametrize("place", ABOUT_EDGES)
def test_what_is_said_of_an_edge_is_its_attribute(saved, place):
    assert [NAMES[a] for a, _ in EDGES] in list(load_graph(saved(ABOUT_EDGES[place])).edge_attributes.values())


@pytest.mark.parametrize("comment", ["# {n} {name}\n", "# node {n}: {name}\n", "% {name} = {n}\n"])
def test_a_comment_may_name_a_node_by_number(saved, comment):
    graph = load_graph(saved(each_node(comment) + each_edge("{i} {j}\n")))
    assert graph.node_attributes == {"comment": list(NAMES.values())}


def test_the_usual_comments_name_no_node(saved):
    comments = "# Nodes: 5 Edges: 4\n# 5 people in 2 groups, seen at 1:30 on day 3\n% 5 4 4\n"
    graph = load_graph(saved(comments + each_edge("{i} {j}\n")))
    assert (graph.node_attributes, graph.edge_attributes) == ({}, {})
    assert graph.graph_attributes["comment"].startswith("Nodes: 5 Edges: 4\n5 people")


def test_networkx_graph_attributes_and_keys_are_kept():
    multi = nx.MultiGraph([(a, b, NAMES[a], {}) for a, b in EDGES[:4]], truth=NAMES, seed=7)
    graph = load_graph(multi)
    assert graph.node_attributes == {"graph truth": list(NAMES.values())}
    assert (graph.edge_attributes, graph.graph_attributes["seed"]) == ({"key": list(NAMES.values())[:4]}, 7)
    assert load_graph(nx.MultiGraph([(1, 2), (1, 2), (2, 3)])).edge_attributes == {}


def test_periods_defaults_and_parents_are_kept(saved):
    graph = load_graph(
        saved(
            '<gexf><graph><attributes class="node"><attribute id="0" title="ward"><default>A</default></attribute>'
            '</attributes><nodes><node id="a" start="3"><attvalues><attvalue for="0" value="B" start="4" end="5"/>'
            '</attvalues><nodes><node id="b"/></nodes></node></nodes><edges><edge source="a" target="b"/></edges>'
            "</graph></gexf>"
        )
    )
    assert about(graph, "a") == {"start": 3, "ward": "B", "ward start": 4, "ward end": 5}
    assert about(graph, "b") == {"ward": "A", "parent": "a"}


def test_a_pajek_project_keeps_partitions_periods_and_which_edges_are_arcs(saved):
    project = "*Network n\n*Vertices 2\n*Arcs\n1 2 1 [3-5]\n*Edges\n2 1 1\n*Partition union.clu\n*Vertices 2\n7\n8\n"
    graph = load_graph(saved(project))
    assert graph.node_attributes == {"union.clu": [7, 8]}
    assert graph.edge_attributes == {"weight": [1, 1], "time": ["3-5", None], "directed": [True, False]}


@pytest.mark.parametrize(
    ("cell", "read", "note"),
    [
        ("n/a", [1.5, None, 2], "line 3 as missing"),
        ("1,200.5", [1.5, 1200.5, 2], "line 3 with commas between thousands"),
        ("1,200", ["1.5", "1,200", "2"], "kept as text, because the one on line 3"),
        ("lots", ["1.5", "lots", "2"], "kept as text, because the one on line 3"),
    ],
)
def test_an_odd_weight_gets_a_note(saved, cell, read, note):
    for header in ("source,target,weight", "# no header"):
        graph = load_graph(saved(f'{header}\na,b,1.5\nb,c,"{cell}"\nc,a,2\n'))
        assert graph.edge_attributes == {"weight": read}
        assert any(note in line for line in graph.notes)
