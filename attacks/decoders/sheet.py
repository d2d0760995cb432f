"""Observations as one matrix of bytes, so that every position of every field can be counted at once.

A text gives its bytes, and what it spells in hex, base32 or base64. A number gives its low bits and its rank.
"""

import re
import string
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from pytest_leakage.attacks.decoders.columns import Atom
from pytest_leakage.attacks.decoders.table import MISSING, Bytes, FeatureKind, Field, OutputTable, grid

WIDEST = 32
"""A field's positions end at so many times its mean length. One huge output would otherwise widen all the rest."""
SAMPLE = 128
RANKS = 16
INVALID = 255


def _digits(*alphabets: str) -> Bytes:
    digits = np.full(256, INVALID, np.uint8)
    for alphabet in alphabets:
        digits[list(alphabet.encode())] = range(len(alphabet))
    return digits


_LETTERS = string.ascii_uppercase + string.ascii_lowercase + string.digits
ENCODINGS = {
    4: _digits("0123456789abcdef", "0123456789ABCDEF"),
    5: _digits(string.ascii_uppercase + "234567", string.ascii_lowercase + "234567"),
    6: _digits(_LETTERS + "+/", _LETTERS + "-_"),
}
"""By the bits in a character, what each character stands for."""


class Strip(NamedTuple):
    """Some adjacent columns of the sheet."""

    name: str
    read: Callable[[OutputTable], Bytes]
    """A row for each distinct observation."""
    literal: bool = False
    """Whether column n is byte n of the field."""


