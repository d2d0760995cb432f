"""Comments and attributes of the whole graph. What they say about a node or an edge becomes its attribute.

In prose, a number counts as a node only where it opens a short comment, follows a word such as `node`, or stands beside
`=`, `:` or `->`. A list with an item for each node becomes a node attribute too.
"""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from pytest_leakage.attacks.graph import Graph
from pytest_leakage.attacks.reading.declarations import DECLARATIONS
from pytest_leakage.attacks.reading.records import add_column
from pytest_leakage.tables.text import Remark, plural

COMMENT = "comment"
MANY_COMMENTS = 3
"""Fewer comments between the rows are headings, and so many are about the rows below them."""

_SHORTEST_COLUMN = 4
_MAX_ID_WORDS = 6
_WORD = re.compile(r"\w+(?:[-.@']\w+)*")
_PUNCTUATION = " \t\r\n:=,;|<>-→'\"{}[]()"
_LINK = re.compile(r"^(?:is|was|means)\s+|\s+(?:is|was|became)$|(?:^|[,;]\s*)(?:node|vertex|id|user|person)$", re.I)
_BEFORE_ID = re.compile(r"(?:\b(?:node|vertex|id|user|person)\s*#?|(?:=|->|→)\s*)$", re.I)
_AFTER_ID = re.compile(r"""["']?\s*(?:=|->|→|:(?!\d\d\b)|(?:is|was)\b)""")
_SIZES = re.compile(r"\d+ +\d+ +\d+")
_OURS = tuple(declaration.lstrip("# ") for declaration in DECLARATIONS)


def with_line_remarks(
    graph: Graph,
    remarks: Sequence[Remark],
    node_lines: Sequence[int] | NDArray[np.int32] = (),
    edge_lines: Sequence[int] | NDArray[np.int32] = (),
) -> Graph:
    """A comment at the end of a line belongs to the nodes and edges on it, and those between lines to the next.

    `node_lines` and `edge_lines` say on which line each node and edge stands, with 0 for none.
    """
    remarks = [remark for remark in remarks if remark.text and not remark.text.startswith(_OURS)]
    if not remarks:
        return graph
    lines = np.concatenate([node_lines, edge_lines, [0]]).astype(np.int64)
    filled = np.unique(lines[lines > 0])
    places = np.searchsorted(filled, [remark.line for remark in remarks]).tolist()
    between = len({place for place in places if 0 < place < len(filled)}) >= MANY_COMMENTS
    on_line: dict[int, str] = {}
    loose = []
    for remark, place in zip(remarks, places, strict=True):
        line = int(filled[place]) if place < len(filled) else -1
        if line == remark.line or (between and line > 0 and (place or line == remark.line + 1)):
            on_line[line] = f"{on_line.get(line, '')} {remark.text}".lstrip()
        if line != remark.line:
            loose.append(remark.text)
    nodes, edges = dict(graph.node_attributes), dict(graph.edge_attributes)
    for columns, own_lines in ((nodes, node_lines), (edges, edge_lines)):
        if on_line and any(values := list(map(on_line.get, np.asarray(own_lines).tolist()))):
            add_column(columns, COMMENT, values)
    return with_comments(replace(graph, node_attributes=nodes, edge_attributes=edges), loose)


def with_comments(graph: Graph, comments: Iterable[str]) -> Graph:
    texts = [text for comment in comments if (text := comment.strip())]
    return with_graph_attributes(graph, {COMMENT: "\n".join(texts)} if texts else {})


def with_graph_attributes(graph: Graph, attributes: Mapping[str, object]) -> Graph:
    """Keep `attributes`, and hand what they say about single nodes or edges to those."""
    if not attributes:
        return graph
    kept, nodes, edges = dict(graph.graph_attributes), dict(graph.node_attributes), dict(graph.edge_attributes)
    mentions, notes = _Mentions(graph), list(graph.notes)
    for name, value in attributes.items():
        add_column(kept, str(name), value)
        said: defaultdict[int, list[object]] = defaultdict(list)
        label = COMMENT if name == COMMENT else f"graph {name}"
        for part in _parts(value, {len(graph.ids), len(graph.edges)}):
            if isinstance(part, list):
                add_column(nodes if len(part) == len(graph.ids) else edges, label, part)
            else:
                for node, what in mentions.find(part):
                    said[node].append(what)
        if said:
            joined = {node: what[0] if len(what) == 1 else "; ".join(map(str, what)) for node, what in said.items()}
            add_column(nodes, label, list(map(joined.get, range(len(graph.ids)))))
            notes.append(f"what is said of {plural(len(said), 'node')} by name is the node attribute {label!r}")
    return replace(graph, node_attributes=nodes, edge_attributes=edges, graph_attributes=kept, notes=tuple(notes))


