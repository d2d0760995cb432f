"""A workbook with a sheet of edges. Every other sheet that holds anything must be a node table or plain notes."""

from dataclasses import replace

from pytest_leakage.attacks.graph import Graph
from pytest_leakage.attacks.reading.edge_list import EdgeListOptions, read_edge_list
from pytest_leakage.attacks.reading.ends import named_ends
from pytest_leakage.attacks.reading.node_table import read_node_table, with_node_table
from pytest_leakage.attacks.reading.remarks import with_graph_attributes
from pytest_leakage.errors import LeakageError
from pytest_leakage.tables import TextFile, words

_EDGE_SHEETS = {"edges", "edge", "edgelist", "links", "ties"}
_NODE_SHEETS = {"nodes", "node", "vertices", "people"}
_HEADER_LINES = 20


def read_workbook(sheets: dict[str, TextFile], choices: EdgeListOptions) -> Graph:
    name = max(sheets, key=lambda name: _signs_of_edges(name, sheets[name], choices))
    others = {title: sheet for title, sheet in sheets.items() if title != name}
    has_node_table = choices.has_node_table or any(map(_is_table, others.values()))
    graph = read_edge_list(sheets[name], replace(choices, has_node_table=has_node_table))
    for title, sheet in reversed(others.items()):
        if _has_ends(sheet, choices):
            raise sheet.error(f"this lists edges, and so does the sheet {name!r}. Put them all on one sheet.")
        lines = [line.strip() for line in sheet.lines() if line.strip()]
        if not _is_table(sheet) and set(lines).isdisjoint(map(str, graph.plain_ids)):
            graph = with_graph_attributes(graph, {f"sheet {title}": "\n".join(lines)})
            continue
        try:
            graph = with_node_table(graph, *read_node_table(sheet, graph))
        except LeakageError as error:
            raise LeakageError(
                f"{error} Every sheet is published, so all but {name!r}, which holds the edges, must be node tables "
                "or plain notes. Remove any other."
            ) from error
    return replace(graph, notes=(f"the edges are on the sheet {name!r}", *graph.notes)) if others else graph


def _is_table(sheet: TextFile) -> bool:
    return any("\t" in line.strip() for line in sheet.lines())


def _signs_of_edges(name: str, sheet: TextFile, choices: EdgeListOptions) -> tuple[bool, ...]:
    named = set(words(name))
    return _has_ends(sheet, choices), _is_table(sheet), bool(named & _EDGE_SHEETS), not named & _NODE_SHEETS


def _has_ends(sheet: TextFile, choices: EdgeListOptions) -> bool:
    chosen = {str(column).casefold() for column in choices.columns or ("source", "target")}
    top = [line.strip().casefold().split("\t") for _, line in zip(range(_HEADER_LINES), sheet.lines(), strict=False)]
    by_name = not any(map(str.isdecimal, chosen))
    return any((by_name and chosen <= set(cells)) or named_ends(cells) for cells in top)
