"""Secrets of a given length that random ones would hardly ever be."""

import random
from collections.abc import Callable, Iterator, Sequence
from itertools import zip_longest
from typing import NamedTuple

MOST_OF_A_SORT = 1024
"""For a long secret, so many positions of a bit or of a prefix are taken, evenly spread."""


class EdgeValue(NamedTuple):
    """A secret to try."""

    value: bytes
    description: str = ""
    """To show in its place if it was made from another argument, as that may be a real key."""


def edge_values(size: int, others: Sequence[bytes], rng: random.Random) -> Iterator[EdgeValue]:
    """Zeros and ones; each of `others`, whole and with one byte changed; each value of a byte; and single bits.

    A byte's value is put first, last and everywhere. The sorts take turns, so that a common fault of any sort shows
    early. Some values come twice.
    """
    alike = [_fitted(other, number, size, rng) for number, other in enumerate(others, 1)]
    yield from (EdgeValue(bytes(size)), EdgeValue(b"\xff" * size), *alike)
    sorts = [
        *(_spread(size, _with_one_byte_changed(other)) for other in alike),
        _spread(256, lambda byte: EdgeValue(bytes([byte]).ljust(size, b"\0"))),
        _spread(256, lambda byte: EdgeValue(bytes([byte]).rjust(size, b"\0"))),
        _spread(256, lambda byte: EdgeValue(bytes([byte]) * size)),
        _spread(8 * size, lambda bit: EdgeValue((1 << bit).to_bytes(size, "little"))),
    ]
    for turn in zip_longest(*sorts):
        yield from filter(None, turn)


def _fitted(other: bytes, number: int, size: int, rng: random.Random) -> EdgeValue:
    filling = rng.randbytes(max(0, size - len(other)))
    how = " and then random bytes" if filling else f", cut to {size:,} bytes" if len(other) > size else ""
    return EdgeValue(other[:size] + filling, f"the contents of fixed buffer {number}{how}")


def _with_one_byte_changed(other: EdgeValue) -> Callable[[int], EdgeValue]:
    value, description = other
    return lambda at: EdgeValue(
        value[:at] + bytes([value[at] ^ 0xFF]) + value[at + 1 :], f"{description}, with the byte at {at} inverted"
    )


def _spread(count: int, value: Callable[[int], EdgeValue]) -> Iterator[EdgeValue]:
    taken = min(count, MOST_OF_A_SORT)
    return (value(step * (count - 1) // max(1, taken - 1)) for step in range(taken))
