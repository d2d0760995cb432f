"""Node tables: a row for each node, whose other columns become its attributes."""

import csv
import re
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from pytest_leakage.attacks.graph import SIDE_ATTRIBUTE, SIDE_PREFIXES, Graph
from pytest_leakage.attacks.reading.cells import column_name, column_values
from pytest_leakage.attacks.reading.declarations import opening_comments, unescape
from pytest_leakage.attacks.reading.doubts import SEVERAL_PEOPLE, lists_of_people
from pytest_leakage.attacks.reading.ends import names_ids
from pytest_leakage.attacks.reading.records import add_column
from pytest_leakage.attacks.reading.remarks import with_line_remarks
from pytest_leakage.errors import LeakageError
from pytest_leakage.tables import Column, Table, TextFile, read_table, words
from pytest_leakage.tables.columns import loose_spelling
from pytest_leakage.tables.lines import ContentLines
from pytest_leakage.tables.separators import NUMBER
from pytest_leakage.tables.text import plural

_SEPARATOR = re.compile(r"[,;\t|]")


def read_node_table(file: TextFile, graph: Graph) -> tuple[Table, str]:
    """The table in a file, and its opening comments. The graph's ids help to tell a header from a row."""
    ids = set(map(str, graph.plain_ids)).union(map(str, graph.ids))
    comments = opening_comments(file)

    def is_header(cells: list[str]) -> bool | None:
        if any(cell not in ids and names_ids(cell) for cell in cells):
            return True
        return None if ids.isdisjoint(cells) else False

    lines = ContentLines(file, ("# ", "% "))
    first = next(iter(lines), "")
    if _SEPARATOR.search(first) or (" " in first and first not in ids and not names_ids(first)):
        return read_table(file, is_header, separator=file.separator or ("\t" if "\t" in first else None)), comments
    # A plain list of ids, which is too narrow for read_table.
    lines = ContentLines(file, ("# ", "% "))
    has_header = first.strip('"') not in ids and not any(map(str.isdigit, first))
    names = [next(iter(lines), "").strip('"')] if has_header else None
    rows = ([next(csv.reader([line]))[0] if line[0] == '"' else line] for line in lines)
    table = lines.table(rows, 1, names)
    return table.noting(f"line {lines.numbers[0]} is the header") if names else table, comments


def with_node_table(graph: Graph, table: Table, comments: str = "") -> Graph:
    """The graph with the table's columns as node attributes, and with the nodes that only the table has.

    The table's nodes come first and in its order, since that order is published too.
    """
    position, side = _find_ids(graph, table, comments)
    column = unescape(table.columns[position], comments)
    _check_ids(table, position, column)
    prefix = SIDE_PREFIXES[side] if side is not None and graph.plain_ids is not graph.ids else ""
    listed = [prefix + node for node in column.values]
    places = {str(node): place for place, node in enumerate(graph.ids)}
    former = [places.pop(node, -1) for node in listed]
    isolated = [node for node, place in zip(listed, former, strict=True) if place < 0]
    _check_leftovers(table, isolated, list(places), graph)
    former += places.values()
    attributes = {name: _taken(values, former) for name, values in graph.node_attributes.items()}
    for other in range(len(table.columns)):
        if other != position:
            values = [*column_values(table, other, comments), *[None] * len(places)]
            add_column(attributes, column_name(table, other, comments), values)
    if graph.sides is not None and isolated and side is None and SIDE_ATTRIBUTE not in attributes:
        raise table.error(
            "the side of the nodes without edges is not known. "
            f"Add a column {SIDE_ATTRIBUTE} of 0 and 1, or give nodes= a table for each side."
        )
    numbered = table.types.get(table.name(position)) is int and isinstance(graph.ids[0], int)
    notes = [*table.notes, f"the ids are in {table.name(position)!r}"]
    notes += [f"added {plural(len(isolated), 'node')} without edges"] * bool(isolated)
    notes += [f"there is no row for {plural(len(places), 'node')}"] * bool(places)
    joined = replace(
        graph,
        ids=[
            graph.ids[place] if place >= 0 else int(listed[at]) if numbered else listed[at]
            for at, place in enumerate(former)
        ],
        edges=np.argsort(former)[len(isolated) :].astype(np.int32)[graph.edges],
        node_attributes=attributes,
        sides=None if graph.sides is None else np.append(graph.sides, side or 0).astype(np.int8)[former],
        notes=(*graph.notes, *(f"node table: {note}" for note in notes)),
    )
    return with_line_remarks(joined, table.remarks, node_lines=np.pad(table.lines, (0, len(places))))


