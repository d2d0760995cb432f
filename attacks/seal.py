"""A checksum that ties a truth to the very release and original that it was drawn with.

It guards against a mix-up of files, and not against forgery.
"""

import zlib
from collections.abc import Hashable

import numpy as np
from numpy.typing import NDArray

from pytest_leakage.attacks.graph import Graph
from pytest_leakage.attacks.hashing import Hashes, mix


class SealedTruth(dict[Hashable, Hashable]):
    """A truth that `anonymize` made, with its `seal`."""

    seal = ""


def seal_of(published: Graph, original: Graph, truth: NDArray[np.integer]) -> str:
    """`truth` holds each published node's original node. Order plays no part, and an id counts as its text."""
    ours, theirs = _hashed_ids(published), _hashed_ids(original)
    parts = ours[published.edges].sum(axis=1), theirs[original.edges].sum(axis=1), (ours + mix(theirs)[truth])
    return "".join(f"{int(mix(part).sum()) >> 32:08x}" for part in parts)


def is_sealed(pairs: object, published: Graph, original: Graph, truth: NDArray[np.integer]) -> bool:
    """Whether `pairs`, which are `truth` as the user gave it, bear the seal of these very graphs."""
    return isinstance(pairs, SealedTruth) and bool(pairs.seal) and pairs.seal == seal_of(published, original, truth)


def _hashed_ids(graph: Graph) -> Hashes:
    return mix(np.fromiter((zlib.crc32(str(node).encode(errors="replace")) for node in graph.ids), np.int64))
