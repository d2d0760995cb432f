"""Tables that could mean two graphs. Each doubt is an error that names the option that settles it.

- One of the first two columns looks like a time or a row number, or two other columns look more like the ends.
- No id occurs twice in the first column, as in a node table.
- The two ends look like users and items that are each numbered from 0 or 1.
- A wide table of mostly zeros may be a matrix of people and events.
- A cell such as `bo@x; cy@x` seems to list several people. If it is one node, the node table must list it.
"""

import re
from collections.abc import Collection, Sequence
from itertools import combinations

import numpy as np
from numpy.typing import NDArray

from pytest_leakage.attacks.reading.ends import (
    PAIRS_OF_ONE_KIND,
    Ends,
    describes_edge,
    named_ends,
    names_ids,
    names_ratings,
)
from pytest_leakage.tables import Column, Table
from pytest_leakage.tables.columns import interleave
from pytest_leakage.tables.separators import NUMBER

SEVERAL_PEOPLE = (
    "an end of an edge seems to list several people. Give each of them a row of their own. "
    "If it is one node, give nodes= a node table that has it."
)

TWO_KINDS = (
    "the two ends may be different kinds of node that share numbers, as users and items often do. "
    "Set two_mode=True if 1 in one column is not 1 in the other, and two_mode=False if it is."
)
MAYBE_TWO_KINDS = "took equal numbers at the two ends for one node, though nothing in the rows shows that they are"

_SAMPLE = 200
_FEW_ROWS = 10
_COMPARED_COLUMNS = 5
_MAX_RATINGS = 11
# A date, a time of day, a fraction, or seconds or milliseconds since 1970 that fall in 1995 to 2039.
_TIME = re.compile(
    r"(?:\d{4}([-/.])\d\d?\1\d\d?|\d\d?([-/.])\d\d?\2(?:\d\d){1,2})(?:[T ].*)?|\d\d?:\d\d(?::[\d.]+)?(?: ?[AP]M)?"
    r"|\d+\.\d+|(?:[89]|1\d|2[01])\d{8}(?:\d{3})?"
)
_LIST_MARK = re.compile(r"[;,|]|@[^\s@]*+\s[^@]*+@")
_ADDRESS = re.compile(r"[^\s;,|<>@]@[^\s;,|<>@]+")


def check_first_two_are_ends(table: Table) -> None:
    """For a table whose header, if it has one, names no pair of ends."""
    width = len(table.columns)
    columns = [column.map(str.strip) for column in table.columns[: _COMPARED_COLUMNS if width > 2 else 2]]
    other = _likelier_ends(columns)
    example = "(..., ...)" if other is None else other
    settle = f"Set columns={example} to the two that hold an edge's ends. {table.listing()}"
    if other is None and _lists_nodes(table, columns):
        raise table.error(
            "this may be a node table, as no id in its first column occurs twice. If so, give the edges as the "
            f"graph and this table as nodes=. If it does list edges, say which columns hold their ends with columns=. "
            f"{table.listing()}"
        )
    if width > 2 and (timed := _time_among_ends(columns)) is not None:
        raise table.error(f"column {timed} looks like a time, not like an end of an edge. {settle}")
    if other:
        raise table.error(
            f"columns {other[0]} and {other[1]} look more like an edge's ends than the first two, "
            f"of which one may be a time or a row number. {settle}"
        )
    if table.names and _header_leaves_doubt(table.names, columns):
        raise table.error(f"the header does not say which columns hold an edge's ends. {settle}")


