"""Secrets of a given length that random ones would hardly ever be."""

import random
from collections.abc import Callable, Iterator, Sequence
from itertools import zip_longest

MOST_OF_A_SORT = 1024
"""For a long secret, so many positions of a bit or of a prefix are taken, evenly spread."""


def edge_values(size: int, others: Sequence[bytes], rng: random.Random) -> Iterator[bytes]:
    """Zeros and ones; each of `others`, whole and with one byte changed; each value of a byte; and single bits.

    A byte's value is put first, last and everywhere. The sorts take turns, so that a common fault of any sort shows
    early. Some values come twice.
    """
    alike = [other[:size] + rng.randbytes(max(0, size - len(other))) for other in others]
    yield from (bytes(size), b"\xff" * size, *alike)
    sorts = [
        *(_spread(size, _with_one_byte_changed(other)) for other in alike),
        _spread(256, lambda byte: bytes([byte]).ljust(size, b"\0")),
        _spread(256, lambda byte: bytes([byte]).rjust(size, b"\0")),
        _spread(256, lambda byte: bytes([byte]) * size),
        _spread(8 * size, lambda bit: (1 << bit).to_bytes(size, "little")),
    ]
    for turn in zip_longest(*sorts):
        yield from filter(None, turn)


def _with_one_byte_changed(other: bytes) -> Callable[[int], bytes]:
    return lambda at: other[:at] + bytes([other[at] ^ 0xFF]) + other[at + 1 :]


def _spread(count: int, value: Callable[[int], bytes]) -> Iterator[bytes]:
    taken = min(count, MOST_OF_A_SORT)
    return (value(step * (count - 1) // max(1, taken - 1)) for step in range(taken))
