"""Which fields leak, alone or together, and which never repeat."""

import math
from collections import Counter
from collections.abc import Mapping, Sequence
from functools import cached_property

import numpy as np

from pytest_leakage.attacks.decoders.survey import Finding, Survey
from pytest_leakage.attacks.decoders.table import FEW_VALUES, Field
from pytest_leakage.harness.analysis.learned import screened
from pytest_leakage.harness.analysis.limits import Limits
from pytest_leakage.harness.analysis.observations import WINDOW
from pytest_leakage.harness.analysis.redaction import Redactor
from pytest_leakage.harness.explain.network import FieldColumn, learn_network
from pytest_leakage.harness.observers.fields import printed
from pytest_leakage.harness.stats.capacity import BIT
from pytest_leakage.harness.stats.counts import Counts, Ints
from pytest_leakage.harness.stats.decoder import Decoder
from pytest_leakage.reports.results.leakage import FieldLeak, JointLeak, Variable
from pytest_leakage.reports.text.escaping import printable

SAMPLE_RUNS = 4000
SAMPLE_ROUNDS = 40
MAX_SAMPLE_RUNS = 40_000
LISTED_FIELDS = 24
NETWORK_FIELDS = 10
NETWORK_PARTS = 12
WELL_FILLED = 10
ECHO_SAMPLE = 500
ECHO_REACH = 128
SHORT_TEXT = 16


