"""A close look at the fields that the screen picked out and at the first few others, alone and in small sets."""

import math
from collections.abc import Iterator, Sequence
from itertools import combinations
from typing import NamedTuple

import numpy as np

from pytest_leakage.attacks.decoders.screen import Screen
from pytest_leakage.attacks.decoders.symbols import Evidence, Ints, SymbolReading, combine, readings, together
from pytest_leakage.attacks.decoders.table import (
    FEW_VALUES,
    Feature,
    FeatureKind,
    Field,
    Floats,
    OutputTable,
    packed_length,
)

SET_SIZES = {2: 40, 3: 14, 4: 10, 5: 8}
"""For sets of each size, among how many fields they are sought."""
CLOSE_FIELDS = 48
CLOSE_BYTES = 40
STANDING_OUT = 48
"""So many of the first fields, of the first bytes, and of those that the screen picked out get a close look."""
PAIRED_FIELDS = 12
MAX_SYMBOLS = 2**16
LEAST_COLLISIONS = 8
"""A set of fields can show nothing until about so many pairs of runs agree in all of them."""
JOINED_AT_ONCE = 2**16
LONG_TEXT = 256
PACKED_SHARE = 16
LEAST_PACKED = 48
MARGIN = 5.0
"""Log odds that a finding must have on top of the number of things tried."""


class Finding(NamedTuple):
    evidence: float
    reading: SymbolReading
    symbols: Ints


class Survey:
    def __init__(self, table: OutputTable, secret: Ints, screen: Screen) -> None:
        self._runs = len(secret)
        self._evidence = Evidence(secret)
        self.features: dict[Feature, Finding] = {}
        for feature in _features(table, screen):
            if feature.kind is FeatureKind.PACKED_LENGTH and not _worth_packing(table, secret, *feature.fields):
                continue
            ways = readings(feature, table.values(feature))
            found = [Finding(self._evidence(symbols), reading, symbols) for reading, symbols in ways]
            self.features[feature] = max(found, key=_strength)
        self.threshold = math.log(len(self.features) + 1) + MARGIN
        self.fields: dict[Field, Finding] = {}
        """Each field's best reading. A field with few values is read whole."""
        for feature, finding in self.features.items():
            if len(feature.fields) == 1:
                best = self.fields.setdefault(feature.fields[0], finding)
                whole = feature.kind is not FeatureKind.VALUE and table.variety(feature.fields[0]) <= FEW_VALUES
                if finding.evidence > best.evidence and not whole:
                    self.fields[feature.fields[0]] = finding

    def join(self, parts: Sequence[Finding]) -> Finding:
        symbols = combine([part.symbols for part in parts], [part.reading.size for part in parts])
        return Finding(self._evidence(symbols), together([part.reading for part in parts]), symbols)

    def sets(self, fields: Sequence[Field]) -> list[Finding]:
        """Sets of these fields that tell more than their members do apart: smallest, then strongest, first."""
        allowed = set(fields)
        narrow = [self.fields[field] for field in fields if self.fields[field].reading.size <= FEW_VALUES + 1]
        narrow.sort(key=lambda finding: -finding.evidence * (finding.evidence > self.threshold))
        found = [f for f in self.features.values() if len(f.reading.fields) == 2 and allowed >= set(f.reading.fields)]
        tried = len(found)
        for size, among in SET_SIZES.items():
            sets, evidence = self._joint_evidence(narrow[:among], size)
            tried += len(sets)
            threshold = math.log(tried + 1) + MARGIN
            apart = np.array([max(finding.evidence, 0) for finding in narrow[:among]])[sets].sum(axis=1)
            found += [self.join([narrow[at] for at in members]) for members in sets[evidence - apart > threshold]]
            if joint := [finding for finding in found if self._surplus(finding) > threshold]:
                return sorted(joint, key=_strength, reverse=True)
        return []

    def _joint_evidence(self, parts: Sequence[Finding], size: int) -> tuple[Ints, Floats]:
        """The sets of so many of these findings that are worth trying, and the evidence for each."""
        sets = np.array(list(combinations(range(len(parts)), size)), np.int64).reshape(-1, size)
        sizes = np.array([part.reading.size for part in parts], np.int64)
        agreeing = np.array([np.sum(np.bincount(part.symbols) ** 2) / self._runs**2 for part in parts])
        collisions = agreeing[sets].prod(axis=1) * self._runs**2 / 2
        sets = sets[(sizes[sets].prod(axis=1) <= MAX_SYMBOLS) & (collisions >= LEAST_COLLISIONS)]
        symbols = np.array([part.symbols for part in parts], np.int32)
        evidence, step = np.zeros(len(sets)), 1 + JOINED_AT_ONCE // self._runs
        for start in range(0, len(sets), step):
            first, *others = sets[start : start + step].T
            joint = symbols[first].astype(np.int64)
            for other in others:
                joint = joint * sizes[other, None] + symbols[other]
            evidence[start : start + step] = self._evidence.of_each(joint)
        return sets, evidence

    def _surplus(self, finding: Finding) -> float:
        return finding.evidence - sum(max(self.fields[field].evidence, 0) for field in finding.reading.fields)

    def strongest(self, count: int) -> list[Finding]:
        return sorted(self.features.values(), key=_strength, reverse=True)[:count]

    def grow(self, start: Finding, candidates: Sequence[Finding]) -> Finding:
        """Add readings to one for as long as each makes it stronger."""
        while True:
            fitting = [other for other in candidates if start.reading.size * other.reading.size <= MAX_SYMBOLS]
            best = max((self.join([start, other]) for other in fitting), key=_strength, default=start)
            if best.evidence <= start.evidence + 1:
                return start
            start = best


