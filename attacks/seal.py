"""A checksum that ties a truth to the very release and original that it was drawn with.

The checksum is kept in the order of the pairs, so the truth stays a plain dict, and its file two plain columns that any
program reads. Of the n! orders only one fits. This guards against a mix-up of files, and not against forgery.
"""

import zlib
from collections.abc import Collection, Hashable

import numpy as np
from numpy.typing import NDArray

from pytest_leakage.attacks.graph import Graph
from pytest_leakage.attacks.hashing import Hashes, mix

FEWEST_PAIRS = 8
"""So many are in order by luck once in 40,320 times."""


def sealed_order(published: Graph, original: Graph, truth: NDArray[np.integer]) -> NDArray[np.intp]:
    """The order in which to list the published nodes. `truth` holds the original node of each."""
    return np.argsort(mix(_hashed(published.ids) ^ _checksum(published, original, truth)))


def is_sealed(listed: Collection[Hashable], published: Graph, original: Graph, truth: NDArray[np.integer]) -> bool:
    """Whether the published ids, as the user's truth lists them, are in the order that these very graphs give."""
    nodes = len(published.ids)
    # Every draw of a complete graph has the same edges, and so the same checksum.
    if len(listed) < FEWEST_PAIRS or published.adjacency.nnz == nodes * (nodes - 1):
        return False
    keys = mix(_hashed(listed) ^ _checksum(published, original, truth))
    return bool((keys[:-1] <= keys[1:]).all())


def _checksum(published: Graph, original: Graph, truth: NDArray[np.integer]) -> np.uint64:
    """The order of nodes and edges plays no part, and an id counts as its text."""
    ours, theirs = _hashed(published.ids), _hashed(original.ids)
    parts = ours[published.edges].sum(axis=1), theirs[original.edges].sum(axis=1), (ours + mix(theirs)[truth])
    return np.uint64(mix(np.concatenate(parts)).sum())


def _hashed(ids: Collection[Hashable]) -> Hashes:
    return mix(np.fromiter((zlib.crc32(str(node).encode(errors="replace")) for node in ids), np.int64))
