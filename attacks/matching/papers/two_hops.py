"""Walks of two steps. There can be n² of them, so they are made in blocks and their number is limited."""

from collections.abc import Iterator

import numpy as np
import scipy.sparse as sp
from numpy.typing import NDArray

from pytest_leakage.attacks.matching.base import Problem
from pytest_leakage.errors import LeakageError

MAX_WALKS = 2_000_000_000
BLOCK_WALKS = 4_000_000


def degrees(graph: sp.csr_array) -> NDArray[np.int64]:
    return np.asarray(np.diff(graph.indptr), np.int64)


def check_walks(problem: Problem) -> None:
    walks = max(int(np.sum(degrees(graph) ** 2)) for graph in (problem.published, problem.auxiliary))
    if walks > MAX_WALKS:
        raise LeakageError(
            f"this attack visits every walk of two steps. The graph has {walks:,}, and the limit is "
            f"{MAX_WALKS:,}. Use the default attack."
        )


def walk_blocks(graph: sp.csr_array) -> Iterator[tuple[slice, sp.csr_array]]:
    """Runs of nodes, each with how many two-step walks lead from them to every node."""
    block = np.cumsum(graph @ degrees(graph)) // BLOCK_WALKS
    starts = np.flatnonzero(np.diff(block, prepend=-1)).tolist()
    for start, end in zip(starts, [*starts[1:], graph.shape[0]], strict=True):
        yield slice(start, end), graph[start:end] @ graph
