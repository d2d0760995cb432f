"""GraphML, GEXF and GML. networkx writes only GML, as its other writers regroup edges and overwrite attributes."""

import re
from collections.abc import Iterator, Mapping, Sequence
from numbers import Integral, Real
from typing import BinaryIO
from xml.sax.saxutils import escape

import numpy as np

from pytest_leakage.attacks.graph import Graph
from pytest_leakage.errors import LeakageError
from pytest_leakage.tables.frames import cell_text

_NOT_XML = re.compile("[\0-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")
_ENTITIES = {'"': "&quot;", "\n": "&#10;", "\r": "&#13;", "\t": "&#9;"}
_GML_RESERVED = {"node": {"id", "label"}, "edge": {"source", "target", "key"}}
_PROLOGUE = '<?xml version="1.0" encoding="UTF-8"?>\n'


class _MarkupAttributes:
    """The attributes of the nodes or of the edges, with a key for each name and type."""

    def __init__(self, columns: Mapping[str, Sequence[object]], prefix: str) -> None:
        self._columns = columns
        kinds = [
            (name, kind)
            for name, values in columns.items()
            for kind in dict.fromkeys(_kind(value) for value in values if value is not None)
        ]
        self._keys = {named: f"{prefix}{at}" for at, named in enumerate(kinds)}

    def declarations(self, template: str) -> str:
        return "".join(template.format(key, _xml(name), kind) for (name, kind), key in self._keys.items())

    def values(self, at: int, template: str) -> str:
        written = []
        for name, values in self._columns.items():
            if (value := values[at]) is not None:
                kind = _kind(value)
                text = _xml(cell_text(value)) if kind == "string" else str(value).lower()
                written.append(template.format(self._keys[name, kind], text))
        return "".join(written)


def write_graphml(graph: Graph, stream: BinaryIO) -> None:
    nodes, edges = _MarkupAttributes(graph.node_columns, "n"), _MarkupAttributes(graph.edge_attributes, "e")
    ids, data = [_xml(str(node)) for node in graph.ids], '<data key="{}">{}</data>'

    def lines() -> Iterator[str]:
        yield _PROLOGUE + '<graphml xmlns="http://graphml.graphdrawing.org/xmlns">\n'
        yield nodes.declarations('<key id="{}" for="node" attr.name="{}" attr.type="{}"/>\n')
        yield edges.declarations('<key id="{}" for="edge" attr.name="{}" attr.type="{}"/>\n')
        yield f'<graph edgedefault="{_direction(graph)}">\n'
        for at, node in enumerate(ids):
            yield f'<node id="{node}">{nodes.values(at, data)}</node>\n'
        for at, (source, target) in enumerate(graph.edges.tolist()):
            yield f'<edge source="{ids[source]}" target="{ids[target]}">{edges.values(at, data)}</edge>\n'
        yield "</graph>\n</graphml>\n"

    stream.writelines(map(str.encode, lines()))


def write_gexf(graph: Graph, stream: BinaryIO) -> None:
    others = dict(graph.edge_attributes)
    # Gephi looks for the weight on the edge itself.
    weights = others.pop("weight") if all(type(value) is float for value in others.get("weight", [None])) else None
    nodes, edges = _MarkupAttributes(graph.node_columns, "n"), _MarkupAttributes(others, "e")
    ids = [_xml(str(node)) for node in graph.ids]

    def values(columns: _MarkupAttributes, at: int) -> str:
        inner = columns.values(at, '<attvalue for="{}" value="{}"/>')
        return inner and f"<attvalues>{inner}</attvalues>"

    def lines() -> Iterator[str]:
        yield _PROLOGUE + '<gexf xmlns="http://www.gexf.net/1.2draft" version="1.2">\n'
        yield f'<graph defaultedgetype="{_direction(graph)}">\n'
        for owner, columns in (("node", nodes), ("edge", edges)):
            declared = columns.declarations('<attribute id="{}" title="{}" type="{}"/>\n')
            yield declared and f'<attributes class="{owner}">\n{declared}</attributes>\n'
        yield "<nodes>\n"
        for at, node in enumerate(ids):
            label = "" if "label" in graph.node_attributes else f' label="{node}"'
            yield f'<node id="{node}"{label}>{values(nodes, at)}</node>\n'
        yield "</nodes>\n<edges>\n"
        for at, (source, target) in enumerate(graph.edges.tolist()):
            weight = "" if weights is None else f' weight="{weights[at]}"'
            yield f'<edge id="{at}" source="{ids[source]}" target="{ids[target]}"{weight}>{values(edges, at)}</edge>\n'
        yield "</edges>\n</graph>\n</gexf>\n"

    stream.writelines(map(str.encode, lines()))


def write_gml(graph: Graph, stream: BinaryIO) -> None:
    import networkx as nx

    for owner, columns in (("node", graph.node_attributes), ("edge", graph.edge_attributes)):
        if reserved := sorted(_GML_RESERVED[owner].intersection(columns)):
            raise LeakageError(f"GML has its own use for the {owner} attribute {reserved[0]}. Write .graphml or .csv.")
    try:
        nx.write_gml(graph.to_networkx(), stream)
    except (nx.NetworkXError, TypeError, KeyError) as error:
        raise LeakageError(f".gml cannot hold an attribute: {error}. Write .graphml or .csv.") from error


def _direction(graph: Graph) -> str:
    return "directed" if graph.directed else "undirected"


def _kind(value: object) -> str:
    if isinstance(value, str):
        return "string"
    if isinstance(value, bool | np.bool_):
        return "boolean"
    return "long" if isinstance(value, Integral) else "double" if isinstance(value, Real) else "string"


def _xml(text: str) -> str:
    if _NOT_XML.search(text):
        raise LeakageError("XML cannot hold an attribute or an id with a control character in it. Write .csv.")
    return escape(text, _ENTITIES)
