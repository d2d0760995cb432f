"""Saving runs as they are collected."""

import os
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from types import TracebackType
from typing import Any, Self

import msgspec

from pytest_leakage.errors import LeakageError
from pytest_leakage.harness.analysis.criteria import Criteria
from pytest_leakage.harness.analysis.sample import Origin, Sample
from pytest_leakage.harness.observers.view import View
from pytest_leakage.harness.stats.counts import Ints
from pytest_leakage.harness.targets.base import UNTIMED
from pytest_leakage.harness.targets.run import PRINTED, Run
from pytest_leakage.harness.traces.format import EndLine, Header, Round, RunLine, SavedClaim, ValueLine, value_to_json
from pytest_leakage.harness.values import Frozen, size_of
from pytest_leakage.harness.values.form import texts_in
from pytest_leakage.reports.results.leakage import Stop

REMEMBERED = 2**18
REMEMBERED_BYTES = 4096


def also_saved(view: View) -> frozenset[str]:
    """What a callable prints is kept even if the check does not look at it, as a later observer may."""
    return frozenset(() if "printed" in view.ignored else PRINTED.values()).intersection(view.traits.side_channels)


class TraceWriter:
    """Writes beside the path, which keeps its old contents until the check has ended."""

    def __init__(
        self,
        path: Path,
        origin: Origin,
        view: View,
        criteria: Criteria,
        warm_up: int,
        assumptions: Sequence[str],
        dp: SavedClaim | None = None,
    ) -> None:
        self._path = path
        self._draft = self.draft_of(path)
        self._redactor = origin.redactor
        self._encoder = msgspec.json.Encoder()
        self._ids: dict[Any, int] = {}
        self._defined = 0
        self._header = Header(
            subject=origin.redacted_subject(),
            secrets=list(origin.labels),
            parts={name: list(values) for name, values in origin.parts.items()},
            traits=view.traits,
            observe=view.spelled,
            ignore=list(view.ignored),
            kept=sorted(view.observed_channels() | view.watched_channels() | also_saved(view)),
            timed=view.time is not None,
            warm_up=warm_up,
            labelled=origin.redactor.has_secrets,
            metric=criteria.metric.name,
            confidence=criteria.confidence,
            repeats=criteria.repeats,
            seed=origin.seed,
            assumptions=list(assumptions),
            dp=dp,
        )

    @staticmethod
    def draft_of(path: Path) -> Path:
        """Where the runs go until the check has ended."""
        return path.with_name(path.name + ".part")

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
            if isinstance(error, LeakageError):
                self._write([EndLine(stop=Stop.ALL_RUNS, guards=[], error=self._redactor.hide_text(str(error)))])
        if error is None:
            self._draft.replace(self._path)

    def end(self, sample: Sample, unseen: Sequence[str], *, steady: bool) -> None:
        """Write what was found on runs that are not in the file."""
        lengths = sorted(self._redactor.word_lengths)
        guards, watches, hidden = (
            list(sample.probes),
            list(sample.watched_apart),
            list(map(self._redactor.hide_text, unseen)),
        )
        end = EndLine(
            stop=sample.stop, guards=guards, watches=watches, unseen=hidden, steady=steady, word_lengths=lengths
        )
        self._write([end])

    def passing(
        self, secret: Ints, runs: Iterable[Run], public: Sequence[Frozen] | None, nanoseconds: list[int]
    ) -> Iterator[Run]:
        """The same runs, which are saved once the last has been read."""
        ids = []
        for run in runs:
            ids.append(self._id(run[:3]))
            yield run
        timed = nanoseconds.count(UNTIMED) < len(nanoseconds)
        columns = [secret.tolist(), ids, public and [self._id((value,)) for value in public], timed and nanoseconds]
        size = 2 if self._header.dp else len(self._header.secrets)
        starts = range(0, len(ids), size)
        rounds = [[column[at : at + size] for at in starts] if column else [None] * len(starts) for column in columns]
        self._write(list(map(Round, *rounds)))

    def _id(self, key: tuple[Any, ...]) -> int:
        """`key` is a run's ending, names and values, or a public input alone."""
        if (number := self._ids.get(key)) is not None:
            return number
        number, self._defined = self._defined, self._defined + 1
        line: RunLine | ValueLine
        if len(key) == 1:
            line = ValueLine(id=number, value=value_to_json(key[0]))
        else:
            line = RunLine(id=number, ending=key[0], channels=dict(zip(key[1], value_to_json(key[2]), strict=True)))
        if self._redactor.hides_anything:
            line.hide = list(self._redactor.found_in(b"\n".join(texts_in(key[-1]))).items())
        self._write([line], flush=False)
        if len(self._ids) < REMEMBERED and size_of(key[-1]) <= REMEMBERED_BYTES:
            self._ids[key] = number
        return number

    def _write(self, lines: list[Any], *, flush: bool = True) -> None:
        try:
            self._file.write(self._encoder.encode_lines(lines))
            if flush:
                self._file.flush()
        except OSError as error:
            raise LeakageError(f"cannot save traces to {self._draft}: {error.strerror}.") from None
