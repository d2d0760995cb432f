"""Edge lists: SNAP, KONECT, networkx's, and CSV or TSV with or without a header."""

import ast
import re
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from pytest_leakage.attacks.graph import Graph
from pytest_leakage.attacks.reading.declarations import ESCAPED, ISOLATED, opening_comments, unescape
from pytest_leakage.tables import Column, Table, TextFile, read_table, words
from pytest_leakage.tables.columns import interleave
from pytest_leakage.tables.separators import NUMBER

# The words by which a header's two names differ: `from_id`, `to_id`; `user1`, `user2`.
_ENDS = [
    ("source", "target"), ("source", "destination"), ("src", "dst"), ("src", "dest"), ("src", "tgt"),
    ("from", "to"), ("origin", "destination"), ("sender", "receiver"), ("sender", "recipient"),
    ("caller", "callee"), ("follower", "followee"), ("follower", "followed"), ("citing", "cited"),
    ("ego", "alter"), ("user", "friend"), ("parent", "child"), ("left", "right"), ("start", "end"),
]  # fmt: skip
_COUNTED_ENDS = [("1", "2"), ("a", "b"), ("u", "v"), ("i", "j")]
_EDGE_WORDS = {"weight", "value", "count", "rating", "score", "sign", "time", "timestamp", "date", "type"}
_THINGS = {"item", "movie", "product", "book", "song", "track", "artist", "venue", "place", "group", "page"}
_DIRECTED = re.compile(r"^\s*(?:#\s*directed\b|%\s*asym\b)", re.I | re.M)
_KONECT = re.compile(r"\s*%\s*(a?sym|bip)\b")
_NETWORKX_LINE = re.compile(r"^(\S+)[ \t](\S+)[ \t](\{.*\})(?=\s*$)", re.M)


def read_edge_list(file: TextFile, columns: Sequence[str | int] | None, header: bool | None) -> Graph:
    comments = opening_comments(file)
    from_networkx = _NETWORKX_LINE.match(file.text[len(comments) :][:10_000].lstrip())
    if from_networkx:
        file = replace(file, text=_NETWORKX_LINE.sub(_quote_dictionary, file.text))
    # Tabs between numbers are otherwise read as runs of spaces, which cannot hold an empty cell.
    tabs = ISOLATED in comments and "source\ttarget" in comments
    table = read_table(file, _is_header, chosen=columns or (), header=header, separator="\t" if tabs else None)
    ends = _find_ends(table, columns)
    konect = _KONECT.match(comments)
    graph = _join(table, ends, comments, two_kinds=konect[1] == "bip" if konect else _numbers_two_kinds(table, ends))
    has_edge = ~table.columns[ends[1]].blank()
    table = table if has_edge.all() else table.take(has_edge)
    attributes: dict[str, Sequence[object]] = {}
    for position, column in enumerate(table.columns):
        if position in ends:
            continue
        if from_networkx:
            attributes |= _dictionaries(table, column)
        else:
            name = _attribute_name(table, position, bool(konect))
            name = name.removeprefix("'") if ESCAPED in comments else name
            attributes[name] = _attribute(unescape(column, comments), numeric=name == "weight")
    # Gephi writes each edge's direction in a column.
    kinds = {str(kind).casefold() for kind in set(attributes.get("Type", attributes.get("type", ())))}
    directed = bool(_DIRECTED.search(comments)) or "directed" in kinds
    return replace(graph, directed=directed, edge_attributes=attributes)


def _is_header(names: list[str]) -> bool | None:
    if _named_ends(names, _ENDS):
        return True
    return None if _named_ends(names, _COUNTED_ENDS) else False


def _named_ends(names: list[str], pairs: list[tuple[str, str]]) -> tuple[int, int] | None:
    """The positions of the two names that say they are an edge's ends."""
    position = {tuple(words(name)): at for at, name in enumerate(names[:100])}
    for first, second in pairs:
        for name, at in position.items():
            other = tuple(second if word == first else word for word in name)
            # A bare `a,b` or `1,2` is an edge, and `start_time` is no node.
            bare = len(name) == 1 and first in ("1", "a")
            if other != name and other in position and not bare and not _EDGE_WORDS.intersection(name):
                return at, position[other]
    return None


