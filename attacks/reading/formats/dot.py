"""Graphviz's DOT, parsed by pydot."""

import re
import warnings
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from pytest_leakage.attacks.graph import Graph
from pytest_leakage.attacks.reading.cells import number_or_text
from pytest_leakage.attacks.reading.records import EdgeRecord, add_column, from_records
from pytest_leakage.attacks.reading.remarks import with_graph_attributes, with_line_remarks
from pytest_leakage.tables import TextFile
from pytest_leakage.tables.text import Remark

MAX_DOT_LENGTH = 2**21
MAX_DOT_DEPTH = 6
"""pydot parses a subgraph again for each one that it is in, so its time doubles with every level."""

_STRING = r'"(?:[^"\\]|\\.)*+"'
_TOKEN = re.compile(
    rf"(?P<argument>\b(?:name|src|dst|obj_dict|self)\b(?=\s*=))|(?P<id>{_STRING}|[\w.]+)|=\s*<(?:[^<>]|<[^<>]*>)*+>"
    r"|(?P<brace>[{}])|(?P<link>--|->)|(?://|#)(?P<comment>[^\n]*)|/\*(?P<block>.*?)\*/",
    re.S,
)
_PORT = re.compile(rf"({_STRING}|<.*>|[^:]*)(?::(.*))?", re.S)
_RENAMED = "__in_file"


def read_dot(file: TextFile) -> Graph:
    if len(file.text) > MAX_DOT_LENGTH:
        raise file.error(f"more than {MAX_DOT_LENGTH:,} characters, the limit for DOT. Save it as an edge list.")
    scan, contents = _DotScanner(file.text), _Contents()
    text = _TOKEN.sub(scan.mark, file.text)
    if scan.deepest > MAX_DOT_DEPTH:
        raise file.error(f"braces are nested more than {MAX_DOT_DEPTH} deep, the limit for DOT. Save it as GraphML.")
    parsed = _parse(file, text)
    contents.add(parsed, {}, {})
    graph = from_records(contents.nodes, contents.edges, directed=parsed["type"] == "digraph")
    # An edge to a subgraph stands for several, and the lines of the edges are then unknown.
    edge_lines = scan.edge_lines if len(scan.edge_lines) == len(contents.edges) else []
    linked = set(edge_lines)
    node_lines = [next((at for at in scan.id_lines.get(node, ()) if at not in linked), 0) for node in contents.nodes]
    graph = with_line_remarks(graph, scan.remarks, node_lines, edge_lines)
    about = _attributes(parsed["attributes"]) | contents.about
    return with_graph_attributes(graph, about | ({"name": _unquoted(parsed["name"])} if parsed["name"] else {}))


def _parse(file: TextFile, text: str) -> Mapping[str, Any]:
    with warnings.catch_warnings():
        # pydot 4.0 calls pyparsing by names that are deprecated.
        warnings.simplefilter("ignore")
        from pydot.dot_parser import GraphParser
        from pyparsing import ParseBaseException

    # pydot's own entry points print their errors, and pass over whatever follows the graph.
    try:
        graphs = list(GraphParser.parser.parse_string(text, parse_all=True))
    except ParseBaseException as error:
        raise file.error("not valid DOT from here on.", error.lineno) from error
    if len(graphs) > 1:
        raise file.error("expected DOT that holds one graph. Save each graph to its own file.")
    parsed: Mapping[str, Any] = graphs[0].obj_dict
    return parsed


@dataclass
class _DotScanner:
    """Notes down comments and lines, which pydot forgets, and renames attributes that clash with its arguments."""

    text: str
    remarks: list[Remark] = field(default_factory=list)
    edge_lines: list[int] = field(default_factory=list)
    id_lines: dict[str, list[int]] = field(default_factory=dict)
    """The lines that begin with each id."""
    deepest: int = 0
    _depth: int = 0
    _offset: int = 0
    _line: int = 1
    _begun: int = 0

    def mark(self, found: re.Match[str]) -> str:
        self._line += self.text.count("\n", self._offset, found.start())
        self._offset = found.start()
        if comment := found["comment"] or found["block"]:
            self.remarks.append(Remark(self._line, comment.strip()))
        elif found["brace"]:
            self._depth += 1 if found[0] == "{" else -1
            self.deepest = max(self.deepest, self._depth)
        elif found["link"]:
            self.edge_lines.append(self._line)
        elif found["id"] and self._begun < self._line:
            self._begun = self._line
            self.id_lines.setdefault(_unquoted(found["id"]), []).append(self._line)
        return found[0] + _RENAMED * bool(found["argument"])


