"""Observers for what users most often mean. Output that one of them cannot read is seen whole, never dropped."""

import json
import math
import re
from abc import ABC, abstractmethod
from collections.abc import Mapping, Set
from dataclasses import dataclass
from fnmatch import fnmatchcase
from fractions import Fraction
from typing import Any

import numpy as np

from pytest_leakage.errors import LeakageError
from pytest_leakage.harness.targets.run import Run
from pytest_leakage.harness.targets.templates import as_bytes

STREAMS = ("stdout", "stderr")


class Observer(ABC):
    """A function of a run's outcome and of nothing else, so it need not be called twice on equal outcomes."""

    name: str
    """What reports call it."""
    source = "stdout"
    """The part of the run that it looks at."""
    spelled: str | None = None
    """The name that gives the same observer, if there is one."""

    @abstractmethod
    def __call__(self, outcome: Any) -> Any: ...

    def text(self, outcome: Any) -> bytes:
        """The stream of a run. What a callable returned counts as its stdout."""
        if isinstance(outcome, Run):
            return outcome.stdout if self.source == "stdout" else outcome.stderr
        return as_bytes(outcome) if self.source == "stdout" else b""

    def _read_from(self, stream: str) -> None:
        if stream not in STREAMS:
            raise LeakageError(f"stream must be 'stdout' or 'stderr', not {stream!r}.")
        self.source = stream


class Stream(Observer):
    def __init__(self, stream: str) -> None:
        self._read_from(stream)
        self.name = stream

    def __call__(self, outcome: Any) -> Any:
        return outcome if self.source == "stdout" and not isinstance(outcome, Run) else self.text(outcome)


class ExitStatus(Observer):
    name = source = "exit status"

    def __call__(self, outcome: Any) -> int | str:
        return outcome.status if isinstance(outcome, Run) else 0


class ReturnValue(Observer):
    name = "return value"

    def __call__(self, outcome: Any) -> Any:
        return (outcome.stdout, outcome.stderr, outcome.status) if isinstance(outcome, Run) else outcome


class Length(Observer):
    """How many bytes were written, as someone who sees encrypted traffic would know."""

    def __init__(self, stream: str = "stdout") -> None:
        self._read_from(stream)
        self.name = f"{stream} length"
        self.spelled = f"length={stream}"

    def __call__(self, outcome: Any) -> Any:
        """Of a container, the length of everything in it: how many items it has would hide how long they are."""
        if self.source == "stdout" and not isinstance(outcome, Run):
            if isinstance(outcome, np.ndarray) and not outcome.dtype.hasobject:
                return outcome.nbytes
            if isinstance(outcome, Mapping | list | tuple | Set | np.ndarray):
                return list(map(self, outcome.items() if isinstance(outcome, Mapping) else outcome))
        return len(self.text(outcome))


class Mask(Observer):
    r"""The default observation, with the matches of some regular expressions blanked in one stream.

        Mask(r"nonce=(\w+)")

    A pattern with groups blanks only its groups. The length of what is blanked stays visible unless
    `keep_length` is false. Masking is a claim that those bytes tell nothing; the result repeats it.
    """

    def __init__(self, *patterns: str | bytes, stream: str = "stdout", keep_length: bool = True) -> None:
        self._read_from(stream)
        if not patterns:
            raise LeakageError("Mask needs a regular expression for the text to hide.")
        try:
            self._patterns = [re.compile(as_bytes(pattern)) for pattern in patterns]
        except re.error as error:
            raise LeakageError(f"the mask {error.pattern!r} is not a regular expression: {error}.") from None
        self._keep_length = keep_length
        if len(patterns) == 1 and isinstance(patterns[0], str) and stream == "stdout" and keep_length:
            self.spelled = f"mask={patterns[0]}"
        self.name = stream
        self.hidden = f"{stream} matching " + " or ".join(p.pattern.decode(errors="replace") for p in self._patterns)

    def __call__(self, outcome: Any) -> bytes:
        text = self.text(outcome)
        spans = sorted(
            found.span(group)
            for pattern in self._patterns
            for found in pattern.finditer(text)
            for group in range(1, pattern.groups + 1) or [0]
        )
        pieces, done = [], 0
        for start, end in spans:
            if end > max(start, done):
                start = max(start, done)
                pieces += [_escape_stars(text[done:start]), b"*" * (end - start if self._keep_length else 1)]
                done = end
        return b"".join([*pieces, _escape_stars(text[done:])])


