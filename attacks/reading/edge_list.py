"""Edge lists: SNAP, KONECT, networkx's, and CSV, TSV or any other table with or without a header."""

import ast
import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from typing import cast

import numpy as np

from pytest_leakage.attacks.graph import SIDE_PREFIXES, Graph
from pytest_leakage.attacks.reading import doubts
from pytest_leakage.attacks.reading.cells import are_weights, column_name, column_values, weights
from pytest_leakage.attacks.reading.declarations import ENDS_FIRST, ISOLATED, TWO_MODE, opening_comments, unescape
from pytest_leakage.attacks.reading.ends import Ends, chosen_ends, is_header, named_ends, names_people_and_things
from pytest_leakage.attacks.reading.formats.matrix_table import read_matrix_table
from pytest_leakage.attacks.reading.records import add_column, by_name, flattened
from pytest_leakage.attacks.reading.remarks import with_line_remarks
from pytest_leakage.attacks.reading.sides import PREFIXED, by_ends
from pytest_leakage.tables import Column, Table, TextFile, read_table
from pytest_leakage.tables.columns import interleave

_DIRECTED = re.compile(r"^\s*(?:#\s*directed\b|%\s*asym\b)", re.I | re.M)
_KONECT = re.compile(r"\s*%\s*(a?sym|bip)\b")
_NETWORKX_LINE = re.compile(r"^(\S+)[ \t](\S+)[ \t](\{.*\})(?=\s*$)", re.M)


@dataclass(frozen=True)
class EdgeListOptions:
    """What the user has said about a table of edges. The first three are the arguments of `load_graph`."""

    columns: Sequence[str | int] | None = None
    header: bool | None = None
    two_mode: bool | None = None
    has_node_table: bool = False


def read_edge_list(file: TextFile, choices: EdgeListOptions) -> Graph:
    comments = opening_comments(file)
    from_networkx = _NETWORKX_LINE.match(file.text[len(comments) : len(comments) + 10_000].lstrip())
    if from_networkx:
        file = replace(file, text=_NETWORKX_LINE.sub(_quote_dictionary, file.text))
    # Tabs between numbers are otherwise read as runs of spaces, which cannot hold an empty cell.
    ours = ENDS_FIRST in comments
    top = file.text[: file.text.find("\n", len(comments) + 1)]
    tabs = "\t" in top and (ours or ISOLATED in comments or "# source\ttarget" in top)
    separator = "\t" if tabs else file.separator
    # Under a header that is declared, no row may be taken for a better one.
    header, known = (True, lambda _: False) if ours else (choices.header, is_header)
    table = read_table(file, known, chosen=choices.columns or (), header=header, separator=separator)
    return from_table(table, choices, comments, dictionaries=bool(from_networkx))


def from_table(table: Table, choices: EdgeListOptions, comments: str = "", dictionaries: bool = False) -> Graph:
    """The graph whose edges are the table's rows, or which it holds as a matrix."""
    if len(table.columns) < 2:
        raise table.error("an edge list has two columns or more, and this has one.")
    konect = _KONECT.match(comments)
    declared = bool(konect or _DIRECTED.search(comments)) or ENDS_FIRST in comments
    if choices.columns is not None:
        ends = chosen_ends(table, choices.columns)
    elif konect or ENDS_FIRST in comments:
        ends = 0, 1
    elif matrix := read_matrix_table(table, choices.two_mode):
        return matrix
    elif named := named_ends(table.names or ()):
        ends = named
    else:
        doubts.check_first_two_are_ends(table)
        ends = 0, 1
    graph = _join(table, ends, comments, choices.two_mode)
    ids = cast(list[str], graph.plain_ids)
    if choices.two_mode is None and graph.sides is None and not declared:
        graph = replace(graph, notes=graph.notes + doubts.check_one_kind(table, ends, ids, graph.edges))
    if not choices.has_node_table and ENDS_FIRST not in comments:
        _check_single_people(table, ends, ids)
    has_edge = ~table.columns[ends[1]].blank()
    rows = table if has_edge.all() else table.take(has_edge)
    graph = _with_attributes(graph, rows, ends, comments, dictionaries)
    graph = with_line_remarks(graph, table.remarks, edge_lines=rows.lines)
    if graph.plain_ids is graph.ids and all(table.types.get(table.name(end)) is int for end in ends):
        return replace(graph, ids=list(map(int, ids)))
    return graph


