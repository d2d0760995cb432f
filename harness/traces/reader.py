"""Reading a saved trace file back, a stretch of rounds at a time."""

import os
from collections.abc import Iterator
from itertools import chain
from pathlib import Path
from typing import Any, BinaryIO, NamedTuple

import msgspec
import numpy as np

from pytest_leakage.errors import LeakageError
from pytest_leakage.harness.analysis.redaction import Redactor
from pytest_leakage.harness.stats.counts import Ints
from pytest_leakage.harness.targets.base import UNTIMED
from pytest_leakage.harness.targets.run import RETURNED, Ending, Run
from pytest_leakage.harness.traces import format_1
from pytest_leakage.harness.traces.format import (
    NAME,
    VERSION,
    EndLine,
    Header,
    Line,
    Round,
    RunLine,
    ValueLine,
    value_from_json,
)
from pytest_leakage.harness.values import Frozen

STRETCH_BYTES = 2**20


class Stretch(NamedTuple):
    """Some whole rounds."""

    secret: Ints
    runs: list[Run]
    public: list[Frozen] | None
    nanoseconds: list[int]


def is_saved(path: str | os.PathLike[str]) -> bool:
    """Whether a check saved this file, as against another tool."""
    try:
        with Path(path).open("rb") as file:
            start = file.readline(STRETCH_BYTES)
    except OSError as error:
        raise LeakageError(f"cannot read the trace file {os.fspath(path)}: {error.strerror}.") from None
    return start.lstrip().startswith(b"{") and f'"{NAME}"'.encode() in start


class TraceReader:
    """Reads the header at once, and the rest through `stretches`."""

    def __init__(self, file: BinaryIO) -> None:
        self._file = file
        self._outcomes: list[Any] = []
        self._values: dict[int, Frozen] = {}
        self._line = 1
        self.redactor = Redactor()
        self.end: EndLine | None = None
        """Known once all has been read. None if the file was cut short."""
        try:
            first = msgspec.json.decode(file.readline(), type=dict[str, Any])
            if first.get("version") not in (1, VERSION):
                raise LeakageError(
                    f"{file.name} has trace format {first.get('version')!r}, and this release reads formats 1 "
                    f"to {VERSION}. "
                    "Upgrade pytest-leakage."
                )
            self.header = msgspec.convert(format_1.migrated_header(first) if first["version"] == 1 else first, Header)
        except (msgspec.MsgspecError, LookupError, TypeError, AttributeError) as error:
            raise self._damaged(error) from None

    def stretches(self) -> Iterator[Stretch]:
        """The rounds, in order."""
        decode = msgspec.json.Decoder(format_1.Line if self.header.version == 1 else Line).decode
        while lines := self._file.readlines(STRETCH_BYTES):
            rounds = []
            try:
                for text in lines:
                    self._line += 1
                    if text.isspace():
                        continue
                    if self.end:
                        raise ValueError("there is more after the closing line")
                    line = decode(text)
                    if isinstance(line, Round):
                        rounds.append(line)
                    else:
                        self._note(line)
            except (msgspec.MsgspecError, ValueError, LookupError, TypeError) as error:
                if text.endswith(b"\n") or self.end:  # Only the last line may be unfinished.
                    raise self._damaged(error) from None
            if rounds:
                yield self._stretch(rounds)

    def _note(self, line: RunLine | format_1.Format1RunLine | ValueLine | EndLine) -> None:
        if isinstance(line, EndLine):
            self.end = format_1.migrated_end(line) if self.header.version == 1 else line
            return
        if line.id != len(self._outcomes):
            raise ValueError(f"expected the definition of id {len(self._outcomes)}, so a line is missing or repeated")
        if isinstance(line, RunLine):
            channels = {name: value_from_json(value) for name, value in line.channels.items()}
            self._outcomes.append(Run.of(line.ending, channels))
        elif isinstance(line, format_1.Format1RunLine):
            self._outcomes.append(line.as_run(self.header.traits))
        else:
            self._values[line.id] = value_from_json(line.value)
            # In format 1, what a function returned is such a line too.
            self._outcomes.append(Run.of(Ending.RETURNED, {RETURNED: self._values[line.id]}))
        for piece, label in line.hide:
            self.redactor.add_piece(piece, label)

    def _stretch(self, rounds: list[Round]) -> Stretch:
        secret = np.fromiter(chain.from_iterable([each.secrets for each in rounds]), np.int64)
        ids = list(chain.from_iterable([each.outcomes for each in rounds]))
        public = list(chain.from_iterable([each.public or () for each in rounds]))
        nanoseconds = list(chain.from_iterable([each.nanoseconds or [UNTIMED] * len(each.secrets) for each in rounds]))
        complete = len(secret) == len(ids) > 0 and len(public) in (0, len(ids))
        if not complete or len(nanoseconds) != len(ids) or (self.header.timed and min(nanoseconds) < 0):
            raise self._damaged("the lists of a round at or before it differ in length")
        known = min(ids) >= 0 and max(ids) < len(self._outcomes) and self._values.keys() >= set(public)
        if not known or secret.min() < 0 or secret.max() >= len(self.header.secrets):
            raise self._damaged("a round at or before it names an unknown secret or output")
        if self.header.dp:
            pairs = set(map(frozenset, self.header.dp.pairs))
            if any(len(each.secrets) != 2 or frozenset(each.secrets) not in pairs for each in rounds):
                raise self._damaged("a round at or before it is not of a pair of neighbours")
        outcomes = list(map(self._outcomes.__getitem__, ids))
        return Stretch(secret.astype(np.int16), outcomes, [self._values[at] for at in public] or None, nanoseconds)

    def _damaged(self, problem: object) -> LeakageError:
        return LeakageError(
            f"{self._file.name} is damaged at line {self._line}: {problem}. Restore it, or save the runs again."
        )