def _find_ends(table: Table, columns: Sequence[str | int] | None) -> tuple[int, int]:
    if columns is not None:
        ends = [] if isinstance(columns, str) else [table.find(column, "columns=") for column in columns]
        if len(ends) != 2 or ends[0] == ends[1]:
            raise table.error("columns= takes two different columns, those that hold an edge's ends.")
        return ends[0], ends[1]
    if table.names and (named := _named_ends(table.names, _ENDS + _COUNTED_ENDS)):
        return named
    width = len(table.columns)
    if width > 4 and width - len(table.lines) in (-1, 0, 1):
        raise table.error(
            "this looks like an adjacency matrix. Pass it as a scipy sparse matrix; "
            "if it is an edge list, read it with load_graph(path, columns=(0, 1))."
        )
    if table.names and _ends_in_doubt(table, table.names):
        raise table.error(
            "the header does not say which columns hold an edge's ends. Name them source and target, "
            f"or read the file with load_graph(path, columns=(..., ...)). {table.listing()}"
        )
    return 0, 1


def _ends_in_doubt(table: Table, names: list[str]) -> bool:
    """Whether the first two columns may be something else, such as a row number or a date."""
    describes_edge = [not _EDGE_WORDS.isdisjoint(words(name)) for name in names]
    if any(describes_edge[:2]) or all(describes_edge[2:]):
        return any(describes_edge[:2])
    left, right = (column.map(str.strip).values for column in table.columns[:2])
    return len(left) == len(table.lines) or set(left).isdisjoint(right)


def _numbers_two_kinds(table: Table, ends: tuple[int, int]) -> bool:
    """Under `user_id,movie_id`, user 1 is not movie 1."""
    if not table.names or sum(_THINGS.isdisjoint(words(table.names[end])) for end in ends) != 1:
        return False
    return not set(table.columns[ends[0]].values).isdisjoint(table.columns[ends[1]].values)


def _join(table: Table, ends: tuple[int, int], comments: str, two_kinds: bool) -> Graph:
    """The nodes and edges, without attributes."""
    left, right = (table.columns[position] for position in ends)
    notes = table.notes
    if two_kinds:
        left, right = left.map("left {}".format), right.map("right {}".format)
        notes += ('the columns number two kinds of node, which are named "left 1", "right 1" and so on',)
    nodes = interleave(left, right)
    missing = nodes.blank()
    unexpected = missing[::2] if ISOLATED in comments else missing[::2] | missing[1::2]
    if unexpected.any():
        raise table.error("one end of the edge is empty. Correct the line, or remove it.", unexpected)
    if missing.any():
        nodes = nodes.take(~missing)
    nodes = unescape(nodes, comments)
    edges = nodes.codes[np.repeat(~missing[1::2], 2)[~missing]].reshape(-1, 2)
    return Graph(nodes.values, edges, source=table.source, notes=notes + nodes.lookalikes("id"))


def _attribute_name(table: Table, position: int, konect: bool) -> str:
    if table.names:
        name = table.name(position)
        first_weight = name.casefold() == "weight" and "weight" not in table.names
        return "weight" if first_weight else name
    if position == 2 and all(NUMBER.fullmatch(value.strip()) for value in table.columns[2].values):
        return "weight"
    return "time" if konect and position == 3 else table.name(position)


def _attribute(column: Column, numeric: bool) -> Sequence[object]:
    values: list[object] = [value or None for value in column.values]
    # `1,234` could be a thousand or a fraction, and as text it singles out the same edges.
    if numeric and all(NUMBER.fullmatch(value) and value[-4:-3] != "," for value in column.values if value):
        values = [float(value.replace(",", ".")) if value else None for value in column.values]
    return column.spread(values)


def _quote_dictionary(line: re.Match[str]) -> str:
    return '{}\t{}\t"{}"'.format(line[1], line[2], line[3].replace('"', '""'))


def _dictionaries(table: Table, column: Column) -> dict[str, Sequence[object]]:
    """The attributes that networkx writes after each edge, as in `{'weight': 4}`."""
    try:
        records = [dict(ast.literal_eval(value)) for value in column.values]
    except (ValueError, TypeError, SyntaxError, RecursionError, MemoryError):
        return {table.name(2): column.cells()}
    names = dict.fromkeys(name for record in records for name in record)
    return {str(name): column.spread([record.get(name) for record in records]) for name in names}