def _taken(values: Sequence[object], places: list[int]) -> Sequence[object]:
    return [values[place] if place >= 0 else None for place in places]


def _check_leftovers(table: Table, isolated: list[str], unlisted: list[str], graph: Graph) -> None:
    """Refuse ids that only the table has, or only the edges, if they look like a mistake."""
    if not set(map(_loosely, isolated)).isdisjoint(map(_loosely, unlisted)):
        raise table.error(
            "some ids differ from those of the edges only in letter case or in how a number or an accent is written. "
            "Spell them alike in both."
        )
    if lists_of_people(unlisted, [*map(str, graph.ids), *isolated]):
        raise LeakageError(f"{graph.source or 'the graph'}: {SEVERAL_PEOPLE}")


def _find_ids(graph: Graph, table: Table, comments: str) -> tuple[int, int | None]:
    """The column of ids, and in a two-mode graph the side to which they all belong, if there is one."""
    ids = set(map(str, graph.plain_ids)).union(map(str, graph.ids))
    columns = [unescape(column, comments) for column in table.columns]
    found = [len(ids.intersection(column.values)) for column in columns]
    if not any(found):
        raise table.error(
            f"no column holds the ids of the nodes of {graph.source or 'the graph'}. "
            "Make sure that this is its node table."
        )
    ends = [words(name) for name in graph.end_names or ()]
    names = table.names or ["id"]
    named = [at for at, name in enumerate(names) if found[at] and (names_ids(name) or words(name) in ends)]
    # Where edges name their ends by label, `Id` may hold a few of them by chance.
    likely = [at for at in named if 2 * found[at] >= max(found)]
    likely = likely[:1] or [at for at, count in enumerate(found) if 2 * count >= max(found)]
    likely = [at for at in likely if len(columns[at].values) == len(table.lines)] or likely
    if any(columns[at].values != columns[likely[0]].values for at in likely):
        raise table.error(f"several columns could hold the nodes' ids. Name the right one id. {table.listing()}")
    position = likely[0]
    if graph.sides is None:
        return position, None
    listed = set(columns[position].values)
    spelled_out = not listed.isdisjoint(map(str, graph.ids))
    known = graph.ids if spelled_out else graph.plain_ids
    sides = {side for node, side in zip(known, graph.sides.tolist(), strict=True) if str(node) in listed}
    if spelled_out:
        return position, sides.pop() if len(sides) == 1 and graph.plain_ids is graph.ids else None
    if (name := words(table.name(position))) in ends:
        return position, ends.index(name)
    if len(sides) > 1:
        raise table.error(
            "the two kinds of node share ids, and these could be of either kind. Name the column as the "
            'edges name that end, or write the ids as "left 1" and "right 1".'
        )
    return position, sides.pop()


def _check_ids(table: Table, position: int, ids: Column) -> None:
    if (empty := table.columns[position].blank()).any():
        raise table.error("the node's id is empty. Correct the line, or remove it.", empty)
    # Codes count up as values first appear, so the first one out of step is a repeat.
    if (repeated := ids.codes != np.arange(len(ids.codes))).any():
        first = table.lines[ids.codes[repeated.argmax()]]
        raise table.error(f"this node is on line {first} too, but a node table has one row for each.", repeated)


def _loosely(node: str) -> str:
    return (node.lstrip("0").removesuffix(".0") or "0") if NUMBER.fullmatch(node) else loose_spelling(node)
