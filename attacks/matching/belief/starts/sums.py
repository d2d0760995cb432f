"""Sums over neighbours in a dense table, several times quicker than a general sparse product."""

from typing import Any

import numba
import numpy as np
from llvmlite import ir  # type: ignore[import-untyped]
from numba.core import cgutils
from numba.extending import lower_builtin, type_callable

from pytest_leakage.attacks.compiled import Floats, Ints, kernel
from pytest_leakage.attacks.matching.belief.network import Network

LANES = 16
"""This many numbers fill one line of the processor's cache, and are added as one vector."""


def over_rows(graph: Network, rows: slice, table: Floats) -> Floats:
    """`graph.matrix[rows] @ table`."""
    start = graph.start[rows.start : rows.stop + 1]
    sums = np.zeros((len(start) - 1, table.shape[1]), np.float32)
    _add_rows(start, graph.head, table, sums)
    return sums


def over_columns(graph: Network, block: Floats) -> Floats:
    """`block @ graph.matrix`, for a block of at most LANES rows."""
    if len(block) < LANES:
        return over_columns(graph, np.pad(block, ((0, LANES - len(block)), (0, 0))))[: len(block)]
    sums = np.empty_like(block)
    _add_columns(graph.start, graph.head, block, _in_cache_lines(graph.size + LANES), sums)
    return sums


def _in_cache_lines(rows: int) -> Floats:
    """An empty table in which no row straddles two lines of the cache."""
    space = np.empty((rows + 1) * LANES, np.float32)
    first = -space.ctypes.data // space.itemsize % LANES
    return space[first : first + rows * LANES].reshape(rows, LANES)


@kernel
def _add_rows(start: Ints, head: Ints, table: Floats, sums: Floats) -> None:
    """Four rows are read side by side. Past a node's last neighbour, that one is repeated with no weight."""
    for node in range(len(sums)):
        out, last = sums[node], start[node + 1] - 1
        for arc in range(start[node], last + 1, 4):
            one, two = table[head[arc]], table[head[min(arc + 1, last)]]
            three, four = table[head[min(arc + 2, last)]], table[head[min(arc + 3, last)]]
            second, third, fourth = np.float32(arc < last), np.float32(arc + 1 < last), np.float32(arc + 2 < last)
            for column in range(len(out)):
                out[column] += one[column] + second * two[column] + third * three[column] + fourth * four[column]


@kernel
def _add_columns(start: Ints, head: Ints, block: Floats, turned: Floats, sums: Floats) -> None:
    """`turned` gets a row for each column of the block, and its last LANES rows hold the sums in hand."""
    nodes = block.shape[1]
    for node in range(nodes):
        for lane in range(LANES):
            turned[node, lane] = block[lane, node]
    totals = turned[nodes:]
    for first in range(0, nodes, LANES):
        count = min(LANES, nodes - first)
        for at in range(count):
            _sum_lanes(turned, head[start[first + at] : start[first + at + 1]], totals[at])
        for lane in range(LANES):
            out = sums[lane, first:]
            for at in range(count):
                out[at] = totals[at, lane]


def _sum_lanes(table: Floats, rows: Ints, out: Floats) -> None:
    """In a kernel this is `_emit_sum_lanes`, since numba would add such short rows number by number."""
    out[:] = table[rows].sum(axis=0)


def _emit_sum_lanes(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    table, rows, out = (
        context.make_array(kind)(context, builder, value) for kind, value in zip(signature.args, arguments, strict=True)
    )
    vector = ir.VectorType(ir.FloatType(), LANES)
    lines = builder.bitcast(table.data, vector.as_pointer())
    total = cgutils.alloca_once_value(builder, vector(None))
    with cgutils.for_range(builder, rows.nitems) as loop:
        row = builder.load(builder.gep(rows.data, [loop.index]))
        builder.store(builder.fadd(builder.load(total), builder.load(builder.gep(lines, [row]), align=4)), total)
    builder.store(builder.load(total), builder.bitcast(out.data, vector.as_pointer()), align=4)
    return context.get_dummy_value()


type_callable(_sum_lanes)(lambda _: lambda table, rows, out: numba.void)
lower_builtin(_sum_lanes, numba.float32[:, ::1], numba.int32[::1], numba.float32[::1])(_emit_sum_lanes)
