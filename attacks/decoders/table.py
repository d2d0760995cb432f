"""Numeric features of observed fields, in which a leak may hide."""

import copy
import math
import operator
import re
import zlib
from collections.abc import Callable, Sequence
from contextlib import suppress
from enum import Enum, auto
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from pytest_leakage.attacks.decoders.columns import Atom, Columns

Bytes = NDArray[np.uint8]
Floats = NDArray[np.float64]

MISSING = -1e30
FEW_VALUES = 16
NEIGHBOURS = 64
PACKED_BYTES = 4096
NUMBER_START = re.compile(rb"\s*[-+]?[\d.iInN][\w.+-]{0,40}(\s*$|\d)")
EXACT_BITS = 2**52 - 1


class Field(NamedTuple):
    name: str
    position: int | None = None

    def __str__(self) -> str:
        return self.name if self.position is None else f"{self.name} byte {self.position + 1}"


class FeatureKind(Enum):
    VALUE = auto()
    NUMBER = auto()
    LOW_BITS = auto()
    LAST_SET_BIT = auto()
    """Of a float: arithmetic on it leaves traces in which powers of two it is a multiple of."""
    LENGTH = auto()
    PACKED_LENGTH = auto()
    """Shows repetition inside one output, such as equal cipher blocks."""
    DIFFERENCE = auto()
    SUM = auto()
    XOR = auto()
    XOR_OF_BYTES = auto()


UNORDERED = {FeatureKind.VALUE, FeatureKind.LOW_BITS, FeatureKind.XOR, FeatureKind.XOR_OF_BYTES}


class Feature(NamedTuple):
    kind: FeatureKind
    fields: tuple[Field, ...]


class OutputTable:
    """`columns` hold each distinct observation once, and `rows` says which one each run gave."""

    def __init__(self, columns: Columns, rows: NDArray[np.integer]) -> None:
        self.columns = columns
        self.rows = rows
        self._features: dict[Feature, Floats] = {}
        self._grids: dict[tuple[str, int], Bytes] = {}
        self._varieties: dict[Field, int] = {}

    def part(self, runs: NDArray[np.integer]) -> "OutputTable":
        """Some of the runs. What either table works out, the other need not."""
        part = copy.copy(self)
        part.rows = self.rows[runs]
        return part

    def values(self, feature: Feature) -> Floats:
        """The feature of each run."""
        return self.distinct(feature.kind, *feature.fields).take(self.rows)

    def variety(self, field: Field) -> int:
        if field not in self._varieties:
            self._varieties[field] = len(
                set(self.atoms(field) if field.position is None else self.distinct(FeatureKind.VALUE, field).tolist())
            )
        return self._varieties[field]

    def atoms(self, field: Field) -> Sequence[Atom]:
        whole = self.columns.get(field.name) or [None] * self.columns.size
        if (at := field.position) is None:
            return whole
        return [atom[at] if isinstance(atom, bytes) and at < len(atom) else None for atom in whole]

    def kinds(self, field: Field) -> list[FeatureKind]:
        """The ways of reading a field that are worth trying on this data."""
        if field.position is not None:
            return [
                FeatureKind.VALUE,
                *([FeatureKind.NUMBER, FeatureKind.LOW_BITS] if self.variety(field) > FEW_VALUES else []),
            ]
        if self.variety(field) <= 4:
            return [FeatureKind.VALUE]
        if self.is_numeric(field):
            return [
                FeatureKind.VALUE,
                FeatureKind.NUMBER,
                FeatureKind.LOW_BITS,
                *([FeatureKind.LAST_SET_BIT] if self.is_fractional(field) else []),
            ]
        long = self.distinct(FeatureKind.LENGTH, field).max() >= 24
        return [FeatureKind.VALUE, FeatureKind.LENGTH, *([FeatureKind.PACKED_LENGTH] if long else [])]

    def is_numeric(self, field: Field) -> bool:
        return bool(np.count_nonzero(self.distinct(FeatureKind.NUMBER, field) != MISSING) > self.columns.size / 2)

    def is_fractional(self, field: Field) -> bool:
        numbers = self.distinct(FeatureKind.NUMBER, field)
        return bool(np.any(numbers != np.floor(numbers)))

    def distinct(self, kind: FeatureKind, *fields: Field) -> Floats:
        """The feature of each distinct observation."""
        feature = Feature(kind, fields)
        if feature not in self._features:
            self._features[feature] = np.fmin(np.fmax(self._compute(kind, fields), MISSING), -MISSING)
        return self._features[feature]

    def _is_small_integer(self, field: Field) -> bool:
        return not self.is_fractional(field) and bool(
            np.abs(self.distinct(FeatureKind.NUMBER, field)).max() <= EXACT_BITS
        )

    def _bytes_at(self, name: str, position: int) -> Floats:
        """Or -1 where there is none. Neighbouring positions are usually wanted too, so they are cut out together."""
        start = position - position % NEIGHBOURS
        if (name, start) not in self._grids:
            cuts = [a[start : start + NEIGHBOURS] if isinstance(a, bytes) else b"" for a in self.atoms(Field(name))]
            self._grids[name, start] = grid(cuts, NEIGHBOURS)
        present = self.distinct(FeatureKind.LENGTH, Field(name)) > position
        return np.where(present, self._grids[name, start][:, position - start], -1.0)

    def _compute(self, kind: FeatureKind, fields: tuple[Field, ...]) -> Floats:
        if kind in (FeatureKind.DIFFERENCE, FeatureKind.SUM):
            combine = operator.sub if kind is FeatureKind.DIFFERENCE else operator.add
            return combine(*(self.distinct(FeatureKind.NUMBER, field) for field in fields))  # type: ignore[no-any-return]
        if len(fields) == 1 and fields[0].position is not None:
            if kind is FeatureKind.VALUE:
                return self._bytes_at(fields[0].name, fields[0].position)
            values = self.distinct(FeatureKind.VALUE, *fields)
            return values % 16 if kind is FeatureKind.LOW_BITS else values
        if kind in (FeatureKind.LOW_BITS, FeatureKind.XOR) and all(map(self._is_small_integer, fields)):
            first, *second = (self.distinct(FeatureKind.NUMBER, field).astype(np.int64) for field in fields)
            return ((first ^ second[0]) & EXACT_BITS if second else first % 16).astype(np.float64)
        if kind is FeatureKind.NUMBER:
            atoms = self.atoms(*fields)
            if _number(atoms[0]) != MISSING:  # Then all are numbers, more often than not.
                with suppress(TypeError, ValueError, OverflowError):
                    return np.fromiter(map(float, atoms), np.float64)  # type: ignore[arg-type]
        return np.fromiter(map(_OF_ATOMS[kind], *map(self.atoms, fields)), np.float64)


