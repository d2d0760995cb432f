"""GML, parsed by networkx."""

import re
from dataclasses import dataclass, field, replace

from pytest_leakage.attacks.graph import Graph
from pytest_leakage.attacks.reading.records import flattened, from_records, named_by_label, with_edge_ids
from pytest_leakage.attacks.reading.remarks import with_graph_attributes, with_line_remarks
from pytest_leakage.tables import TextFile
from pytest_leakage.tables.text import Remark, excerpt

_TOKEN = re.compile(r'"[^"]*"|#.*|\b(?P<list>\w+)\s*\[|\]|\b(?P<word>directed|multigraph|key)(?=\s+[-\d"])')
_POSITION, _RENAMED = "positionInFile", "InFile"


def read_gml(file: TextFile) -> Graph:
    import networkx as nx

    scan = _GmlScanner(file.text)
    try:
        parsed = nx.parse_gml(_TOKEN.sub(scan.mark, file.text), label=None)
    except (nx.NetworkXError, AttributeError, IndexError, RecursionError, TypeError, ValueError) as error:
        reason = re.sub(r" at \((\d+), \d+\)$", "", str(error))
        line = re.search(r" at \((\d+), \d+\)$", str(error))
        raise file.error(f"not valid GML: {excerpt(reason)}.", line and int(line[1])) from error
    edges = sorted(parsed.edges(data=True), key=lambda edge: edge[2].pop(_POSITION))
    keys = [attributes.pop("key" + _RENAMED, None) for _, _, attributes in edges]
    directed = bool(parsed.graph.pop("directed" + _RENAMED, False))
    parsed.graph.pop("multigraph" + _RENAMED, None)
    graph = from_records(
        {node: flattened(attributes) for node, attributes in parsed.nodes.items()},
        ((source, target, flattened(attributes)) for source, target, attributes in edges),
        directed,
    )
    graph = with_line_remarks(with_edge_ids(graph, keys, "key"), scan.remarks, scan.lines["node"], scan.lines["edge"])
    return named_by_label(with_graph_attributes(replace(graph, ids=list(map(str, graph.ids))), parsed.graph))


@dataclass
class _GmlScanner:
    """networkx refuses repeated edges, and forgets their order, their orientation and all comments.

    `mark` changes the text so that it keeps the edges, and notes down the comments.
    """

    text: str
    lines: dict[str, list[int]] = field(default_factory=lambda: {"node": [], "edge": []})
    remarks: list[Remark] = field(default_factory=list)
    _open: list[str] = field(default_factory=list)
    _offset: int = 0
    _line: int = 1
    _element_start: int = 0
    _element_end: int = 0

    def mark(self, found: re.Match[str]) -> str:
        self._line += self.text.count("\n", self._offset, found.start())
        self._offset, token = found.start(), found[0]
        if found["list"]:
            return self._opening(token, found["list"])
        if found["word"]:
            place = ["graph", "edge"] if token == "key" else ["graph"]
            return token + _RENAMED * (self._open == place)
        inside = self._open[1:2] in (["node"], ["edge"])
        if inside:
            self._element_end = self._line
        if token == "]":
            del self._open[-1:]
        elif token[0] == "#" or self._open[:1] != ["graph"]:
            line = self._element_start if self._element_end == self._line else self._line
            self.remarks.append(Remark(line, token.strip('#" \r')))
        return token

    def _opening(self, token: str, name: str) -> str:
        self._open.append(name)
        if self._open == ["graph"]:
            return f"{token} multigraph 1 directed 1 "
        if self._open[:-1] == ["graph"] and name in self.lines:
            self._element_start = self._line
            self.lines[name].append(self._line)
            if name == "edge":
                return f"{token} {_POSITION} {len(self.lines[name])} "
        return token