class Sheet:
    """Its layout is chosen on one table, and can then be filled from any other."""

    def __init__(self, table: OutputTable) -> None:
        common = table.columns.common()
        self.rare_fields = len(table.columns) - len(common)
        self.cut_short: list[str] = []
        """The fields in which a few values are longer than the positions that are counted."""
        self.fields = [name for name in common if _varies(table.atoms(Field(name)))]
        self._strips = [strip for name in self.fields for strip in self._strips_of(table, Field(name))]
        self.parts = [strip.read(table) for strip in self._strips]
        """The strips, filled from the table that they were chosen on."""
        self.starts = np.cumsum([0] + [part.shape[1] for part in self.parts])
        self.width = int(self.starts[-1])

    def source(self, column: int) -> Field:
        """The byte that a column holds, or else the field that it was worked out from."""
        at = int(self.starts.searchsorted(column, side="right")) - 1
        strip = self._strips[at]
        return Field(strip.name, column - int(self.starts[at]) if strip.literal else None)

    def varied_bytes(self, most: int) -> dict[str, list[Field]]:
        """For each field, up to so many of its first bytes that are not always the same."""
        return {
            strip.name: [Field(strip.name, at) for at in np.flatnonzero(_changes(part[:SAMPLE]))[:most].tolist()]
            for strip, part in zip(self._strips, self.parts, strict=True)
            if strip.literal
        }

    def values(self, most: int) -> int:
        """How many values the columns take, less one for each column; no more than `most`."""
        found = 0
        for block in self.blocks(64):
            found += int(np.count_nonzero(np.diff(np.sort(block.T, kind="stable"))))
            if found >= most:
                break
        return min(found, most)

    def blocks(self, width: int) -> Iterator[Bytes]:
        """All the columns in order, at most so many at a time."""
        waiting: list[Bytes] = []
        held = 0
        for part in self.parts:
            for start in range(0, part.shape[1], width):
                piece = part[:, start : start + width]
                if held + piece.shape[1] > width:
                    yield np.hstack(waiting)
                    waiting, held = [], 0
                waiting.append(piece)
                held += piece.shape[1]
        if waiting:
            yield np.hstack(waiting)

    def reader(self, columns: NDArray[np.integer]) -> Callable[[OutputTable], Bytes]:
        """Reads these columns, given in rising order, from each run of a table."""
        strip = self.starts.searchsorted(columns, side="right") - 1
        wanted = [(self._strips[at].read, columns[strip == at] - self.starts[at]) for at in np.unique(strip)]
        return lambda table: np.hstack([read(table)[:, places] for read, places in wanted])[table.rows]

    def _strips_of(self, table: OutputTable, field: Field) -> Iterator[Strip]:
        name = field.name
        if table.is_numeric(field):
            numbers = table.distinct(FeatureKind.NUMBER, field)
            known = np.sort(numbers[numbers != MISSING])
            if table.is_fractional(field):
                yield Strip(name, partial(_last_bits, field))
            elif known[-1] - known[0] < 256 and abs(known[0]) < 2**53:
                yield Strip(name, partial(_small_numbers, field, known[0]))
                return
            else:
                integers = [_integer_bytes(atom) for atom in table.atoms(field)]
                yield Strip(name, partial(_integer_grid, field, self._width(name, integers)))
            yield Strip(name, partial(_ranks, field, known[np.arange(1, RANKS) * len(known) // RANKS]))
            if table.is_fractional(field) or not any(isinstance(atom, bytes) for atom in table.atoms(field)):
                return
        texts = _texts(table, field)
        width = self._width(name, texts)
        yield Strip(name, partial(_length, field))
        if width < 2:
            return
        yield Strip(name, lambda runs: grid(_texts(runs, field), width), literal=True)
        if len(set(map(len, texts)) - {0}) > 1:
            yield Strip(name, lambda runs: grid([text[::-1] for text in _texts(runs, field)], width))
        sample = [text for text in texts[:: 1 + len(texts) // SAMPLE] if text]
        if sample and all(map(bytes.isascii, sample)):
            for bits, start, end in _encoded_stretches(grid(sample, width)):
                yield Strip(name, partial(_decoded, field, bits, start, end))

    def _width(self, name: str, texts: Sequence[bytes]) -> int:
        lengths = list(map(len, texts))
        width = min(max(lengths), max(256, WIDEST * sum(lengths) // len(lengths)))
        if width < max(lengths):
            self.cut_short.append(name)
        return width


def _varies(atoms: Sequence[Atom]) -> bool:
    return any(atom != atoms[0] for atom in atoms)


def _changes(block: Bytes) -> NDArray[np.bool_]:
    return np.asarray(np.any(block != block[0], axis=0))


def _texts(table: OutputTable, field: Field) -> list[bytes]:
    return [atom if isinstance(atom, bytes) else b"" for atom in table.atoms(field)]


def _length(field: Field, table: OutputTable) -> Bytes:
    return table.distinct(FeatureKind.LENGTH, field).astype(np.int64).astype(np.uint8)[:, None]


def _small_numbers(field: Field, least: float, table: OutputTable) -> Bytes:
    return (table.distinct(FeatureKind.NUMBER, field) - least).clip(-1, 256).astype(np.int16).astype(np.uint8)[:, None]


def _ranks(field: Field, edges: NDArray[np.float64], table: OutputTable) -> Bytes:
    return (edges.searchsorted(table.distinct(FeatureKind.NUMBER, field)) * (256 // RANKS)).astype(np.uint8)[:, None]


def _last_bits(field: Field, table: OutputTable) -> Bytes:
    return (table.distinct(FeatureKind.NUMBER, field).view(np.uint64) % 16).astype(np.uint8)[:, None]


def _integer_bytes(atom: Atom) -> bytes:
    if isinstance(atom, bytes):
        atom = int(atom) if len(atom) < 4000 and atom.removeprefix(b"-").isdigit() else None
    if isinstance(atom, float):
        atom = int(atom) if atom.is_integer() else None
    return b"" if atom is None else abs(atom).to_bytes((atom.bit_length() + 7) // 8, "little")


def _integer_grid(field: Field, width: int, table: OutputTable) -> Bytes:
    return grid(list(map(_integer_bytes, table.atoms(field))), width)


def _encoded_stretches(block: Bytes) -> Iterator[tuple[int, int, int]]:
    """The bits in a character, start and end of each stretch of columns that may spell bytes."""
    left = _changes(block)
    for bits, digits in ENCODINGS.items():
        valid = np.all((digits[block] != INVALID) | (block == 0) | (block == ord("=")), axis=0) & (
            block != ord("=")
        ).any(0)
        for stretch in re.finditer(b"\1{%d,}" % (2 if bits == 4 else 4), valid.tobytes()):
            start, end = stretch.span()
            if np.count_nonzero(left[start:end]) < 2:
                continue
            # A prefix may be in the same alphabet, so bytes may also begin where the characters start to change.
            later = start + int(left[start:end].argmax())
            group = 8 // int(np.gcd(8, bits))
            starts = {(at - start) % group for at in (start, later, end)} if bits == 4 or later > start else {0}
            yield from ((bits, start + shift, end) for shift in sorted(starts))
            left[start:end] = False


def _decoded(field: Field, bits: int, start: int, end: int, table: OutputTable) -> Bytes:
    digits = ENCODINGS[bits][grid(_texts(table, field), end)[:, start:]] & (2**bits - 1)
    first = np.arange((end - start) * bits // 8) * 8
    # Three characters hold any one byte.
    window = np.zeros((len(digits), len(first)), np.uint32 if bits == 6 else np.uint16)
    for step in range(3):
        window = window << bits | digits.take(first // bits + step, axis=1, mode="clip")
    return (window >> (3 * bits - 8 - first % bits).astype(np.uint8)).astype(np.uint8)
