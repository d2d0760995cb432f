"""The lines of a saved trace file. docs/saved-traces.md describes the format, which must stay readable."""

import base64
from typing import Any, NamedTuple

import msgspec

from pytest_leakage.harness.targets.base import Traits
from pytest_leakage.harness.targets.run import Ending
from pytest_leakage.harness.values import Frozen
from pytest_leakage.reports.results.leakage import Guard, Stop, Subject, Watched

NAME = "pytest-leakage traces"
VERSION = 2
SUFFIX = ".traces"


class SavedClaim(msgspec.Struct, kw_only=True):
    """What a check of differential privacy was held to. Each of its rounds runs the two secrets of one pair."""

    pairs: list[tuple[int, int]]
    epsilon: float
    delta: float
    tolerance: float | None
    low_bits: bool
    share: float = 1.0
    """The part of the allowed error that was left for these runs."""


class Header(msgspec.Struct, kw_only=True):
    """The first line."""

    format: str = NAME
    version: int = VERSION
    subject: Subject
    secrets: list[str]
    parts: dict[str, list[int]]
    traits: Traits
    observe: list[str] | None
    """The observer of the original check, if it was given by names or was the default."""
    ignore: list[str] = []
    kept: list[str]
    """The channels that were looked for, besides those that a target always gives."""
    timed: bool
    """Whether time was observed. Otherwise it was only watched, and some runs may have none."""
    warm_up: int = 0
    labelled: bool
    metric: str = ""
    confidence: float = 0.0
    repeats: int = 1
    seed: int | None
    assumptions: list[str]
    dp: SavedClaim | None = None


class Definition(msgspec.Struct, tag_field="line", omit_defaults=True, kw_only=True):
    """A line that gives something an id, by which rounds refer to it."""

    id: int
    hide: list[tuple[bytes, str]] = []
    """Pieces of labelled secrets that occur in it, each with its label."""


class RunLine(Definition, tag="run", kw_only=True):
    """A run."""

    ending: Ending
    channels: dict[str, Any]


class ValueLine(Definition, tag="value", kw_only=True):
    """A public input."""

    value: Any


class EndLine(msgspec.Struct, tag_field="line", tag="end", kw_only=True):
    """The last line, with what was found on runs that are not in the file."""

    stop: Stop
    guards: list[Guard]
    watches: list[Watched] = []
    unseen: list[str] = []
    steady: bool = True
    """Whether each request of the clock guard always gave the same whole run, and not just the same observation."""
    word_lengths: list[int] = []
    error: str = ""


class Round(NamedTuple):
    """One run of each secret, in the order taken."""

    secrets: list[int]
    outcomes: list[int]
    public: list[int] | None = None
    nanoseconds: list[int] | None = None


Line = Round | RunLine | ValueLine | EndLine


def value_to_json(value: Frozen) -> Any:
    """JSON has no bytes, no lone surrogates, and in many readers no integers past 53 bits."""
    if isinstance(value, tuple):
        return list(map(value_to_json, value))
    if isinstance(value, bytes):
        return {"bytes": base64.b64encode(value).decode()}
    if isinstance(value, str) and not value.isprintable():
        return {"text": base64.b64encode(value.encode(errors="surrogatepass")).decode()}
    return {"int": hex(value)} if isinstance(value, int) and abs(value) >= 2**53 else value


def value_from_json(data: Any) -> Frozen:
    """The inverse of `value_to_json`."""
    match data:
        case list():
            return tuple(map(value_from_json, data))
        case {"bytes": text}:
            return base64.b64decode(text)
        case {"text": text}:
            return base64.b64decode(text).decode(errors="surrogatepass")
        case {"int": text}:
            return int(text, 16)
        case int() | str() | None:
            return data
    raise ValueError(f"{data!r} is not a saved value")
