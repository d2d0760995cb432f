"""GML, parsed by networkx."""

import re
from itertools import count

from pytest_leakage.attacks.graph import Graph
from pytest_leakage.attacks.reading.records import from_records, named_by_label
from pytest_leakage.tables import TextFile
from pytest_leakage.tables.text import excerpt

# Strings and comments are matched only so that words inside them are left alone.
_KEYWORD = re.compile(r'"[^"]*"|#.*|\b(?P<list>graph|edge)\s*\[|\b(?P<flag>directed)(?=\s+\d)')
_POSITION, _DIRECTED = "positionInFile", "directedInFile"


def read_gml(file: TextFile) -> Graph:
    import networkx as nx

    try:
        parsed = nx.parse_gml(_keeping_order(file.text), label=None)
    except (nx.NetworkXError, AttributeError, IndexError, RecursionError, TypeError, ValueError) as error:
        reason = re.sub(r" at \((\d+), \d+\)$", "", str(error))
        line = re.search(r" at \((\d+), \d+\)$", str(error))
        raise file.error(f"not valid GML: {excerpt(reason)}.", line and int(line[1])) from error
    edges = sorted(parsed.edges(data=True), key=lambda edge: edge[2].pop(_POSITION))
    return named_by_label(from_records(parsed.nodes, edges, bool(parsed.graph.get(_DIRECTED))))


def _keeping_order(text: str) -> str:
    """networkx refuses repeated edges and forgets their order and orientation, unless the text says this."""
    positions = count()

    def mark(found: re.Match[str]) -> str:
        if found["list"] == "graph":
            return f"{found[0]} multigraph 1 directed 1 "
        if found["list"] == "edge":
            return f"{found[0]} {_POSITION} {next(positions)} "
        return _DIRECTED if found["flag"] else found[0]

    return _KEYWORD.sub(mark, text)
