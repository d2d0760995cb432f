"""Edge lists, node tables and truth tables whose cells a spreadsheet does not run."""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import chain, islice
from numbers import Real
from typing import BinaryIO

import numpy as np

from pytest_leakage.attacks.graph import Graph
from pytest_leakage.attacks.reading import declarations
from pytest_leakage.attacks.reading.doubts import lists_of_people
from pytest_leakage.attacks.reading.ends import SURE_PAIRS, named_ends, names_ratings
from pytest_leakage.attacks.reading.sides import by_ends
from pytest_leakage.tables.frames import cell_text

_NEEDS_QUOTES = frozenset(',;|" \t\r\n')
# An amount or a time that a spreadsheet takes for just that needs no escape.
_PLAIN_VALUE = re.compile(r"-?(?:0|[1-9]\d{0,14})(?:\.\d+)?|\d{4}-\d\d-\d\d(?:[T ][\d:.+Z-]+)?", re.A)
_NUMBER_TYPES = (Real, np.bool_, type(None))


def needs_node_table(graph: Graph) -> bool:
    """Whether there is more to say about the nodes than the columns of ends can."""
    if graph.node_attributes:
        return True
    if graph.sides is None:
        return False
    implied = by_ends(replace(graph, sides=None)).sides
    return implied is None or not np.array_equal(graph.sides, implied)


def write_edges(graph: Graph, stream: BinaryIO, suffix: str) -> None:
    ids, has_table = list(map(str, graph.ids)), needs_node_table(graph)
    cells = np.array(list(map(_cell, ids)), object)
    isolated = cells[:0] if has_table else cells[np.bincount(graph.edges.ravel(), minlength=len(ids)) == 0]
    # A row that equals the header would be skipped as a repeat of it.
    ends = graph.end_names if graph.end_names and set(graph.end_names).isdisjoint(ids) else ("source", "target")
    names = [name if name.isidentifier() else _cell(name) for name in ends]
    names += map(_cell, graph.edge_attributes)
    columns = list(map(_value_cells, graph.edge_attributes.values()))
    two_mode = graph.sides is not None and not has_table
    in_doubt = named_ends(names, SURE_PAIRS) != (0, 1) or bool(lists_of_people(ids, ids))
    in_doubt = in_doubt or (names_ratings(names) and graph.loops > 0)
    declared = {
        declarations.DIRECTED: graph.directed,
        declarations.ENDS_FIRST: in_doubt or _is_read_otherwise(graph),
        declarations.TWO_MODE: two_mode,
        declarations.NODE_TABLE: has_table,
        declarations.ISOLATED: len(isolated) > 0,
        **_cell_declarations(graph.edge_attributes, 2, chain(cells, names, *columns)),
    }
    rows = chain(
        zip(*cells[graph.edges].T.tolist(), *columns, strict=True),
        ([node] + [""] * (len(names) - 1) for node in isolated),
    )
    commented = names[:2] == ["source", "target"] and not declared[declarations.ENDS_FIRST]
    _write_table(stream, suffix, declared, names, rows, commented)


def _is_read_otherwise(graph: Graph) -> bool:
    """Whether the reader would take a column for the weight, or for Gephi's direction, though it is none."""
    attributes = graph.edge_attributes
    kinds = {str(kind).casefold() for name in ("Type", "type") for kind in attributes.get(name, ())}
    renamed = any(name.casefold() == "weight" != name for name in attributes)
    return renamed or ("directed" in kinds and not graph.directed)


def write_nodes(graph: Graph, stream: BinaryIO, suffix: str) -> None:
    attributes = graph.node_columns
    columns = [[_cell(str(node)) for node in graph.ids], *map(_value_cells, attributes.values())]
    name = "id"
    while name in attributes or name in graph.ids:
        name = f"node_{name}"
    names = [name, *map(_cell, attributes)]
    declared = _cell_declarations(attributes, 1, chain(names, *columns))
    _write_table(stream, suffix, declared, names, zip(*columns, strict=True), commented=False)


def write_pairs(published: list[str], original: list[str], stream: BinaryIO, suffix: str) -> None:
    columns = [list(map(_cell, ids)) for ids in (published, original)]
    declared = _cell_declarations({}, 2, chain(*columns))
    _write_table(stream, suffix, declared, ["published", "original"], zip(*columns, strict=True), commented=True)


def _cell_declarations(attributes: Mapping[str, Sequence[object]], first: int, cells: Iterable[str]) -> dict[str, bool]:
    """The comments that say how to read the cells. The attributes stand from column `first` on."""
    numeric = []
    for position, (name, values) in enumerate(attributes.items(), first):
        kinds = set(map(type, values))
        if all(issubclass(kind, _NUMBER_TYPES) for kind in kinds) and kinds != {type(None)}:
            # An edge's weights are read as floats in any case.
            plain = name == "weight" and first == 2 and not kinds & {bool, np.bool_}
            if not (plain and (np.abs(np.array(list(filter(None, values)), float)) < 2**53).all()):
                numeric.append(str(position))
    return {
        declarations.ESCAPED: any(cell.startswith(("'", "\"'")) for cell in cells),
        declarations.NUMBERS + " ".join(numeric): bool(numeric),
    }


def _write_table(
    stream: BinaryIO,
    suffix: str,
    declared: Mapping[str, bool],
    names: list[str],
    rows: Iterator[Sequence[str]],
    commented: bool,
) -> None:
    separator = "," if suffix == ".csv" else "\t"
    # Tools that read bare edge lists expect a comment where spreadsheets expect a header.
    commented = commented and suffix not in (".csv", ".tsv") and all(map(str.isidentifier, names))
    header = "# " * commented + separator.join(names)
    lines = chain((comment for comment, needed in declared.items() if needed), [header], map(separator.join, rows))
    while batch := list(islice(lines, 2**16)):
        stream.write(("\n".join(batch) + "\n").encode())


def _cell(text: str) -> str:
    return _quoted(declarations.escape(text))


def _quoted(cell: str) -> str:
    return cell if _NEEDS_QUOTES.isdisjoint(cell) else '"{}"'.format(cell.replace('"', '""'))


def _value_cells(values: Sequence[object]) -> list[str]:
    return list(map(_value_cell, values))


def _value_cell(value: object) -> str:
    if value is None:
        return ""
    if isinstance(value, int | float | Real | np.bool_):
        return str(value)
    text = cell_text(value)
    return _quoted(text) if _PLAIN_VALUE.fullmatch(text) else _cell(text)