class FieldStudy:
    def __init__(self, limits: Limits, secret: Ints, output: Ints, redactor: Redactor) -> None:
        self._limits = limits
        self._redactor = redactor
        wanted = min(max(SAMPLE_RUNS, SAMPLE_ROUNDS * limits.secrets), MAX_SAMPLE_RUNS)
        if len(secret) > min(2 * wanted, MAX_SAMPLE_RUNS):
            sample = np.random.default_rng(0).choice(len(secret), wanted, replace=False)
            secret, output = secret[sample], output[sample]
        _, self._table, self._secret, screen = screened(limits.observations, secret, output)
        self._varied = screen.sheet.fields
        self._survey = Survey(self._table, self._secret, screen)
        self._fields = sorted(self._choose_fields(), key=lambda field: -self._strength(field))
        self._joint = next(iter(self._survey.sets(self._fields)), None)

    def _strength(self, field: Field) -> float:
        evidence = self._survey.fields[field].evidence
        return evidence if evidence > self._survey.threshold else 0

    def _choose_fields(self) -> list[Field]:
        """Each field whole, or byte by byte if it is a short code or a few bytes are what leak."""
        chosen: list[Field] = []
        for whole in (field for field in self._survey.fields if field.position is None and field.name != WINDOW):
            pieces = [field for field in self._survey.fields if field.name == whole.name and field != whole]
            texts = [atom for atom in self._table.atoms(whole) if isinstance(atom, bytes)]
            code = len({len(text) for text in texts}) == 1 and len(pieces) <= SHORT_TEXT
            words = self._table.variety(whole) <= FEW_VALUES and not all(text.isdigit() for text in texts)
            stronger = max(map(self._strength, pieces), default=0) > self._strength(whole)
            chosen += pieces if pieces and not words and (code or stronger) else [whole]
        return chosen

    def _bits(self, finding: Finding) -> float:
        present, secret = np.unique(self._secret, return_inverse=True)
        counts = Counts.of(len(present), secret, np.unique(finding.symbols, return_inverse=True)[1])
        metric = self._limits.estimator
        # The plain estimate flatters a reading that was the best of many, unless its cells are well filled.
        trusted = finding.evidence > self._survey.threshold and counts.runs > WELL_FILLED * len(counts.keys)
        estimate = metric.estimate(counts) if trusted else None
        nats = metric.held_out(Decoder(counts)) if estimate is None else estimate
        return min(max(0.0, nats), math.log(len(present))) / BIT

    def _name(self, field: Field) -> str:
        return printable(self._redactor.hide_text(str(field)), 80)

    def unrepeated(self) -> list[str]:
        """The fields whose values are one of a kind most often, if many are."""
        return self._unrepeated

    @cached_property
    def _unrepeated(self) -> list[str]:
        singles, rows = {}, self._table.rows.tolist()
        for name in self._varied:
            once = list(Counter(map(self._table.atoms(Field(name)).__getitem__, rows)).values()).count(1)
            singles[name] = once if once >= max(16, len(rows) / 100) else 0
        most = max(singles.values(), default=0)
        return [name for name, once in singles.items() if once > most / 20]

    def leaks(self) -> tuple[FieldLeak, ...]:
        unrepeated = [Field(name) for name in self.unrepeated()]
        listed = dict.fromkeys([*self._fields[:LISTED_FIELDS], *unrepeated[:LISTED_FIELDS]])
        leaks = [
            FieldLeak(
                self._name(field),
                self._bits(self._survey.fields[field]) if field in self._survey.fields else 0.0,
                field in self._survey.fields and self._strength(field) > 0,
                field in unrepeated,
            )
            for field in listed
        ]
        return tuple(sorted(leaks, key=lambda leak: -leak.bits * leak.leaks))

    def joint(self) -> JointLeak | None:
        if not self._joint:
            return None
        fields = sorted(self._joint.reading.fields, key=list(self._survey.fields).index)
        apart = sum(self._bits(self._survey.fields[field]) for field in fields if self._strength(field))
        bits = self._bits(self._joint)
        return JointLeak(list(map(self._name, fields)), bits, apart) if bits > 1.2 * apart else None

    def network(self, parts: Mapping[str, Sequence[int]], labels: Sequence[str]) -> tuple[Variable, ...]:
        """`parts` numbers the value that each part of the secret has in each secret."""
        roots = {
            name: FieldColumn(
                np.array(values)[self._secret],
                [f"as in {labels[values.index(v)]}" for v in sorted({*values})],
            )
            for name, values in list(parts.items())[:NETWORK_PARTS]
        }
        joint = self._joint.reading.fields if self._joint else ()
        fields = [field for index, field in enumerate(self._fields) if index < NETWORK_FIELDS or field in joint]
        columns = {self._name(field): self._column(field) for field in fields}
        others: list[str] = []
        last = ""
        if self._joint and any(self._table.variety(field) > FEW_VALUES for field in joint):
            # Wide shares hide in any coarse reading of each, so the last is read together with the others.
            *others, last = (self._name(field) for field in fields if field in joint)
            symbols = np.unique(self._joint.symbols, return_inverse=True)[1]
            columns[last] = FieldColumn(
                symbols, [f"class {n + 1} with {', '.join(others)}" for n in range(symbols.max() + 1)]
            )
        roots = roots or {"secret": FieldColumn(self._secret, labels)}
        columns = {f"observed {name}" if name in roots else name: column for name, column in columns.items()}
        network = learn_network(roots, columns, self._limits.criteria.max_degree, tables=not self._echoes(fields))
        for node in network:
            node.parents.extend(other for other in others if node.name == last and other not in node.parents)
        return network

    def _echoes(self, fields: Sequence[Field]) -> bool:
        """Whether outputs repeat a secret. Then the values of fields, which may be pieces of it, are not shown."""
        seen = {text for texts in self._table.columns.texts for text in texts[:ECHO_SAMPLE]}
        for field in fields:
            # Only the start of a long text is searched, and a field may lie anywhere.
            start = max(0, (field.position or 0) - ECHO_REACH)
            for atom in self._table.atoms(Field(field.name))[:ECHO_SAMPLE]:
                seen.add(atom[start : start + 2 * ECHO_REACH] if isinstance(atom, bytes) else printed(atom))
        return any(map(self._redactor.shows_in, seen))

    def _column(self, field: Field) -> FieldColumn:
        _, first, symbols = np.unique(self._survey.fields[field].symbols, return_index=True, return_inverse=True)
        if self._table.variety(field) > FEW_VALUES:
            return FieldColumn(symbols, [f"class {number + 1}" for number in range(len(first))])
        atoms = self._table.atoms(field)
        values = [atoms[row] for row in self._table.rows[first]]
        if field.position is not None:
            values = [bytes([value]) if isinstance(value, int) else value for value in values]
        names = ["absent" if value is None else value if isinstance(value, bytes) else str(value) for value in values]
        return FieldColumn(symbols, [printable(name, 40) for name in names])
