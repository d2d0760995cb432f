"""GraphML and GEXF, parsed by ElementTree. networkx's readers forget the order of the edges."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import NamedTuple
from xml.etree import ElementTree
from xml.etree.ElementTree import Element
from xml.parsers.expat import ErrorString

from pytest_leakage.attacks.graph import Graph
from pytest_leakage.attacks.reading.records import EdgeRecord, from_records
from pytest_leakage.tables import TextFile
from pytest_leakage.tables.text import excerpt

_TYPES: dict[str, Callable[[str], object]] = {
    **dict.fromkeys(["int", "integer", "long"], int),
    **dict.fromkeys(["float", "double"], float),
    "boolean": lambda text: text.strip().lower() in ("true", "1"),
}
_STRUCTURE = {"id", "source", "target", "directed", "type", "networkx_key"}
_NESTED = {"graph", "nodes", "edges"}


class _Key(NamedTuple):
    name: str
    type: str


def read_markup(file: TextFile) -> Graph:
    root = _parse(file)
    graphs = root.findall("graph")
    if root.tag not in ("graphml", "gexf") or len(graphs) != 1:
        raise file.error("expected GraphML or GEXF that holds one graph. Save each graph to its own file.")
    if root.find(".//hyperedge") is not None:
        raise file.error("hyperedges cannot be checked. Replace each by a node joined to its members.")
    keys = _declared_keys(root)
    nodes: dict[str, dict[str, object]] = {}
    for element in root.iter("node"):
        node = _required(file, element, "id")
        if node in nodes:
            raise file.error(f"two nodes have the id {excerpt(node)}. Give each its own.")
        nodes[node] = _attributes(element, keys)
    if all(attributes.get("label", node) == node for node, attributes in nodes.items()):
        for attributes in nodes.values():
            attributes.pop("label", None)
    elements = list(root.iter("edge"))
    edges: list[EdgeRecord] = [
        (_required(file, edge, "source"), _required(file, edge, "target"), _attributes(edge, keys)) for edge in elements
    ]
    default = graphs[0].get("edgedefault") or graphs[0].get("defaultedgetype")
    directions = {edge.get("directed") or edge.get("type") or default for edge in elements}
    try:
        graph = from_records(nodes, edges, directed=bool(directions & {"true", "directed"}))
    except KeyError as error:
        raise file.error(f"an edge ends at {excerpt(error.args[0])}, which is no node. Add it.") from None
    return _with_edge_ids(graph, [edge.get("id") for edge in elements])


def _parse(file: TextFile) -> Element:
    if "<!ENTITY" in file.text:
        raise file.error("XML entities are not read, as they can expand without limit. Write them out.")
    text = file.text.lstrip()
    try:
        root = ElementTree.fromstring(text)
    except ElementTree.ParseError as error:
        line = error.position[0] + file.text.count("\n", 0, len(file.text) - len(text))
        raise file.error(f"not valid XML: {ErrorString(error.code)}.", line) from error
    # Every version of the formats has a namespace of its own.
    for element in root.iter():
        element.tag = element.tag.rpartition("}")[2]
    return root


def _required(file: TextFile, element: Element, name: str) -> str:
    if (value := element.get(name)) is None:
        raise file.error(f"a <{element.tag}> has no {name}. Add it.")
    return value


def _declared_keys(root: Element) -> dict[tuple[str, str], _Key]:
    """The attributes declared for nodes and for edges, by their ids."""
    keys = {}
    for key in root.iterfind("key"):
        name = key.get("attr.name") or key.get("yfiles.type") or key.get("id", "")
        for owner in ("node", "edge"):
            if key.get("for", "all") in (owner, "all"):
                keys[owner, key.get("id", "")] = _Key(name, key.get("attr.type", ""))
    for group in root.iterfind("graph/attributes"):
        for key in group:
            name = key.get("title") or key.get("id", "")
            keys[group.get("class", "node"), key.get("id", "")] = _Key(name, key.get("type", ""))
    return keys


def _attributes(element: Element, keys: dict[tuple[str, str], _Key]) -> dict[str, object]:
    found: dict[str, object] = {}
    for key, text in _values(element, keys):
        try:
            value = _TYPES.get(key.type, str)(text)
        except ValueError:
            value = text
        # GEXF gives an attribute once for each period in which it holds.
        found[key.name] = f"{found[key.name]}, {value}" if found.get(key.name, value) != value else value
    found.pop("networkx_key", None)
    return found


def _values(element: Element, keys: dict[tuple[str, str], _Key]) -> Iterator[tuple[_Key, str]]:
    def declared(key: str) -> _Key:
        return keys.get((element.tag, key)) or _Key(key, "")

    for name, text in element.items():
        if name not in _STRUCTURE:
            yield _Key(name, "double" if name == "weight" else ""), text
    for child in element:
        if child.tag == "data":
            yield (
                declared(child.get("key", "")),
                "".join(child.itertext()).strip() if len(child) else child.text or "",
            )
        elif child.tag == "attvalues":
            for value in child:
                yield declared(value.get("for") or value.get("id", "")), value.get("value", "")
        elif child.tag not in _NESTED:  # Positions, colours and periods are published too.
            for part in child.iter():
                for name, text in sorted(part.items()):
                    yield _Key(f"{part.tag} {name}", "double"), text


def _with_edge_ids(graph: Graph, ids: list[str | None]) -> Graph:
    """Keep edge ids unless they only count the edges, or the repeats of one, as networkx's do."""
    numbers = [(edge_id or "0").removeprefix("e") for edge_id in ids]
    counted = (list(map(str, range(start, start + len(ids)))) for start in (0, 1))
    if numbers in counted or numbers.count("0") > 1:
        return graph
    return replace(graph, edge_attributes={"id": ids, **graph.edge_attributes})
