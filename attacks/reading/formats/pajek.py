"""Pajek. networkx's reader merges nodes that share a label and takes a section's heading for an edge."""

import re
from dataclasses import replace

import numpy as np

from pytest_leakage.attacks.graph import Graph
from pytest_leakage.attacks.reading.cells import number_or_text
from pytest_leakage.attacks.reading.records import (
    Attributes,
    EdgeRecord,
    add_column,
    from_records,
    named_by_label,
    numbered,
    with_directions,
)
from pytest_leakage.attacks.reading.remarks import with_graph_attributes, with_line_remarks
from pytest_leakage.errors import LeakageError
from pytest_leakage.tables import TextFile
from pytest_leakage.tables.separators import NUMBER
from pytest_leakage.tables.text import Remark, excerpt

_CELL = re.compile(r'"([^"]*)"|(\[[^\]]*\]|\S+)')
_NO_ATTRIBUTES: Attributes = {}
_EDGES = {"*arcs", "*arcslist", "*edges", "*edgeslist", "*matrix"}
_COLUMNS = {"*partition", "*vector", "*permutation"}
_SHAPES = {"ellipse", "box", "diamond", "triangle", "cross", "empty", "house", "man", "woman"}


def read_pajek(file: TextFile) -> Graph:
    reader = _PajekReader(file)
    for number, line in enumerate(file.lines(), 1):
        reader.read(number, line)
    return reader.graph()