def _features(table: OutputTable, screen: Screen) -> Iterator[Feature]:
    sheet = screen.sheet
    picked = set(list(dict.fromkeys(map(sheet.source, screen.standing_out()[:4096].tolist())))[:STANDING_OUT])
    names = {*sheet.fields[:CLOSE_FIELDS], *(field.name for field in picked)}
    varied_bytes = sheet.varied_bytes(CLOSE_BYTES)
    paired: list[Field] = []
    bytes_left = CLOSE_BYTES
    for field in (Field(name) for name in sheet.fields if name in names):
        yield from (Feature(kind, (field,)) for kind in table.kinds(field))
        if table.variety(field) <= 4:
            continue
        varied = varied_bytes.get(field.name, [])
        first = varied[: max(bytes_left, PAIRED_FIELDS * (len(paired) < PAIRED_FIELDS))]
        bytes_left -= len(first)
        for byte in sorted({*first, *(f for f in picked if f.name == field.name and f != field)}):
            # The screen has already tried the other ways of reading a byte.
            yield from (
                Feature(kind, (byte,)) for kind in (table.kinds(byte) if byte in picked else [FeatureKind.VALUE])
            )
        short = len(varied) <= PAIRED_FIELDS
        binary = short and any(table.distinct(FeatureKind.VALUE, byte).max() > 127 for byte in varied)
        paired += [field, *(varied if binary else [])]
    for pair in combinations(paired[:PAIRED_FIELDS], 2):
        if all(map(table.is_numeric, pair)):
            yield from (Feature(kind, pair) for kind in (FeatureKind.DIFFERENCE, FeatureKind.SUM, FeatureKind.XOR))
        elif all(field.position is None for field in pair):
            yield Feature(FeatureKind.XOR_OF_BYTES, pair)


def _worth_packing(table: OutputTable, secret: Ints, field: Field) -> bool:
    """Compressing is slow, so long texts must first show something on a sample of the runs."""
    if table.distinct(FeatureKind.LENGTH, field).mean() < LONG_TEXT:
        return True
    atoms, runs = table.atoms(field), max(LEAST_PACKED, len(secret) // PACKED_SHARE)
    packed = np.array([packed_length(atoms[row]) for row in table.rows[:runs].tolist()], np.float64)
    evidence = Evidence(secret[:runs])
    return any(evidence(symbols) > 1 for _, symbols in readings(Feature(FeatureKind.PACKED_LENGTH, (field,)), packed))


def _strength(finding: Finding) -> float:
    return finding.evidence
