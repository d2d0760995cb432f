"""Giving each distinct string a number, in order of first appearance."""

from array import array
from collections import defaultdict
from collections.abc import Sequence
from itertools import count

import numpy as np
from numpy.typing import NDArray

_CACHED_VALUES = 2**16
_MAX_WAITING = 2**23


class Coder:
    """Takes cells a batch at a time.

    A dictionary is fastest until it outgrows the processor's cache. From then on, cells that fit in
    eight bytes wait as integers and are sorted, so that each distinct one is looked up only once.
    """

    def __init__(self) -> None:
        self._code_of: defaultdict[str, int] = defaultdict(count().__next__)
        self._codes = array("i")
        self._waiting = array("Q")

    def extend(self, cells: Sequence[str]) -> None:
        if len(self._code_of) > _CACHED_VALUES and _fit_eight_bytes(cells):
            self._waiting.frombytes(np.array(cells, "S8").tobytes())
            if len(self._waiting) > _MAX_WAITING:
                self._code_waiting()
        else:
            self._code_waiting()
            self._codes.frombytes(self._look_up(cells).tobytes())

    def finish(self) -> tuple[NDArray[np.int32], list[str]]:
        """A code for each cell, and the strings that the codes stand for."""
        self._code_waiting()
        return np.frombuffer(self._codes, np.int32), list(self._code_of)

    def _look_up(self, cells: Sequence[str]) -> NDArray[np.int32]:
        return np.fromiter(map(self._code_of.__getitem__, cells), np.int32, len(cells))

    def _code_waiting(self) -> None:
        if not self._waiting:
            return
        distinct, positions = np.unique(np.frombuffer(self._waiting, np.uint64), return_inverse=True)
        self._waiting = array("Q")
        codes, order = renumber(positions, len(distinct))
        cells = list(map(bytes.decode, distinct[order].view("S8").tolist()))
        self._codes.frombytes(self._look_up(cells)[codes].tobytes())


def renumber(codes: NDArray[np.integer], values: int) -> tuple[NDArray[np.int32], NDArray[np.intp]]:
    """New codes that count up as they first appear, and the old code of each."""
    first = np.full(values, len(codes), np.int32)
    np.minimum.at(first, codes, np.arange(len(codes), dtype=np.int32))
    order = np.argsort(first)[: np.count_nonzero(first < len(codes))]
    renamed = np.empty(values, np.int32)
    renamed[order] = np.arange(len(order))
    return renamed[codes], order


def _fit_eight_bytes(cells: Sequence[str]) -> bool:
    joined = "".join(cells)
    # numpy pads with NUL, so a cell must not hold one.
    return joined.isascii() and "\0" not in joined and max(map(len, cells), default=0) <= 8
