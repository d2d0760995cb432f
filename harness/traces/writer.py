"""Saving runs as they are collected."""

import os
from collections.abc import Iterator
from pathlib import Path
from types import TracebackType
from typing import TYPE_CHECKING, Any, Self

import msgspec

from pytest_leakage.errors import LeakageError
from pytest_leakage.harness.analysis.conclusion import Circumstances
from pytest_leakage.harness.observers.frozen import Frozen, freeze, thaw
from pytest_leakage.harness.observers.view import View
from pytest_leakage.harness.targets.base import Target
from pytest_leakage.harness.targets.run import Run
from pytest_leakage.harness.traces.format import EndLine, Header, Round, RunLine, ValueLine, value_to_json

if TYPE_CHECKING:
    from pytest_leakage.harness.sampling.sources import Chunk

REMEMBERED = 2**18
REMEMBERED_BYTES = 4096


class TraceWriter:
    """Writes beside the path, which keeps its old contents until the check has ended."""

    def __init__(self, path: Path, target: Target, view: View, known: Circumstances) -> None:
        self._path = path
        self._draft = path.with_name(path.name + ".part")
        self._known = known
        self._encoder = msgspec.json.Encoder()
        self._ids: dict[Any, int] = {}
        self._defined = 0
        self._header = Header(
            subject=known.redacted_subject(),
            secrets=list(known.labels),
            parts={name: list(values) for name, values in known.parts.items()},
            ok_exits=list(target.ok_exits),
            observe=view.spelled,
            timed=view.time is not None,
            seed=known.seed,
            assumptions=known.assumptions,
        )

    def __enter__(self) -> Self:
        try:
            self._path.parent.mkdir(parents=True, exist_ok=True)
            if self._path.is_dir():
                raise IsADirectoryError(0, "it is a directory")
            self._draft.unlink(missing_ok=True)
            # Outputs may hold secrets, so the file is its owner's alone.
            self._file = os.fdopen(os.open(self._draft, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600), "wb")
        except OSError as error:
            raise LeakageError(f"cannot save traces to {self._path}: {error.strerror}. Choose another path.") from None
        self._write([self._header])
        return self

    def __exit__(self, kind: type[BaseException] | None, error: BaseException | None, _: TracebackType | None) -> None:
        with self._file:
            if error is None or isinstance(error, LeakageError):
                problem = self._known.redactor.hide_text(str(error or ""))
                self._write([EndLine(stop=self._known.stop, guards=self._known.guards, error=problem)])
        if error is None:
            self._draft.replace(self._path)

    def record(self, chunk: "Chunk") -> "Chunk":
        return chunk._replace(outcomes=self._passing_through(chunk))

    def _passing_through(self, chunk: "Chunk") -> Iterator[Any]:
        outcomes = []
        for outcome in chunk.outcomes:
            outcomes.append(self._id(outcome if type(outcome) is Run else (freeze(outcome),)))
            yield outcome
        public = chunk.plan.public and [self._id((value,)) for value in chunk.plan.public]
        columns = [chunk.plan.secret.tolist(), outcomes, public, chunk.nanoseconds]
        size = len(self._header.secrets)
        starts = range(0, len(outcomes), size)
        rounds = [[column[at : at + size] for at in starts] if column else [None] * len(starts) for column in columns]
        self._write(list(map(Round, *rounds)))

    def _id(self, key: Run | tuple[Frozen]) -> int:
        if (number := self._ids.get(key)) is not None:
            return number
        number, self._defined = self._defined, self._defined + 1
        line: RunLine | ValueLine
        if isinstance(key, Run):
            files = None if key.files is None else [(os.fsencode(name), data) for name, data in key.files.items()]
            texts = [key.stdout, key.stderr, *(text for file in files or () for text in file)]
            line = RunLine(
                id=number, stdout=key.stdout, stderr=key.stderr, exit=key.exit, ending=key.ending, files=files
            )
        else:
            value = thaw(key[0])
            texts = [value if isinstance(value, bytes) else str(value).encode(errors="backslashreplace")]
            line = ValueLine(id=number, value=value_to_json(key[0]))
        line.hide = [found for text in texts for found in self._known.redactor.found_in(text).items()]
        self._write([line], flush=False)
        if len(self._ids) < REMEMBERED and sum(map(len, texts)) <= REMEMBERED_BYTES:
            self._ids[key] = number
        return number

    def _write(self, lines: list[Any], *, flush: bool = True) -> None:
        try:
            self._file.write(self._encoder.encode_lines(lines))
            if flush:
                self._file.flush()
        except OSError as error:
            raise LeakageError(f"cannot save traces to {self._draft}: {error.strerror}.") from None