def _likelier_ends(columns: list[Column]) -> Ends | None:
    """Two columns that hold the same ids much more plainly than the first two do."""
    if len(columns) == 2 or len(columns[0].codes) < 3:
        return None
    ids = [set(column.values) - {""} for column in columns]

    def overlap(first: int, second: int) -> float:
        shared = len(ids[first] & ids[second])
        return shared / max(len(ids[first]) + len(ids[second]) - shared, 1)

    def loops(first: int, second: int) -> tuple[int, float]:
        return _loops(interleave(columns[first], columns[second]).codes.reshape(-1, 2))

    usual = overlap(0, 1)
    for pair in combinations(range(len(columns)), 2):
        # Two later columns that are alike are more often the roles or the times of the ends.
        if pair == (0, 1) or (pair[0] > 1 and not any(map(_holds_times, columns[:2]))):
            continue
        if (shared := overlap(*pair)) < 0.25:
            continue
        found, expected = loops(*pair)
        if 2 * found > len(columns[0].codes):
            continue
        # A weight may equal an id by chance, whereas people avoid meeting themselves.
        avoided = expected > 4 and found < expected / 4
        if not avoided and not ids[pair[1]].isdisjoint("1234") and (pair[0] == 0 or shared < 0.6):
            continue
        if shared > 2 * usual or (shared > 0.8 and avoided and loops(0, 1)[0] > 2):
            return pair
    return None


def _lists_nodes(table: Table, columns: list[Column]) -> bool:
    first, second = columns[:2]
    rows = len(table.lines)
    if len(first.values) < rows or _holds_times(first):
        return False
    if table.names and names_ids(table.names[0]):
        return True
    if not set(first.values).isdisjoint(second.values):
        return False
    if table.names:
        return rows > 2 or describes_edge(table.names[1])
    return len(second.values) > 1 and (rows >= _FEW_ROWS or _holds_numbers(first) != _holds_numbers(second))


def _time_among_ends(columns: list[Column]) -> int | None:
    first, second, third = columns[:3]
    timed = [_holds_times(first), _holds_times(second)]
    # Telephone numbers can look like times, but then both ends are alike.
    lengths = {len(value) for column in (first, second) for value in column.values[:_SAMPLE]}
    alike = (
        _holds_numbers(first) and _holds_numbers(second) and (all(timed) or (len(lengths) == 1 and min(lengths) > 8))
    )
    if any(timed) and not alike:
        return timed.index(True)
    rising = _holds_numbers(first) and all(map(str.isdecimal, first.values)) and len(first.values) >= _FEW_ROWS
    if rising and not _holds_numbers(second) and not _holds_numbers(third) and not _holds_times(third):
        return 0 if (np.diff(first.codes) >= 0).all() else None
    return None


def _header_leaves_doubt(names: list[str], columns: list[Column]) -> bool:
    """Whether the first two columns may be something else, such as a row number or a date."""
    described = list(map(describes_edge, names))
    if any(described[:2]) or all(described[2:]):
        return any(described[:2])
    first, second = columns[:2]
    return len(first.values) == len(first.codes) or set(first.values).isdisjoint(second.values)


def _holds_times(column: Column) -> bool:
    return all(map(_TIME.fullmatch, column.values[:_SAMPLE]))


def _holds_numbers(column: Column) -> bool:
    return all(map(NUMBER.fullmatch, filter(None, column.values[:_SAMPLE])))


