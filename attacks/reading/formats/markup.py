"""GraphML and GEXF, parsed by ElementTree. networkx's readers forget the order of the edges."""

from collections.abc import Callable, Iterator
from typing import NamedTuple
from xml.etree import ElementTree
from xml.etree.ElementTree import Element
from xml.parsers.expat import ErrorString

from pytest_leakage.attacks.graph import Graph
from pytest_leakage.attacks.reading.records import EdgeRecord, add_column, from_records, with_directions, with_edge_ids
from pytest_leakage.attacks.reading.remarks import COMMENT, MANY_COMMENTS, with_comments, with_graph_attributes
from pytest_leakage.tables import TextFile
from pytest_leakage.tables.text import excerpt

_TYPES: dict[str, Callable[[str], object]] = {
    **dict.fromkeys(["int", "integer", "long"], int),
    **dict.fromkeys(["float", "double"], float),
    "boolean": lambda text: {"true": True, "1": True, "false": False, "0": False}.get(text.strip().lower(), text),
}
_STRUCTURE = {
    "node": {"id"},
    "edge": {"id", "source", "target", "directed", "type", "networkx_key"},
    "graph": {"edgedefault", "defaultedgetype"},
}
_MEMBERS = {"graph", "nodes", "edges", "node", "edge", "key", "attributes"}
_NUMERIC = {"weight", "start", "end"}


class _AttributeKey(NamedTuple):
    name: str
    type: str = ""
    default: str | None = None


_Keys = dict[str, dict[str, _AttributeKey]]
"""The attributes declared for each kind of element, by their ids."""


def read_markup(file: TextFile) -> Graph:
    root, comments = _parse(file)
    graphs = root.findall("graph")
    if root.tag not in ("graphml", "gexf") or len(graphs) != 1:
        raise file.error("expected GraphML or GEXF that holds one graph. Save each graph to its own file.")
    if root.find(".//hyperedge") is not None:
        raise file.error("hyperedges cannot be checked. Replace each by a node joined to its members.")
    if comments:
        _move_comments_inside(root)
    keys = _declared_keys(root)
    nodes = _nodes(file, root, keys)
    elements = list(root.iter("edge"))
    edges: list[EdgeRecord] = [
        (_required(file, edge, "source"), _required(file, edge, "target"), _attributes(edge, keys)) for edge in elements
    ]
    try:
        graph = from_records(nodes, edges, directed=False)
    except KeyError as error:
        raise file.error(f"an edge ends at {excerpt(error.args[0])}, which is no node. Add it.") from None
    default = graphs[0].get("edgedefault") or graphs[0].get("defaultedgetype")
    directions = [
        (edge.get("directed") or edge.get("type") or default) in ("true", "1", "directed") for edge in elements
    ]
    graph = with_edge_ids(with_directions(graph, directions), [edge.get("id") for edge in elements])
    graph = with_edge_ids(graph, [edge.get("networkx_key") for edge in elements], "key")
    about = _attributes(graphs[0], keys)
    for name, value in _attributes(root, keys).items():
        add_column(about, name, value)
    about = {name: value for name, value in about.items() if not name.startswith(COMMENT)}
    comments += [text for key in root.iterfind("key/desc") for text in key.itertext()]
    return with_comments(with_graph_attributes(graph, about), comments)


def _parse(file: TextFile) -> tuple[Element, list[str]]:
    """The tree, in which comments are elements too, and the text of all comments."""
    if "<!ENTITY" in file.text:
        raise file.error("XML entities are not read, as they can expand without limit. Write them out.")
    comments: list[str] = []

    def comment(*texts: str | None) -> Element:
        element = Element(COMMENT)
        element.text = " ".join(filter(None, texts))
        comments.append(element.text)
        return element

    builder = ElementTree.TreeBuilder(
        comment_factory=comment, pi_factory=comment, insert_comments=True, insert_pis=True
    )
    text = file.text.lstrip()
    try:
        root = ElementTree.fromstring(text, ElementTree.XMLParser(target=builder))
    except ElementTree.ParseError as error:
        line = error.position[0] + file.text.count("\n", 0, len(file.text) - len(text))
        raise file.error(f"not valid XML: {ErrorString(error.code)}.", line) from error
    # Every version of the formats has a namespace of its own.
    for element in root.iter():
        element.tag = element.tag.rpartition("}")[2]
    return root, comments


def _move_comments_inside(root: Element) -> None:
    """Give a comment to the node or edge that it follows on a line, or, if there are many, to the next one."""
    for parent in [element for element in root.iter() if element.tag in ("graph", "nodes", "edges")]:
        children = list(parent)
        comments = [at for at, child in enumerate(children) if child.tag == COMMENT]
        # In a file of one line, only the first comment shows on which side they stand.
        leading = bool(comments) and not any(child.tag in ("node", "edge") for child in children[: comments[0]])
        for at in comments:
            follows = at and "\n" not in (children[at - 1].tail or "")
            if follows and (not leading or "\n" in (children[at].tail or "")):
                owner = children[at - 1]
            elif len(comments) > MANY_COMMENTS and at + 1 < len(children):
                owner = children[at + 1]
            else:
                continue
            if owner.tag in ("node", "edge"):
                owner.append(children[at])


