"""Numeric features of observed fields, in which a leak may hide."""

import math
import operator
import zlib
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from enum import Enum, auto
from itertools import combinations
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

Atom = bytes | int | float | None
Floats = NDArray[np.float64]

MISSING = -1e30
FEW_VALUES = 16
MAX_POSITIONS = 1024
PAIRED_FIELDS = 12
EXACT_BITS = 2**52 - 1


class Field(NamedTuple):
    name: str
    position: int | None = None

    def __str__(self) -> str:
        return self.name if self.position is None else f"{self.name} byte {self.position + 1}"


class Kind(Enum):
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


UNORDERED = {Kind.VALUE, Kind.LOW_BITS, Kind.XOR, Kind.XOR_OF_BYTES}


class Feature(NamedTuple):
    kind: Kind
    fields: tuple[Field, ...]


class Table:
    """`columns` hold each distinct observation once, and `rows` says which one each run gave."""

    def __init__(self, columns: Mapping[str, Sequence[Atom]], rows: NDArray[np.integer]) -> None:
        self.columns = columns
        self.rows = rows
        self._size = int(rows.max()) + 1
        self._features: dict[Feature, Floats] = {}
        self._grids: dict[str, NDArray[np.int16]] = {}

    def values(self, feature: Feature) -> Floats:
        """The feature of each run."""
        return self._distinct(feature.kind, *feature.fields).take(self.rows)

    def variety(self, field: Field) -> int:
        return len(np.unique(self._distinct(Kind.VALUE, field)))

    def atoms(self, field: Field) -> Sequence[Atom]:
        if field.position is None:
            return self.columns.get(field.name) or [None] * self._size
        return [None if byte < 0 else byte for byte in self._bytes_at(field).tolist()]

    def features(self) -> Iterator[Feature]:
        """Those worth trying on this data."""
        varied: list[Field] = []
        positions_left = MAX_POSITIONS
        for field in map(Field, self.columns):
            variety = self.variety(field)
            if variety < 2:
                continue
            kinds, positions = [Kind.VALUE], []
            if variety > 4:
                kinds += self._kinds_of(field)
                positions = self._positions(field)[:positions_left]
                positions_left -= len(positions)
                varied += [
                    field,
                    *(positions if len(positions) <= PAIRED_FIELDS and self._is_binary(field) else []),
                ]
            yield from (Feature(kind, (field,)) for kind in kinds)
            for position in positions:
                wide = self.variety(position) > FEW_VALUES
                kinds = [Kind.VALUE, Kind.NUMBER, Kind.LOW_BITS] if wide else [Kind.VALUE]
                yield from (Feature(kind, (position,)) for kind in kinds)
        for pair in combinations(varied[:PAIRED_FIELDS], 2):
            if all(map(self._is_numeric, pair)):
                yield from (Feature(kind, pair) for kind in (Kind.DIFFERENCE, Kind.SUM, Kind.XOR))
            elif all(field.position is None for field in pair):
                yield Feature(Kind.XOR_OF_BYTES, pair)

    def _kinds_of(self, field: Field) -> list[Kind]:
        if self._is_numeric(field):
            return [Kind.NUMBER, Kind.LOW_BITS, *([Kind.LAST_SET_BIT] if self._is_fractional(field) else [])]
        return [
            Kind.LENGTH,
            *([Kind.PACKED_LENGTH] if self._distinct(Kind.LENGTH, field).max() >= 24 else []),
        ]

    def _positions(self, field: Field) -> list[Field]:
        lengths = self._distinct(Kind.LENGTH, field)
        if lengths.max() < 2 or (self._is_numeric(field) and (self._is_fractional(field) or lengths.max() < 3)):
            return []
        grid = self._grid(field.name)
        return [Field(field.name, int(at)) for at in np.flatnonzero(grid.min(axis=0) < grid.max(axis=0))]

    def _is_numeric(self, field: Field) -> bool:
        return bool(np.mean(self._distinct(Kind.NUMBER, field) != MISSING) > 0.5)

    def _is_fractional(self, field: Field) -> bool:
        return bool(np.any(self._distinct(Kind.NUMBER, field) % 1))

    def _is_binary(self, field: Field) -> bool:
        return bool(self._grid(field.name).max() > 127)

    def _grid(self, name: str) -> NDArray[np.int16]:
        """A row of bytes for each observation, padded with -1."""
        if name not in self._grids:
            texts = [atom[:MAX_POSITIONS] if isinstance(atom, bytes) else b"" for atom in self.atoms(Field(name))]
            lengths = np.fromiter(map(len, texts), np.int64)
            self._grids[name] = grid = np.full((len(texts), max(1, lengths.max())), -1, np.int16)
            grid[np.arange(grid.shape[1]) < lengths[:, None]] = np.frombuffer(b"".join(texts), np.uint8)
        return self._grids[name]

    def _bytes_at(self, field: Field) -> NDArray[np.int16]:
        grid, position = self._grid(field.name), field.position or 0
        return grid[:, position] if position < grid.shape[1] else np.full(self._size, -1, np.int16)

    def _distinct(self, kind: Kind, *fields: Field) -> Floats:
        if len(fields) == 1 and fields[0].position is not None:
            values = self._bytes_at(fields[0])
            return (values % 16 if kind is Kind.LOW_BITS else values).astype(np.float64)
        feature = Feature(kind, fields)
        if feature not in self._features:
            computed = np.nan_to_num(self._compute(kind, fields), nan=MISSING)
            self._features[feature] = computed.clip(MISSING, -MISSING)
        return self._features[feature]

    def _compute(self, kind: Kind, fields: tuple[Field, ...]) -> Floats:
        if kind in (Kind.DIFFERENCE, Kind.SUM):
            combine = operator.sub if kind is Kind.DIFFERENCE else operator.add
            return combine(*(self._distinct(Kind.NUMBER, field) for field in fields))  # type: ignore[no-any-return]
        if kind is Kind.NUMBER:
            with suppress(TypeError, ValueError, OverflowError):  # All are numbers, more often than not.
                return np.fromiter(map(float, self.atoms(*fields)), np.float64)  # type: ignore[arg-type]
        return np.fromiter(map(_OF_ATOMS[kind], *map(self.atoms, fields)), np.float64)