def _parts(value: object, lengths: set[int]) -> Iterator[str | tuple[object, object] | list[object]]:
    """Lines of text, pairs of a key and a value, and lists with an item for each node or edge."""
    if isinstance(value, np.ndarray):
        value = value.tolist()
    if isinstance(value, Mapping):
        for key, inner in value.items():
            yield key, inner
            if not isinstance(inner, str):
                yield from _parts(inner, lengths)
    elif isinstance(value, list | tuple | set | frozenset):
        if len(value) in lengths and len(value) >= _SHORTEST_COLUMN:
            yield list(value)
        for item in value:
            if isinstance(item, list | tuple) and len(item) == 2:
                yield item[0], item[1]
            elif isinstance(item, Mapping) and len(item) > 1:
                first, *others = item.values()
                yield first, " ".join(map(str, others))
            else:
                yield from _parts(item, lengths)
    elif isinstance(value, str):
        yield from value.splitlines()
        for items in (value.splitlines(), re.split(r"\s*[,;]\s*", value), value.split()):
            # Prose can have as many words as there are nodes, but seldom all of them different.
            if len(items) in lengths and len(set(items)) == len(items) > 20:
                yield list(items)
                break


class _Mentions:
    """Finds the nodes that a text names."""

    def __init__(self, graph: Graph) -> None:
        self._graph = graph
        self._places: dict[str, int] = {}

    def _place(self, text: str) -> int | None:
        if not self._places:
            labels = self._graph.node_attributes.get("label", ())
            for ids in (labels, self._graph.plain_ids, self._graph.ids):
                self._places.update(zip(map(str, ids), range(len(ids)), strict=True))
        return self._places.get(text)

    def find(self, part: str | tuple[object, object]) -> Iterator[tuple[int, object]]:
        """Each node that is named, and what is said of it."""
        if isinstance(part, str):
            yield from self._in_text(part)
            return
        key, value = part
        if (place := self._place(str(key))) is not None:
            yield place, value if isinstance(value, str | int | float) else str(value)
        elif isinstance(value, str) and (place := self._place(value)) is not None:
            yield place, key
        elif isinstance(value, str):
            yield from self._in_text(value)

    def _in_text(self, text: str) -> Iterator[tuple[int, object]]:
        found = list(self._spans(text))
        edges = [0, *(offset for _, start, end in found for offset in (start, end)), len(text)]
        gaps = [
            _LINK.sub("", text[start:end].strip(_PUNCTUATION)).strip(_PUNCTUATION)
            for start, end in zip(edges[::2], edges[1::2], strict=True)
        ]
        # In `Ann = p1, Bo = p2` the words come before the ids, and in `p1 = Ann, p2 = Bo` after them.
        for at, (place, _, _) in enumerate(found):
            yield place, gaps[at + bool(gaps[-1])] or (text[:200] if len(found) > 1 else gaps[0] or True)

    def _spans(self, text: str) -> Iterator[tuple[int, int, int]]:
        words = [word.span() for word in _WORD.finditer(text)]
        free = 0
        for at, (start, _) in enumerate(words):
            for _, end in reversed(words[at : at + _MAX_ID_WORDS] if start >= free else []):
                place = self._place(text[start:end])
                before, after = text[max(free, start - 12) : start], text[end : end + 12]
                if place is not None and _stands_for_node(text[start:end], before, after, text, at, free > 0):
                    yield place, start, end
                    free = end
                    break


def _stands_for_node(word: str, before: str, after: str, text: str, position: int, follows_node: bool) -> bool:
    """Numbers and short words occur in any prose, so only their surroundings can make them a node's id."""
    if not (word.isdecimal() or (word.isalpha() and word.islower() and len(word) < 5) or len(word) < 2):
        return True
    if _AFTER_ID.match(after) or (_BEFORE_ID.search(before) and not follows_node):
        return True
    return position == 0 and word.isdecimal() and len(text.split(None, 4)) < 5 and not _SIZES.fullmatch(text)