class _PajekReader:
    """Takes a network or a project file line by line."""

    def __init__(self, file: TextFile) -> None:
        self._file = file
        self._line = 0
        self._section = ""
        self._remarks: list[Remark] = []
        self._nodes: dict[str, Attributes] = {}
        self._node_lines: dict[str, int] = {}
        self._first_side = 0
        """How many nodes are on the first side of a two-mode network."""
        self._edges: list[EdgeRecord] = []
        self._edge_lines: list[int] = []
        self._directed: list[bool] = []
        self._relations: list[str | None] = []
        self._relation_names: dict[str, str] = {}
        self._relation: str | None = None
        self._matrix_cells = 0
        self._columns: dict[str, list[object]] = {}
        self._column: list[object] = []

    def read(self, number: int, line: str) -> None:
        self._line = number
        cells = ["".join(cell) for cell in _CELL.findall(line)] if '"' in line or "[" in line else line.split()
        if not cells:
            return
        if line.lstrip().startswith(("%", "#")):
            self._remarks.append(Remark(number, line.strip().lstrip("%#").strip()))
        elif cells[0].startswith("*"):
            self._begin(cells[0].lower(), cells[1:])
        elif self._section in _COLUMNS:
            self._column += map(number_or_text, cells)
        elif self._section == "*cluster":
            for node in cells:
                self._column[int(self._vertex_number(node)) - 1] = True
        elif self._section == "*vertices":
            if self._node_lines.setdefault(self._vertex_number(cells[0]), number) != number:
                raise self._error(f"vertex {cells[0]} is described twice. Keep one of the two lines.")
            self._nodes[cells[0]] = _vertex(cells[1:])
        elif self._section == "*matrix":
            self._read_matrix_cells(cells)
        else:
            self._read_edges(cells)

    def graph(self) -> Graph:
        self._check_matrix_is_whole()
        graph = with_directions(from_records(self._nodes, self._edges, directed=False), self._directed)
        nodes, edges = dict(graph.node_attributes), dict(graph.edge_attributes)
        for name, values in self._columns.items():
            if len(values) != len(self._nodes):
                raise self._file.error(
                    f"{excerpt(name)} has {len(values):,} values for {len(self._nodes):,} vertices. "
                    "Save the network with only the partitions and vectors that belong to it."
                )
            add_column(nodes, name, values)
        relations = [relation and self._relation_names.get(relation, relation) for relation in self._relations]
        about = {}
        if len(set(relations)) > 1:
            add_column(edges, "relation", relations)
        elif any(relations):
            about["relation"] = relations[0]
        sides = (np.arange(len(self._nodes)) >= self._first_side).astype(np.int8) if self._first_side else None
        graph = replace(graph, node_attributes=nodes, edge_attributes=edges, sides=sides)
        node_lines = [self._node_lines.get(node, 0) for node in self._nodes] if self._remarks else []
        graph = with_line_remarks(graph, self._remarks, node_lines, self._edge_lines)
        return named_by_label(with_graph_attributes(graph, about))

    def _begin(self, section: str, rest: list[str]) -> None:
        self._check_matrix_is_whole()
        if section == "*vertices" and self._section in _COLUMNS:
            return
        if section in _COLUMNS or section == "*cluster":
            self._column = [False] * len(self._nodes) if section == "*cluster" else []
            add_column(self._columns, " ".join(rest) or section[1:], self._column)
        elif section in _EDGES:
            heading = re.fullmatch(r"(?::\s*(\d+))?\s*(.*)", " ".join(rest))
            self._relation = heading and (heading[1] or heading[2] or None)
            if heading and heading[1] and heading[2]:
                self._relation_names[heading[1]] = heading[2]
        elif section not in ("*network", "*vertices") or self._nodes:
            raise self._error(
                f"cannot read {excerpt(section)} here. Save one network, with its partitions and vectors."
            )
        elif section == "*network":
            self._remarks.append(Remark(self._line, " ".join(rest)))
        else:
            sizes = [int(cell) for cell in rest if cell.isdecimal() and len(cell) <= 18]
            if not 0 < len(sizes) == len(rest) <= 2 or sizes[-1] > sizes[0]:
                raise self._error("*Vertices is not followed by their number. Add it.")
            self._nodes = dict.fromkeys(numbered(sizes[0], start=1), _NO_ATTRIBUTES)
            self._first_side = sizes[-1] % max(sizes[0], 1)
        self._section = section

    def _read_edges(self, cells: list[str]) -> None:
        relation = self._relation
        if cells[0].endswith(":") and len(cells) > 1:
            relation = cells.pop(0).removesuffix(":")
        if self._section.endswith("list"):
            for target in cells[1:]:
                self._add_edge(cells[0], target, _NO_ATTRIBUTES, relation)
            return
        source, target, *rest = cells if len(cells) > 1 else (cells[0], "")
        attributes = {"weight": _number(rest.pop(0))} if rest and NUMBER.fullmatch(rest[0]) else {}
        self._add_edge(source, target, _with_options(attributes, rest), relation)

    def _read_matrix_cells(self, cells: list[str]) -> None:
        """A two-mode matrix has a row for each node of the first side, and a column for each of the second."""
        width = len(self._nodes) - self._first_side
        for at, weight in enumerate(map(_number, cells), self._matrix_cells):
            if weight != 0:
                row, column = divmod(at, max(width, 1))
                self._add_edge(str(row + 1), str(self._first_side + column + 1), {"weight": weight}, self._relation)
        self._matrix_cells += len(cells)

    def _check_matrix_is_whole(self) -> None:
        rows, columns = self._first_side or len(self._nodes), len(self._nodes) - self._first_side
        if self._section == "*matrix" and self._matrix_cells != rows * columns:
            raise self._error(f"the matrix has {self._matrix_cells:,} cells, not {rows:,} rows of {columns:,}.")
        self._matrix_cells = 0

    def _add_edge(self, source: str, target: str, attributes: Attributes, relation: str | None) -> None:
        self._edges.append((self._vertex_number(source), self._vertex_number(target), attributes))
        self._edge_lines.append(self._line)
        self._relations.append(relation)
        self._directed.append(
            self._section.startswith("*arcs") or (self._section == "*matrix" and not self._first_side)
        )

    def _vertex_number(self, cell: str) -> str:
        if cell not in self._nodes:
            raise self._error(
                f"expected vertex numbers from 1 to {len(self._nodes)}, found {excerpt(cell)}. "
                "Correct the line, or remove it."
            )
        return cell

    def _error(self, message: str) -> LeakageError:
        return self._file.error(message, self._line)


def _vertex(cells: list[str]) -> Attributes:
    attributes: dict[str, object] = {"label": cells.pop(0)} if cells else {}
    for axis in "xyz":
        if cells and NUMBER.fullmatch(cells[0]):
            attributes[axis] = _number(cells.pop(0))
    if cells and cells[0] in _SHAPES:
        attributes["shape"] = cells.pop(0)
    return _with_options(attributes, cells)


def _with_options(attributes: dict[str, object], cells: list[str]) -> Attributes:
    """Add what ends a line: periods such as `[1-5]`, and pairs such as `ic Red`."""
    options = []
    for cell in cells:
        if cell.startswith("[") and cell.endswith("]"):
            add_column(attributes, "time", cell[1:-1])
        else:
            options.append(cell)
    if len(options) % 2 == 0 and all(map(str.isidentifier, options[::2])):
        for name, value in zip(options[::2], options[1::2], strict=True):
            add_column(attributes, name, value)
    else:
        attributes["drawing"] = " ".join(options)
    return attributes


def _number(cell: str) -> object:
    return float(cell.replace(",", ".")) if NUMBER.fullmatch(cell) else cell