def _join(table: Table, ends: Ends, comments: str, two_mode: bool | None) -> Graph:
    """The nodes and edges, without attributes."""
    left, right = (table.columns[position] for position in ends)
    no_target = right.blank()
    unexpected = left.blank() if ISOLATED in comments else left.blank() | no_target
    if unexpected.any():
        raise table.error("one end of the edge is empty. Correct the line, or remove it.", unexpected)
    names = (column_name(table, ends[0], comments), column_name(table, ends[1], comments)) if table.names else None
    konect = _KONECT.match(comments)
    bipartite = bool(konect and konect[1] == "bip")
    unpaired = names is not None and not named_ends(names) and ENDS_FIRST not in comments
    if two_mode is None:
        declared = bipartite or TWO_MODE in comments or (unpaired and names_people_and_things(names or ()))
        two_mode = declared or None
    notes = table.notes
    if two_mode:
        left, right = unescape(left, comments), unescape(right, comments)
        if bipartite or not set(left.values).isdisjoint(right.take(~no_target).values):
            left, right = left.map(SIDE_PREFIXES[0].__add__), right.map(SIDE_PREFIXES[1].__add__)
            notes += (PREFIXED,)
    nodes = interleave(left, right)
    present = np.column_stack([np.ones(len(no_target), bool), ~no_target]).ravel()
    if no_target.any():
        nodes = nodes.take(present)
    if not two_mode:
        nodes = unescape(nodes, comments)
    edges = nodes.codes[np.repeat(~no_target, 2)[present]].reshape(-1, 2)
    notes += nodes.lookalikes("id")
    graph = Graph(nodes.values, edges, source=table.source, notes=notes, end_names=names, end_positions=ends)
    return by_ends(graph) if two_mode or (two_mode is None and unpaired) else graph


def _check_single_people(table: Table, ends: Ends, ids: Collection[str]) -> None:
    if lists := doubts.lists_of_people(ids, ids):
        left, right = (table.columns[end].map(str.strip).equals(lists[0]) for end in ends)
        raise table.error(doubts.SEVERAL_PEOPLE, left | right)


def _with_attributes(graph: Graph, table: Table, ends: Ends, comments: str, dictionaries: bool) -> Graph:
    attributes: dict[str, Sequence[object]] = {}
    notes = graph.notes
    for position, column in enumerate(table.columns):
        if position in ends:
            continue
        name = _attribute_name(table, position, ends, comments)
        if dictionaries:
            attributes |= _dictionaries(table, column)
        elif name == "weight":
            values, remarks = weights(table, position, comments)
            add_column(attributes, name, values)
            notes += remarks
        else:
            add_column(attributes, name, column_values(table, position, comments))
    # Gephi writes each edge's direction in a column.
    kinds = {str(kind).casefold() for kind in set(map(str, attributes.get("Type", attributes.get("type", ()))))}
    directed = bool(_DIRECTED.search(comments)) or ("directed" in kinds and ENDS_FIRST not in comments)
    return replace(graph, directed=directed, edge_attributes=attributes, notes=notes)


def _attribute_name(table: Table, position: int, ends: Ends, comments: str) -> str:
    if table.names:
        name = column_name(table, position, comments)
        first_weight = name.casefold() == "weight" and "weight" not in table.names and ENDS_FIRST not in comments
        return "weight" if first_weight else name
    if position == 2 and max(ends) == 1 and are_weights(table.columns[2]):
        return "weight"
    return "time" if position == 3 and _KONECT.match(comments) else table.name(position)


def _quote_dictionary(line: re.Match[str]) -> str:
    return '{}\t{}\t"{}"'.format(line[1], line[2], line[3].replace('"', '""'))


def _dictionaries(table: Table, column: Column) -> dict[str, Sequence[object]]:
    """The attributes that networkx writes after each edge, as in `{'weight': 4}`."""
    try:
        records = [flattened(dict(ast.literal_eval(value))) for value in column.values]
    except (ValueError, TypeError, SyntaxError, RecursionError, MemoryError):
        return {table.name(2): column.cells()}
    return {name: column.spread(values) for name, values in by_name(records).items()}