def grid(texts: Sequence[bytes], width: int) -> Bytes:
    """A row for each text, cut or padded with zeros to this width."""
    return np.array(texts, f"S{max(width, 1)}").view(np.uint8).reshape(len(texts), -1)


def _identity(atom: Atom) -> int:
    if isinstance(atom, bytes):
        return zlib.crc32(atom)
    return zlib.crc32((hex(atom) if type(atom) is int else repr(atom)).encode())


def packed_length(atom: Atom) -> int:
    return len(zlib.compress(atom[:PACKED_BYTES], 1)) - len(atom) if isinstance(atom, bytes) else 0


def _number(atom: Atom) -> float:
    if isinstance(atom, bytes) and not NUMBER_START.match(atom):
        return MISSING  # Python's error would quote the whole text, which is slow.
    try:
        return MISSING if atom is None else float(atom)
    except (ValueError, OverflowError):
        return MISSING


def _integer(atom: Atom) -> int:
    """A whole number itself; of any other number, the bits of its mantissa."""
    if isinstance(atom, int) or (isinstance(atom, bytes) and atom[:1000].removeprefix(b"-").isdigit()):
        return int(atom if isinstance(atom, int) else atom[:1000])
    number = _number(atom)
    if number.is_integer() and abs(number) <= EXACT_BITS:
        return int(number)
    return int(math.ldexp(math.frexp(number)[0], 53)) if math.isfinite(number) else 0


def _folded(number: int) -> int:
    return (number if number.bit_length() <= 53 else hash(number)) & EXACT_BITS


def _last_set_bit(atom: Atom) -> int:
    number = _number(atom)
    return number.as_integer_ratio()[1].bit_length() if math.isfinite(number) else 0


def _bit_string(atom: Atom) -> int:
    if not isinstance(atom, bytes):
        return _integer(atom)
    try:
        return int(atom, 16)
    except ValueError:
        return int.from_bytes(atom)


_OF_ATOMS: dict[FeatureKind, Callable[..., float]] = {
    FeatureKind.VALUE: _identity,
    FeatureKind.NUMBER: _number,
    FeatureKind.LOW_BITS: lambda atom: _integer(atom) % 16,
    FeatureKind.LAST_SET_BIT: _last_set_bit,
    FeatureKind.LENGTH: lambda atom: len(atom) if isinstance(atom, bytes) else -1,
    FeatureKind.PACKED_LENGTH: packed_length,
    FeatureKind.XOR: lambda a, b: _folded(_integer(a) ^ _integer(b)),
    FeatureKind.XOR_OF_BYTES: lambda a, b: _folded(_bit_string(a) ^ _bit_string(b)),
}
