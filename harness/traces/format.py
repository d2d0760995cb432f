"""The lines of a saved trace file. docs/saved-traces.md describes the format, which must stay readable."""

import base64
from typing import Any, NamedTuple

import msgspec

from pytest_leakage.harness.observers.frozen import Frozen
from pytest_leakage.harness.targets.run import Ending
from pytest_leakage.reports.results.leakage import Guard, Stop, Subject

NAME = "pytest-leakage traces"
VERSION = 1
SUFFIX = ".traces"


class Header(msgspec.Struct, kw_only=True):
    format: str = NAME
    version: int = VERSION
    subject: Subject
    secrets: list[str]
    parts: dict[str, list[int]]
    ok_exits: list[int]
    observe: list[str] | None
    """The observer of the original check, if it was given by names or was the default."""
    timed: bool
    seed: int | None
    assumptions: list[str]


class Definition(msgspec.Struct, tag_field="line", omit_defaults=True, kw_only=True):
    id: int
    hide: list[tuple[bytes, str]] = []
    """Pieces of labelled secrets that occur in it, each with its label."""


class RunLine(Definition, tag="run", kw_only=True):
    stdout: bytes
    stderr: bytes = b""
    exit: int = 0
    ending: Ending = Ending.EXITED
    files: list[tuple[bytes, bytes]] | None = None


class ValueLine(Definition, tag="value", kw_only=True):
    value: Any


class EndLine(msgspec.Struct, tag_field="line", tag="end", kw_only=True):
    stop: Stop
    guards: list[Guard]
    error: str = ""


class Round(NamedTuple):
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