def _nodes(file: TextFile, root: Element, keys: _Keys) -> dict[str, dict[str, object]]:
    nodes: dict[str, dict[str, object]] = {}
    for element in root.iter("node"):
        node = _required(file, element, "id")
        if node in nodes:
            raise file.error(f"two nodes have the id {excerpt(node)}. Give each its own.")
        nodes[node] = _attributes(element, keys)
    for element in root.iter("node"):
        for inner in (child for child in element if child.tag in ("graph", "nodes")):
            for name, value in _attributes(inner, keys).items():
                add_column(nodes[element.attrib["id"]], f"{inner.tag} {name}", value)
            for member in inner.iterfind("node"):
                add_column(nodes[member.attrib["id"]], "parent", element.attrib["id"])
    if all(attributes.get("label", node) == node for node, attributes in nodes.items()):
        for attributes in nodes.values():
            attributes.pop("label", None)
    return nodes


def _required(file: TextFile, element: Element, name: str) -> str:
    if (value := element.get(name)) is None:
        raise file.error(f"a <{element.tag}> has no {name}. Add it.")
    return value


def _declared_keys(root: Element) -> _Keys:
    keys: _Keys = {}
    for key in root.iterfind("key"):
        name = key.get("attr.name") or key.get("yfiles.type") or key.get("id", "")
        for owner in ("node", "edge", "graph", "graphml"):
            if key.get("for", "all") in (owner, "all"):
                declared = _AttributeKey(name, key.get("attr.type", ""), key.findtext("default"))
                keys.setdefault(owner, {})[key.get("id", "")] = declared
    for group in root.iterfind("graph/attributes"):
        for key in group.iterfind("attribute"):
            declared = _AttributeKey(
                key.get("title") or key.get("id", ""), key.get("type", ""), key.findtext("default")
            )
            keys.setdefault(group.get("class", "node"), {})[key.get("id", "")] = declared
    return keys


def _attributes(element: Element, keys: _Keys) -> dict[str, object]:
    """All that an element holds. A value given again, as GEXF does for each period, is named `name (2)`."""
    declared = keys.get(element.tag, {})
    found: dict[str, object] = {}
    for key, text in _values(element, declared):
        add_column(found, key.name, _typed(key, text))
    for key in declared.values():
        if key.default is not None and key.name not in found:
            found[key.name] = _typed(key, key.default)
    found.pop("networkx_key", None)
    return found


def _typed(key: _AttributeKey, text: str) -> object:
    try:
        return _TYPES.get(key.type, str)(text)
    except ValueError:
        return text


def _values(element: Element, declared: dict[str, _AttributeKey]) -> Iterator[tuple[_AttributeKey, str]]:
    for name, text in element.items():
        if name not in _STRUCTURE.get(element.tag, ()):
            yield _AttributeKey(name.rpartition("}")[2], "double" if name in _NUMERIC else ""), text
    if text := _own_text(element).strip():
        yield _AttributeKey("text"), text
    for child in element:
        if child.tag == "data":
            key = declared.get(child.get("key", "")) or _AttributeKey(child.get("key", ""))
            if not len(child) or _own_text(child).strip():
                yield key, _own_text(child)
            if len(child) or len(child.attrib) > 1:
                yield from _nested(child, key.name, {"key"}, with_text=False)
        elif child.tag == "attvalues":
            for value in child:
                name = value.get("for") or value.get("id") or value.tag
                key = declared.get(name) or _AttributeKey(name)
                if "value" in value.attrib:
                    yield key, value.attrib["value"]
                yield from _nested(value, key.name, {"for", "id", "value"})
        elif child.tag not in _MEMBERS:  # Descriptions, ports, positions, colours and periods are published too.
            yield from _nested(child, child.tag, set())


def _nested(element: Element, name: str, read: set[str], with_text: bool = True) -> Iterator[tuple[_AttributeKey, str]]:
    """Every text and XML attribute in an element, apart from those `read` already."""
    for part in element.iter():
        path = name if part is element else f"{name} {part.tag}"
        if (with_text or part is not element) and (text := _own_text(part).strip()):
            yield _AttributeKey(path), text
        for attribute, text in sorted(part.items()):
            if part is not element or attribute not in read:
                # An id such as 007 must not become a number.
                numeric = not (text[:1] == "0" and text[1:2].isdigit()) and len(text) < 16 + 10 * ("." in text)
                yield _AttributeKey(f"{path} {attribute.rpartition('}')[2]}", "double" if numeric else ""), text


def _own_text(element: Element) -> str:
    return (element.text or "") + "".join(child.tail or "" for child in element)
