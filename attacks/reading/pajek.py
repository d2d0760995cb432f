"""Pajek. networkx's reader merges nodes that share a label and takes a section's heading for an edge."""

import re
from collections.abc import Iterator

from pytest_leakage.attacks.graph import Graph
from pytest_leakage.attacks.reading.records import (
    Attributes,
    EdgeRecord,
    from_records,
    named_by_label,
    numbered,
)
from pytest_leakage.tables import TextFile
from pytest_leakage.tables.separators import NUMBER
from pytest_leakage.tables.text import excerpt

_CELL = re.compile(r'"([^"]*)"|(\S+)')
_NO_ATTRIBUTES: Attributes = {}
_DIRECTED = {"*arcs", "*arcslist", "*matrix"}
_SECTIONS = {"*network", "*vertices", "*edges", "*edgeslist", *_DIRECTED}


def read_pajek(file: TextFile) -> Graph:
    nodes: dict[str, Attributes] = {}
    edges: list[EdgeRecord] = []
    section, row, directed = "", 0, False
    for number, line in enumerate(file.lines(), 1):
        cells = ["".join(cell) for cell in _CELL.findall(line)] if '"' in line else line.split()
        if not cells or cells[0].startswith(("%", "#")):
            continue
        if cells[0].startswith("*"):
            section, row = cells[0].lower(), 0
            if section not in _SECTIONS or (section == "*vertices" and nodes):
                raise file.error(f"cannot read {excerpt(cells[0])} here. Save one network alone.", number)
            if section == "*vertices":
                if len(cells) < 2 or not cells[1].isdecimal() or len(cells[1]) > 18:
                    raise file.error("*Vertices is not followed by their number. Add it.", number)
                nodes = dict.fromkeys(numbered(int(cells[1]), start=1), _NO_ATTRIBUTES)
            continue
        row += 1
        if section == "*vertices" and cells[0] in nodes:
            nodes[cells[0]] = _vertex(cells[1:])
            continue
        for edge in _edges(section, row, cells):
            if edge[0] not in nodes or edge[1] not in nodes:
                raise file.error(
                    f"expected vertex numbers from 1 to {len(nodes)}: {excerpt(line.strip())}. "
                    "Correct the line, or remove it.",
                    number,
                )
            edges.append(edge)
            directed |= section in _DIRECTED
    return named_by_label(from_records(nodes, edges, directed))


def _vertex(cells: list[str]) -> dict[str, object]:
    attributes: dict[str, object] = {"label": cells.pop(0)} if cells else {}
    for axis in "xyz":
        if cells and NUMBER.fullmatch(cells[0]):
            attributes[axis] = _number(cells.pop(0))
    return attributes | _drawing(cells)


def _edges(section: str, row: int, cells: list[str]) -> Iterator[EdgeRecord]:
    if section == "*matrix":
        for column, weight in enumerate(map(_number, cells), 1):
            if weight != 0:
                yield str(row), str(column), {"weight": weight}
    elif section.endswith("list"):
        yield from ((cells[0], target, {}) for target in cells[1:])
    else:
        source, target, *rest = cells if len(cells) > 1 else (cells[0], "")
        weight = {"weight": _number(rest.pop(0))} if rest and NUMBER.fullmatch(rest[0]) else {}
        yield source, target, weight | _drawing(rest)


def _drawing(cells: list[str]) -> dict[str, object]:
    return {"drawing": " ".join(cells)} if cells else {}


def _number(cell: str) -> object:
    return float(cell.replace(",", ".")) if NUMBER.fullmatch(cell) else cell