@dataclass
class _Contents:
    nodes: dict[str, dict[str, object]] = field(default_factory=dict)
    edges: list[EdgeRecord] = field(default_factory=list)
    about: dict[str, object] = field(default_factory=dict)
    _seen: dict[int, list[str]] = field(default_factory=dict)

    def add(self, graph: Mapping[str, Any], for_nodes: dict[str, object], for_edges: dict[str, object]) -> list[str]:
        """Add a graph or a subgraph under these defaults, and return its nodes."""
        defaults: dict[str, dict[str, object]] = {"node": dict(for_nodes), "edge": dict(for_edges), "graph": {}}
        statements = [
            item for kind in ("nodes", "edges", "subgraphs") for same in graph[kind].values() for item in same
        ]
        members: list[str] = []
        for statement in sorted(statements, key=lambda item: item["sequence"]):
            attributes = _attributes(statement["attributes"])
            if statement["type"] == "edge":
                members += self._add_edges(statement["points"], defaults, attributes)
            elif statement["type"] != "node":
                members += self.add(statement, defaults["node"], defaults["edge"])
            elif statement["name"].lower() in defaults:
                defaults[statement["name"].lower()] |= attributes
            else:
                members.append(self._add_node(statement["name"], defaults["node"])[0])
                self._describe(members[-1], attributes, defaults["node"])
        members = list(dict.fromkeys(members))
        if graph["type"] != "subgraph":
            self.about = defaults["graph"]
            return members
        about = {"": _unquoted(graph["name"])} | _attributes(graph["attributes"]) | defaults["graph"]
        for member in members:
            self._describe(member, {f"subgraph {name}".strip(): value for name, value in about.items() if value}, {})
        return members

    def _add_node(self, written: str, defaults: dict[str, object]) -> tuple[str, str | None]:
        """Returns the node, and the port that was written after it."""
        parts = _PORT.fullmatch(written)
        name, port = (parts[1], parts[2]) if parts else (written, None)
        self.nodes.setdefault(_unquoted(name), dict(defaults))
        return _unquoted(name), port and _unquoted(port)

    def _describe(self, node: str, attributes: dict[str, object], defaults: dict[str, object]) -> None:
        """A value that Graphviz would overwrite is in the file all the same, so only a default gives way."""
        known = self.nodes[node]
        for name, value in attributes.items():
            if name in known and known[name] in (value, defaults.get(name)):
                known[name] = value
            else:
                add_column(known, name, value)

    def _add_edges(self, ends: Any, defaults: dict[str, dict[str, object]], own: dict[str, object]) -> list[str]:
        attributes, sides = defaults["edge"] | own, []
        for end, port_name in zip(ends, ("tailport", "headport"), strict=True):
            if isinstance(end, str):
                node, port = self._add_node(end, defaults["node"])
                attributes |= {port_name: port} if port else {}
                sides.append([node])
            else:
                # In a chain, one subgraph ends an edge and starts the next.
                if id(end) not in self._seen:
                    self._seen[id(end)] = self.add(end, defaults["node"], defaults["edge"])
                sides.append(self._seen[id(end)])
        self.edges += [(source, target, attributes) for source in sides[0] for target in sides[1]]
        return sides[0] + sides[1]


def _attributes(written: Mapping[str, str | None]) -> dict[str, object]:
    found: dict[str, object] = {}
    for name, value in written.items():
        name, text = _unquoted(name).removesuffix(_RENAMED), _unquoted("true" if value is None else value)
        found[name] = number_or_text(text) if name == "weight" else text
    return found


def _unquoted(text: str) -> str:
    return text[1:-1].replace('\\"', '"') if len(text) > 1 and text[0] == text[-1] == '"' else text