def check_one_kind(table: Table, ends: Ends, ids: Sequence[str], edges: NDArray[np.int32]) -> tuple[str, ...]:
    """Refuse ends that look like users and items which are each numbered from 0 or 1. Returns a note if they may be."""
    if not all(map(str.isdecimal, ids)) or max(map(len, ids)) > 18:
        return ()
    loops = np.count_nonzero(edges[:, 0] == edges[:, 1])
    names = [table.names[end] for end in ends] if table.names else []
    # Nobody rates themselves, whatever the header calls the ends.
    paired = bool(named_ends(names)) and not (loops and names_ratings(table.names or ()))
    if paired and named_ends(names, PAIRS_OF_ONE_KIND):
        return ()
    numbers = np.fromiter(map(int, ids), np.int64, len(ids))
    left, right = (numbers[np.bincount(end, minlength=len(ids)) > 0] for end in edges.T)
    if len(left) + len(right) == len(ids):
        return ()
    counted = [side.min() <= 1 and len(side) >= 0.9 * side.max() for side in (left, right)]
    beyond = max(
        np.mean(side > other.max()) * (np.sum(side > other.max()) > 2) for side, other in ((left, right), (right, left))
    )
    rated = any(_holds_ratings(column) for at, column in enumerate(table.columns) if at not in ends)
    # The neighbours of a few people are numbered much as items would be.
    many = min(len(left), len(right)) >= _FEW_ROWS // 2 and len(edges) >= _FEW_ROWS
    signs = [
        many and beyond > 0.1,
        rated and loops >= (1 if many else 2),
        table.names and (loops or (many and all(counted))),
    ]
    refused = any(counted) and any(signs) and not paired
    possible = many and (all(counted) or (any(counted) and (loops or beyond > 0.1)))
    if not (refused or possible) or _behave_as_one_kind(edges, numbers):
        return ()
    if refused:
        raise table.error(TWO_KINDS)
    return (MAYBE_TWO_KINDS,)


def _holds_ratings(column: Column) -> bool:
    return 2 < len(column.values) <= _MAX_RATINGS and _holds_numbers(column)


def _behave_as_one_kind(edges: NDArray[np.int32], numbers: NDArray[np.int64]) -> bool:
    """Whether equal numbers at the two ends have to do with each other: the rows differ from shuffled ones."""
    found, expected = _loops(edges)
    if abs(found - expected) > 2 * np.sqrt(expected) + 0.5 and not expected / 4 < found < 4 * expected + 3:
        return True
    shuffled = np.column_stack([edges[:, 0], np.random.default_rng(0).permutation(edges[:, 1])])
    # Many files put the lower number first, or list each edge both ways.
    if 2 * _rarer_order(numbers[edges]) < _rarer_order(numbers[shuffled]):
        return True
    return _mutual_pairs(edges) > 2 * _mutual_pairs(shuffled) + 6


def _loops(edges: NDArray[np.int32]) -> tuple[int, float]:
    """How many rows have equal ends, and how many would if the ends were paired by chance."""
    first, second = (np.bincount(end, minlength=edges.max() + 1) for end in edges.T)
    return int(np.count_nonzero(edges[:, 0] == edges[:, 1])), float(first @ second) / len(edges)


def _rarer_order(ends: NDArray[np.int64]) -> int:
    return int(min(np.count_nonzero(ends[:, 0] < ends[:, 1]), np.count_nonzero(ends[:, 0] > ends[:, 1])))


def _mutual_pairs(edges: NDArray[np.int32]) -> int:
    """How many pairs occur in both orders."""
    first, second = edges.astype(np.int64).T
    keys = np.sort(np.minimum(first, second) << 32 | np.maximum(first, second) << 1 | (first < second))
    return int(np.count_nonzero((keys[1:] ^ keys[:-1]) == 1))


def lists_of_people(cells: Collection[str], ids: Collection[str]) -> list[str]:
    """The cells that look like several ids: `bo@x; cy@x`, or `bo, cy` where each is an id. `Smith, John` is one."""
    # One search of all the cells together is much quicker than one of each.
    if not any(map("".join(cells).__contains__, ";,|@")):
        return []
    marked = list(filter(_LIST_MARK.search, cells))
    known = set(ids) if marked else set()
    lists = []
    for cell in marked:
        parts = [part.strip(" '\"[]{}") for part in re.split(r"[;,|]", cell)]
        named = [part in known for part in parts if part]
        # A semicolon is hardly ever part of a name, unless every name has one or it ends an HTML entity.
        semicolon = ";" in cell and "&" not in cell and (any(named) or len(marked) < len(known))
        if len(_ADDRESS.findall(cell)) > 1 or (len(named) > 1 and (all(named) or semicolon or cell[0] == "[")):
            lists.append(cell)
    return lists
