"""Formats with a line for each node that lists its neighbours: plain adjacency lists, and METIS."""

import re
from collections import Counter
from dataclasses import replace

import numpy as np

from pytest_leakage.attacks.graph import Graph
from pytest_leakage.attacks.reading.cells import number_or_text
from pytest_leakage.attacks.reading.declarations import opening_comments
from pytest_leakage.attacks.reading.records import EdgeRecord, from_records, numbered
from pytest_leakage.attacks.reading.remarks import with_line_remarks
from pytest_leakage.errors import LeakageError
from pytest_leakage.tables import Column, TextFile
from pytest_leakage.tables.text import Remark

_METIS_HEADER = re.compile(r"\s*(\d{1,9})[ \t]+(\d{1,10})(?:[ \t]+([01]{1,3})(?:[ \t]+(\d{1,3}))?)?[ \t\r]*\n")
# networkx opens its adjacency lists with the command, the time and the graph's name.
_NETWORKX_COMMENTS = re.compile(r"#.*\n# GMT ")
_COLON_LINES = re.compile(r"(?:\s*+[^\s:,;]++:(?:[ \t].*+)?+\r?(?:\n|\Z)){2}")
_SAMPLE_LINES = 500


def is_adjacency_list(file: TextFile) -> bool:
    """Lines of differing length alone do not make one, since a damaged edge list has them too."""
    start = len(opening_comments(file))
    named = file.suffix in (".adjlist", ".adj")
    return named or bool(_NETWORKX_COMMENTS.match(file.text) or _COLON_LINES.match(file.text, start))


def read_adjacency_list(file: TextFile) -> Graph:
    """Each line is a node and its neighbours, as in `a b c` or `a: b, c`."""
    cells: list[str] = []
    lines, counts, remarks = [], [], []
    for number, line in enumerate(file.lines(), 1):
        content, _, comment = f" {line}".partition(" #")
        if comment:
            remarks.append(Remark(number, comment.strip()))
        if "{" in content:
            raise file.error("an adjacency list with attributes is not read. Save it as GraphML.", number)
        if row := re.sub(r"^(\s*\S+):(?=\s)|[,;]", r"\1 ", content + " ").split():
            cells += row
            lines.append(number)
            counts.append(len(row))
    nodes = Column.of(cells)
    starts = np.cumsum([0, *counts])[:-1]
    edges = np.column_stack([np.repeat(nodes.codes[starts], np.array(counts, int) - 1), np.delete(nodes.codes, starts)])
    node_lines = np.zeros(len(nodes.values), np.int32)
    node_lines[nodes.codes[starts]] = lines
    directed = any(remark.text.lower().startswith("directed") for remark in remarks)
    graph = Graph(nodes.values, edges, directed, notes=("read as an adjacency list",))
    return with_line_remarks(graph, remarks, node_lines)


def is_metis(file: TextFile) -> bool:
    """Whether a line of sizes is followed by lines that are no table, or the file is named and sized as METIS."""
    header = _METIS_HEADER.match(file.text, len(opening_comments(file)))
    if not header:
        return False
    named = file.suffix in (".graph", ".metis")
    if not named and not int(header[1]) - 1 <= file.line_count <= 1.1 * int(header[1]) + 100:
        return False
    lines = zip(range(_SAMPLE_LINES), file.lines(header.start(1)), strict=False)
    ragged = len({len(line.split()) for _, line in lines if line.strip() and line.lstrip()[0] not in "%#"}) > 1
    if named and (ragged or file.suffix == ".metis"):
        return True
    if not named and not ragged:
        return False
    try:
        read_metis(file)
    except LeakageError:
        return False
    return True


def read_metis(file: TextFile) -> Graph:
    """Nodes are the numbers of their lines, from "1". Each edge is listed at both ends and kept once."""
    rows: list[tuple[int, str]] = []
    remarks = []
    for number, line in enumerate(file.lines(), 1):
        if line.lstrip().startswith(("%", "#")):
            remarks.append(Remark(number, line.strip().lstrip("%#").strip()))
        elif rows or line.strip():
            rows.append((number, line))
    size, edge_count, *options = map(int, rows.pop(0)[1].split())
    sized, node_weighted, weighted = (digit == "1" for digit in f"{options[0] if options else 0:03}")
    names = ["size"] * sized + ["weight"] * node_weighted
    names += [f"weight ({count})" for count in range(2, options[1] + 1)] if options[1:] and node_weighted else []
    while len(rows) > size and not rows[-1][1].strip():
        rows.pop()
    if len(rows) > size:
        raise file.error(f"METIS with {size:,} nodes ends before this line. Correct the first line.", rows[size][0])
    nodes: dict[str, dict[str, object]] = {node: {} for node in numbered(size, start=1)}
    edges: list[EdgeRecord] = []
    unanswered: Counter[tuple[str, str, object]] = Counter()
    for node, (number, line) in zip(nodes, rows, strict=False):
        cells = line.split()
        nodes[node].update(zip(names, map(number_or_text, cells), strict=False))
        neighbours = cells[len(names) :: 1 + weighted]
        values = list(map(number_or_text, cells[len(names) + 1 :: 2])) if weighted else [None] * len(neighbours)
        if len(values) != len(neighbours) or not all(map(nodes.__contains__, neighbours)):
            expected = f"node numbers from 1 to {size:,}" + ", each with a weight" * weighted
            raise file.error(f"METIS has {expected} here. Correct the line.", number)
        for neighbour, value in zip(neighbours, values, strict=True):
            if unanswered[neighbour, node, value]:
                unanswered[neighbour, node, value] -= 1
            else:
                unanswered[node, neighbour, value] += node != neighbour
                edges.append((node, neighbour, {"weight": value} if weighted else {}))
    if any(unanswered.values()) or len(edges) != edge_count:
        raise file.error(
            f"METIS lists each edge at both ends, and this file does not do so for the {edge_count:,} edges "
            "that it declares. Copy it again."
        )
    graph = replace(from_records(nodes, edges, directed=False), notes=("read as METIS",))
    return with_line_remarks(graph, remarks, [number for number, _ in rows] + [0] * (size - len(rows)))