def _escape_stars(text: bytes) -> bytes:
    """Keeps a star that the program printed apart from one that hides something."""
    return text.replace(b"\\", b"\\\\").replace(b"*", b"\\*")


class JsonField(Observer):
    """One value of a JSON output, by a path such as "user.roles.0"."""

    def __init__(self, path: str, *, stream: str = "stdout") -> None:
        self._read_from(stream)
        if not path or not isinstance(path, str):
            raise LeakageError("a JSON field needs a path, as in json=user.role.")
        self.spelled = f"json={path}" if stream == "stdout" and "," not in path else None
        self._steps = path.split(".")
        self.name = f"{stream}.{path}"

    def __call__(self, outcome: Any) -> Any:
        value = outcome
        try:
            if not isinstance(outcome, dict | list):
                value = json.loads(self.text(outcome))
            for step in self._steps:
                value = value[int(step)] if isinstance(value, list) else value[step]
        except (ValueError, LookupError, TypeError, RecursionError):
            return "no such field", self.text(outcome)
        return value


class Number(Observer):
    """A number, known only to the multiple of `resolution` at or below it. `of` picks it out of the output."""

    def __init__(self, resolution: float, *, of: Observer | None = None) -> None:
        self._step = Fraction(str(_positive(resolution)))
        if of is not None and not isinstance(of, Observer):
            raise LeakageError(f'of= takes a ready observer, such as JsonField("age"), not {of!r}.')
        self.spelled = None if of else f"number={resolution!r}"
        self._of = of or Stream("stdout")
        self.source = self._of.source
        self.name = f"{self._of.name} in steps of {resolution:g}"

    def __call__(self, outcome: Any) -> Any:
        value = self._of(outcome)
        try:
            # By the decimal spelling, or 0.3 would fall below three steps of 0.1.
            steps = Fraction(value if isinstance(value, int) else repr(float(value))) // self._step
        except (ValueError, TypeError):
            return "not a number", value
        return steps * self._step.numerator if self._step.denominator == 1 else float(steps * self._step)


class FilesWritten(Observer):
    """The names and contents of the files that a `Command` leaves in a fresh directory."""

    source = "files"

    def __init__(self, pattern: str = "*") -> None:
        self.pattern = pattern
        self.spelled = None if "," in pattern else f"files={pattern}"
        self.name = "files" if pattern == "*" else f"files {pattern}"

    def __call__(self, outcome: Any) -> dict[str, bytes]:
        if not isinstance(outcome, Run) or outcome.files is None:
            raise LeakageError("files can be observed only for a Command, which then runs in a fresh directory.")
        return {name: content for name, content in outcome.files.items() if fnmatchcase(name, self.pattern)}


@dataclass(frozen=True)
class Time:
    """Elapsed time. Raw times can show a leak but never rule one out; a pass needs a `resolution`.

    The observer then has a clock that ticks every `resolution` seconds, and counts its ticks during a run.
    """

    resolution: float | None = None

    def __post_init__(self) -> None:
        if self.resolution is not None:
            _positive(self.resolution)

    @property
    def spelled(self) -> str:
        return "time" if self.resolution is None else f"time={self.resolution!r}"


def _positive(resolution: float) -> float:
    if not isinstance(resolution, int | float) or not 0 < resolution < math.inf:
        raise LeakageError(f"a resolution must be a number above 0, not {resolution!r}.")
    return resolution