def _identity(atom: Atom) -> int:
    return zlib.crc32(atom if isinstance(atom, bytes) else repr(atom).encode())


def _number(atom: Atom) -> float:
    try:
        return MISSING if atom is None else float(atom)
    except (ValueError, OverflowError):
        return MISSING


def _integer(atom: Atom) -> int:
    """A whole number itself; of any other number, the bits of its mantissa."""
    if isinstance(atom, int) or (isinstance(atom, bytes) and atom[:1000].removeprefix(b"-").isdigit()):
        return int(atom if isinstance(atom, int) else atom[:1000])
    number = _number(atom)
    return int(math.ldexp(math.frexp(number)[0], 53)) if math.isfinite(number) else 0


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


_OF_ATOMS: dict[Kind, Callable[..., float]] = {
    Kind.VALUE: _identity,
    Kind.NUMBER: _number,
    Kind.LOW_BITS: lambda atom: _integer(atom) % 16,
    Kind.LAST_SET_BIT: _last_set_bit,
    Kind.LENGTH: lambda atom: len(atom) if isinstance(atom, bytes) else -1,
    Kind.PACKED_LENGTH: lambda atom: len(zlib.compress(atom[:4096], 1)) - len(atom) if isinstance(atom, bytes) else 0,
    Kind.XOR: lambda a, b: hash(_integer(a) ^ _integer(b)) & EXACT_BITS,
    Kind.XOR_OF_BYTES: lambda a, b: hash(_bit_string(a) ^ _bit_string(b)) & EXACT_BITS,
}
