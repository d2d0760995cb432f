"""Looking through every feature, and small sets of fields, for those that depend on the secret."""

import math
from collections.abc import Sequence
from itertools import combinations
from typing import NamedTuple

from pytest_leakage.attacks.decoders.symbols import Evidence, Ints, Reading, combine, readings, together
from pytest_leakage.attacks.decoders.table import FEW_VALUES, Feature, Field, Kind, Table

SET_SIZES = {2: 40, 3: 14, 4: 10, 5: 8}
"""For sets of each size, among how many fields they are sought."""
MAX_SYMBOLS = 2**16
MARGIN = 5.0
"""Log odds that a finding must have on top of the number of things tried."""


class Finding(NamedTuple):
    evidence: float
    reading: Reading
    symbols: Ints


class Survey:
    def __init__(self, table: Table, secret: Ints) -> None:
        self._evidence = Evidence(secret)
        self.features: dict[Feature, Finding] = {}
        for feature in table.features():
            ways = readings(feature, table.values(feature))
            found = [Finding(self._evidence(symbols), reading, symbols) for reading, symbols in ways]
            self.features[feature] = max(found, key=_strength)
        self.threshold = math.log(len(self.features) + 1) + MARGIN
        self.fields: dict[Field, Finding] = {}
        """Each field's best reading. A field with few values is read whole."""
        for feature, finding in self.features.items():
            if len(feature.fields) == 1:
                best = self.fields.setdefault(feature.fields[0], finding)
                whole = feature.kind is not Kind.VALUE and table.variety(feature.fields[0]) <= FEW_VALUES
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
        for size, among in SET_SIZES.items():
            found += [
                self.join(parts)
                for parts in combinations(narrow[:among], size)
                if math.prod(part.reading.size for part in parts) <= MAX_SYMBOLS
            ]
            threshold = math.log(len(found) + 1) + MARGIN
            if joint := [finding for finding in found if self._surplus(finding) > threshold]:
                return sorted(joint, key=_strength, reverse=True)
        return []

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


def _strength(finding: Finding) -> float:
    return finding.evidence
